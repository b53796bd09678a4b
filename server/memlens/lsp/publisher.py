"""Diagnostics for open documents, pushed until the client shows that it would rather pull."""

from lsprotocol import types

from memlens.lsp.documents import OpenDocument
from memlens.lsp.editor import Editor
from memlens.lsp.tasks import Soon


class Publisher:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._shown: dict[OpenDocument, list[types.Diagnostic]] = {}
        self._finished: dict[OpenDocument, int] = {}
        self._pulled: set[OpenDocument] = set()
        self._refresh_diagnostics = Soon(editor.refresh_diagnostics)
        self._refresh_lenses = Soon(editor.refresh_lenses)

    def show(
        self, document: OpenDocument, diagnostics: list[types.Diagnostic], *, final: bool
    ) -> None:
        """Each version ends with one message, even an empty one; before that only news is sent."""
        is_news = diagnostics != self._shown.get(document, [])
        self.record(document, diagnostics)
        if document in self._pulled:
            if is_news:
                self._refresh_diagnostics()
        elif is_news or (final and self._finished.get(document) != document.version):
            self._editor.publish(document.uri, diagnostics, document.version)
        if final:
            self._finished[document] = document.version

    def hand_over(self, document: OpenDocument) -> None:
        """The client pulls this document's diagnostics, and would show pushed ones twice."""
        if document not in self._pulled and self._shown.get(document):
            self._editor.publish(document.uri, [], document.version)
        self._pulled.add(document)

    def record(self, document: OpenDocument, diagnostics: list[types.Diagnostic]) -> None:
        """Note what the client is given, whether pushed or pulled. Its lenses follow."""
        if diagnostics != self._shown.get(document, []):
            self._refresh_lenses()
        self._shown[document] = diagnostics

    def forget(self, document: OpenDocument) -> None:
        if document not in self._pulled:
            self._editor.publish(document.uri, [], None)
        self._shown.pop(document, None)
        self._finished.pop(document, None)
        self._pulled.discard(document)
