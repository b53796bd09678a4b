"""The version of memlens. Each stored format has a number of its own, beside its reader."""

__version__ = "0.1.0"
