"""Seeded copies of indexed functions, disguised, and pasted among unseen code."""

import random
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from textwrap import dedent
from typing import NamedTuple

import numpy as np

from benchmarks.copies.corpus import Half, indexed, starter, unseen
from benchmarks.disguises import with_other_names, without_comments
from memlens.index.store.store import File
from memlens.source.scope import why_generated
from memlens.syntax.functions import Function
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import Outliner
from memlens.syntax.snippets import FRAMES, Snippet, parse_snippet
from memlens.syntax.tokens import tokenize

KINDS = ("exact", "renamed", "cut", "fragment")
_SHORTEST, _FRAGMENT = 30, 80
_OPENS_OR_CLOSES = re.compile(
    r"[:|\\]$|\bdo$|^\s*(if|else|elsif|unless|while|for|begin|end|case|when|rescue|def|#\w+)\b"
)


class Case(NamedTuple):
    kind: str
    language: str
    project: str
    source_path: str
    source_text: int  # its id in the starter index
    name: str  # of the file that it is pasted in
    text: str
    first: int
    last: int
    tokens: int  # of the function, before any cut


def cases(half: Half, each: int) -> Iterator[Case]:
    """Make up to `each` of every kind in every language, taking the projects in turn."""
    for language in TITLES:
        generator = random.Random(f"{half} {language}")
        texts = [text for text in unseen(half) if text.language == language]
        hosts = [
            function
            for text in generator.sample(texts, min(len(texts), 30))
            for function in text.outline.functions
            if 8 < function.text.count("\n") < 60
        ]
        for project, file, function in _functions(half, language, _SHORTEST, each):
            renamed = with_other_names(without_comments(function.snippet))
            for kind, copy in zip(
                KINDS, (function.snippet, renamed, _cut(renamed, generator)), strict=False
            ):
                before, after = (_framed(host.snippet) for host in generator.sample(hosts, 2))
                parts = before + "\n", _framed(copy), after
                yield _case(kind, language, project, file, function, *parts)
        for project, file, function in _functions(half, language, 2 * _FRAGMENT, each):
            lines = _framed(generator.choice(hosts).snippet).splitlines(keepends=True)
            before, after = "".join(lines[: len(lines) // 2]), "".join(lines[len(lines) // 2 :])
            fragment = _fragment(function, generator)
            yield _case("fragment", language, project, file, function, before, fragment, after)


def _case(
    kind: str,
    language: str,
    project: str,
    file: File,
    function: Function,
    before: str,
    copy: str,
    after: str,
) -> Case:
    first, name = before.count("\n") + 1, "pasted." + file.path.rpartition(".")[2]
    last, text = first + copy.count("\n") - 1, f"{before}{copy}\n{after}"
    tokens = len(tokenize(function.text, language).codes)
    return Case(kind, language, project, file.path, file.text, name, text, first, last, tokens)


def _functions(
    half: Half, language: str, shortest: int, count: int
) -> Iterator[tuple[str, File, Function]]:
    def of(project: str, files: list[File]) -> Iterator[tuple[str, File, Function]]:
        for file in files:
            text = starter().text(file.text)
            if len(text) > 200_000 or why_generated(file.path, text):
                continue
            own = [
                function
                for function in Outliner(file.path).outline(text).functions
                if len(tokenize(function.text, language).codes) >= shortest
            ]
            picked = random.Random(file.path).sample(own, min(len(own), 2))
            yield from ((project, file, function) for function in picked)

    rounds = zip_longest(*(of(*project) for project in indexed(half, language)))
    return islice(filter(None, chain.from_iterable(rounds)), count)


def _framed(snippet: Snippet) -> str:
    """Put a method in a class, so that it parses."""
    text = dedent(snippet.text)
    shift = parse_snippet(Snippet(snippet.language, text)).shift
    before, after = next(frame for frame in FRAMES if len(frame[0]) == shift)
    if snippet.language.name in ("java", "csharp"):
        before, after = FRAMES[2]
    return f"{before}{text}{after}{';' * before.startswith('(')}\n"


def _cut(snippet: Snippet, generator: random.Random) -> Snippet:
    """Cut a sixth of the lines, from among those that open and close nothing."""
    lines = snippet.text.split("\n")
    code = sorted(set(tokenize(snippet.text, snippet.language.name).lines - 1))
    loose = [
        number
        for number in code[1:-1]
        if not _OPENS_OR_CLOSES.search(line := lines[number])
        and all(line.count(a) == line.count(b) for a, b in ("()", "[]", "{}"))
    ]
    gone = generator.sample(loose, min(len(loose), round(len(code) / 6)))
    return Snippet(snippet.language, "\n".join(s for n, s in enumerate(lines) if n not in gone))


def _fragment(function: Function, generator: random.Random) -> str:
    tokens = tokenize(function.text, function.language.name)
    line_starts = np.flatnonzero(np.diff(tokens.lines[: -_FRAGMENT + 1])) + 1
    first = generator.choice(line_starts.tolist() or [0])
    return function.text[tokens.starts[first] : tokens.ends[first + _FRAGMENT - 1]] + "\n"
