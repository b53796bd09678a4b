"""memlens shows which functions a code language model has memorized.

The public surface is the command line and the language server. These modules are internal.
"""

__version__ = "0.1.0"
