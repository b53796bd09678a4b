"""Narrowing a changed file down to what the change added."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from memlens.syntax.blocks import Block
from memlens.syntax.outline import Outline
from memlens.syntax.units import Unit


def narrowed_to_new(outlines: Sequence[Outline], versions: list[list[Outline]]) -> list[Outline]:
    """Narrow a file's outlines, given those of each earlier version of the file."""
    before = [outline for version in versions for outline in version]
    # A model passed over these then. If it no longer does, their code is new to it.
    if not any(outline.problem for outline in outlines if outline.language):
        before = [outline for outline in before if not (outline.problem and outline.language)]
    functions = [function for outline in before for function in outline.functions]
    fingerprints = {function.fingerprint for function in functions}
    earlier = "\n".join(outline.text for outline in before)
    lines = set(map(str.strip, earlier.split("\n")))

    @cache
    def function_tokens() -> set[bytes]:
        return {_tokens(function.text, function.language.name) for function in functions}

    @cache
    def text_tokens() -> list[bytes]:
        return [_tokens(old.code, old.language.name) for old in before if old.language]

    def is_changed(unit: Unit) -> bool:
        """A comment or another layout changes nothing."""
        if not isinstance(unit, Block):
            if unit.fingerprint in fingerprints:
                return False
            return _tokens(unit.text, unit.language.name) not in function_tokens()
        # A block's edges may move while its lines stay.
        if lines.issuperset(filter(None, map(str.strip, unit.text.split("\n")))):
            return False
        tokens = _tokens(unit.text, unit.language.name)
        return not (tokens and any(tokens in text for text in text_tokens()))

    inherited = [_inherited(outlines, version) for version in versions]
    return [
        replace(
            outline.narrowed(is_changed, earlier),
            predecessors=tuple(tuple(shares[number]) for shares in inherited),
        )
        for number, outline in enumerate(outlines)
    ]


def _inherited(outlines: Sequence[Outline], version: list[Outline]) -> list[list[Outline]]:
    """Give each earlier cell to the one most like it now, so that a second paste of it is new."""
    if len(outlines) <= 1:
        return [version]
    from rapidfuzz.distance import Indel  # only notebooks need it

    shares: list[list[Outline]] = [[] for _ in outlines]
    words = [outline.text.split() for outline in outlines]
    for old in version:
        old_words = old.text.split()
        likeness = [
            (Indel.normalized_similarity(old_words, new_words), not share)
            for new_words, share in zip(words, shares, strict=True)
        ]
        shares[likeness.index(max(likeness))].append(old)
    return shares


def _tokens(text: str, language: str) -> bytes:
    from memlens.syntax.tokens import tokenize  # numpy is slow to import

    return tokenize(text, language).codes.tobytes()
