"""The secret detector: it tries each key, password and address in a document on the models."""

from collections.abc import Iterator
from pathlib import Path

from memlens.base.bounded import Bounded
from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.detectors.secrets.extraction import Passage, find_leaks
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import SECRET
from memlens.findings.secrets import MAX_TRIED_CHARACTERS, Leak, secret_region
from memlens.source.scope import PACKAGES
from memlens.source.secrets import Candidate, possible
from memlens.syntax.outline import NOT_READ, Document

_KEPT_DOCUMENTS = 100_000
_Key = tuple[Path | None, int | None]


class SecretDetector(Detector):
    """Finds the secrets in a document that the target gives back."""

    name = "secrets"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        self._tracer = resources.tracer
        # For each file or cell, a hash of the text last examined, and the leaks by their values.
        self._known: dict[_Key, tuple[int, dict[str, Leak]]]
        self._known = resources.results.setdefault(self.name, Bounded(_KEPT_DOCUMENTS))

    def examine(self, request: Request) -> None:
        todo = [document for document in request.documents if self.awaits(document)]
        for done, document in enumerate(todo):
            request.progress("Trying secrets", done / len(todo))
            self._known[_key(document)] = hash(document.outline.text), self._search(document)

    def covers(self, document: Document) -> bool:
        outline = document.outline
        is_only_unparsed = outline.lacks_grammar and outline.problem != PACKAGES
        is_text = is_only_unparsed or outline.problem in (None, NOT_READ)
        return is_text and len(outline.text) <= MAX_TRIED_CHARACTERS

    def awaits(self, document: Document) -> bool:
        examined = self._known.get(_key(document), (None,))[0]
        return self.covers(document) and examined != hash(document.outline.text)

    def judged(self, document: Document) -> Judged | None:
        is_done = self.covers(document) and not self.awaits(document)
        return Judged(document.outline.code_lines) if is_done else None

    def findings(self, document: Document) -> Iterator[Finding]:
        """A leak follows its secret through an edit, until the new text has been examined."""
        outline = document.outline
        for secret, leak in self._known.get(_key(document), (0, {}))[1].items():
            if (start := outline.text.find(secret)) >= 0 and secret not in (outline.earlier or ""):
                where = Candidate(start, start + len(secret), leak.kind)
                region = secret_region(outline.text, where, leak.label, outline.language)
                yield Finding(SECRET, leak.severity, Place.of(document, region), leak)

    def _search(self, document: Document) -> dict[str, Leak]:
        whole = document.outline.text
        if not (found := possible(whole)):
            return {}
        # What follows the last one's line cannot matter.
        text = whole[: found[-1].end] + "".join(whole[found[-1].end :].partition("\n")[:2])
        (traces,) = self._tracer.trace([text])
        (leaks,) = find_leaks(self._tracer, [Passage(text, traces)], as_trained=False)
        return {text[where.start : where.end]: leak for where, leak in leaks}


def _key(document: Document) -> _Key:
    return document.path, document.outline.cell if document.path else hash(document.outline.text)
