"""Examining training records, a batch at a time. Little of each is kept."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, repeat
from pathlib import PurePath
from typing import NamedTuple

from memlens.base.progress import Progress, part_of
from memlens.base.sequences import batches
from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS, Method, Reading
from memlens.detectors.membership.tokens import Token, align, runs
from memlens.detectors.protocol import Request
from memlens.detectors.regeneration.detector import RegenerationDetector
from memlens.detectors.secrets.extraction import Passage, find_leaks
from memlens.findings.evidence import Recited
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import SECRET
from memlens.findings.secrets import Leak, secret_region
from memlens.inference.trace import Encoding
from memlens.inference.tracer import Tracer
from memlens.models.folders import context_length
from memlens.packages.package import likely_language
from memlens.source.records.code import FENCE
from memlens.source.records.escapes import possible_secrets
from memlens.source.records.unexamined import Unexamined, shown_column
from memlens.source.records.views import View
from memlens.source.secrets import Candidate
from memlens.source.training import Address, Problem, TrainingRecord
from memlens.studies.leaks.templating import templated, with_remaining_texts
from memlens.syntax.languages import Language, detect_language
from memlens.syntax.outline import Document, Outliner
from memlens.syntax.snippets import Snippet, language_named, require_language

# Word for word is this many tokens in a row, or this share of a shorter record, at which the
# references are so surprised that skill cannot explain it.
RECITED_TOKENS, _RECITED_SHARE, _RECITED_LEAD = 50, 0.75, 40
_REQUESTS_AT_ONCE = 32  # enough to keep a cluster's workers busy


@dataclass(frozen=True, slots=True)
class Examined:
    address: Address
    digest: bytes
    lines: int
    score: float | None  # None where it has too few novel tokens
    recited: Recited | None
    findings: tuple[Finding, ...]  # its secrets, and its functions that were written back
    # Hashes, never stored: the secret of each of its first findings, and all that it may hold.
    leaked: tuple[int, ...]
    held: tuple[int, ...]
    functions: int  # that regeneration tried
    unexamined: tuple[Unexamined, ...] = ()


class _Read(NamedTuple):
    """What the models made of one view of a record."""

    view: View
    passage: Passage
    secrets: dict[Candidate, str]  # all that it may hold
    leaks: list[tuple[Candidate, Leak]]


class Examiner:
    def __init__(
        self, tracer: Tracer, method: Method, regeneration: RegenerationDetector | None
    ) -> None:
        self._tracer, self._method, self._regeneration = tracer, method, regeneration
        self._context = context_length(tracer.models.target.folder)
        self.warnings: list[Problem] = []
        self.untemplated = 0  # chats that were read as plain text

    def examine(
        self, records: Iterable[TrainingRecord], progress: Progress, *, only_scores: bool = False
    ) -> Iterator[Examined]:
        size, done = self._tracer.request_characters * _REQUESTS_AT_ONCE, 0.0
        for batch in batches(records, size, lambda record: record.characters):
            part = part_of(progress, done, (share := batch[-1].share) - done)
            batch, done = self._completed(batch), share
            views = [view for record in batch for view in record.views]
            read = self._read(views, part, only_scores=only_scores)
            for record in batch:
                examined = self._examined(record, [*islice(read, len(record.views))])
                yield examined if only_scores else self._regenerated(record, examined, part)

    def _completed(self, batch: list[TrainingRecord]) -> list[TrainingRecord]:
        records = templated(self._tracer, batch)
        self.untemplated += sum(
            any(view.chat and not view.is_templated for view in record.views) for record in records
        )
        return [*map(with_remaining_texts, records)]

    def _read(self, views: list[View], progress: Progress, *, only_scores: bool) -> Iterator[_Read]:
        encodings: list[Encoding] = ["bare" if view.is_templated else "own" for view in views]
        traced = {
            encoding: self._tracer.stream(
                [v.text for v, own in zip(views, encodings, strict=True) if own == encoding],
                progress,
                encoding=encoding,
            )
            for encoding in set(encodings)
        }
        secrets = [possible_secrets(view.text) for view in views]
        passages = [
            Passage(view.text, next(traced[encoding]), encoding, [*found])
            for view, encoding, found in zip(views, encodings, secrets, strict=True)
        ]
        leaks = find_leaks(self._tracer, [] if only_scores else passages, as_trained=True)
        return map(_Read, views, passages, secrets, leaks or repeat([]))

    def _examined(self, record: TrainingRecord, read: list[_Read]) -> Examined:
        """A record has the score of its first view that is long enough, and the leaks of all."""
        count = max(len(one.passage.traces[0].starts) for one in read)
        if self._context and count >= self._context:
            reason = (
                f"its {count:,} tokens are more than the model's context of {self._context:,}, "
                "so it was read in overlapping parts"
            )
            self.warnings.append(Problem(record.address, reason))
        readings = [_reading(record, one) for one in read if one.view.is_scored]
        scores = (self._method.score(r) for r in readings if r.novel >= MIN_NOVEL_TOKENS)
        recited = (_recited(self._tracer.models.target.title, r.tokens) for r in readings)
        text, secrets = read[0].view.text, _secrets(record.address, read)
        return Examined(
            record.address,
            hashlib.sha256(text.encode()).digest()[:16],
            text.rstrip("\n").count("\n") + 1,
            next(scores, None),
            max(filter(None, recited), key=lambda one: one.share, default=None),
            findings=tuple(secrets.values()),
            leaked=tuple(secrets),
            held=tuple({hash(value) for one in read for value in one.secrets.values()}),
            functions=0,
            unexamined=tuple(record.unexamined),
        )

    def _regenerated(
        self, record: TrainingRecord, examined: Examined, progress: Progress
    ) -> Examined:
        if not (detector := self._regeneration):
            return examined
        (path, row), found, tried = record.address, [], 0
        blocks = {
            code: label or view.label or record.label
            for view in record.views
            if view.is_scored
            for label, code in FENCE.findall(view.text) or [("", view.text)]
        }
        for code, label in blocks.items():
            language = _language(label, code)
            document = Document(path, Outliner(f"_{language.extensions.split()[0]}").outline(code))
            detector.examine(Request([document], part_of(progress, 1, 0)))
            results = (detector.result(document, f) for f in document.outline.functions)
            tried += sum(bool(result and result.attempts) for result in results)
            found += [
                replace(f, place=replace(f.place, row=row)) for f in detector.findings(document)
            ]
            detector.forget()
        return replace(examined, findings=(*examined.findings, *found), functions=tried)


def _secrets(address: Address, read: list[_Read]) -> dict[int, Finding]:
    """Give the worst finding of each secret in a record, by the secret's hash."""
    found: dict[int, Finding] = {}
    for view, _, secrets, leaks in read:
        for candidate, leak in leaks:
            earlier = found.get(secret := hash(secrets[candidate]))
            if earlier is None or (earlier.severity, leak.severity) == ("note", "warning"):
                where = f" in {shown_column(view.column)}" if view.column else ""
                region = secret_region(view.text, candidate, leak.label + where, None)
                place = Place(address.path, None, region, address.row)
                found[secret] = Finding(SECRET, leak.severity, place, leak)
    return found


def _language(label: str, text: str) -> Language:
    named = language_named(label) or detect_language(PurePath(label).name, text)
    return named if named and named.grammar else require_language(likely_language(text))


def _reading(record: TrainingRecord, read: _Read) -> Reading:
    """Many trainers leave the prompt out of the loss, so it says nothing about training."""
    view, traces = read.view, read.passage.traces
    tokens = align(view.text, traces) if len(traces[0].starts) else []
    inside = {offset for span in view.answer_spans() for offset in span}
    answers = [token for token in tokens if token.end - 1 in inside] or tokens
    return Reading(Snippet(_language(view.label or record.label, view.text), view.text), answers)


def _recited(target: str, tokens: Sequence[Token]) -> Recited | None:
    least = min(RECITED_TOKENS, _RECITED_SHARE * len(tokens))
    lengths = (
        len(run)
        for run in runs(tokens)
        if len(run) >= least and sum(token.advantage for token in run) >= _RECITED_LEAD
    )
    longest = max(lengths, default=0)
    return Recited(target, longest, longest / len(tokens)) if longest else None
