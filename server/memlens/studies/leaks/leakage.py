"""A fine-tune's leakage: every record's result, and the counts and findings that follow."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, part_of
from memlens.detectors.membership.calibration import MIN_FUNCTIONS, Calibration, Observation
from memlens.detectors.membership.methods import Method
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.detectors.membership.significance import WARNING_SHARE, method_for
from memlens.detectors.protocol import Resources
from memlens.detectors.regeneration.detector import RegenerationDetector
from memlens.findings.evidence import HighScore
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import MEMBERSHIP, SECRET, VERBATIM, Severity
from memlens.models.resolve import ModelSet
from memlens.source.records.unexamined import Unexamined
from memlens.source.training import NO_TEXT, Address, Problem, TrainingRecord, read_training
from memlens.studies.leaks.records import Examined, Examiner
from memlens.studies.leaks.templating import TOO_LONG
from memlens.syntax.languages import PLAIN_TEXT
from memlens.syntax.regions import Marked

MOST_HELD_OUT = 5_000  # more would move the threshold little


@dataclass(frozen=True)
class Leakage:
    models: ModelSet
    method: Method
    wanted_fpr: float
    records: Sequence[Examined]
    total: int  # records in the data, of which `records` may be a sample
    held_out: Sequence[Examined] | None  # without those that are in the training data too
    overlap: int
    skipped: Sequence[Problem]
    warnings: Sequence[Problem]
    untemplated: int
    regenerated: bool
    unread: int = 0  # training records and files that may leak, and could not be examined whole

    @cached_property
    def unexamined(self) -> Counter[Unexamined]:
        """Count the texts that were passed over, in the records that were examined."""
        return Counter(text for record in self.records for text in record.unexamined)

    @cached_property
    def calibration(self) -> Calibration | None:
        """The held-out records' scores, as they are: one split is one population."""
        scores = (r.score for r in self.held_out or () if r.score is not None)
        rows = [Observation("held out", "", 0, {"record": score}) for score in scores]
        return Calibration((), rows, "record") if len(rows) >= MIN_FUNCTIONS else None

    @property
    def fpr(self) -> float | None:
        return max(self.wanted_fpr, self.calibration.smallest_fpr) if self.calibration else None

    def p_value(self, record: Examined) -> float | None:
        if self.calibration is None or record.score is None:
            return None
        return self.calibration.p_value(record.score)

    def is_recognized(self, record: Examined) -> bool:
        return (self.p_value(record) or 1) <= (self.fpr or 0)

    @cached_property
    def ranked(self) -> list[Examined]:
        """Order the records by what they give away, and then by score."""

        def strength(record: Examined) -> tuple[object, ...]:
            found = max((finding.strength for finding in record.findings), default=(0, False))
            share = record.recited.share if record.recited else 0
            return found, share, record.score is not None, record.score or 0

        return sorted(self.records, key=strength, reverse=True)

    @cached_property
    def secrets(self) -> dict[int, list[Finding]]:
        """Give each distinct secret's findings, by its hash. The worst come first."""
        found = defaultdict(list)
        for record in self.ranked:
            for secret, finding in zip(record.leaked, record.findings, strict=False):
                found[secret].append(finding)
        return {s: sorted(own, key=lambda f: f.severity == "note") for s, own in found.items()}

    @cached_property
    def holders(self) -> dict[int, list[Address]]:
        """Give the records that hold each leaked secret, whether or not it leaks from there."""
        found: dict[int, list[Address]] = {secret: [] for secret in self.secrets}
        for record in self.records:
            for secret in found.keys() & record.held:
                found[secret].append(record.address)
        return found

    def findings_of(self, record: Examined) -> Iterator[Finding]:
        yield from record.findings
        path, row = record.address
        lines = 1, record.lines
        whole = Marked("record", PLAIN_TEXT, "", 0, (0, 0), *lines, {}, record.digest.hex())
        if record.recited:
            yield Finding(VERBATIM, "warning", Place(path, None, whole, row), record.recited)
        if (p_value := self.p_value(record)) and self.is_recognized(record):
            severity: Severity = "warning" if p_value <= self.wanted_fpr * WARNING_SHARE else "note"
            evidence = HighScore(self.models.target.title, p_value, self.method.by_name, "record")
            yield Finding(MEMBERSHIP, severity, Place(path, None, whole, row), evidence)

    @property
    def findings(self) -> Iterator[Finding]:
        return (finding for record in self.ranked for finding in self.findings_of(record))

    @property
    def to_drop(self) -> Iterator[tuple[Address, list[str]]]:
        """Give what comes back out, in the data's order. Being recognized is not enough."""
        for record in self.records:
            codes = {finding.code for finding in self.findings_of(record)} - {MEMBERSHIP}
            codes |= {SECRET for secret in record.held if secret in self.secrets}
            if codes:
                yield record.address, sorted(codes)


def study_leakage(
    resources: Resources,
    data: Sequence[Path],
    held_out: Sequence[Path],
    fields: Sequence[str],
    sample: int | None,
    progress: Progress,
) -> Leakage:
    assert resources.tracer
    tracer, settings = resources.tracer, resources.settings
    method = method_for(tracer.models, settings.method)
    if method.is_slow:
        raise MemlensError(
            f"`memlens leaks` cannot score by {method.name}. Choose another --method."
        )
    regeneration = RegenerationDetector(resources) if resources.regenerates else None
    examiner, training = Examiner(tracer, method, regeneration), _Reader(data, fields)
    validation = _Reader(held_out, fields)
    share = 0.1 * bool(held_out)
    # The smaller goes first, so that a mistake in it shows at once.
    some = validation.sample(MOST_HELD_OUT) if held_out else ()
    unseen = [*examiner.examine(some, part_of(progress, 0, share), only_scores=True)]
    chosen = training.sample(sample) if sample else training.records()
    records = [*examiner.examine(chosen, part_of(progress, share, 1 - share))]
    trained = {record.digest for record in records}
    distinct = [*{r.digest: r for r in unseen if r.digest not in trained}.values()]
    unread = sum(problem.reason != NO_TEXT for problem in training.problems)
    unread += sum(any(text.reason == TOO_LONG for text in r.unexamined) for r in records)
    return Leakage(
        tracer.models,
        method,
        settings.fpr,
        records,
        training.count,
        distinct if held_out else None,
        sum(record.digest in trained for record in unseen),
        [*training.problems, *validation.problems],
        examiner.warnings,
        examiner.untemplated,
        resources.regenerates,
        unread,
    )


class _Reader:
    """Streams records, and keeps count of them and of the bad ones."""

    def __init__(self, paths: Sequence[Path], fields: Sequence[str]) -> None:
        self._paths, self._fields = paths, fields
        self.problems: list[Problem] = []
        self.count = 0

    def records(self) -> Iterator[TrainingRecord]:
        self.problems, self.count = [], 0
        for item in read_training(self._paths, self._fields):
            if isinstance(item, Problem):
                self.problems.append(item)
            else:
                self.count += 1
                yield item
        if not self.count:
            why = "".join(f" {address}: {reason}." for address, reason in self.problems[:1])
            raise MemlensError(f"There is no record in {', '.join(map(str, self._paths))}.{why}")

    def sample(self, size: int) -> Iterable[TrainingRecord]:
        """Draw by a seeded hash of each record's number, in a first pass that keeps no text."""
        numbers = (number for number, _ in enumerate(self.records()))
        chosen = set(heapq.nsmallest(size, numbers, key=lambda n: seeded_rank(str(n))))
        drawn = (record for number, record in enumerate(self.records()) if number in chosen)
        return (replace(record, share=n / len(chosen)) for n, record in enumerate(drawn, start=1))
