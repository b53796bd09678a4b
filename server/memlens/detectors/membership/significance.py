"""From a score to a p-value, and what that does and does not say."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from memlens.base.errors import MemlensError
from memlens.base.wording import counted
from memlens.detectors.membership.calibration import Calibration, units_to_vouch
from memlens.detectors.membership.methods import (
    DEFAULT,
    DEFAULTS,
    FINE_TUNE_DEFAULT,
    METHODS,
    Method,
)
from memlens.detectors.membership.store import Stored, find_calibration
from memlens.models.resolve import ModelSet
from memlens.syntax.languages import TITLES

WARNING_SHARE = 0.1  # of fpr


def method_for(models: ModelSet, name: str) -> Method:
    if name not in METHODS:
        raise MemlensError(
            f"The setting `method` must be one of {', '.join(METHODS)}, not {name!r}."
        )
    if name == DEFAULT.name and models.is_fine_tune:
        return FINE_TUNE_DEFAULT
    if name != "probe":
        return METHODS[name]
    from memlens.detectors.membership.probes import usable_probe  # spares other runs numpy's import

    return replace(METHODS[name], probe=usable_probe(models.target))


@dataclass(frozen=True)
class MembershipTest:
    """Holds one method's scores against one calibration, at one false-positive rate."""

    models: ModelSet
    stored: Stored | None
    fpr: float
    method: Method
    lacks_method: bool  # there is a calibration, made without this method
    kind: str = "function"  # of the units that it judges
    lacks_blocks: bool = False

    @classmethod
    def find(cls, models: ModelSet, fpr: float, name: str = DEFAULT.name) -> "MembershipTest":
        method, whole = method_for(models, name), find_calibration(models.identities)
        if whole and method.is_default:
            method = DEFAULTS[whole.calibration.score_version]
        if stored := whole.of(method) if whole else None:
            stored.calibration.require_resolution(fpr)
        return cls(models, stored, fpr, method, lacks_method=bool(whole and not stored))

    def of(self, kind: str) -> "MembershipTest":
        """Give the test for this kind of unit. Blocks are held against blocks."""
        return self if kind == self.kind else self._of_blocks

    @cached_property
    def _of_blocks(self) -> "MembershipTest":
        if self.stored is None:
            return replace(self, kind="block")
        whole = self.stored.calibration
        own = replace(whole, observations=whole.blocks, blocks=(), restores=False)
        if self.fpr < own.smallest_fpr:
            return replace(self, stored=None, kind="block", lacks_blocks=True)
        return replace(
            self, stored=replace(self.stored, calibration=own, detection=None), kind="block"
        )

    @cached_property
    def first_pass(self) -> "MembershipTest | None":
        """The test for openings, where the calibration allows an early exit."""
        return self._by(self.calibration and self.calibration.first_pass)

    @cached_property
    def stages(self) -> Mapping[int, "MembershipTest"]:
        """The tests of the cascade, where the calibration allows one."""
        stages = self.calibration.stages if self.calibration else {}
        return {references: test for references, own in stages.items() if (test := self._by(own))}

    @cached_property
    def as_audited(self) -> "MembershipTest | None":
        """The test for the scores that an audit's first pass leaves."""
        return self._by(self.calibration and self.calibration.as_audited(self.fpr))

    @cached_property
    def restoring(self) -> "MembershipTest | None":
        """The test for both scores together, where the calibration has enough of them."""
        calibration = self.calibration and self.calibration.restoring
        return (
            self._by(calibration) if calibration and self.fpr >= calibration.smallest_fpr else None
        )

    def _by(self, calibration: Calibration | None) -> "MembershipTest | None":
        if self.stored is None or calibration is None:
            return None
        return replace(self, stored=replace(self.stored, calibration=calibration))

    @property
    def rebuilt_ids(self) -> bool:
        return bool(self.stored and self.stored.calibration.rebuilt_ids)

    @property
    def calibration(self) -> Calibration | None:
        return self.stored.calibration if self.stored else None

    def standardize(self, score: float | None, language: str) -> float | None:
        if score is None or not self.stored:
            return score
        return self.stored.calibration.standardize(score, language)

    @property
    def formula(self) -> str:
        """Completes "The score is ..."."""
        if not (self.stored and self.stored.calibration.standardizers):
            return self.method.formula
        return f"{self.method.formula}, in standard deviations above unseen code in its language"

    def p_value(self, score: float | None, language: str | None = None) -> float | None:
        """Give None where the calibration cannot vouch for the language."""
        if score is None or not self.stored or (language and not self.vouches_for(language)):
            return None
        return self.stored.calibration.p_value(score, language)

    def vouches_for(self, language: str) -> bool:
        return bool(self.stored and self.stored.calibration.vouches_for(language, self.fpr))

    def why_not_judged(self, language: str) -> str:
        if not self.stored:
            return self.uncalibrated_notice
        units = f"{TITLES[language]} {self.kind}s"
        return (
            f"Not judged: the calibration has too few {units} to vouch for its error rate there. "
            f"Run `memlens calibrate` on code that has {units_to_vouch(self.fpr)} or more."
        )

    def expected_by_chance(self, scored: int) -> float:
        return scored * self.fpr if self.stored else 0.0

    def headline(self, flagged: int, scored: int) -> str:
        if self.lacks_blocks:
            return f"{counted(scored, 'block')} not judged: the calibration does not cover blocks."
        if self.stored is None and self.kind == "block":
            return f"{counted(scored, 'block')} scored, with no calibration to flag by."
        if self.stored is None:
            scope = f" for {self.method.name}" if self.lacks_method else ""
            return f"{counted(scored, 'function')} scored, with no calibration{scope} to flag by."
        expected = self.expected_by_chance(scored)
        return (
            f"{flagged:,} of {counted(scored, f'scored {self.kind}')} flagged; "
            f"{expected:,.{2 if expected < 1 else 1}f} expected by chance."
        )

    @property
    def uncalibrated_notice(self) -> str:
        if self.lacks_blocks:
            return (
                "The calibration does not cover blocks, the code outside functions. "
                f"Run `memlens calibrate` on code that has {math.ceil(1 / self.fpr) - 1:,} or more."
            )
        flag = f" --method {self.method.name}" if self.method.is_slow else ""
        how = f"Run `memlens calibrate{flag}` with the same model and references."
        return f"{self.uncalibrated} {how}"

    @property
    def uncalibrated(self) -> str:
        scope = f" for {self.method.name}" if self.lacks_method else ""
        return f"{self.models.target.title} is not calibrated{scope}, so no score can be flagged."

    def blind_spots(self, languages: set[str]) -> str:
        """What a function without a flag may still be."""
        target = self.models.target
        cutoff = f"data ends in {target.cutoff}" if target.cutoff else "cutoff is not known"
        detection = self.stored.detection if self.stored else None
        if not self.method.is_default:
            rate = f"`memlens evaluate` measures how much memorized code {self.method.name} finds."
        elif detection is None:
            rate = "How much memorized code this calibration finds has not been measured."
        else:
            known = [name for name in TITLES if name in languages & detection.languages.keys()]
            rates = ", ".join(f"{TITLES[name]} {detection.languages[name]:.0%}" for name in known)
            rate = (
                f"At a false-positive rate of {detection.fpr:.0%} it finds {detection.overall:.0%} "
                f"of widely copied functions{f' ({rates})' if rates else ''}."
            )
        return (
            f"Not flagged does not mean original. {target.title}'s training {cutoff}, and it "
            f"says nothing about what another model learned. {rate}"
        )
