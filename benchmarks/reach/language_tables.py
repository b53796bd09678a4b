"""Make the shipped tables for the languages that have no grammar. They hold hashes and counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.copies.background import write_table
from benchmarks.copies.corpus import Text
from benchmarks.reach.language_projects import SAMPLES, Project, projects, texts
from memlens.index import vocabulary
from memlens.index.search import surprise
from memlens.syntax.comments import comments_in
from memlens.syntax.tokens import Codes, tokenize

_TOKENS_A_PROJECT, _TOKENS_A_FILE = 120_000, 6_000
_CHARACTERS_A_PROJECT, _CHARACTERS_A_FILE = 2_000_000, 60_000
# A language's samples count as this many projects.
_SAMPLE_GROUPS = 4
# There are few projects in each language, so an n-gram that two have is taken for an idiom.
_MIN_PROJECTS = 2
# For the same reason, this many stand for the 31 that make a word common in the first table.
_COUNTS = {2: 8, 3: 20, 4: 31}
_MAX_COUNT = 31
# As in the first table: a name in this many files counts as a project's, and a phrase in this many
# is a template's.
_FILES_AS_A_PROJECT, _TEMPLATE_FILES = 15, 8
_MIN_NAME_CHARACTERS = 6


def _groups(counted: Iterable[Project]) -> list[list[Text]]:
    """Give the files of each project, all in one language."""
    groups = defaultdict(list)
    for project in counted:
        for number, text in enumerate(texts(project)):
            part = number % _SAMPLE_GROUPS if project.language == SAMPLES else 0
            groups[project.name, text.language, part].append(text)
    return list(groups.values())


def _codes(files: Sequence[Text]) -> Codes:
    parts, room = [], _TOKENS_A_PROJECT
    for file in files:
        if room > 0:
            text = file.text[:_CHARACTERS_A_FILE]
            parts.append(tokenize(text, file.language).codes[:_TOKENS_A_FILE])
            room -= len(parts[-1])
    return np.concatenate(parts)


def _words(files: Sequence[Text]) -> tuple[Counter[str], Counter[str]]:
    """Count the files that have each word, and each phrase."""
    words, phrases, room = Counter[str](), Counter[str](), _CHARACTERS_A_PROJECT
    for file in files:
        if room > 0:
            room -= len(text := file.text[:_CHARACTERS_A_FILE])
            spelt = set(tokenize(text, file.language).words)
            words.update({vocabulary.spelling_in(file.language, word) for word in spelt})
            comments = comments_in(text, file.language)[0]
            phrases.update({own for c in comments for own in vocabulary.phrases(c.text)})
    return words, phrases


def _write_vocabulary(groups: Sequence[Sequence[Text]]) -> None:
    users, files_with, table = Counter[str](), Counter[str](), dict[str, int]()
    templates = set[str]()
    for words, phrases in map(_words, groups):
        users.update({*words, *phrases})
        files_with.update({word: files for word, files in words.items() if word[:1].isalpha()})
        templates.update(phrase for phrase, files in phrases.items() if files >= _TEMPLATE_FILES)
    for name, files in files_with.items():
        if files >= vocabulary.MIN_FILES and len(name) >= _MIN_NAME_CHARACTERS:
            table[name] = min(max(files // _FILES_AS_A_PROJECT, 1), _MAX_COUNT)
    for word, count in users.items():
        # A phrase that only two have may be an original's and its copy's.
        if count >= (vocabulary.MIN_PROJECTS if " " in word else _MIN_PROJECTS):
            table[word] = max(_COUNTS.get(count, _MAX_COUNT), table.get(word, 0))
    table |= dict.fromkeys(templates, _MAX_COUNT)
    by_key = {vocabulary.word_key(word): count for word, count in sorted(table.items())}
    keys, counts = np.array(sorted(by_key.items())).T
    is_new = counts > vocabulary.projects_using(keys.astype(np.uint32))
    np.savez_compressed(
        vocabulary.GRAMMARLESS_TABLE,
        key_steps=np.diff(keys[is_new], prepend=0).astype(np.uint32),
        projects=counts[is_new].astype(np.uint8),
    )
    print(f"{is_new.sum():,} words.")


def write_tables(counted: Iterable[Project]) -> None:
    groups = _groups(counted)
    coded = [(files[0].language, _codes(files)) for files in groups]
    # A group of a few tokens would make each of them look common in its language.
    coded = [(language, codes) for language, codes in coded if len(codes) > 200]
    write_table(surprise.GRAMMARLESS_TABLE, coded, _MIN_PROJECTS)
    _write_vocabulary(groups)


if __name__ == "__main__":
    write_tables(projects("counted"))
