"""What the models' scores say of a whole audit."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from memlens.analysis.verdicts import Status, Verdict
from memlens.base.wording import counted
from memlens.findings.rules import MEMBERSHIP

if TYPE_CHECKING:
    from memlens.detectors.membership.projects import ProjectVerdict
    from memlens.detectors.membership.significance import MembershipTest


@dataclass(frozen=True)
class Scores:
    """The counts and sentences that follow from the scores among some verdicts."""

    test: "MembershipTest | None"  # None without a model
    verdicts: Sequence[Verdict]
    is_change: bool

    @cached_property
    def functions(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.function]

    @cached_property
    def blocks(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.unit and not verdict.function]

    @cached_property
    def scored(self) -> int:
        return sum(map(_is_scored, self.functions))

    @cached_property
    def partial(self) -> int:
        """Count the functions and blocks that were scored by their openings alone."""
        return sum(verdict.score.read_to is not None for verdict in self.verdicts)

    @cached_property
    def screened(self) -> int:
        """Count those that not every reference read."""
        return sum(verdict.score.references_read is not None for verdict in self.verdicts)

    @cached_property
    def block_counts(self) -> dict[str, float]:
        scored = sum(map(_is_scored, self.blocks))
        chance = self.test.of("block").expected_by_chance(scored) if self.test else 0.0
        flagged = sum(verdict.status == "flagged" for verdict in self.blocks)
        return {"scored": scored, "flagged": flagged, "expected_by_chance": round(chance, 6)}

    def count(self, status: Status) -> int:
        return sum(verdict.status == status for verdict in self.functions)

    @property
    def expected_by_chance(self) -> float:
        return self.test.expected_by_chance(self.scored) if self.test else 0.0

    @property
    def headlines(self) -> list[str]:
        if self.test is None:
            return []
        flags = sum(f.code == MEMBERSHIP for verdict in self.functions for f in verdict.findings)
        blocks, flagged = (int(self.block_counts[name]) for name in ("scored", "flagged"))
        sentences = [self.test.headline(flags, self.scored)] if self.scored or not blocks else []
        if blocks:
            sentences.append(self.test.of("block").headline(flagged, blocks))
        return [*sentences, *self._not_judged()]

    def _not_judged(self) -> Iterator[str]:
        units = (v.unit for v in self.verdicts if v.unit and v.score.lacks_language)
        counts = Counter(f"{unit.language.title} {unit.kind}" for unit in units)
        if counts:
            listed = ", ".join(counted(count, what) for what, count in counts.most_common())
            yield f"Not judged, as the calibration has too few like them: {listed}."

    @cached_property
    def project(self) -> "ProjectVerdict":
        """The verdict on the whole. Accepted functions count too, and a repeated one once."""
        from memlens.detectors.membership.projects import ProjectVerdict, judge_project  # slow

        scores = {v.unit.key: v.score for v in self.functions if v.unit}.values()
        first = [score.first_value for score in scores if score.first_value is not None]
        test = self.test.as_audited if self.test and first else self.test
        values = first or [score.value for score in scores if score.value is not None]
        verdict = judge_project(values, test.calibration if test else None)
        if not self.is_change:
            return verdict
        reason = "Only changed functions were scored."
        return ProjectVerdict("inconclusive", reason, verdict.functions, verdict.unseen_projects)

    def chance_of_failing(self, fail_on: str) -> tuple[float | None, str]:
        """Give the chance that scores fail clean code of this size, and a sentence on it."""
        if self.test is None:
            return None, ""
        if self.test.stored is None:
            return None, "Of the model's findings, only regeneration can fail it."
        scored: dict[str, set[str]] = {"function": set(), "block": set()}
        for verdict in self.verdicts:
            if verdict.unit and verdict.score.p_value is not None and verdict.status != "accepted":
                scored[verdict.unit.kind].add(verdict.unit.key)
        from memlens.detectors.membership.significance import WARNING_SHARE  # slow to import

        level = self.test.fpr * (WARNING_SHARE if fail_on == "warning" else 1)
        each = {kind: _chance_of_one(self.test.of(kind), level) for kind in scored}
        if not any(each.values()):
            needed = math.ceil(1 / level) - 1
            return 0.0, f"No score can fail it: a warning needs a calibration of {needed:,}."
        chance = 1 - math.prod((1 - each[kind]) ** len(keys) for kind, keys in scored.items())
        size = counted(len(scored["function"]), "scored function")
        size += f" and {counted(len(scored['block']), 'block')}" if scored["block"] else ""
        message = (
            f"The chance that a clean {'change' if self.is_change else 'workspace'} of {size} "
            f"fails is about {chance:.{0 if chance > 0.095 or not chance else 1}%}."
        )
        if any(verdict.regeneration for verdict in self.verdicts):
            message += " That leaves out what the model writes back."
        return round(chance, 6), message


def _is_scored(verdict: Verdict) -> bool:
    return verdict.score.value is not None and not verdict.score.lacks_language


def _chance_of_one(test: "MembershipTest", level: float) -> float:
    ranks = test.calibration.size + 1 if test.calibration else 1
    return math.floor(level * ranks + 1e-9) / ranks
