"""The files in which a project credits third-party code, such as NOTICE."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlens.base.errors import Unscorable
from memlens.base.storage import file_stamp
from memlens.source.decoding import MAX_SEARCHED_BYTES, read_source

_NAME = re.compile(
    r"(?:notices?|credits|acknowledge?ments|attributions?|(?:licen[cs]es?[-_.])?"
    r"(?:third|3rd)[-_ ]?party(?:[-_ ]?(?:notices?|licen[cs]es?|credits|software))?)"
    r"(?:\.(?:txt|md|markdown|rst))?",
    re.IGNORECASE,
)


class NoticeFile(NamedTuple):
    name: str
    text: str


class NoticeFiles:
    """Reads each folder's notice files once. `locate` says where a file is read."""

    def __init__(self, locate: Callable[[Path], Path]) -> None:
        self._locate = locate
        self._stamps: dict[Path, dict[Path, object]] = {}  # by folder
        self._files: dict[Path, list[NoticeFile]] = {}

    @property
    def is_current(self) -> bool:
        return all(self._look(folder) == stamps for folder, stamps in [*self._stamps.items()])

    def above(self, source: Path, top: Path | None) -> Iterator[NoticeFile]:
        """Give those from a file's folder up to the top of its project."""
        for folder in source.parents if top in source.parents else source.parents[:1]:
            if folder not in self._files:
                stamps = self._stamps[folder] = self._look(folder)
                self._files[folder] = [file for path in stamps for file in _read(path)]
            yield from self._files[folder]
            if folder == top:
                return

    def _look(self, folder: Path) -> dict[Path, object]:
        names: set[str] = set()
        # A file may be staged, and gone from the working tree.
        for place in {folder, self._locate(folder / "NOTICE").parent}:
            with suppress(OSError):
                names.update(filter(_NAME.fullmatch, os.listdir(place)))
        paths = (self._locate(folder / name) for name in sorted(names))
        return {path: file_stamp(path) for path in paths}


def _read(path: Path) -> Iterator[NoticeFile]:
    with suppress(Unscorable):  # what cannot be read credits nothing, and findings stay open
        yield NoticeFile(path.name, read_source(path, MAX_SEARCHED_BYTES))
