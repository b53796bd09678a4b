"""A settings file as it is written, and the files that it extends."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memlens.base.errors import MemlensError
from memlens.base.storage import read_toml

EXTEND = "extend"
# A project may name any file, and no settings are nearly as long.
MAX_EXTENDED_BYTES = 1_000_000
MAX_EXTENDED_FILES = 20
# Gives the path from which a file is read, which under --staged is a copy.
Locate = Callable[[Path], Path]
# A URL, or a share on the network, to which Windows would send the user's login.
_NOT_LOCAL = re.compile(r"[a-z][a-z0-9+.-]+://|[\\/]{2}", re.IGNORECASE)


def table_in(path: Path) -> dict[str, Any]:
    """The settings as they are written."""
    table = read_toml(path)
    # A table that was copied from pyproject.toml with its heading still works.
    if isinstance(tool := table.get("tool"), dict) and "memlens" in tool:
        table = tool["memlens"]
    elif path.name == "pyproject.toml":
        return {}
    if not isinstance(table, dict):
        raise MemlensError(f"{path}: tool.memlens must be a table.")
    return table


def mentions_memlens(pyproject: Path) -> bool:
    """A broken pyproject.toml that has nothing for us is not ours to complain about."""
    try:
        return "memlens" in read_toml(pyproject).get("tool", {})
    except MemlensError:
        return os.access(pyproject, os.R_OK) and b"tool.memlens" in pyproject.read_bytes()


def chain(path: Path, copy: Path, locate: Locate) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Give a file and its table, then the file that it extends, and so on.

    The first is read from `copy`. The others' paths are spelled as they were named, with any `..`
    and links, so that `locate` is asked for the same path whatever has happened on the disk.
    """
    seen: set[str] = set()
    while True:
        seen.add(os.path.realpath(copy))
        table = table_in(copy)
        name = table.pop(EXTEND, None)
        yield path, table
        if name is None:
            return
        extended = _named(name, path)
        copy = locate(extended)
        if problem := _problem(copy, seen):
            raise MemlensError(f"{path}: `{EXTEND}` names {copy}, which {problem}.")
        path = extended


def extended_by(path: Path, copy: Path, locate: Locate = Path) -> list[Path]:
    """List the files that one extends, as far as the first that is missing or broken."""
    named: list[Path] = []

    def noting(extended: Path) -> Path:
        named.append(extended)
        return locate(extended)

    with suppress(MemlensError):  # loading the settings says what is wrong
        list(chain(path, copy, noting))
    return named


def _named(name: object, naming: Path) -> Path:
    """No message quotes it, since a URL may hold a password."""
    if not (isinstance(name, str) and name.strip()) or "\0" in name or _NOT_LOCAL.match(name):
        raise MemlensError(
            f'{naming}: `{EXTEND}` must be the path of one local file, such as "../policy.toml".'
        )
    return naming.parent / os.path.expanduser(name)


def _problem(copy: Path, seen: set[str]) -> str | None:
    if not os.path.isfile(copy):
        return "is not a file" if os.path.exists(copy) else "is missing"
    if os.path.realpath(copy) in seen:
        return "makes a cycle"
    if len(seen) > MAX_EXTENDED_FILES:
        return f"is past the limit of {MAX_EXTENDED_FILES} extended files"
    if copy.stat().st_size > MAX_EXTENDED_BYTES:
        return f"has over {MAX_EXTENDED_BYTES:,} bytes"
    if copy.name == "pyproject.toml" and not mentions_memlens(copy):
        return "has no [tool.memlens]"
    return None
