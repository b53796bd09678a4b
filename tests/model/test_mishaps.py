"""A cache that cannot be written, and a host that has been stopped."""

from contextlib import closing

import pytest

from benchmarks.speed.rig import hosts
from memlens.inference import watchdog
from memlens.inference.client import LocalHost
from memlens.inference.messages import Inspect, Request
from tests.samples import FRESH_PYTHON
from tests.support import memlens, survivors, write


def test_an_unwritable_cache_costs_one_warning(tmp_path, any_models):
    write(tmp_path, {"a.py": FRESH_PYTHON, "file": ""})
    result = memlens("audit", *any_models, MEMLENS_CACHE_DIR=str(tmp_path / "file/cache"))
    assert "1 function scored" in result.stdout and result.stderr.count("not cached") == 1


@pytest.mark.slow
@pytest.mark.parametrize("is_connected", [True, False])
def test_a_stopped_host_is_replaced(own_host, monkeypatch, caplog, is_connected):
    monkeypatch.setattr(watchdog, "_STOPPED_SECONDS", 0.5)
    request = Request(Inspect(), "cpu")
    with closing(LocalHost()) as first, closing(LocalHost()) as second:
        first.ask(request)
        (stopped,) = hosts(own_host)
        stopped.suspend()
        try:
            assert (first if is_connected else second).ask(request).device == "cpu"
        finally:
            for process in (alive := survivors([stopped], seconds=1)):
                process.kill()
    assert not alive and caplog.text.count("is stopped") == 1
