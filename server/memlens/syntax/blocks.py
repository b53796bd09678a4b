"""Blocks: the runs of code that lie between the functions that are long enough to score.

A run holds statements, and any short functions among them. A long one is cut at its best break,
again and again. A break's worth depends only on the lines beside it, so an edit seldom moves one.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from memlens.source.secrets import UNSHAPED, possible
from memlens.syntax.functions import Function
from memlens.syntax.ignores import ignores_above
from memlens.syntax.languages import Language
from memlens.syntax.lexicons import blanked
from memlens.syntax.units import MIN_CHARACTERS, Unit

_LONGEST = 1_200  # characters of code; about where the functions of a calibration thin out
_NOTICE = re.compile(r"(?i)copyright|licen[cs]e")
_CONTINUES = re.compile(r"\s*(?:[^\w\s@#*\[$]|(?:end|else|elif|elsif|except|finally|rescue)\b)")
_CLOSERS = re.compile(r"\W*(?:end)?\W*")
_IMPORT = re.compile(r"\b(?:import|include|require|from|use|using|package|namespace)\b")
_NAME_LENGTH = 40
Lines = tuple[int, int]  # the first, and the one after the last, from 0


@dataclass(frozen=True)
class Block(Unit):
    kind = "block"


def find_blocks(
    text: str, language: Language, functions: Sequence[Function], parts: Sequence[tuple[int, int]]
) -> Iterator[Block]:
    """`parts` are the spans of the text that are code."""
    line, counted, pending = 1, 0, list(reversed(functions))
    for start, end, short in (run for part in parts for run in _runs(text, *part, pending)):
        if end - start < MIN_CHARACTERS:
            continue
        line, counted = line + text.count("\n", counted, start), start
        whole = tuple((f.start_line - line, f.end_line - line + 1) for f in short)
        lines = text[start:end].split("\n")
        offsets = list(accumulate((len(own) + 1 for own in lines), initial=start))
        for first, last in _split(text[start:end], language.name, whole):
            yield _block(text, language, lines[first:last], offsets[first], line + first)


def _runs(
    text: str, start: int, end: int, pending: list[Function]
) -> Iterator[tuple[int, int, list[Function]]]:
    """Give the spans between long functions, and the short ones in each."""
    start, short = start + text.startswith("\ufeff", start), []
    while pending and pending[-1].start < end:
        if (function := pending.pop()).is_too_short:
            short.append(function)
            continue
        yield start, function.start, short
        start, short = text.find("\n", function.end, end) + 1 or end, []
    yield start, end, short


def _block(text: str, language: Language, lines: list[str], start: int, first: int) -> Block:
    body = "\n".join(lines).rstrip()
    label = next((own for own in lines if not _CLOSERS.fullmatch(own)), lines[0]).strip()
    name = " ".join(_without_values(label).split())
    name = name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
    at, ignores = start + body.find(label), ignores_above(text, start, language.comment)
    last = first + body.count("\n")
    return Block(name, language, body, start, (at, at + len(label)), first, last, ignores)


@lru_cache(maxsize=512)
def _without_values(line: str) -> str:
    """A name is shown everywhere, and before any model has told a secret from another string."""
    for start, end, kind in reversed(possible(line)):
        if kind != UNSHAPED or not (" " in line[start:end] or _IMPORT.search(line[:start])):
            line = f"{line[:start]}…{line[end:]}"
    return line


@lru_cache(maxsize=512)
def _split(text: str, language: str, functions: tuple[Lines, ...]) -> list[Lines]:
    """Give each block's lines. Comments at its edges are no part of it, and nor is a notice."""
    lines, masked = text.split("\n"), blanked(text, language).split("\n")
    code = [number for number, line in enumerate(masked) if line.strip()]
    sizes = list(accumulate((len(lines[number]) + 1 for number in code), initial=0))
    inside = {number for first, last in functions for number in range(first + 1, last)}
    costs, notices = [(False, False, 0, False, 0)], [0]
    for place, (above, number) in enumerate(pairwise(code), start=1):
        line, between = masked[number], lines[above + 1 : number]
        is_within = bool(_CONTINUES.match(line)) or masked[above].rstrip().endswith(("\\", "="))
        is_apart = any(not own.strip() for own in between)
        depth, tie = len(line) - len(line.lstrip()), zlib.crc32(line.encode(errors="replace"))
        costs.append((number in inside, is_within, depth, not is_apart, tie))
        if len(between) > 2 and number not in inside and _NOTICE.search("".join(between)):
            notices.append(place)
    found, pending = [], list(pairwise([*notices, len(code)]))
    while pending:
        a, b = pending.pop()
        low, high = sizes[a] + MIN_CHARACTERS + 1, sizes[b] - MIN_CHARACTERS - 1
        is_long = sizes[b] - sizes[a] > _LONGEST
        if is_long and (breaks := [n for n in range(a + 1, b) if low <= sizes[n] <= high]):
            best = min(breaks, key=lambda n: (*costs[n], abs(2 * n - a - b)))
            pending += (a, best), (best, b)
        elif a < b and len("\n".join(lines[code[a] : code[b - 1] + 1]).rstrip()) >= MIN_CHARACTERS:
            found.append((code[a], code[b - 1] + 1))
    return sorted(found)
