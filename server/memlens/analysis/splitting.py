"""Cutting a match where decisions on its lines start and end, so that each part has its own."""

from collections.abc import Container, Sequence
from itertools import groupby
from typing import TypeVar

from memlens.findings.copies import Copy, MatchedLine

T = TypeVar("T")


def split(copy: Copy, claims: Sequence[tuple[T, Container[int]]]) -> list[tuple[Copy, T | None]]:
    """Give each part with the first claim that has its lines, or with None.

    Lines that would be no match on their own make no part. If one part is left, it is the whole.
    """

    def claimant(line: MatchedLine) -> int | None:
        return next((n for n, (_, lines) in enumerate(claims) if line.number in lines), None)

    runs = [(n, [*lines]) for n, lines in groupby(copy.matched, claimant)] if claims else []
    if not runs:
        return [(copy, None)]
    parts = [(part, n) for n, run in runs if (part := copy.part(run[0].number, run[-1].number))]
    if len(parts) == 1:
        parts = [(copy, parts[0][1])]
    elif not parts:
        longest, _ = max(runs, key=lambda run: sum(len(line.shapes) for line in run[1]))
        parts = [(copy, longest)]
    return [(part, None if n is None else claims[n][0]) for part, n in parts]
