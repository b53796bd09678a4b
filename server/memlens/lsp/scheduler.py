"""What the model does next: the function being edited, other open code, and then an audit."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from memlens.analysis import Analyzer
from memlens.errors import Interrupted
from memlens.lsp.documents import Document
from memlens.lsp.tasks import in_thread
from memlens.membership.tokens import Token
from memlens.model.client import Host
from memlens.model.tracer import groups
from memlens.syntax.functions import Function


@dataclass(frozen=True)
class _Errand:
    functions: Sequence[Function]
    done: asyncio.Future[None]


def batches(functions: Sequence[Function], characters: int) -> Iterator[list[Function]]:
    by_text = {function.text: function for function in functions}
    return ([by_text[text] for text in group] for group in groups(list(by_text), characters))


class Scheduler:
    """Results are keyed by a function's text, so none can be stale, and a move costs nothing."""

    def __init__(
        self,
        analyzer: Analyzer,
        host: Host,
        documents: Iterable[Document],
        changed: Callable[[], None],
    ) -> None:
        self.analyzer = analyzer
        self.scores: dict[str, float | None] = {}
        self.tokens: dict[str, Sequence[Token]] = {}  # for open documents only
        self._host, self._documents, self._changed = host, documents, changed
        self._errands: deque[_Errand] = deque()
        self._running: set[str] = set()
        self._running_for_editor = False
        self._wake = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def waiting_in(self, document: Document) -> list[Function]:
        """Nearest to the user's attention first."""
        functions = document.outline.functions
        waiting = [f for f in functions if f.is_scorable and f.digest not in self.tokens]
        return sorted(
            waiting, key=lambda f: max(f.start - document.focus, document.focus - f.end, 0)
        )

    def reconsider(self) -> None:
        """Call when a document has opened, closed, come to rest, or been pointed at."""
        wanted = {function.digest for function in self._for_editor()[:1]}
        present = {f.digest for d in self._documents for f in d.outline.functions}
        self.tokens = {
            digest: tokens for digest, tokens in self.tokens.items() if digest in present
        }
        is_stale = self._running_for_editor and not self._running & present
        if self._running and (is_stale or wanted - self._running):
            self._host.interrupt()
        self._wake.set()

    async def score_in_background(self, functions: Sequence[Function]) -> None:
        errand = _Errand(functions, asyncio.get_running_loop().create_future())
        self._errands.append(errand)
        self._wake.set()
        try:
            await errand.done
        finally:
            self._errands.remove(errand)
            if errand.done.cancelled() and self._running and not self._running_for_editor:
                self._host.interrupt()

    async def run(self) -> None:
        while True:
            self._wake.clear()
            self._host.resume()
            if functions := self._for_editor():
                await self._score(functions, for_editor=True)
            elif errand := next((e for e in self._errands if not e.done.done()), None):
                if functions := [f for f in errand.functions if f.digest not in self.scores]:
                    await self._score(functions, for_editor=False)
                else:
                    errand.done.set_result(None)
            elif not self.analyzer.tracer.is_loaded:
                self._changed()
                await in_thread(self.analyzer.tracer.load)  # so that the first edit need not wait
            else:
                self._changed()
                await self._wake.wait()

    def _for_editor(self) -> list[Function]:
        resting = (document for document in self._documents if document.due <= time.monotonic())
        for document in sorted(resting, key=lambda document: -document.touched):
            if waiting := self.waiting_in(document):
                if waiting[0].start <= document.focus <= waiting[0].end:
                    return waiting[:1]
                return next(batches(waiting, self.analyzer.tracer.request_characters))
        return []

    async def _score(self, functions: Sequence[Function], *, for_editor: bool) -> None:
        texts = {function.digest: function.text for function in functions}
        self._running, self._running_for_editor = set(texts), for_editor
        self._changed()
        try:
            examined = await in_thread(lambda: list(self.analyzer.examine(list(texts.values()))))
        except Interrupted:
            return
        finally:
            self._running = set()
        for digest, evidence in zip(texts, examined, strict=True):
            self.scores[digest] = evidence.score
            if for_editor:
                self.tokens[digest] = evidence.tokens
