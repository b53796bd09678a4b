"""Make the shipped table of common words from the starter. It holds hashes and counts, no code."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from benchmarks.copies.corpus import indexed
from memlens.index.search.vocabulary import MIN_PROJECTS, TABLE, phrases, spelling, word_keys
from memlens.index.store.reader import File
from memlens.syntax.comments import comments_in
from memlens.syntax.languages import TITLES
from memlens.syntax.tokens import tokenize

_Keys = NDArray[np.uint32]
_CHARACTERS_A_PROJECT, _CHARACTERS_A_FILE = 6_000_000, 15_000
# Nothing tells commoner words apart, and the table is smaller for it.
_MAX_PROJECTS = 31
# A phrase in this many of one project's files is a template's, and counts as the commonest do.
_TEMPLATE_FILES = 8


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


def main() -> None:
    by_project = [
        _keys(files, language)
        for language in TITLES
        for _, files in (*indexed("tuning", language), *indexed("test", language))
    ]
    used, templates = (np.concatenate(column) for column in zip(*by_project, strict=True))
    keys, projects = np.unique(used, return_counts=True)
    projects[np.isin(keys, templates)] = _MAX_PROJECTS
    is_kept = projects >= MIN_PROJECTS
    np.savez_compressed(
        TABLE,
        key_steps=np.diff(keys[is_kept], prepend=np.uint32(0)),
        projects=np.minimum(projects[is_kept], _MAX_PROJECTS).astype(np.uint8),
    )
    print(f"{is_kept.sum():,} words of {len(keys):,}, from {len(by_project)} projects.")


if __name__ == "__main__":
    main()
