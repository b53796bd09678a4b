"""The failures of a served index. A front end may import them without the client."""

from memlens.base.errors import MemlensError


class ServerFailure(MemlensError):
    """The served index at `url` gave no usable answer."""

    def __init__(self, url: str, problem: str) -> None:
        super().__init__(f"The index at {url} {problem}")
        self.url = url


class NoAnswer(ServerFailure):
    """The server is unreachable, stalled or gone."""


class IndexChanged(ServerFailure):
    """The state of the index that a search began with is no longer served."""
