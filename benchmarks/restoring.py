"""What restoring names finds in renamed code, and how often it errs.

Every trace is cached, so a run resumes. The unseen functions' scores as written, and under restored
names, are the shipped calibration's rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from benchmarks.disguises import with_other_names
from benchmarks.frozen import draw_copied, draw_unseen, verified
from benchmarks.rates import share, table
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import FPR, PROFILE, SAME_AGE_CHARACTERS, shipped, with_models
from memlens.base.progress import Progress
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.restoring import NO_SCORE, RESTORED, restore
from memlens.detectors.membership.samples.sampling import Specimen, seeded_rank
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.syntax.blanking import blanked
from memlens.syntax.languages import TITLES

_MORE_COPIED = Path(__file__).with_name("more_copied.tsv")  # which had no part in any choice
_LONGEST = 2_000  # characters of a function
_RENAMED_UNSEEN = 600

Outcome = tuple[str, bool]  # a unit's language, and whether it is flagged


class _Judge:
    """Scores functions, and flags them as a run that restores names does, or one that does not."""

    def __init__(self, scorer: MembershipScorer, progress: Progress) -> None:
        self._scorer, self._progress = scorer, progress
        self.calibration = shipped(scorer).calibration
        self._without: dict[tuple[str, bool], Calibration] = {}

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

    def flags(
        self, rows: Sequence[Observation], *, restores: bool, is_block: bool = False
    ) -> list[Outcome]:
        """An unseen project is judged by the calibration without it."""
        outcomes = []
        for row in rows:
            calibration = self._held_out(row.project, is_block)
            calibration = (
                calibration.restoring if restores and calibration.restoring else calibration
            )
            value = calibration.standardize(row.components[DEFAULT.component], row.language)
            if restores:
                value = max(
                    value, calibration.standardize_restored(row.components[RESTORED], row.language)
                )
            outcomes.append((row.language, calibration.p_value(value, row.language) <= FPR))
        return outcomes

    def _held_out(self, project: str, is_block: bool) -> Calibration:
        whole = self.calibration
        rows = whole.blocks if is_block else whole.observations
        project = project if any(row.project == project for row in rows) else ""
        if (project, is_block) not in self._without:
            others = [row for row in rows if row.project != project]
            self._without[project, is_block] = replace(whole, observations=others, blocks=())
        return self._without[project, is_block]


def _by_language(columns: dict[str, list[Outcome]]) -> str:
    def cell(outcomes: list[Outcome], language: str | None) -> str:
        flags = [is_flagged for own, is_flagged in outcomes if language in (None, own)]
        return f"{sum(flags)} of {len(flags)}, {share(sum(flags), len(flags))}" if flags else ""

    titles = {None: "All", **TITLES}
    rows = ([title, *(cell(c, name) for c in columns.values())] for name, title in titles.items())
    return table(["", *columns], rows)


def _detection(judge: _Judge, specimens: Sequence[Specimen]) -> str:
    """Take the functions that one rate for all languages flags as written, with no restoring."""
    before = replace(judge.calibration, by_language=False)
    rows = judge.rows(specimens, restores=False)
    values = (before.standardize(row.components[DEFAULT.component], row.language) for row in rows)
    flagged = [
        s for s, value in zip(specimens, values, strict=True) if before.p_value(value) <= FPR
    ]
    written = judge.rows(flagged)
    renamed = judge.rows([s for s in flagged if blanked(s.unit.snippet).variables], renames=True)
    return _by_language(
        {
            "As written": judge.flags(written, restores=False),
            "As written, restoring": judge.flags(written, restores=True),
            "Renamed": judge.flags(renamed, restores=False),
            "Renamed, restoring": judge.flags(renamed, restores=True),
        }
    )


def _errors(judge: _Judge) -> Iterator[str]:
    calibration = judge.calibration
    tried = [row for row in calibration.observations if RESTORED in row.components]
    yield _by_language(
        {
            "Functions": judge.flags(calibration.observations, restores=False),
            "Functions, restoring": judge.flags(tried, restores=True),
            "Blocks": judge.flags(calibration.blocks, restores=False, is_block=True),
        }
    )
    unseen = [i.specimen for i in draw_unseen() if len(i.specimen.unit.text) <= SAME_AGE_CHARACTERS]
    unseen = sorted(unseen, key=lambda specimen: seeded_rank(specimen.unit.text))[:_RENAMED_UNSEEN]
    renamed = judge.rows(unseen, renames=True)
    same_age = judge.rows(draw_same_age(SAME_AGE_CHARACTERS))
    yield _by_language(
        {
            "Renamed": judge.flags(renamed, restores=False),
            "Renamed, restoring": judge.flags(renamed, restores=True),
            "Same age": judge.flags(same_age, restores=False),
            "Same age, restoring": judge.flags(same_age, restores=True),
        }
    )


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["tuning", "test", "errors"]))
@click.option("--model", default=PROFILE)
def main(parts: tuple[str, ...], model: str) -> None:
    drawn = [*verified(draw_copied()), *draw_copied(_MORE_COPIED)]
    with with_models(model) as (scorer, progress):
        judge = _Judge(scorer, progress)
        if judge.calibration.restoring is None:
            raise SystemExit(f"The calibration of {model} was made without restored names.")
        for part in parts or ("test", "errors"):
            half = [
                i.specimen
                for i in drawn
                if i.group == part and len(i.specimen.unit.text) <= _LONGEST
            ]
            print(
                f"## {part}\n", *([_detection(judge, half)] if half else _errors(judge)), sep="\n"
            )


if __name__ == "__main__":
    main()
