"""models.toml: the shipped rows, and the user's own on top of them."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.storage import as_stored, config_dir, read_toml

FORMAT = 1  # of models.toml
# Of a model's memory in fp32. It is over a half, since some layers stay in fp32.
HALF_WIDTH_SHARE = 0.65


class Row(Struct, frozen=True, forbid_unknown_fields=True):
    """A model's profile. docs/models.md describes the fields."""

    name: str
    id: str
    revision: str | None = None
    references: tuple[str, ...] = ()
    former_references: tuple[str, ...] = ()  # which a user's own calibration may be for
    cutoff: str | None = None
    licence: str | None = None
    download_gb: float | None = None
    memory_gb: float | None = None  # in fp32
    measured: bool = False

    @property
    def half_width_gb(self) -> float | None:
        return self.memory_gb and round(self.memory_gb * HALF_WIDTH_SHARE, 1)

    @property
    def memory(self) -> str | None:
        """The need in half width and in fp32, such as "1.3 to 2 GB"."""
        return f"{self.half_width_gb:g} to {self.memory_gb:g} GB" if self.memory_gb else None


class _Catalog(Struct, forbid_unknown_fields=True):
    format: int
    models: dict[str, dict[str, Any]] = {}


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
    advice = "Each model goes in a table named [models.NAME], in quotes if the name has a dot."
    rows = {}
    tables = as_stored({"format": FORMAT} | read_toml(path), _Catalog, path, FORMAT, advice).models
    for name, table in tables.items():
        try:
            row = convert(table | {"name": name}, Row)
        except ValidationError as error:
            raise MemlensError(f"{path}, [models.{name}]: {error}. {advice}") from error
        rows[name] = replace(
            row,
            id=anchored(row.id, path.parent),
            references=tuple(anchored(n, path.parent) for n in row.references),
            former_references=tuple(anchored(n, path.parent) for n in row.former_references),
        )
    return rows
