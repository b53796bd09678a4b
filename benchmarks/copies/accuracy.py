"""Copies found, and unseen functions that match, against the starter index."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.copies.corpus import Half, copies, kept, names, starter, unseen
from benchmarks.copies.pasting import KINDS, Case, cases
from benchmarks.rates import share, table
from memlens.index.store.reader import Index
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import Outline, Outliner

_EACH = 120
# Model-labelled: each match in the test half was read beside its source.
_LABELS = Path(__file__).with_name("matches.tsv")


def pasted(half: Half) -> list[Case]:
    return [Case(*row) for row in kept(f"cases-{half}", lambda: list(cases(half, _EACH)))]


def cited(case: Case, index: Index) -> list[list[str]]:
    """List the projects that each finding on the pasted lines cites."""
    found = copies(Outliner(case.name).outline(case.text), index)
    return [names(c) for c in found if c.lines[0] <= case.last and case.first <= c.lines[1]]


def functions_in(outline: Outline, first: int, last: int) -> list[int]:
    return [f.start_line for f in outline.functions if f.start_line <= last and first <= f.end_line]


def recall(half: Half) -> Iterator[str]:
    every = pasted(half)
    found = kept(f"recall-{half}", lambda: [cited(case, starter()) for case in every])
    results = [(c, any(c.project in own for own in f), any(c.project == own[0] for own in f))
               for c, f in zip(every, found, strict=True)]  # fmt: skip

    def row(language: str | None) -> Iterator[str]:
        for kind in KINDS:
            own = [
                hit for c, hit, _ in results if c.kind == kind and language in (None, c.language)
            ]
            yield (
                f"{sum(own) / len(own):.1%}"
                if language
                else f"{share(sum(own), len(own))} of {len(own):,}"
            )

    rows = [*([title, *row(name)] for name, title in TITLES.items()), ["All", *row(None)]]
    yield table(["language", *KINDS], rows)
    firsts = [is_first for _, hit, is_first in results if hit]
    yield f"Of those found, {share(sum(firsts), len(firsts))} name that project first.\n"


def unseen_matches(half: Half) -> dict[str, Any]:
    matches, counts = [], dict.fromkeys(TITLES, 0)
    for text in unseen(half):
        outline = text.outline
        counts[text.language] += len(outline.functions)
        for copy in copies(outline, starter()):
            place = f"{text.project}/{text.path}:{copy.lines[0]}"
            lines = text.text.split("\n")[copy.lines[0] - 1 : copy.lines[1]]
            matches.append(
                {
                    "place": place,
                    "language": text.language,
                    "functions": len(functions_in(outline, *copy.lines)),
                    "source": str(copy.source),
                    "match": copy.fields["match"],
                    "texts": ["\n".join(lines), copy.text],
                }
            )
    return {"functions": counts, "matches": matches}


def false_matches(half: Half) -> Iterator[str]:
    result = kept(f"unseen-{half}", lambda: unseen_matches(half))
    with _LABELS.open(encoding="utf-8") as file:
        true = {r["place"] for r in csv.DictReader(file, delimiter="\t") if r["label"] == "copy"}

    def row(languages: list[str]) -> list[object]:
        own = [match for match in result["matches"] if match["language"] in languages]
        total = sum(result["functions"][name] for name in languages)
        false = [match["functions"] for match in own if match["place"] not in true]
        matched = sum(match["functions"] for match in own)
        return [f"{total:,}", matched, sum(false), f"{sum(false) / total:.2%}", false.count(0)]

    rows = [*([title, *row([name])] for name, title in TITLES.items()), ["All", *row(list(TITLES))]]
    yield table(
        ["language", "functions", "matched", "falsely", "rate", "false, in no function"], rows
    )
    yield f"The index has {sum(about.lines for about in starter().sources.values()):,} lines.\n"
