"""How much code two trees of files have in common, at the same paths."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from memlens.source.vendoring import vendored
from memlens.syntax.languages import is_source

# No more files of a tree are compared, evenly spread, so that a large project costs no more.
_MAX_COMPARED_FILES = 60
# A shorter line, such as `end` or `return;`, is in any file.
_MIN_LINE_CHARACTERS = 8
# Releases drift apart, so this share of a tree's lines in common is a large part of it.
_LARGE_SHARE = 0.35
# What a release leaves out or adds, and so says nothing about what the project is.
_ANCILLARY = re.compile(
    r"(?i)(?:^|/)(?:_*tests?_*|testing|specs?|docs?|examples?|samples?|bench(?:marks?)?|scripts"
    r"|dist|build|\.[^/]+)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|setup\.py|conftest\.py|\.[^/]*)$"
    r"|[._-](?:test|spec|min|conf|config)\.\w+$|(?:grunt|gulp|nox)file\.\w+$"
)
# Folders that packaging drops. A binding keeps another's C in them, so C's paths must agree whole.
_LAYOUT = re.compile(r"src/main/java/|src/|lib/")
_C_FILE = re.compile(r"\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx)$")


class CodeTree:
    """The code that a package's authors wrote, by its paths within the package."""

    def __init__(self, paths: Iterable[str], folder: str, read: Callable[[str], str]) -> None:
        """Take those of `paths` that begin with `folder`. `read` gives one's text."""
        inside = (path.removeprefix(folder) for path in paths if path.startswith(folder))
        code = [path for path in sorted(inside) if is_source(path) and not vendored(path)]
        main = [path for path in code if not _ANCILLARY.search(path)]
        self.paths = {_without_layout(path): folder + path for path in main or code}
        self._read = read
        self.lines = cache(self._lines)

    def _lines(self, path: str) -> set[str]:
        """Give a file's lines of some length, without indentation. One that is absent has none."""
        text = self._read(self.paths[path]) if path in self.paths else ""
        stripped = (line.strip() for line in text.splitlines())
        return {line for line in stripped if len(line) >= _MIN_LINE_CHARACTERS}


class Overlap(NamedTuple):
    """How much of one tree another has."""

    has_most_paths: bool
    has_much_code: bool
    similar_files: int  # of those compared, that have a large share of their lines in common

    @property
    def is_large(self) -> bool:
        return self.has_most_paths and self.has_much_code


def overlap(tree: CodeTree, other: CodeTree) -> Overlap:
    """Measure how much of `tree` the other has."""
    paired = tree.paths.keys() & other.paths.keys()
    if not paired:
        return Overlap(False, False, 0)
    step = 1 + len(tree.paths) // _MAX_COMPARED_FILES
    total = shared = similar_files = 0
    for path in list(tree.paths)[::step]:
        lines = tree.lines(path)
        common = len(lines & other.lines(path))
        total, shared = total + len(lines), shared + common
        if common > _LARGE_SHARE * len(lines):
            similar_files += 1
    return Overlap(2 * len(paired) > len(tree.paths), shared > _LARGE_SHARE * total, similar_files)


def _without_layout(path: str) -> str:
    layout = None if _C_FILE.search(path) else _LAYOUT.match(path)
    return path[layout.end() :] if layout else path
