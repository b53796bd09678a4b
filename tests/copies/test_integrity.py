import random

import pytest
from click.testing import CliRunner

from memlens.base.errors import MemlensError
from memlens.cli.index import index as index_command
from memlens.config.settings import Settings
from memlens.index.build import building
from memlens.index.searcher import open_searcher
from memlens.index.store import integrity, segments
from memlens.index.store.catalog import FILENAME
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from tests.copies.samples import GPL_HEADER, KILN, SAMPLES, TIDES, add, found, indexed
from tests.copies.stored import execute, export
from tests.support import refusal, write


@pytest.fixture
def index(tmp_path):
    return indexed(tmp_path, tides={"tides.py": GPL_HEADER + TIDES})


@pytest.fixture
def full_index(tmp_path):
    return indexed(tmp_path, crafts=SAMPLES)


def configured(index):
    return open_searcher(Settings(index=str(index)))


def interrupt(index, *sources, after_files=False):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(building, "_finish" if after_files else "fetched", stop)
        add(index, *sources)


@pytest.mark.parametrize("against", [(), ("--against", "tides")])
def test_an_index_that_is_named_and_missing(index, tmp_path, against):
    options = "--model", "none", "--index", tmp_path / "indx", *against
    assert "indx has no index" in refusal("audit", tmp_path / "tides", *options)
    assert open_searcher(Settings()) is None


def test_a_lost_catalog_is_damage(index):
    (index / FILENAME).unlink()
    with pytest.raises(MemlensError, match=r"catalog\.sqlite is missing"):
        configured(index)


def test_any_change_to_the_fingerprints_is_noticed_and_can_be_repaired(full_index):
    (segment,) = full_index.glob("*.postings")
    whole, rng = segment.read_bytes(), random.Random(1)
    damaged = [bytes(len(whole)), bytes(8) + whole[8:], whole[:-8] + bytes(8)]
    for at in rng.sample(range(len(whole)), 25):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
    for content in damaged:
        segment.write_bytes(content)
        with pytest.raises(MemlensError, match="memlens index repair"):
            configured(full_index)
    with writing(full_index) as writer:
        with pytest.raises(MemlensError, match="memlens index repair"):
            writer.remove([1])
        writer.repair()
    assert found(full_index, "a.py", TIDES)


def test_an_overwritten_catalog_is_refused_or_finds_the_same(full_index):
    def results():
        return [found(full_index, name, SAMPLES[name]) for name in ("tides.py", "looms.rs")]

    whole, expected, refused = (full_index / FILENAME).read_bytes(), results(), 0
    for at in range(0, len(whole), 512):
        (full_index / FILENAME).write_bytes(whole[:at] + bytes(512) + whole[at + 512 :])
        if not any(whole[at : at + 512]):
            continue
        try:
            assert results() == expected
        except MemlensError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM segments",
        "DELETE FROM files",
        "DELETE FROM texts",
        "DELETE FROM sources",
        "DROP TABLE files",
        "UPDATE texts SET codes = zeroblob(length(codes))",
        "UPDATE texts SET text = 7",
        "UPDATE segments SET postings = postings - 1",
    ],
)
def test_rows_that_were_lost_or_changed(index, statement):
    execute(index, statement)
    with pytest.raises(MemlensError, match="is damaged"):
        configured(index)


def test_an_unchanged_file_is_read_whole_only_once(index, monkeypatch, empty_cache):
    monkeypatch.setattr(integrity, "_CLOCK_TICK_NANOSECONDS", 0)
    before = {path: path.read_bytes() for path in index.iterdir()}
    configured(index)
    monkeypatch.setattr(segments.Segment, "is_intact", lambda _: False)
    assert configured(index)
    assert {path: path.read_bytes() for path in index.iterdir()} == before
    (segment,) = index.glob("*.postings")
    segment.write_bytes(before[segment])
    with pytest.raises(MemlensError, match="overwritten"):
        configured(index)


@pytest.mark.parametrize("after_files", [False, True])
def test_an_interrupted_add_is_refused_until_it_is_run_again(index, tmp_path, after_files):
    write(tmp_path, {"kiln/kiln.js": KILN, "looms/looms.rs": SAMPLES["looms.rs"]})
    interrupt(index, tmp_path / "kiln", tmp_path / "looms", after_files=after_files)
    for use in (configured, export):
        with pytest.raises(MemlensError, match=r"unfinished: adding \S+kiln, \S+looms was"):
            use(index)
    add(index, tmp_path / "kiln", tmp_path / "looms")
    assert len(configured(index).sources) == 3 and Index(index).unfinished == []


def test_an_interrupted_update_keeps_the_earlier_version(index, tmp_path):
    write(tmp_path, {"tides/tides.py": "gone()", "tides/kiln.js": KILN})
    interrupt(index, tmp_path / "tides", after_files=True)
    with pytest.raises(MemlensError, match="remove --unfinished"):
        configured(index)
    removal = CliRunner().invoke(index_command, ["remove", "--unfinished", "--index", str(index)])
    assert removal.exit_code == 0 and configured(index) and found(index, "a.py", TIDES)


def test_a_live_writer_excuses_only_its_own_sources(index, tmp_path):
    with writing(index) as writer, writer.planning(["kiln"]):
        assert [about.name for about in configured(index).sources] == ["tides"]
    interrupt(index, tmp_path / "looms")
    with (
        writing(index) as writer,
        writer.planning(["kiln"]),
        pytest.raises(MemlensError, match=r"adding \S+looms was interrupted"),
    ):
        configured(index)
