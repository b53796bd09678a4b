"""The `Searcher` of an index that is in a folder on this machine."""

from memlens.index.search.candidates import Candidate, candidates
from memlens.index.search.query import Query
from memlens.index.store.reader import Index, IndexedSource


class LocalSearcher:
    """Answers for the sources that were whole when its index was opened."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.sources = list(index.sources.values())
        self.state = index.folder, index.sources

    def candidates(self, query: Query) -> list[Candidate]:
        return candidates(query, self._index)

    def sources_named(self, key: str) -> list[IndexedSource]:
        index = self._index
        return [
            IndexedSource(index, n)
            for n, metadata in index.sources.items()
            if key in metadata.names
        ]
