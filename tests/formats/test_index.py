import os
import shutil
from pathlib import Path

import pytest

from memlens.base.errors import MemlensError
from memlens.index.store import writer
from memlens.index.store.catalog import FILENAME, FORMAT
from memlens.index.store.reader import Index
from tests.copies.samples import KILN, SAMPLES, TIDES, add, found, renamed
from tests.copies.stored import execute
from tests.support import memlens, write

HERE = Path(__file__).parent


@pytest.fixture
def earlier(tmp_path):
    return shutil.copytree(HERE / "index-1", tmp_path / "index")


@pytest.mark.parametrize("fixture", sorted(HERE.glob("index-*")), ids=lambda path: path.name)
def test_an_index_opens_and_so_does_its_export(tmp_path, fixture):
    shutil.copytree(fixture, tmp_path / "index")
    memlens("index", "import", tmp_path / "index/catalog.sqlite", "--index", "imported")
    for folder in ("index", "imported"):
        (copy,) = found(tmp_path / folder, "a.py", renamed("tides.py"))
        assert (copy.source.title, copy.licence.expression) == ("crafts 1.0", "MIT")
        assert (copy.text, copy.aligned) == (SAMPLES["tides.py"].strip(), copy.tokens)
        assert all(found(tmp_path / folder, name, text) for name, text in SAMPLES.items())
        assert execute(tmp_path / folder, "PRAGMA user_version") == [(FORMAT,)]


def test_an_upgrade_that_is_interrupted_loses_nothing(earlier, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    before = (earlier / FILENAME).read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer.Writer, "_set_segments", stop)
        Index(earlier)
    assert (earlier / FILENAME).read_bytes() == before
    assert found(earlier, "a.py", TIDES) and len(list(earlier.glob("*.postings"))) == 1


def test_an_upgrade_needs_only_the_catalog_and_refuses_a_damaged_one(earlier, tmp_path):
    (segment,) = earlier.glob("*.postings")
    segment.unlink()
    damaged = shutil.copytree(earlier, tmp_path / "damaged")
    assert found(earlier, "a.py", TIDES)
    execute(damaged, "DELETE FROM texts")
    with pytest.raises(MemlensError, match="is damaged"):
        Index(damaged)
    assert execute(damaged, "PRAGMA user_version") == [(1,)]


def test_adding_to_an_earlier_index_upgrades_it(earlier, tmp_path):
    write(tmp_path, {"more/a.js": KILN + "ring();\n"})
    add(earlier, tmp_path / "more")
    (copy,) = found(earlier, "b.js", KILN)
    assert {copy.source.name, *(other.name for other in copy.others)} == {"crafts", "more"}


def test_a_read_only_index_is_left_alone_and_its_copy_is_upgraded(earlier, monkeypatch):
    before = {path: path.read_bytes() for path in earlier.iterdir()}
    monkeypatch.setattr(os, "access", lambda path, _: earlier not in (path, Path(path).parent))
    assert found(earlier, "a.py", TIDES) and Index(earlier).folder == Index(earlier).folder
    assert {path: path.read_bytes() for path in earlier.iterdir()} == before


def test_the_same_texts_still_give_the_same_postings(tmp_path):
    stored = HERE / f"index-{FORMAT}"
    memlens("index", "repair", "--index", shutil.copytree(stored, tmp_path / "index"))
    (before,), (after,) = (list(f.glob("*.postings")) for f in (stored, tmp_path / "index"))
    assert after.name != before.name and after.read_bytes() == before.read_bytes()
