"""Which models are on this machine, found without downloading or loading any."""

from memlens.base.errors import MemlensError
from memlens.base.progress import silent
from memlens.config.catalog import Row
from memlens.models.resolve import ModelSet, resolve_models


class NotDownloaded(MemlensError):
    def __init__(self, rows: list[Row]) -> None:
        super().__init__(f"{' and '.join(row.id for row in rows)} must be downloaded first.")
        self.rows = rows


def refuse(rows: list[Row]) -> None:
    raise NotDownloaded(rows)


def local_models(target: str, references: tuple[str, ...] = ()) -> ModelSet:
    return resolve_models(target, references, refuse, silent)


def pinned_identities(row: Row, catalog: dict[str, Row]) -> tuple[str, ...] | None:
    """Known before any download where the row and its references all name a commit."""
    rows = [catalog.get(name) for name in (row.name, *row.references)]
    identities = tuple(f"{row.id}@{row.revision}" for row in rows if row and row.revision)
    return identities if len(identities) == len(rows) > 1 else None
