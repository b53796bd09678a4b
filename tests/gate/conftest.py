"""A repository, an index with one denied source, and the gate run in this process."""

import json
import shutil

import pytest
from click.testing import CliRunner

from memlens.base.storage import data_dir
from memlens.cli.main import main
from tests.copies.samples import SAMPLES, TIDES, add
from tests.support import commit, write

# It is a copy only because it is a whole function, so finding it takes the parser too.
SHORT = """\
def ebb(gauge, sill):
    lag = gauge.crest * 0.37 - sill.depth
    return gauge.fathoms(lag % 745, sill.weir)
"""
FLOOD = """\
def spring_range(moon, basin):
    swell = moon.phase * 29.53 + basin.funnel / 7
    for bar in basin.sandbars[::3]:
        swell -= bar.shoal(moon.perigee, 0.061) ** 2
        basin.chart.mark(bar.buoy, swell // 11)
    if swell > basin.seawall + 1.25:
        basin.sound_siren("the causeway will flood tonight")
    return swell * basin.neap_ratio, moon.age % 14
"""


@pytest.fixture(scope="session")
def denied_index(tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "tides"
    files = {name: SAMPLES[name] for name in ("kiln.js", "bells.c", "hives.go", "cheese.rb")}
    write(source, files | {"tides.py": f"{TIDES}\n\n{FLOOD}", "ebb.py": SHORT})
    add(index := source.with_name("index"), source, licence="GPL-3.0-only")
    return index


@pytest.fixture(autouse=True)
def repository(own_folders, tmp_path, denied_index):
    shutil.copytree(denied_index, data_dir() / "index")
    commit(tmp_path, {"ours.py": "print(1)\n"})


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def run_gate(*flags):
    return run("audit", "--model", "none", "--fail-on", "warning", *flags)


def gate(*flags):
    """Give the JSON report, whose verdict agrees with the exit status."""
    result = run_gate("--format", "json", *flags)
    assert result.exit_code in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert report["gate"]["failed"] == bool(result.exit_code)
    return report


def copies(*flags):
    """Give the path and first line of each open copy. They alone fail the gate."""
    report = gate(*flags)
    found = [(f["path"], f["start_line"]) for f in report["findings"] if f["status"] == "open"]
    assert report["gate"]["failed"] == bool(found), report["gate"]["message"]
    return found
