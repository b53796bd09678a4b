"""What the workspace audit has found, kept true as files open, change and go."""

import asyncio
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from lsprotocol import types

from memlens.analysis.analysis import Examined
from memlens.analysis.audit import Audit
from memlens.analysis.auditing import gathered
from memlens.analysis.coverage import Coverage
from memlens.analysis.searched import ERROR_RATE
from memlens.analysis.skipping import skips
from memlens.analysis.verdicts import Verdict
from memlens.base.storage import file_stamp
from memlens.findings.finding import Finding
from memlens.lsp import to_proto
from memlens.lsp.documents import Documents, OpenDocument
from memlens.lsp.editor import Editor
from memlens.lsp.runtime import Runtime
from memlens.lsp.uris import file_key, path_of
from memlens.source.discovery import Skipped
from memlens.syntax.outline import Document, Outline, still_holds


@dataclass
class _File:
    """One audited file, and what was last shown of it."""

    uri: str
    outlines: Sequence[Outline]
    stamp: object = None
    is_current: bool = True
    is_in_doubt: bool = False  # it is not all examined, as after a change of settings
    rows: list[tuple[tuple[object, ...], dict[str, Any]]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    parts: list[tuple[Document, list[Verdict]]] = field(default_factory=list)
    examined: list[Examined] | None = None  # of the parts, once they have been counted
    shown: list[types.Diagnostic] = field(default_factory=list)


class Audited:
    """Files are keyed by `file_key`. An open file's text always wins over the audited one."""

    def __init__(
        self, editor: Editor, documents: Documents, runtime: Runtime, changed: Callable[[], None]
    ) -> None:
        self.state = "none"  # or running, done, cancelled
        self.skipped_folders: list[Skipped] = []
        self.is_owed = False  # it has to run again, and has yet to start
        self.is_restarted = False
        self.round = 0  # goes up when it starts again
        self.stirred = asyncio.Event()  # the files may have changed
        self.awaited: set[str] = set()  # new and changed files that are being examined
        self._editor, self._documents = editor, documents
        self._runtime, self._changed = runtime, changed
        self._files: dict[str, _File] = {}

    def reset(self, state: str) -> None:
        for key in list(self._files):
            self._drop(key)
        self.skipped_folders, self.awaited, self.round = [], set(), self.round + 1
        self.is_owed = False
        self.finish(state)

    def outdate(self) -> None:
        """Drop what another index, model or method found. A wanted audit then runs again."""
        if self.state == "cancelled":
            self._editor.tell("The index or the model has changed, so the stopped audit is closed.")
            self.reset("none")
        elif self.state != "none":
            self.reset("running")
            self.is_owed = self.is_restarted = True

    def finish(self, state: str) -> None:
        self.state = state
        self.is_restarted = self.is_restarted and state == "running"
        self._changed()

    def add(self, uri: str, outlines: Sequence[Outline]) -> str:
        key = file_key(uri)
        shown = self._files[key].shown if key in self._files else []
        self._files[key] = _File(uri, outlines, shown=shown)
        self.check([key])
        return key

    def holds(self, key: str) -> bool:
        """Whether it has this file as it is."""
        file = self._files.get(key)
        if file is None:
            return False
        is_in_doubt = file.is_in_doubt and self.state == "done"
        return (file.is_current and not is_in_doubt) or bool(self._documents.of_file(key))

    def keep_only(self, keys: Container[str]) -> None:
        for key in self.keys:
            if key not in keys:
                self._drop(key)

    @property
    def keys(self) -> list[str]:
        return list(self._files)

    def verdicts(self, key: str) -> list[Verdict] | None:
        """Give those of a closed file, unless it has changed since it was examined."""
        self.check([key])
        file = self._files.get(key)
        if file is None or not file.is_current:
            return None
        return [verdict for _, verdicts in file.parts for verdict in verdicts]

    def with_findings(self) -> list[str]:
        return [key for key, file in self._files.items() if file.rows]

    def check(self, keys: Iterable[str]) -> None:
        """Compare closed files with the disk. Nothing is scored again."""
        for key in keys:
            file = self._files.get(key)
            if file is None or self._documents.of_file(key):
                continue
            path = path_of(file.uri)
            stamp = file_stamp(path) if path else None
            if path is None or (stamp is None and any(o.text for o in file.outlines)):
                self._drop(key)
                self.stirred.set()
            elif stamp != file.stamp:
                file.stamp, file.is_current = stamp, still_holds(path, file.outlines)
                self.update([key])
                self._changed()
                if not file.is_current:
                    self.stirred.set()

    def closing(self, key: str, *, is_scored: bool) -> None:
        """Call before a file's documents go, and `check` after."""
        if file := self._files.get(key):
            file.stamp = None
            if is_scored and (documents := self._documents.of_file(key)):
                edited = [replace(d.outline, cell=self._cell(d)) for d in documents]
                if documents[0].path and still_holds(documents[0].path, edited):
                    file.outlines = edited

    def update(self, keys: Iterable[str]) -> None:
        for key in keys:
            file, documents = self._files.get(key), self._documents.of_file(key)
            if file and all(d.is_ready for d in documents):  # or else it follows when they are
                self._update(file, documents)

    def _update(self, file: _File, documents: list[OpenDocument]) -> None:
        encoding, path = self._editor.encoding, path_of(file.uri)
        parts = [(d.uri, d.outline, self._cell(d)) for d in documents]
        parts = parts or [(file.uri, outline, outline.cell) for outline in file.outlines]
        is_current = file.is_current or bool(documents)
        before = _verdict_count(file), file.rows, file.skipped
        file.rows, file.skipped, file.parts, file.examined, shown = [], [], [], None, []
        analysis = self._runtime.projects.of(path) if self._runtime.projects else None
        for uri, outline, cell in parts:
            document = Document(path, outline)
            verdicts = analysis.verdicts(document) if analysis else []
            file.parts.append((document, verdicts))
            file.skipped += skips(str(path or file.uri), outline)
            place = {"uri": uri, "file": file.uri, "cell": cell, "outOfDate": not is_current}
            file.rows += [
                (v.strength, place | self._row(outline, v, f))
                for v in verdicts
                for f in (*v.findings, *v.accepted)
            ]
            if is_current and not documents:
                shown += to_proto.diagnostics(outline, verdicts, encoding)
        file.is_in_doubt = bool(analysis and any(analysis.awaits(d) for d, _ in file.parts))
        self._show(file, shown)
        if before != (_verdict_count(file), file.rows, file.skipped):
            self._changed()

    def _row(self, outline: Outline, verdict: Verdict, finding: Finding) -> dict[str, Any]:
        return {
            "code": finding.code,
            "severity": finding.severity,
            "message": finding.words.message,
            "name": verdict.region.name,
            "range": to_proto.span(outline, *verdict.region.name_span, self._editor.encoding),
            "score": verdict.score.value,
            "pValue": verdict.score.p_value,
            "brief": finding.words.tag,
            "fingerprint": verdict.region.fingerprint,
            "reason": finding.reason,
            "settledBy": finding.settled_by,
            **finding.words.fields,
        }

    def _cell(self, document: OpenDocument) -> int | None:
        order = self._documents.cell_order(document.notebook) if document.notebook else []
        return order.index(document.uri) + 1 if document.uri in order else None

    def _show(self, file: _File, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics != file.shown:
            file.shown = diagnostics
            self._editor.publish(file.uri, diagnostics, None)

    def _drop(self, key: str) -> None:
        self._show(self._files.pop(key), [])
        self._changed()

    def _audit(self) -> Audit:
        if (projects := self._runtime.projects) is None:
            return Audit([], [], Coverage(), None, None)
        files = self._files.values()
        for file in files:
            if file.examined is None:
                file.examined = [
                    projects.of(d.path).record(d, verdicts) for d, verdicts in file.parts
                ]
        examined = [record for file in files for record in file.examined or ()]
        skipped = [*self.skipped_folders, *(item for file in files for item in file.skipped)]
        return gathered(projects, examined, skipped)

    @staticmethod
    def _headline(audit: Audit) -> str:
        if not (audit.test or audit.searched or audit.declared_origins):
            return ""
        return f"{audit.headline} {ERROR_RATE}" if audit.searched else audit.headline

    def report(self) -> dict[str, Any]:
        audit, files = self._audit(), self._files.values()
        rows = sorted((row for file in files for row in file.rows), key=itemgetter(0), reverse=True)
        # Half an audit is no sample of a workspace: it is the first folders.
        whole = audit.scores.project if audit.test and self.state == "done" else None
        return {
            "state": self.state,
            "restarted": self.is_restarted,
            "scored": audit.scores.scored,
            "flagged": audit.scores.count("flagged"),
            "copies": audit.copies,
            "expectedByChance": audit.scores.expected_by_chance,
            "headline": self._editor.reworded(self._headline(audit)),
            "limits": self._editor.reworded(f"{audit.search_limits} {audit.blind_spots}"),
            "coverage": audit.coverage.fields | {"message": audit.coverage.sentence},
            "workspace": whole
            and {"verdict": whole.verdict, "pValue": whole.p_value, "message": whole.sentence},
            "changedFiles": len(self.awaited | {k for k in self._files if not self.holds(k)}),
            "findings": [row for _, row in rows if row["reason"] is None],
            "accepted": [row for _, row in rows if row["reason"] is not None],
            "skipped": [
                {
                    "path": item.path.encode(errors="replace").decode(),
                    "reason": item.reason,
                    "line": item.line,
                    "cell": item.cell,
                }
                for item in audit.skipped
            ],
        }


def _verdict_count(file: _File) -> int:
    return sum(len(verdicts) for _, verdicts in file.parts)
