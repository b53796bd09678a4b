"""The `Searcher` of one index."""

from collections.abc import Hashable, Iterator, Sequence

from memlens.index.search.candidates import Candidate, candidates
from memlens.index.search.query import Query
from memlens.index.store.store import IndexedSource, Store
from memlens.index.store.versions import label


class StoreSearcher:
    """Answers for the sources that were whole when its index, at `place`, was opened."""

    def __init__(self, store: Store, place: Hashable = None) -> None:
        self.stores = [store]
        self._numbers = sorted(store.sources, key=lambda number: label(store.sources[number]))
        self.sources = [store.sources[number] for number in self._numbers]
        self.state = place, store.sources

    def candidates(self, queries: Sequence[Query]) -> Iterator[list[Candidate]]:
        return candidates(queries, self.stores[0])

    def sources_named(self, key: str) -> list[IndexedSource]:
        named = zip(self._numbers, self.sources, strict=True)
        return [IndexedSource(self.stores[0], n) for n, metadata in named if key in metadata.names]
