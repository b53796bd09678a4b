import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import packages
from memlens.base.progress import silent
from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from memlens.models.resolve import resolve_models
from memlens.syntax.outline import read_outlines
from tests.samples import TINY


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One cache and one host for the run, so that no test repeats another's work."""
    for kind in ("CACHE", "DATA", "CONFIG"):
        os.environ[f"MEMLENS_{kind}_DIR"] = str(tmp_path_factory.mktemp(kind.lower()))
    os.environ.pop("FORCE_COLOR", None)
    with tempfile.TemporaryDirectory() as short:  # a socket's path has a limit
        os.environ["MEMLENS_RUNTIME_DIR"] = short
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    for kind in ("DATA", "CONFIG"):
        monkeypatch.setenv(f"MEMLENS_{kind}_DIR", str(tmp_path_factory.mktemp(kind.lower())))
    monkeypatch.chdir(tmp_path)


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
def model_folder(tiny_models, tmp_path):
    return shutil.copytree(tiny_models.target.folder, tmp_path / "ours")


# These run a model, start many processes, or search at random for a long time.
SLOW = (
    *(
        "cli/",
        "leaks/test_command",
        "cluster/",
        "editors/",
        "sensitivity/test_command",
        "evaluation/test_commands",
    ),
    *(
        "copies/test_audit",
        "copies/test_store",
        "copies/test_settling",
        "copies/test_ways_in",
        "coverage/test_counting",
    ),
    *("functional/test_execution", "functional/test_planted", "membership/test_projects"),
    *("model/test_host", "model/test_devices", "syntax/test_incremental", "syntax/test_fuzz"),
)


def pytest_collection_modifyitems(items):
    """Mark the tests that `make quick` leaves out."""
    for item in items:
        fixtures, name = set(item.fixturenames), item.nodeid.removeprefix("tests/")
        if fixtures & {"default_models", "tiny_models", "host", "model", "scorer"}:
            item.add_marker("model")
        if fixtures & {"random_models", "start_bare"} or name.startswith(SLOW):
            item.add_marker("slow")
