import os
import shutil
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from memlens.analysis.profiles import open_models
from memlens.base import quota
from memlens.base.cache import TRACES, Store
from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.messages import Prompt
from memlens.inference.trace import trace_key
from memlens.inference.writing import Writer
from memlens.models.inventory import refuse
from tests.samples import TINY, numbered
from tests.support import audit, write

ENTRY = 8_000  # two blocks
CAP_GB = 100 * 8_192 / 1e9


def put(store, topic, key):
    store.put(topic, key, bytes(ENTRY))
    for thread in threading.enumerate():
        if thread.name == quota.SWEEPER:
            thread.join()


def entries(folder):
    return list(folder.glob("traces/*/*"))


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"\1"])
def test_a_damaged_entry_is_a_missing_one(empty_cache, damage):
    store, key = Store(), trace_key("model", "fp32", "a")
    store.put(TRACES, key, b"trace")
    assert store.get(TRACES, key) == b"trace"
    assert store.get(TRACES, trace_key("model", "bf16", "a")) is None
    (entry,) = entries(empty_cache)
    entry.write_bytes(damage(entry.read_bytes()))
    assert store.get(TRACES, key) is None


def test_the_least_recently_used_entries_go_when_the_cap_is_reached(empty_cache):
    store = Store(CAP_GB)
    for number in range(100):
        put(store, TRACES, str(number))
        os.utime(store.path(TRACES, str(number)), (number, number))
    assert store.get(TRACES, "0") and len(entries(empty_cache)) == 100
    put(store, "activations", "one more")
    kept = [number for number in range(100) if store.get(TRACES, str(number))]
    assert kept == [0, *range(22, 100)] and store.get("activations", "one more")


def test_a_cache_that_was_never_counted_is_brought_under_the_cap(empty_cache):
    for number in range(150):
        put(Store(), TRACES, str(number))
    (empty_cache / "usage").unlink()
    put(Store(CAP_GB), TRACES, "new")
    assert len(entries(empty_cache)) == 80


def test_writing_goes_on_during_a_sweep(empty_cache, monkeypatch):
    sweeps, finish = [], threading.Event()
    monkeypatch.setattr(quota, "_sweep", lambda *_: sweeps.append(finish.wait(10)))
    for number in range(150):
        Store(CAP_GB).put(TRACES, str(number), bytes(ENTRY))
    assert len(entries(empty_cache)) == 150 and not sweeps
    finish.set()
    put(Store(), TRACES, "last")
    assert sweeps == [True]


def test_processes_that_share_a_full_cache_read_only_whole_entries(empty_cache, monkeypatch):
    monkeypatch.setenv("MEMLENS_CACHE_DIR", str(root := empty_cache / "made" / "here"))
    program = f"""
from memlens.base.cache import Store
store = Store({CAP_GB})
for step in range(600):
    key = str(step * 7 % 200)
    body = key.encode().ljust({ENTRY})
    assert store.get("traces", key) in (None, body)
    store.put("traces", key, body)
"""
    writers = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    put(Store(CAP_GB), TRACES, "last")
    assert 40 < len(entries(root)) <= 100
    assert not any(path.stat().st_mode & 0o077 for path in empty_cache.rglob("*"))


def test_a_prompt_is_cached_by_its_hash_alone(empty_cache, random_models):
    settings = Settings(random_models["model"], tuple(random_models["reference"]))
    prompt = Prompt("import os\n" * 30 + "PRIVATE = 1\n", 12, "def unreleased():", 3, "$^")
    with closing(LocalHost()) as host:
        tracer = open_models(settings, host, refuse)
        (first,) = Writer(tracer).write(tracer.models.target, [prompt])
    assert Writer(tracer).write(tracer.models.target, [prompt]) == [first]
    assert "PRIVATE" in first.prompt and len(first.prompt) < 100
    (entry,) = (path.read_bytes() for path in empty_cache.glob("writings/*"))
    assert b"PRIVATE" not in entry and b"unreleased" not in entry


def test_a_warm_audit_needs_no_trace_of_what_it_does_not_flag(tmp_path, empty_cache, tiny_models):
    write(tmp_path, {"a.py": numbered(1)})
    cold = audit(*TINY)
    shutil.rmtree(empty_cache / TRACES)
    assert audit(*TINY) == cold and not entries(empty_cache)
    swapped = audit("--model", TINY[3], "--reference", TINY[1])
    assert swapped["functions"][0]["score"] != cold["functions"][0]["score"]
