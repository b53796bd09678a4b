import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import packages
from memlens.model.client import Host
from memlens.model.resolve import resolve_pair
from memlens.model.tracer import Tracer
from memlens.progress import silent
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
    pair = resolve_pair(target, references, lambda rows: None, silent)
    with closing(Host()) as host:
        Tracer(pair, host, "auto", "auto", cache=False).load()
        yield pair


@pytest.fixture(scope="session")
def default_pair(shared_cache):
    yield from kept_loaded("pythia-410m")


@pytest.fixture(scope="session")
def tiny_pair(shared_cache):
    yield from kept_loaded(TINY[1], TINY[3])


@pytest.fixture(scope="session")
def underscore(shared_cache, default_pair):
    return packages.underscore()


@pytest.fixture(scope="session")
def memorized(underscore):
    """Functions that the default model knows well, by name."""
    (outline,) = read_outlines(underscore)
    return {function.name: function.text + ";\n" for function in outline.functions}


@pytest.fixture
def model_folder(tiny_pair, tmp_path):
    return shutil.copytree(tiny_pair.target.folder, tmp_path / "ours")
