"""The indexes that one run searches."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.index import catalog

if TYPE_CHECKING:
    from memlens.index.store import Index


class Library:
    def __init__(self, indexes: Sequence["Index"]) -> None:
        self.indexes = indexes
        every = (about for index in indexes for about in index.sources.values())
        self.sources = list({about.location: about for about in every}.values())
        self.state = [(index.folder, index.sources) for index in indexes]


def open_library(*folders: Path) -> Library | None:
    """Open the indexes in these folders. Give None if there is not a source in any."""
    if not (existing := [folder for folder in folders if (folder / catalog.FILENAME).exists()]):
        return None
    from memlens.index.store import Index  # numpy is slow to import

    library = Library([Index(folder) for folder in existing])
    return library if library.sources else None
