"""Labelled functions, read from JSON Lines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.source.decoding import normalize
from memlens.source.jsonl import Row, read_rows, shown
from memlens.syntax.languages import LANGUAGES, Language
from memlens.syntax.snippets import Snippet, guess_language, require_language

_LABELS = {"0": False, "1": True, "false": False, "true": True, "0.0": False, "1.0": True}
# Rows without a project are cut into this many runs, since neighbours tend to share one.
_RUNS, _FEWEST_RUNS = 20, 5


@dataclass(frozen=True)
class Example:
    snippet: Snippet
    is_member: bool
    project: str


@dataclass(frozen=True)
class Dataset:
    examples: Sequence[Example]
    notes: Sequence[str] = ()  # what was dropped or guessed in reading it


@dataclass(frozen=True)
class _Given:
    text: str
    is_member: bool
    language: Language | None
    project: str | None


def read_dataset(path: Path) -> Dataset:
    given = read_rows(path, _given)
    rows, notes = _distinct(given)
    members = sum(row.is_member for row in rows)
    if min(members, len(rows) - members) < 2:
        raise MemlensError(
            f"{path} has {members:,} distinct members (label 1) and {len(rows) - members:,} "
            "non-members (label 0). It needs at least two of each."
        )
    if unnamed := sum(row.language is None for row in rows):
        notes.append(f"Rows with no `language`: {unnamed:,}. Theirs is guessed by parsing.")
    if unplaced := sum(row.project is None for row in rows):
        notes.append(
            f"Rows with no `project`: {unplaced:,}. Runs of neighbouring rows stand in for "
            "projects, so if the rows are shuffled, fitted scores and intervals look too good."
        )
    triples = zip(rows, _languages(rows), _projects(rows), strict=True)
    return Dataset(
        [Example(Snippet(language, r.text), r.is_member, p) for r, language, p in triples], notes
    )


def balanced_sample(examples: Sequence[Example], size: int) -> list[Example]:
    """A seeded sample in the data's order, with as many members as others where there are."""
    turns: dict[Example, int] = {}
    for label in (True, False):
        alike = (example for example in examples if example.is_member == label)
        ranked = sorted(alike, key=lambda example: seeded_rank(example.snippet.text))
        turns |= {example: turn for turn, example in enumerate(ranked)}
    chosen = set(sorted(turns, key=turns.__getitem__)[:size])
    return [example for example in examples if example in chosen]


def _given(row: Row) -> _Given:
    # Where a row has both, one of them is the function's name.
    given = (name for name in ("function", "code") if row.get(name) is not None)
    field = max(given, key=lambda name: len(str(row[name])), default=None)
    if field is None:
        raise ValueError("it has neither `function` nor `code`")
    if not isinstance(text := row[field], str) or not text.strip():
        raise ValueError(f"`{field}` must be source text, not {shown(text)}")
    if "label" not in row:
        raise ValueError("it has no `label`")
    if (label := str(row["label"]).strip().lower()) not in _LABELS:
        raise ValueError(f"`label` must be 1 for a member or 0, not {shown(row['label'])}")
    language = require_language(row["language"]) if row.get("language") else None
    project = None if row.get("project") in (None, "") else str(row["project"])
    # As in an audit, a function ends with its last character of code.
    return _Given(normalize(text).rstrip(), _LABELS[label], language, project)


def _distinct(rows: list[_Given]) -> tuple[list[_Given], list[str]]:
    labels = Counter(text for text, _ in {(row.text, row.is_member) for row in rows})
    consistent = [row for row in rows if labels[row.text] == 1]
    first: dict[str, _Given] = {}
    for row in consistent:
        first.setdefault(row.text, row)
    counts = {
        "Rows left out because their text has both labels": len(rows) - len(consistent),
        "Rows left out as repeats of an earlier one": len(consistent) - len(first),
    }
    return list(first.values()), [f"{what}: {count:,}." for what, count in counts.items() if count]


def _languages(rows: list[_Given]) -> list[Language]:
    """A text that parses in no language is taken to be in the commonest one."""
    found = [row.language or guess_language(row.text) for row in rows]
    counts = Counter(filter(None, found))
    commonest = max(counts, key=counts.__getitem__, default=LANGUAGES[0])
    return [language or commonest for language in found]


def _projects(rows: list[_Given]) -> list[str]:
    unplaced = [n for n, row in enumerate(rows) if row.project is None]
    runs = _runs(unplaced, _RUNS, "")
    for label in (True, False):
        alike = [n for n in unplaced if rows[n].is_member == label]
        if len({runs[n] for n in alike}) < _FEWEST_RUNS:  # a rare label, all in one place
            runs |= _runs(alike, _FEWEST_RUNS, f"{label} ")
    return [row.project or runs[n] for n, row in enumerate(rows)]


def _runs(places: list[int], count: int, name: str) -> dict[int, str]:
    return {place: f"(run {name}{n * count // len(places)})" for n, place in enumerate(places)}
