"""Whether a comment that declares an origin means the source that some code matches."""

import re
from collections.abc import Sequence
from itertools import pairwise
from posixpath import basename

from memlens.findings.declarations import Declaration
from memlens.index.store.reader import File
from memlens.source.manifests import project_key
from memlens.source.vendoring import vendored

# A shorter name, such as "ms" or "net", is in many a sentence by chance.
_MIN_NAME_LETTERS = 4
# A declaration is about a copy that has this share of its lines, whatever origin it names.
_SAME_LINES_SHARE = 0.5
# What comments call a language's own library, by the name under which it is indexed.
_STANDARD_LIBRARIES = {
    "golang": r"\bgo(?:lang)?(?:'s)? (?:authors|std|standard|source)|golang/go\b|\bgo\.dev\b",
    "python": r"\bcpython\b|\bpython(?:'s)? (?:\d|std|standard|software foundation)",
    "openjdk": r"\b(?:open)?jdk\b",
    "ruby": r"\bruby(?:'s)? (?:\d|std|standard|core)|ruby/ruby\b|\bmri\b",
}
_ANY_STANDARD_LIBRARY = r"\bstd ?lib\b|\bstandard library\b"


def cites(declaration: Declaration, file: File) -> bool:
    """Whether it names this file's project, or links to a file at the same path."""
    source = declaration.source
    said = " ".join(filter(None, (source.name, source.url, declaration.quote))).lower()
    words = re.findall(r"[a-z0-9]+", said)
    keys = {*words, *map("".join, pairwise(words)), project_key(source.name)}
    inner = vendored(file.path)
    names = [project_key(inner.name)] if inner else file.about.names
    for name in {re.sub(r"^lib|\d+$", "", name) for name in names} | {*names}:
        if library := _STANDARD_LIBRARIES.get(name):
            if re.search(f"{library}|{_ANY_STANDARD_LIBRARY}", said):
                return True
        elif len(name) >= _MIN_NAME_LETTERS and name in keys:
            return True
    folder_and_name = "/".join(file.path.lower().split("/")[-2:])
    return folder_and_name != basename(folder_and_name) and folder_and_name in said


def covering(declarations: Sequence[Declaration], lines: range) -> list[Declaration]:
    """List those that cover any of these lines, the narrowest first."""
    found = (d for d in declarations if d.lines[0] <= lines[-1] and lines[0] <= d.lines[1])
    return sorted(found, key=lambda declaration: declaration.lines[1] - declaration.lines[0])


def is_about(declaration: Declaration, lines: range) -> bool:
    """Whether these are most of the lines that it covers."""
    first, last = declaration.lines
    shared = min(last, lines[-1]) - max(first, lines[0]) + 1
    return shared >= _SAME_LINES_SHARE * (last - first + 1)
