"""memlens shows where code came from: its source and licence, and what a model has memorized.

The public surface is the command line, the language server, and the names in `__all__`. The
modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memlens.base.version import __version__ as __version__

if TYPE_CHECKING:
    from memlens.api import Finding, MemlensError, Report, Source, audit, check

__all__ = ["Finding", "MemlensError", "Report", "Source", "audit", "check"]


def __getattr__(name: str) -> Any:
    """Import on first use, since every process of memlens passes through here."""
    if name in __all__:
        return getattr(import_module("memlens.api"), name)
    raise AttributeError(f"module 'memlens' has no attribute {name!r}")
