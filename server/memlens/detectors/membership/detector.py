"""The membership detector: it flags a unit whose score is rare in unseen code."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from memlens.base.progress import Progress, part_of, silent
from memlens.base.sequences import batches
from memlens.base.wording import rarity
from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.restoring import restore
from memlens.detectors.membership.results import Result, Results, Scores
from memlens.detectors.membership.score import Score, lines_judged
from memlens.detectors.membership.scoring import MembershipScorer, Scored
from memlens.detectors.membership.significance import WARNING_SHARE, MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.findings.evidence import HighScore
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import DECLARED, MEMBERSHIP, Severity
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region
from memlens.syntax.snippets import Snippet
from memlens.syntax.units import MIN_CHARACTERS, Unit

_RESTORING_SHARE = 0.4  # of the work, where every function's names are restored
# Restored names are worth a search of the index if this share of unseen code, or less, scores so.
_TELLING_NAMES = 0.1
# A declaration over more units, such as a file's header, singles none out for a full score.
_MAX_DECLARED_UNITS = 3


class MembershipDetector(Detector):
    """Scores each unit. One whose first score is ordinary is read no further."""

    name = "membership"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        settings, tracer = resources.settings, resources.tracer
        self.test = test = MembershipTest.find(tracer.models, settings.fpr, settings.method)
        self.scorer = MembershipScorer(tracer, rebuilt_ids=test.rebuilt_ids)
        self.scores: Scores = resources.results.setdefault(
            (test.method, test.rebuilt_ids), Scores()
        )
        self._reads_little, self._restore_names = resources.reads_little, settings.restore_names
        exits_early = not (settings.full_scores or resources.reads_little)
        self._results = Results(self.scores, test, exits_early=exits_early)

    def examine(self, request: Request) -> None:
        """A unit that holds another detector's finding gets no early exit, and comes first."""
        units: list[Unit] = []
        in_full: set[str] = set()
        shown: list[Unit] = []  # whose tokens a report will show
        for document in request.documents:
            found = [
                finding.place.region
                for finding in request.found_so_far(document)
                if not _is_broad_declaration(finding, document)
            ]
            for unit in document.outline.units:
                units.append(unit)
                if any(unit.overlaps(region) for region in found):
                    in_full.add(unit.key)
                if request.in_depth or (unit.is_scorable and any(r is unit for r in found)):
                    shown.append(unit)
        units.sort(key=lambda unit: unit.key not in in_full)
        share = _RESTORING_SHARE if self._restores_all else 0
        self._keep_tokens(shown, request.progress)
        self.score(units, in_full, part_of(request.progress, 0, 1 - share))
        if request.in_depth or self._restores_all:  # by now it is known whether there is a GPU
            self.restore(units, part_of(request.progress, 1 - share, share))
        self._keep_tokens([unit for unit in units if self._is_flagged(unit)], silent)

    def awaits(self, document: Document) -> bool:
        units = document.outline.units
        if self._restores_all and self.unrestored(units):
            return True
        return not all(map(self.is_partial, self._new(units)))

    @property
    def _restores_all(self) -> bool:
        if self._restore_names != "auto":
            return self._restore_names == "always" and self.test.restoring is not None
        is_on_a_gpu = not (self.scorer.tracer.mode or "cpu").startswith("cpu")
        return (self._reads_little or is_on_a_gpu) and self.test.restoring is not None

    def unrestored(self, units: Iterable[Unit]) -> list[Unit]:
        """Give one of each function whose names could be restored, and have not been."""
        new = (unit for unit in units if unit.key not in self.scores.restored)
        return [*{unit.key: unit for unit in new if self._can_restore(unit)}.values()]

    def _can_restore(self, unit: Unit) -> bool:
        test = self.test.restoring if self._restore_names != "never" else None
        is_function = unit.kind == "function" and unit.is_scorable
        return bool(test and is_function and test.vouches_for(unit.language.name))

    def restore(self, units: Sequence[Unit], progress: Progress = silent) -> None:
        new = self.unrestored(units)
        results = restore(self.scorer.tracer, [unit.snippet for unit in new], progress)
        for unit, restored in zip(new, results, strict=True):
            p_value = self._restored_p_value(unit, restored.score)
            # Texts and tokens are large. Only a flag shows tokens, and few texts are searched for.
            text = restored.text if p_value <= max(_TELLING_NAMES, self.test.fpr) else ""
            tokens = restored.tokens if p_value <= self.test.fpr else ()
            self.scores.restored[unit.key] = replace(restored, text=text, tokens=tokens)

    def _restored_p_value(self, unit: Unit, score: float | None) -> float:
        calibration = self.test.restoring and self.test.restoring.calibration
        if score is None or not calibration:
            return 1
        return calibration.p_value(calibration.standardize_restored(score, unit.language.name))

    def respellings(self, document: Document) -> Iterator[tuple[Region, str]]:
        for function in document.outline.functions if self.scores.restored else ():
            restored = self.scores.restored.get(function.key)
            if restored and restored.names and restored.text and self._can_restore(function):
                yield function, restored.text

    def score(
        self, units: Sequence[Unit], in_full: Container[str] = (), progress: Progress = silent
    ) -> None:
        """Score the units that have no score yet."""
        new = [u for u in self._new(units) if u.key in in_full or not self.is_partial(u)]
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
        """Read the long units' openings, then the short units, and then the rest that go on."""
        quick = [u for u in units if u.key not in in_full and self._results.first_pass(u)]
        long = [u for u in quick if self._opening_size(u) and u.key not in self.scores.openings]
        short = [u for u in quick if not self._opening_size(u) and self.test.of(u.kind).stages]
        sizes = sum(map(self._opening_size, long)), sum(len(unit.text) for unit in short)
        total = sum(sizes) + sum(self._opening_size(u) or len(u.text) for u in units) - sizes[1]
        first, second = (size / total for size in sizes)
        for unit, scored in self._sift(long, part_of(progress, 0, first), are_openings=True):
            self.scores.openings[unit.key] = scored.score
        self._keep(self._sift(short, part_of(progress, first, second), are_openings=False))
        rest = [u for u in self._new(units) if u.key in in_full or not self.is_partial(u)]
        snippets, progress = (
            [u.snippet for u in rest],
            part_of(progress, first + second, 1 - first - second),
        )
        self._keep(zip(rest, self.scorer.recall(snippets, self.test.method, progress), strict=True))

    def _sift(
        self, units: Sequence[Unit], progress: Progress, *, are_openings: bool
    ) -> Iterator[tuple[Unit, Scored]]:
        """Score each unit's first text, and give those that all the models read."""
        snippets = [replace(u.snippet, text=self._results.opening(u) or u.text) for u in units]
        sharing: dict[Snippet, list[Unit]] = {}  # units may begin alike
        for snippet, unit in zip(snippets, units, strict=True):
            sharing.setdefault(snippet, []).append(unit)

        def goes_on(snippet: Snippet, references: int, score: float | None) -> bool:
            return not all(self._results.after(u, references, score) for u in sharing[snippet])

        if self.test.stages and self.test.calibration:
            models = self.test.models
            places = self.test.calibration.identities[1:]
            order = (
                models.target,
                *sorted(models.references, key=lambda m: places.index(m.identity)),
            )
            results = self.scorer.sift(
                snippets, order, goes_on, progress, are_openings=are_openings
            )
        else:
            results = [
                *self.scorer.recall(snippets, self.test.method, progress, are_openings=are_openings)
            ]
        for unit, scored in zip(units, results, strict=True):
            if scored.references_read is None or scored.score is None:
                yield unit, scored
            else:
                self.scores.stopped[unit.key] = scored.references_read, scored.score

    def _keep(self, results: Iterable[tuple[Unit, Scored]]) -> None:
        for unit, scored in results:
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
        return (self.result(unit).p_value or 1) <= self.test.fpr

    def _new(self, units: Iterable[Unit]) -> list[Unit]:
        """Give one of each text that has no full score."""
        new = {u.key: u for u in units if u.is_scorable and u.key not in self.scores.raw}
        return [*new.values()]

    def _opening_size(self, unit: Unit) -> int:
        return len(self._results.opening(unit) or "")

    def is_partial(self, unit: Unit) -> bool:
        """Whether it has only a first score, and that is enough."""
        return self._results.partial(unit) is not None

    def result(self, unit: Unit) -> Result:
        return self._results.of(unit, restores=self._counts_both_scores(unit))

    def _counts_both_scores(self, unit: Unit) -> bool:
        # An open unit's names are restored after its first score, which must not be taken back.
        is_due = unit.key in self.scores.restored or unit.key in self.scores.tokens
        return (is_due or self._restores_all) and self._can_restore(unit)

    def findings(self, document: Document) -> Iterator[Finding]:
        test = self.test
        for unit in document.outline.units:
            result = self.result(unit)
            if (p_value := result.p_value) and p_value <= test.fpr:
                severity: Severity = "warning" if p_value <= test.fpr * WARNING_SHARE else "note"
                evidence = HighScore(
                    test.models.target.title, p_value, test.method.by_name, unit.kind
                )
                if result.is_restored:
                    evidence = replace(
                        evidence, restored_names=self.scores.restored[unit.key].names
                    )
                yield Finding(MEMBERSHIP, severity, Place.of(document, unit), evidence)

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
        result, test = self.result(unit), self.test.of(unit.kind)
        if result.value is None:
            return Score("too_short", too_short(unit)) if is_known else None
        if result.p_value is None:
            why = test.why_not_judged(unit.language.name)
            return Score("uncalibrated", why, result.value, lacks_language=bool(test.stored))
        summary = f"Not flagged: {rarity(result.p_value, unit.kind)}{test.method.by_name}."
        read_to = None
        if result.is_partial and (opening := self._results.opening(unit)):
            read_to = unit.line_at(len(opening))
            summary += f" The score is partial: it ends at line {read_to}."
        if self._counts_both_scores(unit):
            plain = self._results.of(unit, restores=False).p_value or 1
            if plain <= test.fpr < result.p_value:
                summary += " It is borderline: a run that restores no names flags it."
        if result.references_read is not None:
            summary += " It was so ordinary that not every reference read it."
        return Score(
            "not_flagged",
            summary,
            result.value,
            result.p_value,
            read_to,
            self._results.first_score(unit),
            references_read=result.references_read,
            restored=self.scores.restored.get(unit.key) if self._can_restore(unit) else None,
            is_restored=result.is_restored,
        )


def _is_broad_declaration(finding: Finding, document: Document) -> bool:
    if finding.code != DECLARED:
        return False
    covered = sum(unit.overlaps(finding.place.region) for unit in document.outline.units)
    return covered > _MAX_DECLARED_UNITS


def too_short(unit: Unit) -> str:
    if unit.is_too_short:
        why = f"it has {len(unit.text)} characters, and a score needs {MIN_CHARACTERS}"
    else:
        why = f"it has fewer than {MIN_NOVEL_TOKENS} tokens that are neither syntax nor repeats"
    return f"Too short to score: {why}."
