"""Calls for a function: the kinds that its parameters may have, and values of those kinds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from memlens.detectors.regeneration.code import Code, Constant, field, parameter_name, words
from memlens.detectors.regeneration.execution.kinds import NONE, Kind, annotated, examples, kind_of
from memlens.detectors.regeneration.execution.programs import ENTRY
from memlens.detectors.regeneration.execution.usage import usages
from memlens.detectors.regeneration.execution.values import Values, literal

_MAX_GUESSES = 12


@dataclass(frozen=True)
class Call:
    source: str
    shown: str


class Inputs:
    def __init__(self, versions: Sequence[Code], constants: Sequence[Constant]) -> None:
        code = versions[0]
        self._language, self._names, self._positional = code.language.name, [], 0
        self._options: list[list[Kind]] = []
        each, this = usages(versions)
        by_keyword = False
        for parameter, usage in zip(code.parameters, each, strict=True):
            if words(parameter).startswith(("*", "/", "...")):
                by_keyword = by_keyword or words(parameter).startswith("*")
                continue
            self._names.append(parameter_name(parameter))
            self._positional += not by_keyword
            stated = annotated(words(field(parameter, "type")))
            self._options.append([stated] if stated else usage.kinds())
        self._has_this = bool(this.attributes)
        self._options += [this.kinds()] if self._has_this else []
        self._examples = examples(
            code.text, words(field(code.node, "name")) or "\0", len(self._options)
        )
        seen = [value for example in self._examples for value in _scalars(example)]
        self._values = Values([*constants, *seen])

    def guesses(self) -> list[tuple[Kind, ...]]:
        """Kinds for all the parameters, the likeliest first."""
        if not self._options:
            return []
        ranks = islice(product(*(range(len(kinds)) for kinds in self._options)), 5_000)
        guesses = [
            tuple(kinds[n] for kinds, n in zip(self._options, rank, strict=True))
            for rank in sorted(ranks, key=sum)[:_MAX_GUESSES]
        ]
        shown = tuple(kind_of(list(column)) for column in zip(*self._examples, strict=True))
        return list(dict.fromkeys([shown, *guesses] if shown and NONE not in shown else guesses))

    def examples(self) -> list[Call]:
        return [self._call(arguments) for arguments in self._examples]

    def draw(self, kinds: Sequence[Kind], count: int) -> list[Call]:
        return [self._call(self._values.arguments(kinds)) for _ in range(count)]

    def _call(self, arguments: list[Any]) -> Call:
        texts = [literal(value, self._language) for value in arguments]
        names = [*self._names, "this"]
        shown = ", ".join(f"{name}={text}" for name, text in zip(names, texts, strict=False))
        listed, rest = ", ".join(texts[: self._positional]), texts[self._positional :]
        if self._language != "python":
            return Call(
                f"memlensObserve({ENTRY}, [{listed}], {''.join(rest) or 'undefined'})", shown
            )
        keywords = zip(self._names[self._positional :], rest, strict=False)
        named = ", ".join(f"{name!r}: {text}" for name, text in keywords)
        return Call(f"_memlens_observe({ENTRY}, [{listed}], {{{named}}})", shown)


def _scalars(value: Any) -> Iterator[Constant]:
    if isinstance(value, int | float | str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value:
            yield from _scalars(item)
