import json
import os

import pytest
import stamina

from memlens.base.storage import data_dir
from memlens.packages import debian
from tests.copies.registry import Registry
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, add, manifest
from tests.support import serving, write


@pytest.fixture
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    write(folder / "tides", {"tides.py": GPL_HEADER + TIDES})
    write(folder / "kiln", {"kiln.js": KILN, "LICENSE": MIT, **manifest("kiln", "2.1.0")})
    add(data_dir() / "index", folder / "tides", folder / "kiln")
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no settings."""
    for name in os.environ:
        if name.upper().startswith(
            ("PIP_", "UV_", "NPM_", "YARN_", "GO", "CARGO_", "XDG_", "NETRC")
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "home"


@pytest.fixture
def loopback(home, monkeypatch):
    """A registry that the user's settings name in place of the public ones. Retries do not wait."""
    registry = Registry()
    with (
        serving(registry.handler()) as registry.url,
        stamina.set_testing(True, attempts=9, cap=True),
    ):
        for name in ("npm_config_registry", "PIP_INDEX_URL", "GOPROXY"):
            monkeypatch.setenv(name, registry.url)
        mirror = (
            f'[source.crates-io]\nreplace-with="m"\n[source.m]\nregistry="sparse+{registry.url}/"'
        )
        write(home, {".cargo/config.toml": mirror})
        registry.files["/config.json"] = json.dumps({"dl": f"{registry.url}/crates"})
        yield registry


@pytest.fixture
def debian_hosts(loopback, monkeypatch):
    """The same registry, with a folder in place of each of Debian's hosts."""
    monkeypatch.setattr(debian, "user_mirrors", lambda _: [f"{loopback.url}/own"])
    monkeypatch.setattr(debian, "public_mirror", lambda _: f"{loopback.url}/public")
    monkeypatch.setattr(debian, "HISTORY_URL", loopback.url + "/{service}")
    return loopback
