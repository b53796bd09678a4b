"""What restoring names finds in renamed code, and how often an audit errs in each language.

The part `unseen` reads the shipped calibration's rows, and runs no model. The others resume from
the cache.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

import click

from benchmarks.disguises import with_other_names
from benchmarks.frozen import draw_half, draw_unseen, verified
from benchmarks.large_sample import draw_groups
from benchmarks.rates import flagged, share, table, without
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import FPR, PROFILE, SAME_AGE_CHARACTERS, shipped, with_models
from memlens.base.progress import Progress
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.restoring import NO_SCORE, RESTORED, restore
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.syntax.blanking import blanked
from memlens.syntax.languages import TITLES

_RENAMED_UNSEEN = 40  # of each language
_LARGE_SAMPLE = 120  # copied functions, for any model but the default

Outcome = tuple[str, bool]  # a unit's language, and whether it is flagged


class _Judge:
    """Scores functions, and flags them as a run that restores names does, or one that does not."""

    def __init__(self, scorer: MembershipScorer, progress: Progress) -> None:
        self._scorer, self._progress = scorer, progress
        self.calibration = shipped(scorer).calibration

    def rows(
        self, specimens: Sequence[Specimen], *, renames: bool = False, restores: bool = True
    ) -> list[Observation]:
        snippets = [s.unit.snippet for s in specimens]
        snippets = [*map(with_other_names, snippets)] if renames else snippets
        scores = [one.score for one in self._scorer.recall(snippets, DEFAULT, self._progress)]
        restored = restore(self._scorer.tracer, snippets, self._progress) if restores else []
        rows = []
        for number, (specimen, score) in enumerate(zip(specimens, scores, strict=True)):
            second = restored[number].score if restores else None
            pairs = (DEFAULT.component, score), (RESTORED, second)
            components = {name: NO_SCORE if value is None else value for name, value in pairs}
            unit = specimen.unit
            rows.append(
                Observation(specimen.project, unit.language.name, len(unit.text), components)
            )
        return rows

    def columns(self, title: str, rows: Sequence[Observation]) -> dict[str, list[Outcome]]:
        columns = {title: _flags(rows, self.calibration)}
        if restoring := self.calibration.restoring:
            columns[f"{title}, restoring"] = _flags(rows, restoring)
        return columns


def _flags(rows: Sequence[Observation], whole: Calibration) -> list[Outcome]:
    """An unseen project is judged by the calibration without it."""
    unseen = {row.project for row in whole.observations} & {row.project for row in rows}
    others = {project: without(whole, project) for project in unseen}
    return [(r.language, flagged([r], others.get(r.project, whole), FPR)[0]) for r in rows]


def _by_language(columns: dict[str, list[Outcome]]) -> str:
    def cell(outcomes: list[Outcome], language: str | None) -> str:
        flags = [is_flagged for own, is_flagged in outcomes if language in (None, own)]
        return f"{sum(flags)} of {len(flags)}, {share(sum(flags), len(flags))}" if flags else ""

    titles = [(None, "All"), *TITLES.items()]
    rows = ([title, *(cell(c, name) for c in columns.values())] for name, title in titles)
    return table(["", *columns], rows)


def _copied(judge: _Judge, specimens: Sequence[Specimen]) -> dict[str, list[Outcome]]:
    """Take the functions that one rate for all languages flags as written, with no restoring."""
    before = _flags(
        judge.rows(specimens, restores=False), replace(judge.calibration, by_language=False)
    )
    found = [s for s, (_, is_flagged) in zip(specimens, before, strict=True) if is_flagged]
    renamed = judge.rows([s for s in found if blanked(s.unit.snippet).variables], renames=True)
    return judge.columns("As written", judge.rows(found)) | judge.columns("Renamed", renamed)


def _unseen(judge: _Judge) -> dict[str, list[Outcome]]:
    calibration = judge.calibration
    blocks = replace(calibration, observations=calibration.blocks, blocks=())
    functions = judge.columns("Functions", calibration.observations)
    return functions | {"Blocks": _flags(calibration.blocks, blocks)}


def _controls(judge: _Judge) -> dict[str, list[Outcome]]:
    unseen = (item.specimen for item in verified(draw_unseen()))
    short = [s for s in unseen if len(s.unit.text) <= SAME_AGE_CHARACTERS]
    short = [s for s in short if blanked(s.unit.snippet).variables]
    languages = ([s for s in short if s.unit.language.name == name] for name in TITLES)
    sample = [s for own in languages for s in _sample(own, _RENAMED_UNSEEN)]
    renamed = judge.rows(sample, renames=True)
    same_age = judge.rows(draw_same_age(SAME_AGE_CHARACTERS))
    return judge.columns("Renamed", renamed) | judge.columns("Same age", same_age)


def _sample(specimens: Sequence[Specimen], count: int) -> list[Specimen]:
    return random.Random(0).sample(specimens, count)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["tuning", "test", "unseen", "controls"]))
@click.option("--model", default=PROFILE)
@click.option("--reference", multiple=True)
def main(parts: tuple[str, ...], model: str, reference: tuple[str, ...]) -> None:
    with with_models(model, *reference) as (scorer, progress):
        judge = _Judge(scorer, progress)
        for part in parts or ("test", "unseen", "controls"):
            if part == "unseen":
                columns = _unseen(judge)
            elif part == "controls":
                columns = _controls(judge)
            elif model == PROFILE:
                columns = _copied(judge, draw_half(part))
            else:
                columns = _copied(judge, _sample(draw_groups()[part], _LARGE_SAMPLE))
            print(f"## {part}\n\n{_by_language(columns)}")


if __name__ == "__main__":
    main()
