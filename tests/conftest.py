import gc
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import packages
from memlens.base.progress import silent
from memlens.base.storage import cache_dir
from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from memlens.models.resolve import resolve_models
from memlens.source import secrets
from memlens.syntax.outline import read_outlines
from tests import planted, recorded
from tests.samples import TINY


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="record the traces that tests replay")


def pytest_configure(config):
    """Workers inherit this process's environment, and so share one host and its loaded models."""
    config.addinivalue_line("markers", "replayed: takes traces from tests/recorded.py")
    if not hasattr(config, "workerinput"):
        short = tempfile.TemporaryDirectory()  # a socket's path has a limit
        config.add_cleanup(short.cleanup)
        os.environ["MEMLENS_RUNTIME_DIR"] = short.name


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One cache for each worker: no test repeats another's work, and a test can watch it fill."""
    for kind in ("CACHE", "DATA", "CONFIG"):
        os.environ[f"MEMLENS_{kind}_DIR"] = str(tmp_path_factory.mktemp(kind.lower()))
    os.environ.pop("FORCE_COLOR", None)
    gc.freeze()  # the engine collects garbage often, and would go through all that we imported


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    for kind in ("DATA", "CONFIG"):
        monkeypatch.setenv(f"MEMLENS_{kind}_DIR", str(tmp_path_factory.mktemp(kind.lower())))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_secret_known(monkeypatch):
    """A process hides every secret that it has met, which would pass from test to test."""
    monkeypatch.setattr(secrets, "_concealed", set())


@pytest.fixture(scope="session")
def replay_cache(shared_cache, tmp_path_factory, pytestconfig):
    """A cache apart, so that a recorded trace never reaches a test of the real model."""
    folder, downloads = tmp_path_factory.mktemp("replay-cache"), cache_dir() / "packages"
    downloads.mkdir(exist_ok=True)
    (folder / "packages").symlink_to(downloads)
    yield folder
    if pytestconfig.getoption("record"):
        recorded.save()


@pytest.fixture(autouse=True)
def replaying(request, monkeypatch):
    if request.node.get_closest_marker("replayed"):
        monkeypatch.setenv("MEMLENS_CACHE_DIR", str(request.getfixturevalue("replay_cache")))
        ask = recorded.record if request.config.getoption("record") else recorded.replay
        monkeypatch.setattr(LocalHost, "ask", ask)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("empty-cache")
    monkeypatch.setenv("MEMLENS_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def own_host(monkeypatch):
    """The folder of a host that no other test shares."""
    with tempfile.TemporaryDirectory() as short:
        monkeypatch.setenv("MEMLENS_RUNTIME_DIR", short)
        yield Path(short)


def kept_loaded(target, *references):
    """Our connection spares each test's command the loading of these models."""
    models = resolve_models(target, references, lambda rows: None, silent)
    with closing(LocalHost()) as host:
        Tracer(models, host, Settings(), cache=False).load()
        yield models


@pytest.fixture(scope="session")
def default_models(shared_cache):
    yield from kept_loaded("pythia-410m")


@pytest.fixture(scope="session")
def tiny_models(shared_cache):
    yield from kept_loaded(TINY[1], TINY[3])


@pytest.fixture(scope="session")
def reciting_models(shared_cache):
    """An adapter that has memorized `planted.ORIGINALS`, and its base."""
    yield from kept_loaded(str(planted.adapter()))


@pytest.fixture(scope="session")
def underscore(shared_cache, default_models):
    return packages.underscore()


@pytest.fixture(scope="session")
def memorized(underscore):
    """Functions that the default model knows well, by name."""
    (outline,) = read_outlines(underscore)
    return {function.name: function.text + ";\n" for function in outline.functions}


@pytest.fixture(scope="session")
def random_models(shared_cache):
    """Settings for two models that know nothing, and cost nothing to run."""
    from benchmarks.speed import tiny  # imports torch

    target, reference = map(str, tiny.pair())
    return {"model": target, "reference": [reference]}


@pytest.fixture
def any_models(random_models):
    """Flags for a command whose test holds with any models."""
    return "--model", random_models["model"], "--reference", *random_models["reference"]


@pytest.fixture
def model_folder(tiny_models, tmp_path):
    return shutil.copytree(tiny_models.target.folder, tmp_path / "ours")


# These run a model, start many processes, read huge files, or search at random for a long time.
SLOW = (
    "agents/",
    "cli/",
    "cluster/",
    "copies/test_audit",
    "copies/test_credit.py::test_chardet_inside_pip",
    "copies/test_exports.py::test_a_full_disk",
    "copies/test_settling",
    "copies/test_store",
    "copies/test_ways_in",
    "coverage/test_counting",
    "coverage/test_units.py::test_a_long_file",
    "coverage/test_units.py::test_an_edit_to_a_long_script",
    "editors/",
    "evaluation/test_commands",
    "evaluation/test_metrics.py::test_a_probe_finds_a_signal",
    "functional/test_execution",
    "functional/test_planted",
    "gate/test_changes",
    "gate/test_searching",
    "gate/test_surroundings",
    "leaks/test_command",
    "membership/test_calibration.py::test_the_shipped_error_rate",
    "membership/test_projects",
    "model/test_cache.py::test_processes_that_share",
    "model/test_devices",
    "model/test_host",
    "sensitivity/test_command",
    "syntax/test_fuzz",
    "syntax/test_incremental",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that `make quick` leaves out, and those that replay traces."""
    for item in items:
        fixtures, name = set(item.fixturenames), item.nodeid.removeprefix("tests/")
        if fixtures & {
            "default_models",
            "tiny_models",
            "reciting_models",
            "host",
            "model",
            "scorer",
        }:
            item.add_marker("model")
        if fixtures & {"random_models", "start_bare"} or name.startswith(SLOW):
            item.add_marker("slow")
        if name.startswith(recorded.REPLAYED):
            item.add_marker("replayed")
