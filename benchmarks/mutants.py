"""Functions with one constant or operator changed."""

import random
from collections.abc import Iterator

from memlens.detectors.regeneration.code import Code, constant, walk, words
from memlens.detectors.regeneration.expressions import operations
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.syntax.outline import Outliner

_RIVALS = [
    *(["+", "-", "*"], ["+=", "-=", "*="], ["//", "%"], ["&", "|", "^"], ["<<", ">>"]),
    *(["<", "<=", ">", ">="], ["==", "!="], ["===", "!=="], ["and", "or"], ["&&", "||"]),
]
EXTENSIONS = {"python": "py", "javascript": "js"}


def mutants(code: Code, generator: random.Random) -> Iterator[Code]:
    """In random order. Some behave just as the original does."""
    edits, division = [], "//" if code.language.name == "python" else "/"
    for node in walk(code.body):
        if isinstance(value := constant(node), int | float):
            step = generator.choice((1, -1)) * (1 if isinstance(value, int) else 0.01)
            edits.append((node, str(round(value + step, 6))))
        for symbol in node.children if operations(node) else ():
            for rivals in (group for group in _RIVALS if words(symbol) in group):
                others = [
                    rival.replace("//", division) for rival in rivals if rival != words(symbol)
                ]
                edits.append((symbol, generator.choice(others)))
    generator.shuffle(edits)
    return filter(None, (code.replacing(*edit) for edit in edits))


def last_subject(language: str, source: str) -> Subject:
    function = Outliner(f"a.{EXTENSIONS[language]}").outline(source).functions[-1]
    subject = subject_of(function, source)
    if isinstance(subject, str):
        raise SystemExit(f"{function.name} cannot be used: {subject}.")
    return subject
