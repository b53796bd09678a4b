"""Indexed files, as licence reading is given them."""

from functools import lru_cache

from memlens.index.store.reader import File, Index
from memlens.licences.inherited import inherited
from memlens.licences.licence import UNKNOWN, Licence
from memlens.licences.reader import FileReader
from memlens.licences.tree import SourceTree
from memlens.packages.package import likely_language
from memlens.syntax.languages import detect_language


def licence_of(file: File, first: int, last: int) -> Licence:
    """Give the licence of these lines of a file."""
    return _reader(file).licence(first, last)


def licence_of_source(index: Index, source: int) -> str:
    """Give the licence of a file at a source's top, if that has no header."""
    tree = _tree(index, source)
    statement = inherited(tree, "_", None)
    return tree.stated or (statement.expression if statement else UNKNOWN)


@lru_cache(maxsize=64)
def _reader(file: File) -> FileReader:
    text, known = file.index.text(file.text), detect_language(file.path, "")
    language = known.name if known else likely_language(text)
    # A record's path may say "vendor/", but its own field is about that record alone.
    path = "" if file.row else file.path
    return FileReader(_tree(file.index, file.source), path, text, language, file.licence)


@lru_cache(maxsize=16)
def _tree(index: Index, source: int) -> SourceTree:
    about = index.sources[source]
    files = [] if about.kind == "training data" else index.files_in(source)
    texts = {file.path: file.text for file in files}
    return SourceTree(
        texts, lambda path: index.text(texts[path]), about.declared_licence, about.stated_licence
    )
