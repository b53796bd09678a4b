import logging
import secrets

import pytest

from memlens.index.served import connection
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, indexed, manifest, renamed
from tests.served.servers import served
from tests.support import write


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("MEMLENS_INDEX_TOKEN", token := secrets.token_hex(16))
    monkeypatch.delenv("MEMLENS_INDEX", raising=False)
    return token


@pytest.fixture(autouse=True)
def quiet_server(monkeypatch):
    """It runs in this process, where its log would be mixed with a client's messages."""
    monkeypatch.setattr(logging.getLogger("memlens.server"), "disabled", True)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0)


@pytest.fixture
def offline(monkeypatch):
    """For a URL that must be refused before anything is sent to it."""
    monkeypatch.setattr(connection.httpx2, "Client", lambda **_: pytest.fail("It would connect"))


@pytest.fixture
def index(tmp_path_factory):
    return indexed(
        tmp_path_factory.mktemp("home"),
        tides={"tides.py": GPL_HEADER + TIDES},
        kiln={"lib/kiln.js": KILN, "LICENSE": MIT, **manifest("kiln", "2.1.0")},
    )


@pytest.fixture
def url(index):
    with served(index) as server:
        yield server.url


@pytest.fixture
def project(tmp_path):
    write(tmp_path, {"app.js": renamed("kiln.js"), "sea.py": TIDES})
    return tmp_path
