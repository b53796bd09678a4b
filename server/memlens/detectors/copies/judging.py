"""Whether each of a document's matches is a copy, or only similar.

A match is a copy if its own signs are strong enough (see `index/search/signs.py`), or nearly
so beside a copy of the same source file. It is none if one tool generated both files.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memlens.detectors.copies import grounds
from memlens.index.search.generators import shared_generator
from memlens.index.search.matches import Holder, Match
from memlens.index.search.query import Query
from memlens.index.search.signs import Signs, signs_of
from memlens.index.store.store import File
from memlens.syntax.comments import Comment, comments_in
from memlens.syntax.outline import Outline

# Copies come in runs. Beside one, a match with the same file needs only this strength.
_NEIGHBOUR_STRENGTH = 0.65
# A holder may have lost its comments to a bundler, so this many different texts are compared.
_MAX_COMPARED_TEXTS = 3
# A generated file that has this share of another was made from the same input, or copied.
_WHOLE_FILE_SHARE = 0.9
# But only with a run of this many bits word for word, which is more than a tool's template has.
_MIN_WHOLE_BITS = 1_000


class Found(NamedTuple):
    """A match, with the reading of the text whose tokens it counts."""

    query: Query
    match: Match

    @property
    def lines(self) -> range:
        lines = self.query.tokens.lines
        return range(lines[self.match.start], lines[self.match.end - 1] + 1)

    @property
    def files(self) -> set[File]:
        return {holder.file for holder in self.match.holders}


class Judgement(NamedTuple):
    is_copy: bool
    strength: float
    grounds: str


class Judge:
    """Judges the matches of one text, at `path`. It is given all of them, new or not."""

    def __init__(self, outline: Outline, path: str, every: Sequence[Found]) -> None:
        self._outline, self._path, self._every = outline, path, every
        self._signs = {id(found): self._best_signs(found) for found in every}
        self._copied_files: set[File] = set()
        for found in every:
            if (signs := self._signs[id(found)]).strength >= 1 and not self._is_generated(
                found, signs
            ):
                self._copied_files |= found.files

    @property
    def text(self) -> str:
        return self._outline.text

    def judge(self, found: Found) -> Judgement:
        """Judge one of the matches, or a part of one."""
        signs = self._signs.get(id(found)) or self._best_signs(found)
        if self._is_generated(found, signs):
            return Judgement(False, 0, grounds.GENERATED)
        if signs.strength >= 1:
            return Judgement(True, signs.strength, grounds.why_copied(signs))
        if signs.strength >= _NEIGHBOUR_STRENGTH and not self._copied_files.isdisjoint(found.files):
            return Judgement(True, signs.strength, grounds.why_copied(signs, has_neighbour=True))
        return Judgement(False, signs.strength, grounds.why_similar(signs))

    def _best_signs(self, found: Found) -> Signs:
        compared = (
            signs_of(self._code, self._comments, *found, holder)
            for holder in _distinct(found.match.holders)
        )
        return max(compared, key=lambda signs: signs.strength)

    def _is_generated(self, found: Found, signs: Signs) -> bool:
        """Whether a generator explains it: one made both files, and from different inputs."""
        file = found.match.holders[0].file
        if not shared_generator(self._path, self._outline.text, file.path, file.read()):
            return False
        holders = (h for other in self._every for h in other.match.holders if h.file == file)
        aligned = sum(run.size for holder in holders for run in holder.runs)
        is_whole = aligned >= _WHOLE_FILE_SHARE * len(file.codes())
        return not (is_whole and signs.verbatim_bits >= _MIN_WHOLE_BITS)

    @cached_property
    def _code(self) -> str:
        return self._outline.code

    @cached_property
    def _comments(self) -> list[Comment]:
        assert self._outline.language
        return comments_in(self._code, self._outline.language.name)[0]


def _distinct(holders: Sequence[Holder]) -> Iterator[Holder]:
    """Give the closest few that have different texts."""
    seen: list[File] = []
    for holder in holders:
        if len(seen) < _MAX_COMPARED_TEXTS and not any(map(holder.file.has_text_of, seen)):
            seen.append(holder.file)
            yield holder
