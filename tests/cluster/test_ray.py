import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.store import save_as_users
from tests.copies.samples import found
from tests.samples import TINY, numbered
from tests.support import ISOLATED, audit, can_isolate, refusal, write

FUNCTIONS = 28  # several requests for each worker, so that one is killed in the middle


@pytest.mark.skipif(not can_isolate(), reason="cannot make a network namespace")
def test_two_nodes_give_the_local_findings_though_a_worker_is_killed(tmp_path, tiny_models):
    write(tmp_path, {"a.py": "".join(map(numbered, range(100, 100 + FUNCTIONS)))})
    scores = sorted(function["score"] for function in audit(*TINY)["functions"])
    gap = max(range(3, len(scores) - 3), key=lambda n: scores[n + 1] - scores[n])
    row = Observation("p", "python", 300, {"pooled": (scores[gap] + scores[gap + 1]) / 2})
    save_as_users(Calibration(tiny_models.identities, [row] * 99))
    local = audit(*TINY)
    with tempfile.TemporaryDirectory() as home:
        places = {"HOME": home, "MEMLENS_CACHE_DIR": f"{home}/cache"}
        places["HF_HUB_CACHE"] = str(tiny_models.target.folder.parents[2])
        scenario = sys.executable, Path(__file__).with_name("scenario.py")
        run = subprocess.run(
            [*ISOLATED, *scenario, *TINY, "--format=json", "--output=ray.json"],
            env=os.environ | places,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert run.returncode == 0, run.stderr
        seen = json.loads(run.stdout)
        assert seen["status"] == 0 and 0 < seen["killed_at"] < 2 * FUNCTIONS, run.stderr
        assert "Going on without a worker" in run.stderr
        assert (
            len({weights.parts[-4] for weights in Path(home).glob("127*/received/*/model*")}) == 2
        )
    assert found(tmp_path / "index", "b.py", (tmp_path / "a.py").read_text())
    assert json.loads((tmp_path / "leaks.json").read_text())["records"][0]["score"] is not None
    remote = json.loads((tmp_path / "ray.json").read_text())
    assert remote["summary"] == local["summary"] and 0 < local["summary"]["flagged"] < FUNCTIONS
    for ours, theirs in zip(local["functions"], remote["functions"], strict=True):
        assert theirs["findings"] == ours["findings"]
        assert theirs["score"] == pytest.approx(ours["score"], abs=0.002)


@pytest.mark.parametrize("address", ["local", ""])
def test_ray_is_never_started(address):
    assert "running cluster's HOST:PORT" in refusal("audit", "--ray", address)


def test_a_cluster_that_is_not_there():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "never starts" in refusal("audit", "--ray", f"127.0.0.1:{ours.getsockname()[1]}")
