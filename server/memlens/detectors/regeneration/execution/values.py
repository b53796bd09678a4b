"""Seeded values of a kind, drawn towards a function's own constants and their neighbours."""

import json
import random
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memlens.detectors.regeneration.code import Constant
from memlens.detectors.regeneration.execution.kinds import Kind

_WORDS = (
    "a",
    "b",
    "ab",
    "aba",
    "Hello",
    "world",
    "THE",
    "quick",
    "I",
    "x1",
    "7",
    "42",
    "-3",
    "2.5",
)
_ALPHABETS = (
    string.ascii_lowercase,
    "abAB",
    string.digits,
    "01",
    string.ascii_letters + " .,!?-_1",
)
_LARGEST = 10**12


@dataclass(frozen=True)
class Record:
    fields: dict[str, Any]


class Values:
    def __init__(self, constants: Iterable[Constant]) -> None:
        distinct = list(dict.fromkeys(constants))
        self._random = random.Random(0)
        self._numbers = [c for c in distinct if not isinstance(c, str) and abs(c) < _LARGEST] or [2]
        self._texts = [_unescaped(c) for c in distinct if isinstance(c, str) and len(c) < 80]
        self._drawn: list[Any] = []

    def arguments(self, kinds: Iterable[Kind]) -> list[Any]:
        self._drawn = []
        return [self._value(kind) for kind in kinds]

    def _value(self, kind: Kind) -> Any:
        pick = self._random.choice
        match kind.name:
            case "int" | "float" | "str":
                # Equal values are where < and <= part.
                earlier = [value for value in self._drawn if type(value).__name__ == kind.name]
                make = {"int": self._int, "float": self._float, "str": self._text}[kind.name]
                self._drawn.append(pick(earlier) if earlier and self._chance(0.15) else make())
                return self._drawn[-1]
            case "bool":
                return self._chance(0.5)
            case "union":
                return self._value(pick(kind.parts))
            case "tuple":
                return tuple(map(self._value, kind.parts))
            case "list":
                return self._items(kind.parts[0])
            case "set":
                return {item for item in self._items(kind.parts[0]) if isinstance(item, int | str)}
            case "dict":
                keys = [key for key in self._items(kind.parts[0]) if isinstance(key, int | str)]
                return {key: self._value(kind.parts[1]) for key in keys}
            case "record" | "keyed":
                fields = dict(zip(kind.fields, map(self._value, kind.parts), strict=True))
                return Record(fields) if kind.name == "record" else fields
        return None

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _size(self) -> int:
        near = [int(n) + step for n in self._numbers if 2 < n <= 100 for step in (-1, 0, 1)]
        return self._random.choice(
            near if near and self._chance(0.15) else (0, 1, 1, 2, 2, 3, 3, 4, 5, 7)
        )

    def _items(self, kind: Kind) -> list[Any]:
        items = [self._value(kind) for _ in range(self._size())]
        if kind.name in ("int", "float") and self._chance(0.3):
            return sorted(items) if self._chance(0.5) else [abs(item) for item in items]
        return items

    def _int(self) -> int:
        pick, between, roll = self._random.choice, self._random.randint, self._random.random()
        first, second = pick(self._numbers), pick(self._numbers)
        if roll < 0.3:
            return int(first) + pick((-1, 0, 0, 1))
        if roll < 0.45:  # a threshold is often on a sum or a product
            derived = pick((first + second, first - second, first * second, first / (second or 1)))
            return int(max(-_LARGEST, min(derived, _LARGEST))) + pick((-1, 0, 0, 1))
        if roll < 0.75:
            return pick((0, 1, 1, -1, between(2, 12), between(2, 12), between(-9, 40)))
        return between(-20, pick((100, 1_000, 2 * int(abs(first)) + 2)))

    def _float(self) -> float:
        offset = self._random.choice((0, 0, 0.5, -0.5, 0.25, 0.001, -0.001, self._random.random()))
        base = self._random.choice(self._numbers) if self._chance(0.3) else self._int()
        return float(round(base + offset, 4))

    def _text(self) -> str:
        pick, roll = self._random.choice, self._random.random()
        if self._texts and roll < 0.35:
            return pick(self._texts)
        if roll < 0.7:
            own = self._texts if self._texts and self._chance(0.5) else []
            short = [text for text in self._texts if len(text) == 1]
            pieces = [
                str(self._int())
                if self._chance(0.2)
                else pick(own if own and self._chance(0.7) else _WORDS)
                for _ in range(self._size())
            ]
            return pick([" ", "", *short]).join(pieces)
        alphabet = pick((*_ALPHABETS, *["".join(self._texts) or "aeiou "] * 3))
        return "".join(pick(alphabet) for _ in range(self._size() * pick((1, 1, 2))))


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\\", "\\")


def literal(value: Any, language: str) -> str:
    """Source text, so that each call gets a new copy to change."""
    if language != "python":
        return json.dumps(value, default=lambda v: v.fields if isinstance(v, Record) else sorted(v))
    if isinstance(value, Record):
        fields = (f"{name}={literal(item, language)}" for name, item in value.fields.items())
        return f"Record({', '.join(fields)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k!r}: {literal(v, language)}" for k, v in value.items()) + "}"
    if isinstance(value, set):
        return f"set({sorted(value, key=repr)!r})"
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, language) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return repr(value)
