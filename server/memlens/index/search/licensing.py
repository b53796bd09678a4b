"""Indexed files, as licence reading is given them."""

from functools import lru_cache

from memlens.index.search.fixtures import project_in_fixture
from memlens.index.store.store import File, IndexedSource
from memlens.licences.inherited import inherited
from memlens.licences.licence import UNKNOWN, Licence
from memlens.licences.reader import FileReader
from memlens.licences.tree import SourceTree
from memlens.packages.package import likely_language
from memlens.syntax.languages import detect_language


def licence_of(file: File, first: int, last: int) -> Licence:
    """Give the licence of these lines of a file."""
    return _reader(file).licence(first, last)


def licence_of_source(source: IndexedSource) -> str:
    """Give the licence of a file at a source's top, if that has no header."""
    tree = _tree(source)
    statement = inherited(tree, "_", None)
    return tree.stated or (statement.expression if statement else UNKNOWN)


@lru_cache(maxsize=64)
def _reader(file: File) -> FileReader:
    known = detect_language(file.path, text := file.read())
    language = known.name if known else likely_language(text)
    if file.row:
        # Its neighbours, in its file or its folder, say nothing about a record. Nor does its path.
        alone = SourceTree({}, str, None, file.about.stated_licence)
        return FileReader(alone, "", text, language, file.licence)
    # A project's licence does not cover a library that it keeps to test with.
    tree = SourceTree({}, str, None, None) if project_in_fixture(file) else _tree(file.source)
    return FileReader(tree, file.path, text, language, file.licence)


@lru_cache(maxsize=16)
def _tree(source: IndexedSource) -> SourceTree:
    metadata = source.about
    # A record's neighbours in its file of training data say nothing about it.
    files = {} if metadata.kind == "training data" else {file.path: file for file in source.files()}
    return SourceTree(
        files, lambda path: files[path].read(), metadata.declared_licence, metadata.stated_licence
    )
