"""The membership detector: it flags a unit whose score is rare in unseen code."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from memlens.base.bounded import Bounded
from memlens.base.progress import Progress, part_of, silent
from memlens.base.sequences import batches
from memlens.base.wording import rarity
from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.openings import goes_on, opening_of
from memlens.detectors.membership.score import Score, lines_judged
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import WARNING_SHARE, MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.findings.evidence import HighScore
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import MEMBERSHIP, Severity
from memlens.syntax.outline import Document
from memlens.syntax.units import MIN_CHARACTERS, Unit

# Results are kept for this many units. Each is more than one slice of an audit has.
_KEPT_SCORES = 200_000
_KEPT_TOKENS = 20_000


class Scores:
    """One method's results, by a unit's key."""

    def __init__(self) -> None:
        self.raw: Bounded[str, float | None] = Bounded(_KEPT_SCORES)
        self.openings: Bounded[str, float | None] = Bounded(_KEPT_SCORES)
        self.tokens_of_flags: Bounded[str, Sequence[Token]] = Bounded(_KEPT_TOKENS)
        self.tokens: dict[
            str, Sequence[Token]
        ] = {}  # of open units, which the editor adds and drops


class MembershipDetector(Detector):
    """Scores each unit. A long one whose opening is ordinary is read no further."""

    name = "membership"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        settings, tracer = resources.settings, resources.tracer
        self.test = test = MembershipTest.find(tracer.models, settings.fpr, settings.method)
        self.scorer = MembershipScorer(tracer, rebuilt_ids=test.rebuilt_ids)
        self.scores: Scores = resources.results.setdefault(
            (test.method, test.rebuilt_ids), Scores()
        )
        self._exits_early = not settings.full_scores

    def examine(self, request: Request) -> None:
        """A unit that holds another detector's finding gets no early exit."""
        units: list[Unit] = []
        in_full: set[str] = set()
        shown: list[Unit] = []  # whose tokens a report will show
        for document in request.documents:
            found = [finding.place.region for finding in request.found_so_far(document)]
            for unit in document.outline.units:
                units.append(unit)
                if any(unit.start < region.end and region.start < unit.end for region in found):
                    in_full.add(unit.key)
                if request.in_depth or (unit.is_scorable and any(r is unit for r in found)):
                    shown.append(unit)
        self._keep_tokens(shown, request.progress)
        self.score(units, in_full, request.progress)
        self._keep_tokens([unit for unit in units if self._is_flagged(unit)], silent)

    def awaits(self, document: Document) -> bool:
        return not all(map(self.is_partial, self._new(document.outline.units)))

    def score(
        self, units: Sequence[Unit], in_full: Container[str] = (), progress: Progress = silent
    ) -> None:
        """Score the units that have no score yet."""
        new = self._new(units)
        done, total = 0, sum(len(unit.text) for unit in new)
        for group in self._groups(new):
            size = sum(len(unit.text) for unit in group)
            self._score_group(group, in_full, part_of(progress, done / total, size / total))
            done += size

    def _groups(self, units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
        """Split units into runs whose openings the host can hold until their texts follow."""
        tracer = self.scorer.tracer
        while units:  # the first answer may change both the size and `can_alternate`
            runs = batches(units, tracer.request_characters, self._opening_size)
            yield (group := next(runs) if tracer.can_alternate else units)
            units = units[len(group) :]

    def _score_group(
        self, units: Sequence[Unit], in_full: Container[str], progress: Progress
    ) -> None:
        known, method = self.scores.openings, self.test.method
        openings = {
            unit.key: replace(unit.snippet, text=text)
            for unit in units
            if unit.key not in known and unit.key not in in_full and (text := self._opening(unit))
        }
        first = sum(len(opening.text) for opening in openings.values())
        share = first / (first + sum(self._opening_size(u) or len(u.text) for u in units))
        examined = self.scorer.recall(
            [*openings.values()], method, part_of(progress, 0, share), are_openings=True
        )
        known.update(zip(openings, [scored.score for scored in examined], strict=True))
        rest = [unit for unit in units if unit.key in in_full or not self.is_partial(unit)]
        snippets, progress = [unit.snippet for unit in rest], part_of(progress, share, 1 - share)
        for unit, scored in zip(rest, self.scorer.recall(snippets, method, progress), strict=True):
            self.scores.raw[unit.key] = scored.score
            if scored.tokens and self._is_flagged(unit):
                self.scores.tokens_of_flags[unit.key] = scored.shown

    def _keep_tokens(self, units: Sequence[Unit], progress: Progress) -> None:
        """Score these in full. A score from the cache came without its tokens."""
        new = [unit for unit in units if not self._tokens(unit)]
        examined = self.scorer.examine([unit.snippet for unit in new], self.test.method, progress)
        for unit, scored in zip(new, examined, strict=True):
            self.scores.raw[unit.key] = scored.score if unit.is_scorable else None
            self.scores.tokens_of_flags[unit.key] = scored.shown

    def _tokens(self, unit: Unit) -> Sequence[Token]:
        return self.scores.tokens.get(unit.key) or self.scores.tokens_of_flags.get(unit.key, ())

    def _is_flagged(self, unit: Unit) -> bool:
        return (self.result(unit)[1] or 1) <= self.test.fpr

    def _new(self, units: Iterable[Unit]) -> list[Unit]:
        """Give one of each text that has no full score."""
        new = {u.key: u for u in units if u.is_scorable and u.key not in self.scores.raw}
        return [*new.values()]

    def _first_pass(self, unit: Unit) -> MembershipTest | None:
        return self.test.of(unit.kind).first_pass if self._exits_early else None

    def _opening(self, unit: Unit) -> str | None:
        return opening_of(unit.text) if self._first_pass(unit) else None

    def _opening_size(self, unit: Unit) -> int:
        return len(self._opening(unit) or "")

    def is_partial(self, unit: Unit) -> bool:
        """Whether its opening alone has been scored, and is enough."""
        if unit.key in self.scores.raw or not (test := self._first_pass(unit)):
            return False
        p_value = test.p_value(self.first_score(unit))
        return p_value is not None and not goes_on(p_value, test.fpr)

    def first_score(self, unit: Unit) -> float | None:
        """Give its score before any choice to read on, which is fair to average over units."""
        if (test := self._first_pass(unit)) is None:
            return None
        if (score := self.scores.openings.get(unit.key)) is None:
            score = self.scores.raw.get(unit.key)
            test = self.test.of(unit.kind) if opening_of(unit.text) else test
        return test.standardize(score, unit.language.name)

    def findings(self, document: Document) -> Iterator[Finding]:
        test = self.test
        for unit in document.outline.units:
            if (p_value := self.result(unit)[1]) and p_value <= test.fpr:
                severity: Severity = "warning" if p_value <= test.fpr * WARNING_SHARE else "note"
                evidence = HighScore(
                    test.models.target.title, p_value, test.method.by_name, unit.kind
                )
                yield Finding(MEMBERSHIP, severity, Place.of(document, unit), evidence)

    def result(self, unit: Unit) -> tuple[float | None, float | None]:
        """Give the score that users see, and its p-value."""
        test = self.test.of(unit.kind)
        if test.first_pass and self.is_partial(unit):
            return (score := self.first_score(unit)), test.first_pass.p_value(score)
        score = test.standardize(self.scores.raw.get(unit.key), unit.language.name)
        return score, test.p_value(score)

    def evidence(self, document: Document) -> Iterator[tuple[Unit, Score]]:
        for unit in document.outline.units:
            if score := self._score_of(unit):
                is_private = self.test.models.is_fine_tune
                yield unit, replace(score, tokens=self._tokens(unit), is_private=is_private)

    def judged(self, document: Document) -> Judged | None:
        if document.outline.problem:
            return None
        return lines_judged((unit, self._score_of(unit)) for unit in document.outline.units)

    def _score_of(self, unit: Unit) -> Score | None:
        """Say what its score alone means, if that is known yet."""
        # Asked first, since an audit's thread may add the score at any moment.
        is_known = unit.is_too_short or unit.key in self.scores.raw
        (value, p_value), test = self.result(unit), self.test.of(unit.kind)
        if value is None:
            return Score("too_short", too_short(unit)) if is_known else None
        if p_value is None:
            return Score("uncalibrated", test.uncalibrated_notice, value)
        summary = f"Not flagged: {rarity(p_value, unit.kind)}{test.method.by_name}."
        read_to = None
        if self.is_partial(unit):
            read_to = unit.line_at(len(opening_of(unit.text) or ""))
            summary += f" The score is partial: it ends at line {read_to}."
        return Score("not_flagged", summary, value, p_value, read_to, self.first_score(unit))


def too_short(unit: Unit) -> str:
    if unit.is_too_short:
        why = f"it has {len(unit.text)} characters, and a score needs {MIN_CHARACTERS}"
    else:
        why = f"it has fewer than {MIN_NOVEL_TOKENS} tokens that are neither syntax nor repeats"
    return f"Too short to score: {why}."
