"""The `Searcher` interface, and the ways to get one.

Every command imports this, so numpy and the code that fetches packages load only when needed.
"""

import logging
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.wording import visible
from memlens.config.servers import names_a_server
from memlens.config.settings import Settings
from memlens.index.served.errors import ServerFailure
from memlens.index.store import catalog
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata

if TYPE_CHECKING:
    from memlens.index.search.candidates import Candidate
    from memlens.index.search.query import Query
    from memlens.index.store.store import IndexedSource, Store


class Searcher(Hashable, Protocol):
    """Indexed code, wherever it is kept. Any thread may ask it, and it hashes by identity.

    It only finds candidates. Aligning and ranking them is the same for every searcher (see
    `search`), so a result does not depend on which index a source is in.
    """

    @property
    def sources(self) -> Sequence[SourceMetadata]:
        """What it searches."""

    @property
    def state(self) -> object:
        """Equal for two searchers whose results cannot differ."""

    @property
    def stores(self) -> Sequence["Store"]:
        """The indexes that it reads."""

    def candidates(self, queries: Sequence["Query"]) -> Iterator[list["Candidate"]]:
        """Find, for each query, the places that share enough with it to be worth aligning."""

    def sources_named(self, key: str) -> Sequence["IndexedSource"]:
        """Find the sources that have this name, as `project_key` spells it."""


class _JoinedSearcher:
    """Several searchers as one. A source that two of them have is listed once."""

    def __init__(self, parts: Sequence[Searcher]) -> None:
        self._parts = parts
        self.sources = list({label(s): s for part in parts for s in part.sources}.values())
        self.stores = [store for part in parts for store in part.stores]
        self.state = [part.state for part in parts]

    def candidates(self, queries: Sequence["Query"]) -> Iterator[list["Candidate"]]:
        for found in zip(*(part.candidates(queries) for part in self._parts), strict=True):
            yield [candidate for of_part in found for candidate in of_part]

    def sources_named(self, key: str) -> list["IndexedSource"]:
        return [source for part in self._parts for source in part.sources_named(key)]


def together(*searchers: Searcher | None) -> Searcher | None:
    """Search these as one. Give None if there is not one."""
    parts = [searcher for searcher in searchers if searcher]
    return _JoinedSearcher(parts) if parts else None


def open_searcher(settings: Settings, progress: Progress = silent) -> Searcher | None:
    """Open the index that the settings choose. Give None if it is a folder with no source.

    One that would miss copies in silence, being damaged or unfinished, is refused.
    """
    if names_a_server(settings.index):
        return _open_server(settings.index)
    folder = catalog.index_folder(settings)
    if not (settings.index or (folder / catalog.FILENAME).exists() or catalog.has_segments(folder)):
        return None
    catalog.require_index(folder)
    searcher = _open_folder(folder, progress)
    return searcher if searcher.sources else None


def place_of_index(settings: Settings) -> str:
    """Give the folder or the URL of the index that the settings choose."""
    return settings.index or str(catalog.index_folder(settings))


@contextmanager
def temporary_searcher(
    sources: Sequence[str], threads: int, progress: Progress
) -> Iterator[Searcher]:
    """Index the sources that are named for one run, and delete that index afterwards."""
    from memlens.index.build.building import add_sources, workers
    from memlens.index.store.writer import writing

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        with writing(Path(scratch)) as writer, workers(threads) as pool:
            for outcome in add_sources(writer, sources, pool, progress):
                for omission in outcome.omissions:
                    logging.getLogger("memlens").warning(visible(omission))
                if outcome.error:
                    raise MemlensError(f"--against {outcome.location}: {outcome.error}")
        yield _open_folder(Path(scratch))


def _open_folder(folder: Path, progress: Progress = silent) -> Searcher:
    from memlens.index.store.reader import Index
    from memlens.index.store_searcher import StoreSearcher

    index = Index(folder, progress)
    index.require_finished()
    return StoreSearcher(index, folder)


def _open_server(url: str) -> Searcher:
    from memlens.index.served.client import ServedIndex, ServedSearcher

    index = ServedIndex(url)
    if not index.sources:
        raise ServerFailure(url, "has no sources, so it would find no copy. Add some there.")
    return ServedSearcher(index)
