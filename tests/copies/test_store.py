import random
import shutil
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from memlens.base.errors import MemlensError
from memlens.index.store.catalog import FILENAME
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from memlens.packages import archives
from tests.copies.samples import KILN, TIDES, add, found, indexed, tarball
from tests.samples import numbered
from tests.support import memlens, refusal, survivors, write


@pytest.fixture
def index(tmp_path):
    return indexed(tmp_path, tides={"tides.py": TIDES})


def names(index):
    return sorted(about.name for about in Index(index).sources.values())


def has_tides(index):
    return [copy.source.name for copy in found(index, "a.py", TIDES)] == ["tides"]


def large(folder, files, first=0):
    """Each file has 400 kB, mostly of comments, which are quick to index."""
    padding = "# nothing here but words to fill the line up\n" * 9_000
    write(folder, {f"{n}.py": numbered(n) + padding for n in range(first, first + files)})
    return folder


def adding(index, source):
    command = [sys.executable, "-m", "memlens", "index", "add", "--index", index, source]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def stored_texts(index):
    with closing(sqlite3.connect(index / FILENAME, timeout=60)) as database:
        return database.execute("SELECT count(*) FROM texts").fetchone()[0]


def test_adding_again_takes_only_what_changed_and_forgets_what_went(index, tmp_path):
    write(tmp_path / "tides", {"kiln.js": KILN})
    (outcome,) = add(index, tmp_path / "tides")
    assert (outcome.about.lines, outcome.new_lines) == (21, 11)
    (tmp_path / "tides/kiln.js").unlink()
    add(index, tmp_path / "tides")
    assert has_tides(index) and found(index, "a.js", KILN) == [] and stored_texts(index) == 1


def test_removing_a_source_leaves_a_text_that_another_has(index, tmp_path):
    indexed(tmp_path, both={"a.py": TIDES, "b.js": KILN})
    assert "Removed both" in memlens("index", "remove", "both", "--index", index).stdout
    assert has_tides(index) and found(index, "a.js", KILN) == []
    assert "No source is named both" in refusal("index", "remove", "both", "--index", index)


def test_a_kill_during_add_loses_nothing_and_the_next_goes_on(index, tmp_path):
    with adding(index, large(tmp_path / "large", 240)) as process:
        while stored_texts(index) < 10:
            assert process.poll() is None
            time.sleep(0.005)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert survivors(children) == []
    assert names(index) == ["tides"] and has_tides(index)
    assert "Unfinished" in memlens("index", "list", "--index", index).stdout
    assert "is unfinished" in refusal("audit", "--model", "none", "--index", index)
    (outcome,) = add(index, tmp_path / "large")
    assert outcome.about.files == 240 and 0 < outcome.new_lines < outcome.about.lines
    assert Index(index).unfinished == [] and has_tides(index)


def test_two_writers_and_a_reader(index, tmp_path):
    early = Index(index)
    writers = [adding(index, large(tmp_path / name, 50, n)) for name, n in (("a", 0), ("b", 25))]
    searches = 0
    while any(writer.poll() is None for writer in writers):
        assert has_tides(index)
        searches += 1
    assert [writer.wait() for writer in writers] == [0, 0] and searches > 3
    assert names(index) == ["a", "b", "tides"] and stored_texts(index) == 76
    assert [early.text(file.text) for file in early.files_in(1)] == [TIDES]


@pytest.mark.parametrize("kept", [0, 50, 4096, -4096, -1])
def test_a_truncated_catalog_is_refused_and_left_alone(index, tmp_path, kept):
    content = (index / FILENAME).read_bytes()[:kept]
    (index / FILENAME).write_bytes(content)
    for use in (Index, lambda folder: add(folder, tmp_path / "tides")):
        with pytest.raises(MemlensError, match="damaged or cut short"):
            use(index)
    assert (index / FILENAME).read_bytes() == content


def test_truncated_fingerprints_are_refused_and_can_be_repaired(index):
    (segment,) = index.glob("*.postings")
    segment.write_bytes(segment.read_bytes()[:-8])
    assert "memlens index repair" in refusal("audit", "--model", "none", "--index", index)
    memlens("index", "repair", "--index", index)
    assert has_tides(index)


def test_a_later_format_asks_for_an_upgrade(index):
    with closing(sqlite3.connect(index / FILENAME)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(MemlensError, match=r"format 99.*Upgrade"), writing(index):
        pass


@pytest.mark.parametrize("path", ["../out.py", "a/../../out.py", "/tmp/out.py", "C:\\out.py"])
def test_an_archive_whose_paths_leave_its_folder(index, tmp_path, path):
    write(tmp_path, {"bad.tgz": tarball({"good.js": KILN, path: TIDES})})
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr(path, TIDES)
    for outcome in add(index, tmp_path / "bad.tgz", tmp_path / "bad.zip"):
        assert "leaves its folder" in outcome.error
    assert names(index) == ["tides"] and stored_texts(index) == 1


def test_archives_that_are_too_large_or_cut_short_do_not_stop_the_rest(
    index, tmp_path, monkeypatch
):
    monkeypatch.setattr(archives, "MAX_BYTES", 2_000)
    whole = tarball({"kiln.js": KILN})
    write(
        tmp_path,
        {"big.tgz": tarball({"a.txt": " " * 2_001}), "cut.tgz": whole[:-200], "kiln.tgz": whole},
    )
    big, cut, kiln = add(index, *(tmp_path / f"{name}.tgz" for name in ("big", "cut", "kiln")))
    assert "past the limit" in big.error and "not a whole" in cut.error and kiln.error is None
    assert names(index) == ["kiln", "tides"]


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar"])
@pytest.mark.parametrize(("files", "lines"), [(2, 4_900_000), (40, 100_000)])
def test_an_archive_that_only_repeats_itself_is_refused(tmp_path, form, files, lines):
    write(tmp_path / "bomb", {f"{n}.py": f"{n}\n" + "0\n" * lines for n in range(files)})
    write(tmp_path / "bomb", {"padding.bin": random.Random(0).randbytes(200_000)})
    archive = shutil.make_archive(tmp_path / "bomb", form, tmp_path / "bomb")
    read = 0
    with pytest.raises(MemlensError, match=r"past the limit.*such as \S+\.py"):
        for member in archives.members(Path(archive)):
            read += len(member.read())
    assert read < 5_500_000


def test_a_large_archive_may_have_more_files_that_repeat_themselves(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_MAX_REPETITIVE_BYTES", 20_000)
    files = {"stress.py": "0\n" * 50_000, "picture.bin": random.Random(0).randbytes(200_000)}
    write(tmp_path / "compiler", files)
    archive = shutil.make_archive(tmp_path / "compiler", "zip", tmp_path / "compiler")
    assert sum(len(member.read()) for member in archives.members(Path(archive))) == 300_000


def test_an_export_works_without_the_sources(index, tmp_path):
    memlens("index", "export", "team.index", "--index", index)
    (tmp_path / "tides/tides.py").unlink()
    memlens("index", "import", "team.index", "--index", "other")
    assert found(tmp_path / "other", "a.py", TIDES) == found(index, "a.py", TIDES) != []
    write(tmp_path, {"cut.index": (tmp_path / "team.index").read_bytes()[:-5_000]})
    assert "cut short" in refusal("index", "import", "cut.index", "--index", "other")
    assert "is not a file that" in refusal("index", "import", __file__, "--index", "other")
