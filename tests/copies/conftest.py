import pytest

from memlens.base.storage import data_dir
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, add, manifest
from tests.support import write


@pytest.fixture
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    write(folder / "tides", {"tides.py": GPL_HEADER + TIDES})
    write(folder / "kiln", {"kiln.js": KILN, "LICENSE": MIT, **manifest("kiln", "2.1.0")})
    add(data_dir() / "index", folder / "tides", folder / "kiln")
    return folder
