import os
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client

import pytest

from benchmarks.speed.rig import hosts
from memlens.base.errors import Interrupted, MemlensError
from memlens.config.settings import Settings
from memlens.inference import address
from memlens.inference.address import Address
from memlens.inference.client import LocalHost
from memlens.inference.engine import service
from memlens.inference.messages import Inspect, ModelSpec, Request, Score, Urgency
from memlens.inference.scheduling import Scheduler, Ticket
from memlens.inference.tracer import Tracer
from tests.samples import FRESH_PYTHON, numbered

ENDLESS = "".join(map(numbered, range(2_000)))
SETTINGS = Settings(device="cpu", precision="fp32")  # the quickest to load in a new host


def test_the_host_can_be_interrupted_and_restarts_after_a_crash(own_host, tiny_models):
    with closing(LocalHost()) as host:
        tracer = Tracer(tiny_models, host, SETTINGS, cache=False)
        before = tracer.trace([FRESH_PYTHON])
        threading.Timer(0.3, host.interrupt).start()
        started = time.monotonic()
        with pytest.raises(Interrupted):
            tracer.trace([ENDLESS])
        assert time.monotonic() - started < 20
        host.resume()
        (process,) = hosts(own_host)
        process.kill()
        assert tracer.trace([FRESH_PYTHON]) == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads each thread's priority")
def test_an_edit_passes_another_clients_audit_which_runs_low_and_narrow(
    own_host, tiny_models, monkeypatch
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    slow, quick = LocalHost(threads=1), LocalHost(urgency=Urgency.EDIT)
    with ThreadPoolExecutor() as threads, closing(slow), closing(quick):
        auditor, editor = (Tracer(tiny_models, h, SETTINGS, cache=False) for h in (slow, quick))
        auditor.load()
        (process,) = hosts(Address.find().stem)
        loaded = process.memory_info().rss
        editor.load()
        assert process.memory_info().rss < loaded + 100e6
        audit = threads.submit(auditor.trace, [ENDLESS])
        time.sleep(1)
        assert sum(os.getpriority(os.PRIO_PROCESS, t.id) >= 10 for t in process.threads()) == 1
        assert editor.trace([FRESH_PYTHON]) and not audit.done()


def test_work_that_is_set_aside_goes_on_from_where_it_was():
    turns, steps, has_begun = Scheduler(), [], threading.Event()
    cancelled = Ticket(Urgency.BACKGROUND)

    def audit():
        with turns.turn(Ticket(Urgency.BACKGROUND, arrival=-1)):
            steps.append("first half")
            has_begun.set()
            while len(steps) < 2:
                turns.checkpoint()
            steps.append("second half")

    def short(ticket, name):
        with turns.turn(ticket):
            steps.append(name)

    with ThreadPoolExecutor(3) as threads:
        threads.submit(audit)
        has_begun.wait()
        threads.submit(short, Ticket(Urgency.BACKGROUND), "next audit")
        leaving = threads.submit(short, cancelled, "never")
        turns.cancel(cancelled)
        assert isinstance(leaving.exception(timeout=10), Interrupted)
        short(Ticket(Urgency.EDIT), "edit")
    assert steps == ["first half", "edit", "second half", "next audit"]


def test_only_the_owner_with_the_key_is_let_in():
    with closing(LocalHost()) as host:
        host.ask(Request(Inspect(), "cpu"))
        place = Address.find()
        for path in (place.stem.parent, place.key, place.endpoint, place.log):
            assert stat.S_IMODE(os.stat(path).st_mode) & 0o077 == 0
        with pytest.raises(AuthenticationError):
            Client(place.endpoint, authkey=b"another")
        assert host.ask(Request(Inspect(), "cpu")).device == "cpu"


def test_a_folder_that_others_can_enter_is_refused(own_host):
    Address.find().stem.parent.chmod(0o755)
    with pytest.raises(MemlensError, match=r"other users can enter it.*MEMLENS_RUNTIME_DIR"):
        Address.find()


def test_another_version_has_another_host(monkeypatch):
    ours = Address.find()
    monkeypatch.setattr(address, "__version__", "99")
    monkeypatch.setattr(address, "build", address.build.__wrapped__)
    assert Address.find().endpoint != ours.endpoint


def test_a_host_that_keeps_dying_gives_one_message(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('no luck')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (
        closing(LocalHost()) as host,
        pytest.raises(MemlensError, match=r"3 times in a row \(no luck"),
    ):
        host.ask(Request(Inspect(), "cpu"))


def test_too_little_memory_is_found_before_loading(tiny_models, monkeypatch):
    monkeypatch.setattr(service, "free_bytes", lambda device: 100_000_000)
    request = Request(Score([]), "cpu", ModelSpec(str(tiny_models.target.folder)))
    with pytest.raises(MemlensError, match=r"0\.1 GB is free.*smaller model"):
        service.Engine(lambda: None).answer(request)
