"""Every membership method on four kinds of set, by way of `memlens evaluate`.

Name the sets to run; the table has those whose reports are in build/methods/. Run
`make calibration` first: it traces the unseen functions that two of the sets use.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks import exposure, methods_tables
from benchmarks.frozen import draw_copied, draw_unseen, verified
from benchmarks.methods_tables import FOLDER
from benchmarks.published import synprune_benchmark
from benchmarks.same_age import draw_same_age
from memlens.detectors.membership.methods import USUAL
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.studies.evaluation.dataset import Example, balanced_sample, read_dataset

MAX_CHARACTERS = 1_000
# PAC takes five more forward passes a function, so it and the probe get fewer and shorter ones.
SLOW_FUNCTIONS, SLOW_CHARACTERS = 300, 400
_SYNPRUNE_FUNCTIONS = 600
_DEFAULT_PAIR = ("--model", "pythia-410m")


def labelled(members: Iterable[Specimen], others: Iterable[Specimen]) -> list[Example]:
    return [
        Example(specimen.function.snippet, is_member, specimen.project)
        for is_member, group in ((True, members), (False, others))
        for specimen in group
        if len(specimen.function.text) <= MAX_CHARACTERS
    ]


def unseen() -> list[Specimen]:
    return [item.specimen for item in verified(draw_unseen())]


def copied_set() -> list[Example]:
    """The test half stays closed, since this table may guide the choice of a method."""
    tuning = [item.specimen for item in verified(draw_copied()) if item.group == "tuning"]
    return labelled(tuning, unseen())


def same_age_set() -> list[Example]:
    """The old functions have label 1, so a method that detects age scores above 0.5."""
    old = draw_same_age(MAX_CHARACTERS)
    languages = {specimen.function.language for specimen in old}
    return labelled(old, (s for s in unseen() if s.function.language in languages))


def synprune_set() -> list[Example]:
    examples = read_dataset(synprune_benchmark()).examples
    short = [example for example in examples if len(example.snippet.text) <= MAX_CHARACTERS]
    return balanced_sample(short, _SYNPRUNE_FUNCTIONS)


def slow_subset(examples: Sequence[Example]) -> list[Example]:
    short = [example for example in examples if len(example.snippet.text) <= SLOW_CHARACTERS]
    return balanced_sample(short, SLOW_FUNCTIONS)


def _measure(name: str, examples: Sequence[Example], *models: str) -> None:
    usual = [method.name for method in USUAL]
    _evaluate(name, _written(name, examples), usual, *models)
    slow = f"{name}-slow"
    _evaluate(slow, _written(slow, slow_subset(examples)), ["default", "pac", "probe"], *models)


def _written(name: str, examples: Sequence[Example]) -> Path:
    rows: Iterable[dict[str, Any]] = (
        {
            "code": example.snippet.text,
            "label": int(example.is_member),
            "language": example.snippet.language.name,
            "project": example.project,
        }
        for example in examples
    )
    path = FOLDER / f"{name}.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def _evaluate(name: str, data: Path, methods: Sequence[str], *flags: str) -> None:
    click.echo(f"Evaluating {name}", err=True)
    command = [sys.executable, "-m", "memlens", "evaluate", str(data), "--format=json", *flags]
    command += [f"--method={method}" for method in methods]
    command += [f"--output={FOLDER / name}.json", f"--plot={FOLDER / name}.png"]
    subprocess.run(command, check=True)


def _copied() -> None:
    _measure("copied", copied_set(), *_DEFAULT_PAIR)


def _same_age() -> None:
    _measure("same-age", same_age_set(), *_DEFAULT_PAIR)


def _synprune() -> None:
    _evaluate("synprune-whole", synprune_benchmark(), ["length"])
    _measure("synprune", synprune_set(), "--model", "pythia-160m", "--reference", "pythia-70m")


def _fine_tune() -> None:
    tuned = exposure.fine_tune(unseen())
    models = "--model", str(tuned.folder), "--reference", exposure.BASE
    whole = labelled((s for group in tuned.seen.values() for s in group), tuned.held_out)
    _evaluate("fine-tune-whole", _written("fine-tune-whole", whole), ["length"])
    for times, members in tuned.seen.items():
        _measure(f"seen-{times}", labelled(members, tuned.held_out), *models)


_SETS = {"copied": _copied, "same-age": _same_age, "synprune": _synprune, "fine-tune": _fine_tune}


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Choice(list(_SETS)))
def main(sets: tuple[str, ...]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sets:
        _SETS[name]()
    print(*methods_tables.tables(), sep="\n")


if __name__ == "__main__":
    main()
