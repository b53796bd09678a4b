"""What the model does next: the unit being edited, other open code, its names, and errands."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from memlens.base.errors import Interrupted, MemlensError
from memlens.base.sequences import batches
from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.membership.scoring import Scored
from memlens.inference.client import LocalHost
from memlens.inference.messages import Urgency
from memlens.inference.tracer import ModelChanged
from memlens.lsp.documents import OpenDocument
from memlens.lsp.tasks import in_thread
from memlens.syntax.units import Unit

T = TypeVar("T")


class Priority(IntEnum):
    REQUEST = 1
    AUDIT = 2
    SAVE = 3


@dataclass(frozen=True)
class _Errand:
    work: Callable[[], Any]
    priority: Priority
    done: asyncio.Future[Any]


def requests(units: Sequence[Unit], characters: int) -> Iterator[list[Unit]]:
    return batches({u.key: u for u in units}.values(), characters, lambda u: len(u.text))


def _nearest_first(units: Iterable[Unit], document: OpenDocument) -> list[Unit]:
    return sorted(units, key=lambda u: max(u.start - document.focus, document.focus - u.end, 0))


class Scheduler:
    """Results are keyed by a unit's text, so none can be stale, and a move costs nothing."""

    def __init__(
        self,
        detector: MembershipDetector,
        host: LocalHost,
        documents: Iterable[OpenDocument],
        changed: Callable[[], None],
    ) -> None:
        self.detector = detector  # which a change of settings replaces
        self.scorer, self.method = detector.scorer, detector.test.method
        self.scores, self.tokens = detector.scores.raw, detector.scores.tokens
        self._host, self._documents, self._changed = host, documents, changed
        self._errands: list[_Errand] = []
        self._errand: _Errand | None = None  # the one that has the model
        self._scoring: set[str] = set()  # or else these keys have it, for the editor
        self._is_restoring = False
        self._has_ended = False
        self.is_paused = False
        self.unload_after = 0.0  # seconds of idleness, or 0 for never
        self.has_unloaded = False
        self._last_work = time.monotonic()
        self._wake = asyncio.Event()

    def serves(self, detector: MembershipDetector) -> bool:
        """Whether its results are this detector's too."""
        return self.scores is detector.scores.raw

    @property
    def is_busy(self) -> bool:
        return bool(self._scoring or self._errand)

    def waiting_in(self, document: OpenDocument) -> list[Unit]:
        """Nearest to the user's attention first."""
        units = document.outline.units
        waiting = [u for u in units if u.is_scorable and u.key not in self.tokens]
        return _nearest_first(waiting, document)

    def unrestored_in(self, document: OpenDocument) -> list[Unit]:
        """Give the functions whose names are yet to be restored. That follows all first scores."""
        return _nearest_first(self.detector.unrestored(document.outline.functions), document)

    def reconsider(self) -> None:
        """Call when a document has opened, closed, come to rest, or been pointed at.

        Call it after a change to `is_paused` or `unload_after` too.
        """
        wanted = {unit.key for unit in self._for_editor(self.waiting_in)[:1]}
        present = {u.key for d in self._documents for u in d.known.units}
        for key in self.tokens.keys() - present:
            del self.tokens[key]
        is_stale = self._scoring and (self.is_paused or not self._scoring & present)
        if self.is_busy and (is_stale or wanted - self._scoring):
            self._host.interrupt()
        self.make_way()
        self._wake.set()

    def make_way(self) -> None:
        """Call at each keystroke: the model is then free by the time that the user stops."""
        errand_must_stop = self._errand and not self._may_run(self._errand)
        if errand_must_stop or (self._is_restoring and self._is_typing):
            self._host.interrupt()

    @property
    def _is_typing(self) -> bool:
        return not all(document.is_at_rest for document in self._documents)

    def _may_run(self, errand: _Errand) -> bool:
        return not self.is_paused and (errand.priority == Priority.REQUEST or not self._is_typing)

    async def in_background(self, work: Callable[[], T], priority: Priority) -> T:
        """Run model work when nothing more urgent waits. It starts again if interrupted."""
        if self._has_ended:
            raise Interrupted
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._errands.append(errand := _Errand(work, priority, done))
        if self._errand and priority < self._errand.priority:
            self._host.interrupt()
        self._wake.set()
        try:
            return await done
        finally:
            self._errands.remove(errand)
            if self._errand is errand:
                self._host.interrupt()

    def retire(self) -> None:
        """Have `run` return as soon as the model is free for another scheduler."""
        self._has_ended = True
        self._host.interrupt()
        self._wake.set()

    async def run(self) -> None:
        try:
            while not self._has_ended:
                self._wake.clear()
                self._host.resume()
                with contextlib.suppress(Interrupted):
                    await self._take_a_turn()
        finally:
            self._has_ended = True
            for errand in self._errands:
                if not errand.done.done():
                    errand.done.set_exception(Interrupted())

    async def _take_a_turn(self) -> None:
        tracer = self.scorer.tracer
        errands = [e for e in self._errands if not e.done.done() and self._may_run(e)]
        names_wait = self._is_typing or any(e.priority == Priority.REQUEST for e in errands)
        if units := self._for_editor(self.waiting_in):
            await self._score(units)
        elif not names_wait and (units := self._for_editor(self.unrestored_in)):
            await self._restore(units)
        elif errands:
            await self._run(min(errands, key=lambda errand: errand.priority))
        elif not (tracer.is_loaded or self.has_unloaded or self.is_paused):
            await self._work(tracer.load, Urgency.WAITING)  # so that the first edit need not wait
        else:
            self._changed()
            await self._rest()

    async def _work(self, work: Callable[[], T], urgency: Urgency) -> T:
        self._host.urgency, self.has_unloaded = urgency, False
        self._changed()
        try:
            return await in_thread(work)
        finally:
            self._last_work = time.monotonic()

    async def _rest(self) -> None:
        may_unload = self.unload_after and not self.has_unloaded
        left = self._last_work + self.unload_after - time.monotonic()
        try:
            await asyncio.wait_for(self._wake.wait(), left if may_unload else None)
        except TimeoutError:
            self.scorer.tracer.unload()
            self.has_unloaded = True

    def _for_editor(self, waiting_in: Callable[[OpenDocument], list[Unit]]) -> list[Unit]:
        if self.is_paused:
            return []
        resting = (document for document in self._documents if document.is_at_rest)
        for document in sorted(resting, key=lambda document: -document.touched):
            if waiting := waiting_in(document):
                if waiting[0].start <= document.focus <= waiting[0].end:
                    return waiting[:1]
                return next(requests(waiting, self.scorer.tracer.request_characters))
        return []

    def _examine(self, units: Sequence[Unit]) -> dict[str, Scored]:
        examined = self.scorer.examine([unit.snippet for unit in units], self.method)
        return {u.key: Scored(e.shown, e.score) for u, e in zip(units, examined, strict=True)}

    async def _score(self, units: Sequence[Unit]) -> None:
        self._scoring = {unit.key for unit in units}
        # Of one unit, the host keeps what it takes to follow the next edit.
        urgency = Urgency.EDIT if len(units) == 1 else Urgency.WAITING
        try:
            examined = await self._work(lambda: self._examine(units), urgency)
        finally:
            self._scoring = set()
        for key, evidence in examined.items():
            self.scores[key], self.tokens[key] = evidence.score, evidence.tokens

    async def _restore(self, units: Sequence[Unit]) -> None:
        self._scoring, self._is_restoring = {unit.key for unit in units}, True
        try:
            await self._work(lambda: self.detector.restore(units), Urgency.WAITING)
        finally:
            self._scoring, self._is_restoring = set(), False

    async def _run(self, errand: _Errand) -> None:
        self._errand = errand
        try:
            was_asked_for = errand.priority == Priority.REQUEST
            urgency = Urgency.WAITING if was_asked_for else Urgency.BACKGROUND
            result = await self._work(errand.work, urgency)
            if not errand.done.done():
                errand.done.set_result(result)
        except ModelChanged:
            raise
        except MemlensError as error:  # such as a judge that cannot load: scoring goes on
            if not errand.done.done():
                errand.done.set_exception(error)
        finally:
            self._errand = None
