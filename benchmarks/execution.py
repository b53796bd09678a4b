"""Differential execution on code that this project did not write: HumanEval, and real projects."""

import ast
import hashlib
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import click

import memlens.detectors.regeneration
from benchmarks.frozen import draw_unseen, verified
from benchmarks.mutants import mutants
from benchmarks.packages import human_eval
from benchmarks.rates import table
from memlens.base.cache import recall, remember
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.detectors.regeneration.code import Code, parse_function
from memlens.detectors.regeneration.execution.differential import LANGUAGES, compare
from memlens.detectors.regeneration.execution.sandboxes import (
    BUBBLEWRAP,
    MONTY,
    DidNotLoad,
    Sandbox,
    bubblewrap_holds,
)
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.findings.regeneration import Execution
from memlens.source.decoding import read_source
from memlens.source.jsonl import read_rows
from memlens.syntax.outline import Outliner

_RESULTS = ("equivalent", "different", "inconclusive")
_SOURCES = sorted(Path(memlens.detectors.regeneration.__file__).parent.rglob("*.[pj][ys]"))
_ENGINE = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()
_MUTANTS_A_TASK = 2


def _compare(subject: Subject, other: Code, sandbox: Sandbox | None) -> Execution:
    key = repr(
        (_ENGINE, subject.source, subject.function.start, other.text, sandbox and sandbox.name)
    )
    if (known := recall("executions", key)) is None:
        result = compare(subject, other, sandbox)
        assert result is not None
        remember("executions", key, known := json.dumps(asdict(result)))
    return Execution(**json.loads(known))


def _human_eval(docstrings: bool) -> Iterator[tuple[Subject, str]]:
    """Each solution, with the program text that tests it."""
    for task in read_rows(human_eval(), dict):
        prompt = (
            task["prompt"] if docstrings else re.sub(r"(?s)(\"\"\"|''').*?\1", "", task["prompt"])
        )
        source, name = prompt + task["canonical_solution"], task["entry_point"]
        function = next(f for f in Outliner("a.py").outline(source).functions if f.name == name)
        code = parse_function(function.language, function.text)
        assert code is not None
        yield Subject(function, source, code), f"\n{task['test']}\ncheck({name})\n"


def _fails(subject: Subject, code: Code, tests: str) -> bool:
    try:
        BUBBLEWRAP.run(subject.source.replace(subject.code.text, code.text) + tests, [])
    except DidNotLoad:
        return True
    return False


def _real(count: int) -> list[Subject]:
    specimens = (item.specimen for item in verified(draw_unseen()))
    runnable = (s for s in specimens if s.function.language.name in LANGUAGES)
    ranked = sorted(runnable, key=lambda specimen: seeded_rank(specimen.function.text))
    subjects = (subject_of(specimen.function, read_source(specimen.path)) for specimen in ranked)
    return list(islice((subject for subject in subjects if isinstance(subject, Subject)), count))


@click.command(help=__doc__)
@click.option("--monty", is_flag=True, help="Compare in Monty, and not in bubblewrap.")
@click.option("--docstrings/--no-docstrings", default=True, help="HumanEval's hold example calls.")
@click.option("--reasons", is_flag=True, help="Say why each miss happened.")
def main(monty: bool, docstrings: bool, reasons: bool) -> None:
    if not bubblewrap_holds():
        raise SystemExit("HumanEval's own tests are run in bubblewrap, which does not work here.")
    sandbox = MONTY if monty else BUBBLEWRAP
    tallies: dict[str, Counter[str]] = {}

    def record(kind: str, subject: Subject, other: Code, expected: str) -> None:
        result = _compare(subject, other, sandbox if other.language.name == "python" else None)
        tallies.setdefault(kind, Counter())[result.result] += 1
        if reasons and result.result != expected:
            print(kind, subject.function.name, result, sep=" | ", flush=True)

    for subject, tests in _human_eval(docstrings):
        copy = parse_function(subject.code.language, ast.unparse(ast.parse(subject.code.text)))
        assert copy is not None
        record("HumanEval, against a reformatted copy", subject, copy, "equivalent")
        if not _fails(subject, subject.code, tests):
            candidates = mutants(subject.code, random.Random(subject.function.name))
            for mutant in islice(
                (m for m in candidates if _fails(subject, m, tests)), _MUTANTS_A_TASK
            ):
                record(
                    "HumanEval, against a mutant that fails its tests", subject, mutant, "different"
                )
    for subject in _real(100):
        record("Real functions, against themselves", subject, subject.code, "equivalent")
    rows = [
        [kind, tally.total(), *(f"{tally[result] / tally.total():.1%}" for result in _RESULTS)]
        for kind, tally in tallies.items()
    ]
    print(table(["pairs", "number", *_RESULTS], rows))


if __name__ == "__main__":
    main()
