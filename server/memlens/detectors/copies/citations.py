"""Whether a comment that declares an origin means the source that some code matches."""

import re
from collections.abc import Sequence
from itertools import pairwise

from memlens.findings.declarations import Declaration
from memlens.index.store.store import File
from memlens.source.manifests import project_key
from memlens.source.vendoring import vendored

# A shorter name, such as "ms" or "net", is in many a sentence by chance.
_MIN_NAME_LETTERS = 4
# A declaration is about a copy that has this share of its lines, whatever origin it names.
_SAME_LINES_SHARE = 0.5
# A file's copyright notices stand within this many characters of its top.
_HEADER_CHARACTERS = 3_000
# Two or more capitalized words, other than a notice's own.
_PROPER_NAME = re.compile(
    r"\b(?!Copyright|All|Rights|The\b)[A-Z][a-z]+(?: (?:of |the )*[A-Z][a-z]+)+"
)
# What comments call a language's own library, by the name under which it is indexed.
_STANDARD_LIBRARIES = {
    "golang": r"\bgo(?:lang)?(?:'s)? (?:authors|std|standard|source)|golang/go\b|\bgo\.dev\b",
    "python": r"\bcpython\b|\bpython(?:'s)? (?:\d|std|standard|software foundation)",
    "openjdk": r"\b(?:open)?jdk\b",
    "ruby": r"\bruby(?:'s)? (?:\d|std|standard|core)|ruby/ruby\b|\bmri\b",
}
_ANY_STANDARD_LIBRARY = r"\bstd ?lib\b|\bstandard library\b"


def cites(declaration: Declaration, file: File) -> bool:
    """Whether it names this file as the origin, or at least has its copyright holder."""
    return names_origin(declaration, file) or _has_holder(file, declaration)


def names_origin(declaration: Declaration, file: File) -> bool:
    """Whether it names this file's project, path or package."""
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
    *folders, name = file.path.lower().split("/")
    # A file with its folder, or a package such as net/http.
    places = ["/".join(parts) for parts in ([*folders[-1:], name], folders[-2:]) if len(parts) > 1]
    return any(place in said for place in places)


def _has_holder(file: File, declaration: Declaration) -> bool:
    """Whether the file's header has a person or a body that the declaration's notice names."""
    names = _PROPER_NAME.findall(declaration.licence.copyright or "")
    header = " ".join(re.findall(r"\w+", file.read()[:_HEADER_CHARACTERS])) if names else ""
    return any(name in header for name in names)


def covering(declarations: Sequence[Declaration], lines: range) -> list[Declaration]:
    """List those that cover any of these lines, the narrowest first."""
    found = (d for d in declarations if d.lines[0] <= lines[-1] and lines[0] <= d.lines[1])
    return sorted(found, key=lambda declaration: declaration.lines[1] - declaration.lines[0])


def is_about(declaration: Declaration, lines: range) -> bool:
    """Whether these are most of the lines that it covers."""
    first, last = declaration.lines
    shared = min(last, lines[-1]) - max(first, lines[0]) + 1
    return shared >= _SAME_LINES_SHARE * (last - first + 1)
