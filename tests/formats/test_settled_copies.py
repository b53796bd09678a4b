"""An index, an export, a baseline and attributions, from before licences were read by the line.

That release read the source's tides.py as GPL-2.0-only, and its other files as MIT.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.copies.samples import SAMPLES
from tests.gate.conftest import run
from tests.support import write

STORED = Path(__file__).with_name("settled-copies-1")
NOW = {
    "tides.py": ("GPL-2.0-only OR MIT", "accepted"),
    "hives.go": ("MIT AND ISC", "accepted"),
    "cheese.rb": ("MIT", "accepted"),  # its REUSE.toml was not kept
    "kiln.js": ("unknown", "open"),  # which proves stricter
}


@pytest.fixture(params=["index", "export"])
def index(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored") / "index"
    if request.param == "index":
        shutil.copytree(STORED / "index", folder)
    else:
        assert run("index", "import", STORED / "export.index", "--index", folder).exit_code == 0
    return folder


def audited(index):
    report = json.loads(run("audit", "--model=none", "--index", index, "--format=json").stdout)
    assert report["index"]["outdated"] == ["crafts 1.0.0"]
    return {f["path"]: (f["source"]["licence"], f["status"]) for f in report["findings"]}


@pytest.mark.parametrize("has_licences", [True, False])
def test_acceptances_hold_unless_the_licence_proves_stricter(tmp_path, index, has_licences):
    baseline = json.loads((STORED / "baseline.json").read_text())
    for entry in () if has_licences else baseline["accepted"]:
        del entry["licence"]
    write(tmp_path, {name: SAMPLES[name] for name in NOW})
    write(tmp_path, {".memlens-baseline.json": json.dumps(baseline)})
    assert audited(index) == NOW
    assert run("accepted", "prune", "--index", index).exit_code == 0
    assert audited(index) == NOW


def test_attributions_hold_unless_the_licence_proves_stricter(tmp_path, index):
    files = {path.stem: path.read_text() for path in STORED.glob("*.txt")}
    write(tmp_path, files)
    assert len(files) == 3 and audited(index) == {name: NOW[name] for name in files}


def test_the_summary_names_the_sources_to_refresh(tmp_path, index):
    write(tmp_path, {"cheese.rb": SAMPLES["cheese.rb"]})
    summary = run("audit", "--model=none", "--index", index).stdout
    assert "may be wrong: crafts 1.0.0. `memlens index add` refreshes them." in summary
