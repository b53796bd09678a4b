"""Trying open documents for secrets, whenever the model has nothing more urgent to do."""

from collections.abc import Callable
from functools import partial

from memlens.base.errors import Interrupted, MemlensError
from memlens.detectors.protocol import Request
from memlens.lsp.documents import OpenDocument
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Priority
from memlens.lsp.tasks import spawn


class SecretSearches:
    def __init__(self, runtime: Runtime, changed: Callable[[], None]) -> None:
        self._runtime, self._changed = runtime, changed
        self._running: set[OpenDocument] = set()
        self._failed: tuple[object, str] | None = None

    def awaits(self, document: OpenDocument) -> bool:
        detector = self._runtime.models and self._runtime.models.secrets
        has_failed = self._failed == (detector, document.text)
        return bool(detector and not has_failed and detector.awaits(document.source))

    def consider(self, document: OpenDocument) -> None:
        is_at_rest = document.is_at_rest and self._runtime.scheduler
        if is_at_rest and document not in self._running and self.awaits(document):
            self._running.add(document)
            spawn(self._search(document))

    async def _search(self, document: OpenDocument) -> None:
        runtime, text = self._runtime, document.text
        detector, scheduler = runtime.models and runtime.models.secrets, runtime.scheduler
        try:
            if detector and scheduler:
                work = partial(detector.examine, Request([document.source]))
                await scheduler.in_background(work, Priority.SAVE)
        except Interrupted:
            return  # the models have changed, and their successors start again
        except MemlensError as error:
            self._failed = detector, text
            runtime.tell_error(error)
        finally:
            self._running.discard(document)
        self._changed()
