import threading
import time
from contextlib import closing

import psutil
import pytest

from memlens.errors import Interrupted, MemlensError
from memlens.model.cache import TraceCache, trace_dir
from memlens.model.client import Host
from memlens.model.engine import service
from memlens.model.trace import Trace
from memlens.model.tracer import Tracer
from tests.samples import FRESH_PYTHON, numbered


def test_the_host_can_be_interrupted_and_restarts_after_a_crash(tiny_pair):
    others = set(psutil.Process().children())
    with closing(Host()) as host:
        tracer = Tracer(tiny_pair, host, "cpu", "auto", cache=False)
        before = tracer.trace([FRESH_PYTHON])
        threading.Timer(0.3, host.interrupt).start()
        started = time.monotonic()
        with pytest.raises(Interrupted):
            tracer.trace(["".join(map(numbered, range(2_000)))])
        assert time.monotonic() - started < 20
        host.resume()
        (child,) = set(psutil.Process().children()) - others
        child.kill()
        assert tracer.trace([FRESH_PYTHON]) == before


def test_a_host_that_keeps_dying_gives_one_message(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('no luck')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(Host()) as host, pytest.raises(MemlensError, match=r"3 times in a row \(no luck"):
        host.ask({"op": "hardware", "device": "cpu"})


def test_too_little_memory_is_found_before_loading(tiny_pair, monkeypatch):
    monkeypatch.setattr(service, "free_bytes", lambda device: 100_000_000)
    model = {"folder": str(tiny_pair.target.folder), "adapter": None}
    request = {"op": "trace", "model": model | {"device": "cpu", "precision": "auto"}}
    with pytest.raises(MemlensError, match=r"0\.1 GB is free.*smaller model"):
        service.Engine(lambda: None).answer(request)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"\1"])
def test_a_damaged_cache_entry_is_a_missing_one(empty_cache, damage):
    cache, trace = (
        TraceCache("model", "fp32"),
        Trace([0], [1], [-1.0], [-2.0], [1.0], ["a"], [-0.5]),
    )
    cache.put("a", trace)
    assert cache.get("a") == trace
    assert TraceCache("model", "bf16").get("a") is TraceCache("other", "fp32").get("a") is None
    (entry,) = trace_dir().glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get("a") is None
