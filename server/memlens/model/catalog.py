"""models.toml: the shipped rows, and the user's own on top of them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memlens.errors import MemlensError
from memlens.storage import config_dir, read_toml, require_format

_FORMAT = 1
_NUMBER = (int, float)
_FIELDS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "id": (str, "text"),
    "revision": (str, "text"),
    "references": (list, "a list of names"),
    "former_references": (list, "a list of names"),
    "cutoff": (str, 'text such as "2023-09"'),
    "licence": (str, "text"),
    "download_gb": (_NUMBER, "a number"),
    "memory_gb": (_NUMBER, "a number"),
    "measured": (bool, "true or false"),
}


@dataclass(frozen=True)
class Row:
    name: str
    id: str
    revision: str | None = None
    references: tuple[str, ...] = ()
    former_references: tuple[str, ...] = ()  # which a user's own calibration may be for
    cutoff: str | None = None
    licence: str | None = None
    download_gb: float | None = None
    memory_gb: float | None = None
    measured: bool = False


def load_catalog() -> dict[str, Row]:
    packaged = Path(__file__).with_name("models.toml")
    # The wheel carries a copy; an editable install reads the one in the checkout.
    rows = _read(packaged if packaged.exists() else Path(__file__).parents[3] / "models.toml")
    own = config_dir() / "models.toml"
    return rows | (_read(own) if own.exists() else {})


def anchored(name: str, folder: Path) -> str:
    """A folder named in a file is relative to that file, wherever memlens is run."""
    if name.startswith((".", "~")) or ("/" in name and os.path.isdir(folder / name)):
        return os.path.abspath(folder / os.path.expanduser(name))
    return name


def _read(path: Path) -> dict[str, Row]:
    content = read_toml(path)
    require_format({"format": _FORMAT} | content, _FORMAT, path)
    tables = content.get("models", {})
    if set(content) - {"format", "models"} or not isinstance(tables, dict):
        raise MemlensError(f"{path}: each model goes in a table named [models.NAME].")
    return {name: _row(name, table, path) for name, table in tables.items()}


def _row(name: str, table: Any, path: Path) -> Row:
    place = f"{path}, [models.{name}]"
    if not isinstance(table, dict) or "id" not in table:
        raise MemlensError(f"{place}: `id` is missing. Put a name that has a dot in quotes.")
    for key, value in table.items():
        if key not in _FIELDS:
            raise MemlensError(f"{place}: `{key}` is not one of {', '.join(_FIELDS)}.")
        kind, description = _FIELDS[key]
        if not isinstance(value, kind):
            raise MemlensError(f"{place}: `{key}` must be {description}.")
    lists: dict[str, Any] = {
        key: tuple(anchored(str(model), path.parent) for model in table.get(key, ()))
        for key in ("references", "former_references")
    }
    return replace(Row(name, **table), id=anchored(table["id"], path.parent), **lists)
