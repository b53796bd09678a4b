"""The indexes that one run searches."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.base.wording import visible
from memlens.config.settings import Settings
from memlens.index.store import catalog
from memlens.index.store.versions import label

if TYPE_CHECKING:
    from memlens.index.search.candidates import Candidate
    from memlens.index.search.query import Query
    from memlens.index.store.reader import Index, IndexedSource


class Searcher:
    def __init__(self, indexes: Sequence["Index"]) -> None:
        self.indexes = indexes
        every = (about for index in indexes for about in index.sources.values())
        self.sources = list({label(about): about for about in every}.values())
        self.state = [(index.folder, index.sources) for index in indexes]

    def candidates(self, query: "Query") -> list["Candidate"]:
        from memlens.index.local import LocalSearcher

        return [c for index in self.indexes for c in LocalSearcher(index).candidates(query)]

    def sources_named(self, key: str) -> list["IndexedSource"]:
        from memlens.index.local import LocalSearcher

        return [s for index in self.indexes for s in LocalSearcher(index).sources_named(key)]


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


@contextmanager
def temporary_searcher(
    sources: Sequence[str], threads: int, progress: Progress
) -> Iterator[Searcher]:
    """Index the sources that are named for one run, and delete that index afterwards."""
    # numpy and the HTTP client are slow to import
    from memlens.index.build.building import add_sources, workers
    from memlens.index.store.reader import Index
    from memlens.index.store.writer import writing

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        with writing(folder) as writer, workers(threads) as pool:
            for outcome in add_sources(writer, sources, pool, progress):
                for omission in outcome.omissions:
                    logging.getLogger("memlens").warning(visible(omission))
                if outcome.error:
                    raise MemlensError(f"--against {outcome.location}: {outcome.error}")
        yield Searcher([Index(folder)])


def together(*searchers: Searcher | None) -> Searcher | None:
    """Search these as one. Give None if there is not one."""
    indexes = [index for searcher in searchers if searcher for index in searcher.indexes]
    return Searcher(indexes) if indexes else None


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
