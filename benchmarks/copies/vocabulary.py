"""Make the shipped table of common words from the starter. It holds hashes and counts, no code."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from benchmarks.copies.corpus import indexed
from memlens.index.store.store import File
from memlens.index.vocabulary import (
    MIN_FILES,
    MIN_PROJECTS,
    TABLE,
    phrases,
    spelling,
    word_keys,
)
from memlens.syntax.comments import comments_in
from memlens.syntax.languages import TITLES
from memlens.syntax.tokens import tokenize

_Keys = NDArray[np.uint32]
_CHARACTERS_A_PROJECT, _CHARACTERS_A_FILE = 6_000_000, 15_000
# Nothing tells commoner words apart, and the table is smaller for it.
_MAX_PROJECTS = 31
# A phrase in this many of one project's files is a template's, and counts as the commonest do.
_TEMPLATE_FILES = 8
# A name in this many files counts as one more project's, as some languages have few projects.
_FILES_AS_A_PROJECT = 15
_NAME = re.compile(r"[a-z][a-z0-9]{5,}")


def _keys(files: list[File], language: str) -> tuple[_Keys, _Keys]:
    """Give the keys of a project's words, and those of its templates' phrases."""
    words, files_with, room = set[str](), Counter[str](), _CHARACTERS_A_PROJECT
    for file in files:
        if room > 0:
            room -= len(text := file.read()[:_CHARACTERS_A_FILE])
            tokens = tokenize(text, language)
            spans = zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)
            words.update(text[start:end] for start, end in spans)
            files_with.update({p for c in comments_in(text, language)[0] for p in phrases(c.text)})
    repeated = (phrase for phrase, count in files_with.items() if count >= _TEMPLATE_FILES)
    return np.unique(word_keys([*map(spelling, words), *files_with])), word_keys(repeated)


def _names_of_several_files(projects: list[list[File]]) -> dict[int, int]:
    """Give each such name's key, and the number of projects that it counts as.

    Every file is read, as an API's name may be in only a few. A pattern is quicker than tokens.
    """
    files_with = Counter[str]()
    for file in (file for files in projects for file in files):
        files_with.update(set(_NAME.findall(file.read().lower().replace("_", ""))))
    names = [name for name, files in files_with.items() if files >= MIN_FILES]
    counts = (max(files_with[name] // _FILES_AS_A_PROJECT, 1) for name in names)
    return dict(zip(word_keys(names).tolist(), counts, strict=True))


def main() -> None:
    projects = [
        (files, language)
        for language in TITLES
        for _, files in (*indexed("tuning", language), *indexed("test", language))
    ]
    columns = zip(*(_keys(*project) for project in projects), strict=True)
    used, templates = (np.concatenate(column) for column in columns)
    keys, counts = np.unique(used, return_counts=True)
    counts[np.isin(keys, templates)] = _MAX_PROJECTS
    is_common = counts >= MIN_PROJECTS
    table = _names_of_several_files([files for files, _ in projects])
    for key, count in zip(keys[is_common].tolist(), counts[is_common].tolist(), strict=True):
        table[key] = max(count, table.get(key, 0))
    keys, counts = np.array(sorted(table.items())).T
    np.savez_compressed(
        TABLE,
        key_steps=np.diff(keys, prepend=0).astype(np.uint32),
        projects=np.minimum(counts, _MAX_PROJECTS).astype(np.uint8),
    )
    print(f"{len(keys):,} words, from {len(projects)} projects.")


if __name__ == "__main__":
    main()
