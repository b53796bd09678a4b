"""The code in a prompt: whole functions, and the start of one that the reference completes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from memlens.studies.sensitivity.prose import CODE_LINE
from memlens.studies.sensitivity.tasks import Task
from memlens.syntax.snippets import Snippet, function_spans, guess_language

_FENCED = re.compile(r"^```.*\n((?s:.*?))(?:^```|\Z)", re.MULTILINE)
_INDENTED = re.compile(r"^(?:[ \t]+\S.*|end)$", re.MULTILINE)
_TRIES = 3  # how many lines are tried as the code's first, and as its last


@dataclass(frozen=True)
class Region:
    start: int
    end: int
    snippet: Snippet  # with the reference after it, if that completes it
    is_continued: bool


def find_regions(task: Task) -> list[Region]:
    """Each fenced block that parses, or else the one stretch of the prompt that does."""
    fences = [match.span(1) for match in _FENCED.finditer(task.prompt)]
    if fences:
        found = (_region(task, *span, is_last=span == fences[-1]) for span in fences)
        return list(filter(None, found))
    spans = _stretches(task.prompt)
    tried = (_region(task, start, end, is_last=end == len(task.prompt)) for start, end in spans)
    return next(([region] for region in tried if region), [])


def is_whole_function(task: Task) -> bool:
    """Whether the reference defines a function by itself, from the margin."""
    languages = [task.language] if task.language else None
    return not task.reference[0].isspace() and bool(guess_language(task.reference, languages))


def _region(task: Task, start: int, end: int, *, is_last: bool) -> Region | None:
    may_continue = is_last and task.is_solved_by_code and not is_whole_function(task)
    code, languages = task.prompt[start:end], [task.language] if task.language else None
    if may_continue and (language := guess_language(code + task.reference, languages)):
        joined = Snippet(language, code + task.reference)
        if any(first < len(code) < last for first, last in function_spans(joined)):
            return Region(start, end, joined, is_continued=True)
    language = guess_language(code, languages)
    return Region(start, end, Snippet(language, code), is_continued=False) if language else None


def _stretches(prompt: str) -> Iterator[tuple[int, int]]:
    """The whole prompt, and then what is left without the instructions around the code."""
    lines = sorted(m.span() for form in (CODE_LINE, _INDENTED) for m in form.finditer(prompt))
    firsts = list(dict.fromkeys(start for start, _ in lines))[:_TRIES]
    lasts = list(dict.fromkeys(min(end + 1, len(prompt)) for _, end in reversed(lines)))[:_TRIES]
    # As in "Summarize this: def half(size):".
    inline = [
        match.end() for match in re.finditer(r": (?=\w)", prompt[: lines[0][1] if lines else None])
    ]
    starts, ends = (
        dict.fromkeys([0, *firsts, *inline[-_TRIES:]]),
        dict.fromkeys([len(prompt), *lasts]),
    )
    return ((start, end) for end, start in product(ends, starts) if start < end)
