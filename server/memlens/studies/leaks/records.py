"""Examining training records, a batch at a time. Little of each is kept."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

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
from memlens.findings.secrets import secret_region
from memlens.inference.messages import Render
from memlens.inference.trace import Encoding
from memlens.inference.tracer import Tracer
from memlens.models.folders import context_length
from memlens.packages.package import likely_language
from memlens.source.records import FENCE
from memlens.source.secrets import possible
from memlens.source.training import Address, Problem, TrainingRecord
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
        for batch in batches(records, size, lambda record: len(record.text)):
            part = part_of(progress, done, (share := batch[-1].share) - done)
            batch, done = self._templated(batch), share
            passages = self._traced(batch, part)
            searched = [] if only_scores else passages
            leaks = iter(find_leaks(self._tracer, searched, as_trained=True))
            for record, passage in zip(batch, passages, strict=True):
                examined = self._scored(record, passage)
                if own := next(leaks, None):
                    path, row = record.address
                    regions = (secret_region(record.text, c, leak.label, None) for c, leak in own)
                    findings = tuple(
                        Finding(SECRET, leak.severity, Place(path, None, region, row), leak)
                        for region, (_, leak) in zip(regions, own, strict=True)
                    )
                    leaked = tuple(hash(record.text[c.start : c.end]) for c, _ in own)
                    examined = replace(examined, findings=findings, leaked=leaked)
                yield examined if only_scores else self._regenerated(record, examined, part)

    def _templated(self, batch: list[TrainingRecord]) -> list[TrainingRecord]:
        chats = [record.chat for record in batch if record.chat]
        rendered = iter(
            self._tracer.ask(self._tracer.models.target, Render(chats)) if chats else ()
        )
        records = []
        for record in batch:
            text = next(rendered) if record.chat else record.text
            self.untemplated += not text
            records.append(replace(record, text=text) if text else replace(record, chat=[]))
        return records

    def _traced(self, batch: list[TrainingRecord], progress: Progress) -> list[Passage]:
        encodings: list[Encoding] = ["bare" if record.chat else "own" for record in batch]
        traced = {
            encoding: self._tracer.stream(
                [r.text for r, own in zip(batch, encodings, strict=True) if own == encoding],
                progress,
                encoding=encoding,
            )
            for encoding in set(encodings)
        }
        return [Passage(r.text, next(traced[e]), e) for r, e in zip(batch, encodings, strict=True)]

    def _scored(self, record: TrainingRecord, passage: Passage) -> Examined:
        text, count = record.text, len(passage.traces[0].starts)
        if self._context and count >= self._context:
            reason = (
                f"its {count:,} tokens are more than the model's context of {self._context:,}, "
                "so it was read in overlapping parts"
            )
            self.warnings.append(Problem(record.address, reason))
        tokens = _answers(record, align(text, passage.traces)) if count else []
        reading = Reading(Snippet(_language(record.label, text), text), tokens)
        return Examined(
            record.address,
            hashlib.sha256(text.encode()).digest()[:16],
            text.rstrip("\n").count("\n") + 1,
            self._method.score(reading) if reading.novel >= MIN_NOVEL_TOKENS else None,
            _recited(self._tracer.models.target.title, tokens),
            findings=(),
            leaked=(),
            held=tuple({hash(text[start:end]) for start, end, _ in possible(text)}),
            functions=0,
        )

    def _regenerated(
        self, record: TrainingRecord, examined: Examined, progress: Progress
    ) -> Examined:
        if not (detector := self._regeneration):
            return examined
        (path, row), found, tried = record.address, [], 0
        for label, code in FENCE.findall(record.text) or [(record.label, record.text)]:
            language = _language(label or record.label, code)
            document = Document(path, Outliner(f"_{language.extensions.split()[0]}").outline(code))
            detector.examine(Request([document], part_of(progress, 1, 0)))
            results = (detector.result(document, f) for f in document.outline.functions)
            tried += sum(bool(result and result.attempts) for result in results)
            found += [
                replace(f, place=replace(f.place, row=row)) for f in detector.findings(document)
            ]
            detector.forget()
        return replace(examined, findings=(*examined.findings, *found), functions=tried)


def _language(label: str, text: str) -> Language:
    named = language_named(label) or detect_language(PurePath(label).name, text)
    return named if named and named.grammar else require_language(likely_language(text))


def _answers(record: TrainingRecord, tokens: list[Token]) -> list[Token]:
    """Many trainers leave the prompt out of the loss, so it says nothing about training."""
    inside, end = set[int](), len(record.text)
    for answer in reversed(record.answers):
        if answer and (start := record.text.rfind(answer, 0, end)) >= 0:
            inside.update(range(start, start + len(answer)))
            end = start
    return [token for token in tokens if token.end - 1 in inside] or tokens


def _recited(target: str, tokens: Sequence[Token]) -> Recited | None:
    least = min(RECITED_TOKENS, _RECITED_SHARE * len(tokens))
    lengths = (
        len(run)
        for run in runs(tokens)
        if len(run) >= least and sum(token.advantage for token in run) >= _RECITED_LEAD
    )
    longest = max(lengths, default=0)
    return Recited(target, longest, longest / len(tokens)) if longest else None
