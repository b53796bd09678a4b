"""The texts that the editor has open: files, untitled buffers and notebook cells."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from memlens.base.sequences import common_prefix
from memlens.lsp.tasks import in_thread
from memlens.lsp.uris import canonical, file_key, path_of
from memlens.source.decoding import normalize
from memlens.source.lines import Encoding, LineIndex
from memlens.syntax.foreign import CONFIGURATION
from memlens.syntax.outline import Document, Outline, Outliner

DEBOUNCE_SECONDS = 0.3
# A longer text is parsed in a thread. With an unfinished line, this much takes about 30 ms.
_QUICK_CHARACTERS = 50_000


class OpenDocument:
    def __init__(self, item: types.TextDocumentItem, notebook: str | None = None) -> None:
        self.uri, self.version, self.text = item.uri, item.version, normalize(item.text)
        self.notebook = notebook
        self.path: Path | None = path_of(notebook or item.uri)
        self.file = file_key(notebook or item.uri)
        self.has_had_file = False
        self.look_for_file()
        self.focus = 0  # the offset that the user last edited or pointed at
        self.last_fixes: tuple[object, list[types.CodeAction]] = None, []  # and what they were for
        self.touched = self.due = time.monotonic()
        name = unquote(urlsplit(item.uri).path)
        self._outliner = Outliner(name, item.language_id, is_cell=notebook is not None)
        self._outline = self._outliner.outline(self.text)
        self._outliner_lock = threading.Lock()
        self._outlining: asyncio.Future[object] | None = None
        self._saved = {function.digest for function in self.outline.functions}

    @property
    def outline(self) -> Outline:
        """Parsed when first needed, so a burst of keystrokes is parsed once."""
        with self._outliner_lock:
            if self._outline.text != (text := self.text):
                self._outline = self._outliner.outline(text)
            return self._outline

    @property
    def is_ready(self) -> bool:
        """Whether `outline` can be read without holding up the server."""
        is_parsing = self._outlining is not None and not self._outlining.done()
        is_quick = len(self.text) <= _QUICK_CHARACTERS or self._outline.text == self.text
        return is_quick and not is_parsing

    @property
    def known(self) -> Outline:
        """Its outline, or that of an earlier text while it is not ready."""
        return self.outline if self.is_ready else self._outline

    @property
    def is_at_rest(self) -> bool:
        return self.due <= time.monotonic() and self.is_ready

    async def ready(self) -> None:
        while not self.is_ready:
            if self._outlining is None or self._outlining.done():
                self._outlining = in_thread(lambda: self.outline.units)
            await asyncio.shield(self._outlining)

    @property
    def source(self) -> Document:
        return Document(self.path, self.outline)

    @property
    def is_read(self) -> bool:
        return bool(self.known.language) or self.known.foreign == CONFIGURATION

    def look_for_file(self) -> None:
        """Note whether its file has come to exist."""
        self.has_had_file = self.has_had_file or bool(self.path and os.path.exists(self.path))

    def save(self) -> set[str]:
        """The digests of the functions that have changed since the last save."""
        self.look_for_file()
        before, self._saved = self._saved, {function.digest for function in self.outline.functions}
        return self._saved - before

    def look_at(self, offset: int) -> None:
        self.focus, self.touched = offset, time.monotonic()

    def change(
        self,
        version: int,
        changes: Sequence[types.TextDocumentContentChangeEvent],
        encoding: Encoding,
    ) -> None:
        text = self.text
        for change in changes:
            start, end = 0, len(text)
            # Notebook cells arrive as ranges, whatever kind of sync the server asked for.
            if isinstance(change, types.TextDocumentContentChangePartial):
                lines, span = LineIndex(text), change.range
                start = lines.offset(span.start.line, span.start.character, encoding)
                end = lines.offset(span.end.line, span.end.character, encoding)
            text = text[:start] + normalize(change.text) + text[end:]
        self.look_at(common_prefix(self.text, text))
        self.text, self.version = text, version
        self.due = self.touched + DEBOUNCE_SECONDS


class Documents:
    def __init__(self) -> None:
        self._open: dict[str, OpenDocument] = {}
        self._cell_order: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[OpenDocument]:
        return iter(list(self._open.values()))

    def get(self, uri: str) -> OpenDocument | None:
        return self._open.get(canonical(uri))

    def open(self, item: types.TextDocumentItem, notebook: str | None = None) -> OpenDocument:
        document = self._open[canonical(item.uri)] = OpenDocument(item, notebook)
        return document

    def close(self, uri: str) -> None:
        self._open.pop(canonical(uri), None)

    def of_file(self, file: str) -> list[OpenDocument]:
        """A notebook's cells in their order, or else the one document that shows this file."""
        if file in self._cell_order:
            return [cell for uri in self._cell_order[file] if (cell := self.get(uri))]
        return [d for d in self._open.values() if d.file == file and d.is_read][:1]

    def never_saved(self) -> set[str]:
        """The keys of untitled documents, and of those whose file has yet to be written.

        A deleted file is not one: VS Code may hold its document for minutes after its tab closes.
        """
        for document in self:
            document.look_for_file()
        return {d.file for d in self} - {d.file for d in self if d.has_had_file}

    def cell_order(self, notebook: str) -> list[str]:
        """The list itself, for the caller to edit."""
        return self._cell_order.setdefault(file_key(notebook), [])

    def forget_notebook(self, notebook: str) -> None:
        self._cell_order.pop(file_key(notebook), None)
