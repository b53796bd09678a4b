"""The demo, from the checkout and from installations outside it."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from benchmarks.demo import SOURCE, renamed_function
from tests.samples import ROOT
from tests.support import audit, commit, git, write

OURS = [
    ROOT / "server/memlens" / name
    for name in ("base/storage.py", "findings/baseline.py", "config/settings.py")
]


@pytest.fixture(scope="module")
def demo(underscore):
    return audit(underscore, *OURS)


def test_the_demo_flags_underscore_and_not_our_code(demo):
    def share(suffix):
        scored = [f for f in demo["functions"] if f["path"].endswith(suffix) and f["p_value"]]
        assert len(scored) >= 15
        return sum(f["status"] == "flagged" for f in scored) / len(scored)

    assert share(".js") >= 0.6
    assert share(".py") <= 0.05


def test_the_workspace_verdict_tells_underscore_from_our_code(demo, underscore):
    assert audit(underscore)["workspace"]["verdict"] == "evidence_of_training"
    assert audit(*OURS)["workspace"]["verdict"] == "none_found"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installation_gives_the_demos_result(tmp_path, demo, underscore, route):
    names = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    clone = tmp_path / "clone"
    commit(clone, {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    source = f"git+{clone.as_uri()}"
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path / "dist", clone], check=True)
        (source,) = (tmp_path / "dist").glob("*.whl")
    venv.create(tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", source], check=True)
    shutil.rmtree(clone)
    # Borrow the dependencies. Their .pth files, which lead to the checkout, are not read.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    command = [tmp_path / "env/bin/memlens", "audit", "--format", "json"]
    assert json.loads(subprocess.check_output([*command, underscore, *OURS])) == demo
    first = [tmp_path / "env/bin/memlens", "index", "add", SOURCE]
    subprocess.run(first, check=True)
    write(tmp_path, {"project/pasted.js": renamed_function()})
    shown = subprocess.check_output([*command[:2], "project", "--model", "none"], text=True)
    assert "matches underscore 1.3.1 (MIT)" in shown
    assert (packages / "memlens/py.typed").exists()
    assert (packages / "memlens/lsp/findings.md").exists()
