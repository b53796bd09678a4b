"""How many pasted copies are found, against the starter index."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.copies.corpus import Half, kept, matches, names, starter
from benchmarks.copies.pasting import KINDS, Case, cases
from benchmarks.rates import share, table
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import Outline, Outliner

_EACH = 120
_COLUMNS: dict[str, Callable[[Case], bool]] = {
    "exact, 50 to 99 tokens": lambda case: case.kind == "exact" and 50 <= case.tokens < 100,
    "renamed, 100 or more": lambda case: case.kind == "renamed" and case.tokens >= 100,
    "renamed and cut, 100 or more": lambda case: case.kind == "cut" and case.tokens >= 100,
    "fragment": lambda case: case.kind == "fragment",
}


class _Result(NamedTuple):
    """Whether the case's project is cited on the pasted lines."""

    by_a_finding: bool
    by_any_match: bool
    first: bool


def pasted(half: Half) -> list[Case]:
    return [Case(*row) for row in kept(f"pasted-{half}", lambda: list(cases(half, _EACH)))]


def functions_in(outline: Outline, first: int, last: int) -> list[int]:
    return [f.start_line for f in outline.functions if f.start_line <= last and first <= f.end_line]


def _search(case: Case) -> _Result:
    found = matches(Outliner(case.name).outline(case.text), starter())
    here = [m for m in found if m.lines[0] <= case.last and case.first <= m.lines[1]]
    citing = [match for match in here if case.project in names(match)]
    is_first = any(names(match)[0] == case.project for match in citing)
    return _Result(any(not match.is_similar for match in citing), bool(citing), is_first)


def recall(half: Half) -> Iterator[str]:
    every = pasted(half)
    rows = kept(f"found-{half}", lambda: [_search(case) for case in every])
    results = [(case, _Result(*row)) for case, row in zip(every, rows, strict=True)]

    def findings(language: str | None) -> Iterator[str]:
        for is_counted in _COLUMNS.values():
            counted = (r for c, r in results if is_counted(c) and language in (None, c.language))
            hits = [result.by_a_finding for result in counted]
            yield f"{sum(hits) / len(hits):.0%}" if language else _share(hits)

    by_language = ([title, *findings(name)] for name, title in TITLES.items())
    yield table(["findings", *_COLUMNS], [["All", *findings(None)], *by_language])
    by_kind = {kind: [result for case, result in results if case.kind == kind] for kind in KINDS}
    yield table(
        ["30 tokens or more", *KINDS],
        [
            ["A finding", *(_share([r.by_a_finding for r in own]) for own in by_kind.values())],
            ["Or similar", *(_share([r.by_any_match for r in own]) for own in by_kind.values())],
        ],
    )
    firsts = [result.first for _, result in results if result.by_any_match]
    yield f"Of those found, {share(sum(firsts), len(firsts))} name that project first.\n"


def _share(hits: list[bool]) -> str:
    return f"{share(sum(hits), len(hits))} of {len(hits):,}"
