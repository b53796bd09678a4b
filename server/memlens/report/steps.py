"""The way on from a finding, in the words that every format uses."""

import shlex
from collections.abc import Iterator, Sequence

from memlens.auditing import Entry
from memlens.next_steps import Age, Line
from memlens.report.wording import place


def place_of(entry: Entry) -> str:
    return place(str(entry.path), entry.cell, entry.verdict.function.start_line)


def explain_command(entry: Entry) -> str:
    return f"memlens explain {shlex.quote(place_of(entry))}"


def leads(age: Age | None, lines: Sequence[Line]) -> Iterator[str]:
    if age:
        yield age.message
    yield from (f"Search public code for: {line.text}" for line in lines)


def checks(entry: Entry) -> Iterator[str]:
    yield from leads(entry.age, entry.lines_to_search)
    yield f"See the evidence, and the model's own version: {explain_command(entry)}"
