"""The indexes that one run searches."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.config.settings import Settings
from memlens.index.store import catalog
from memlens.index.store.versions import label

if TYPE_CHECKING:
    from memlens.index.store.reader import Index


class Searcher:
    def __init__(self, indexes: Sequence["Index"]) -> None:
        self.indexes = indexes
        every = (about for index in indexes for about in index.sources.values())
        self.sources = list({label(about): about for about in every}.values())
        self.state = [(index.folder, index.sources) for index in indexes]


def open_library(*folders: Path) -> Searcher | None:
    """Open the whole sources in these folders' indexes. Give None if there is not one."""
    return _library([index for folder in folders if (index := _open(folder))])


def open_searcher(settings: Settings) -> Searcher | None:
    """Open the index that the settings choose. One that would miss copies in silence is refused."""
    folder = catalog.index_folder(settings)
    if index := _open(folder):
        index.require_finished()
        return _library([index])
    if settings.index:
        raise MemlensError(
            f"{folder} has no index. Correct --index or the `index` setting, "
            "or make the index with `memlens index add` or `memlens index import`."
        )
    return None


def _open(folder: Path) -> "Index | None":
    if (folder / catalog.FILENAME).exists():
        from memlens.index.store.reader import Index  # numpy is slow to import

        return Index(folder)
    if any(folder.glob(f"*{catalog.SEGMENT_SUFFIX}")):
        raise MemlensError(
            f"The index {folder} is damaged: its {catalog.FILENAME} is missing. "
            "Restore it from a copy, or add its sources again."
        )
    return None


def _library(indexes: Sequence["Index"]) -> Searcher | None:
    library = Searcher(indexes)
    return library if library.sources else None
