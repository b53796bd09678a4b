"""A project's files, as licence reading sees them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.source.decoding import read_source


class SourceTree:
    """Paths have forward slashes. A folder's ends in one, except the root's, which is empty."""

    def __init__(
        self,
        paths: Iterable[str],
        read: Callable[[str], str],
        metadata: str | None = None,
        stated: str | None = None,
    ) -> None:
        self.read = read
        self.metadata = metadata  # the licence field of the package, which may be in no file
        self.stated = stated  # the user's word for files that do not state a licence
        self._paths = set(paths)
        self._names: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._paths):
            folder = folder_of(path)
            self._names[folder].append(path[len(folder) :])

    @classmethod
    def top_of(cls, root: Path, only: str | None = None) -> "SourceTree":
        """Take the files directly in a folder on disk, or only one of them."""

        def read(name: str) -> str:
            with suppress(Unscorable):
                return read_source(root / name)
            return ""

        names = os.listdir(root) if os.access(root, os.R_OK) else []
        return cls((n for n in names if only in (None, n) and (root / n).is_file()), read)

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def names_in(self, folder: str) -> list[str]:
        return self._names.get(folder, [])

    def folders_below(self, folder: str) -> list[str]:
        return [other for other in self._names if other.startswith(folder) and other != folder]


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def folders_above(path: str, top: str = "") -> Iterator[str]:
    """Go from a file's folder up to `top`."""
    folder = folder_of(path)
    while len(folder) > len(top):
        yield folder
        folder = folder_of(folder[:-1])
    yield top
