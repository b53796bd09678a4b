"""The licences that ScanCode's LicenseDB lists: their SPDX ids, categories and texts."""

import zipfile
from functools import cache
from pathlib import Path

import msgspec

from memlens.base.errors import MemlensError

TABLES = Path(__file__).with_name("tables")


class Listed(msgspec.Struct, frozen=True):
    """What LicenseDB says of one licence or exception."""

    category: str
    is_exception: bool
    aliases: tuple[str, ...]  # such as SPDX's deprecated ids
    replacement: str  # an expression, if this id is deprecated


def table(name: str) -> Path:
    """Find one of the files that `compiling.py` writes."""
    if not (path := TABLES / name).is_file():
        raise MemlensError(f"{path} is missing. Install memlens again, which makes it.")
    return path


@cache
def listed() -> dict[str, Listed]:
    return msgspec.json.decode(table("catalog.json").read_bytes(), type=dict[str, Listed])


def spdx_id(written: str) -> str | None:
    """Give the current id for one in any case, or for a deprecated one."""
    return _ids().get(written.lower())


def standard_text(name: str) -> str | None:
    """Give the text of a licence or an exception, with no copyright holder filled in."""
    with zipfile.ZipFile(table("texts.zip")) as archive:
        member = zipfile.Path(archive, name.removesuffix("+"))
        return member.read_text("utf-8") if member.is_file() else None


@cache
def _ids() -> dict[str, str]:
    aliases = {
        alias.lower(): name
        for name, row in listed().items()
        for alias in row.aliases
        if _is_unambiguous(alias)
    }
    return aliases | {name.lower(): name for name in listed()}


def _is_unambiguous(alias: str) -> bool:
    """A bare "GPL" names no version, and a LicenseRef means what its own project says."""
    if alias.startswith("LicenseRef-"):
        return alias.startswith("LicenseRef-scancode-")
    return alias != "GPL"
