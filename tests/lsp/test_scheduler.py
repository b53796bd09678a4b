"""The order of work, on a stand-in for the model that waits to be released."""

import asyncio
import math
import threading
from types import SimpleNamespace

import pytest
from lsprotocol import types

from memlens.base.errors import Interrupted
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.results import Scores
from memlens.detectors.membership.scoring import Scored
from memlens.lsp.documents import Documents
from memlens.lsp.scheduler import Priority, Scheduler
from tests.samples import numbered, snippet


class Model:
    tracer = SimpleNamespace(request_characters=600, is_loaded=True)

    def __init__(self):
        self.started, self.finished = [], []
        self.released, self.stopped = threading.Event(), threading.Event()
        self.interrupt, self.resume = self.stopped.set, self.stopped.clear

    def examine(self, snippets, method=DEFAULT):
        numbers = [int(s.text.split("(")[0].rpartition("_")[2]) for s in snippets]
        self.started.append(numbers)
        while not self.released.wait(0.005):
            if self.stopped.is_set():
                raise Interrupted
        self.finished += numbers
        return [Scored([], 0.0) for _ in snippets]


@pytest.fixture
async def rig():
    model, documents = Model(), Documents()
    detector = SimpleNamespace(scorer=model, test=SimpleNamespace(method=DEFAULT), scores=Scores())
    detector.unrestored = lambda units: []
    scheduler = Scheduler(detector, model, documents, lambda: None)
    task = asyncio.create_task(scheduler.run())

    def show(*numbers, uri="untitled:a"):
        text = "".join(map(numbered, numbers))
        return documents.open(types.TextDocumentItem(uri, "python", 1, text))

    yield model, scheduler, show
    task.cancel()
    model.released.set()


def errand(model, scheduler, number, priority):
    snippets = [snippet(numbered(number))]
    return asyncio.create_task(scheduler.in_background(lambda: model.examine(snippets), priority))


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.005)


async def test_the_function_being_edited_goes_first_and_alone(rig):
    model, scheduler, show = rig
    document = show(*range(10))
    document.look_at(document.text.index("cargo_7"))
    model.released.set()
    scheduler.reconsider()
    await until(lambda: len(model.finished) == 10)
    assert model.started[:2] == [[7], [6, 8]]


async def test_stale_work_is_dropped(rig):
    model, scheduler, show = rig
    show(1)
    scheduler.reconsider()
    await until(lambda: model.started)
    show(2)
    scheduler.reconsider()
    await until(lambda: len(model.started) == 2)
    model.released.set()
    await until(lambda: model.finished)
    assert model.finished == [2]


async def test_an_audit_is_interrupted_for_the_editor_and_then_resumed(rig):
    model, scheduler, show = rig
    audit = errand(model, scheduler, 9, Priority.AUDIT)
    await until(lambda: model.started)
    show(1)
    scheduler.reconsider()
    await until(lambda: len(model.started) == 2)
    model.released.set()
    await audit
    assert (model.started, model.finished) == ([[9], [1], [9]], [1, 9])


async def assert_typing_holds_the_work(model, scheduler, document):
    """Type once the model has started, and then come to rest."""
    await until(lambda: model.started)
    document.due = math.inf
    scheduler.make_way()
    await until(lambda: not scheduler.is_busy)
    model.released.set()
    await asyncio.sleep(0.05)
    assert not model.finished
    document.due = 0
    scheduler.reconsider()


async def test_an_audit_stops_at_a_keystroke_and_waits_for_the_typing_to_end(rig):
    model, scheduler, show = rig
    document = show()
    audit = errand(model, scheduler, 9, Priority.AUDIT)
    await assert_typing_holds_the_work(model, scheduler, document)
    await audit
    assert model.finished == [9]


async def test_restoring_stops_at_a_keystroke_in_any_document_until_the_typing_ends(rig):
    model, scheduler, show = rig
    (function,) = show(1).outline.functions
    scheduler.tokens[function.key] = []
    scheduler.detector.unrestored = lambda units: [] if model.finished else units
    scheduler.detector.restore = model.examine
    other = show(uri="untitled:b")
    scheduler.reconsider()
    await assert_typing_holds_the_work(model, scheduler, other)
    await until(lambda: model.finished == [1])


async def test_a_pause_holds_even_what_was_asked_for(rig):
    model, scheduler, _ = rig
    asked = errand(model, scheduler, 9, Priority.REQUEST)
    await until(lambda: model.started)
    scheduler.is_paused = True
    scheduler.reconsider()
    await until(lambda: not scheduler.is_busy)
    model.released.set()
    await asyncio.sleep(0.05)
    assert not model.finished
    scheduler.is_paused = False
    scheduler.reconsider()
    await asked
    assert model.finished == [9]


async def test_regeneration_on_save_gives_way_even_to_an_audit(rig):
    model, scheduler, _ = rig
    saved = errand(model, scheduler, 5, Priority.SAVE)
    await until(lambda: model.started)
    audit = errand(model, scheduler, 9, Priority.AUDIT)
    await until(lambda: len(model.started) == 2)
    model.released.set()
    await asyncio.gather(saved, audit)
    assert model.finished == [9, 5]
