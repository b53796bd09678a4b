"""Invented functions, each with a rewrite, and textbook ones. All are model-written.

tuning.toml served to choose thresholds. report.toml was written apart from it and from the
detector, and gives the reported figures.
"""

import json
import random
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from benchmarks.mutants import last_subject, mutants
from memlens.detectors.regeneration.code import Code, parameter_name
from memlens.detectors.regeneration.execution.programs import ENTRY, program
from memlens.detectors.regeneration.execution.sandboxes import Answer, sandbox_for

_WORDS = """
amber basalt cedar cobalt coral delta ember fjord garnet hazel indigo jasper kestrel lagoon
maple nectar onyx pepper quartz raven saffron tundra umber velvet walnut yarrow zephyr alder
birch canyon dune falcon glacier heron ivory juniper lichen meadow otter pebble
"""


@dataclass(frozen=True)
class Invented:
    language: str
    name: str
    original: str
    rewrite: str
    arguments: str  # a Python expression over the random generator `r`

    def renamed(self, other_name: str) -> str:
        """The rewrite, under another name and with other names for its parameters."""
        text = self.rewrite.replace(self.name, other_name)
        for index, parameter in enumerate(last_subject(self.language, text).code.parameters):
            text = re.sub(rf"""(?<![\w."']){parameter_name(parameter)}\b""", f"input{index}", text)
        return text

    def mutant(self, text: str, generator: random.Random) -> str:
        """One whose behaviour differs on the shape's own arguments, not on the detector's."""
        subject = last_subject(self.language, text)
        drawn = [eval(self.arguments, {"r": generator}) for _ in range(300)]
        if self.language == "python":
            calls = [f"_memlens_observe({ENTRY}, {arguments!r}, {{}})" for arguments in drawn]
        else:
            calls = [f"memlensObserve({ENTRY}, {json.dumps(arguments)})" for arguments in drawn]

        def behaviour(code: Code) -> list[Answer]:
            return sandbox_for(self.language).run(program(subject, code, [code]), calls)

        expected = behaviour(subject.code)
        return (
            next(m for m in mutants(subject.code, generator) if behaviour(m) != expected).text
            + "\n"
        )


def _read(part: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{part}.toml").read_text("utf-8"))


def invent(part: str, seed: int) -> list[Invented]:
    generator = random.Random(seed)
    return [_fill(shape, generator) for shape in _read(part)["invented"]]


def textbook(part: str) -> list[tuple[str, str]]:
    return [(entry["language"], entry["code"]) for entry in _read(part)["textbook"]]


def _fill(shape: dict[str, str], generator: random.Random) -> Invented:
    first, *rest = [*generator.sample(_WORDS.split(), 2), *shape["suffix"].split("_")]
    is_python = shape["language"] == "python"
    name = "_".join([first, *rest]) if is_python else first + "".join(map(str.capitalize, rest))
    kinds: dict[str, list[Any]] = {
        "small": generator.sample(range(3, 10), 3),
        "int": sorted(generator.sample(range(11, 98), 4)),
        "big": sorted(generator.sample(range(110, 991), 3)),
        "rate": [number / 100 for number in generator.sample(range(11, 95), 3)],
        "word": generator.sample(_WORDS.split(), 4),
    }
    slots = {
        f"{kind}{n}": v for kind, values in kinds.items() for n, v in enumerate(values, start=1)
    }
    texts = (shape[key] for key in ("original", "rewrite", "arguments"))
    return Invented(
        shape["language"], name, *(Template(t).safe_substitute(slots, name=name) for t in texts)
    )
