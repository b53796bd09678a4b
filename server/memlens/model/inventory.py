"""Which models are on this machine, found without downloading or loading any."""

from memlens.errors import MemlensError
from memlens.model.catalog import Row
from memlens.model.resolve import Pair, resolve_pair
from memlens.progress import silent


class NotDownloaded(MemlensError):
    def __init__(self, rows: list[Row]) -> None:
        super().__init__(f"{' and '.join(row.id for row in rows)} must be downloaded first.")
        self.rows = rows


def _refuse(rows: list[Row]) -> None:
    raise NotDownloaded(rows)


def local_pair(target: str, references: tuple[str, ...] = ()) -> Pair:
    return resolve_pair(target, references, _refuse, silent)


def pinned_identities(row: Row, catalog: dict[str, Row]) -> tuple[str, ...] | None:
    """Known before any download where the row and its references all name a commit."""
    rows = [catalog.get(name) for name in (row.name, *row.references)]
    identities = tuple(f"{row.id}@{row.revision}" for row in rows if row and row.revision)
    return identities if len(identities) == len(rows) > 1 else None
