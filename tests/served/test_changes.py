import sqlite3
from contextlib import closing

import pytest

from memlens.base.errors import MemlensError
from memlens.index.served.client import ServedIndex
from memlens.index.served.errors import IndexChanged
from memlens.index.served.snapshots import Snapshots
from memlens.index.store.writer import writing
from tests.copies.samples import KILN, SAMPLES, add
from tests.served.servers import GATE, NONE, proxied
from tests.support import audit, memlens, refusal, write


def names(url):
    return sorted(about.name for about in ServedIndex(url).sources.values())


def test_sources_come_and_go_without_a_restart(index, url, project):
    earlier = ServedIndex(url)
    write(more := index.parent / "more", {n: t for n, t in SAMPLES.items() if n.endswith(".go")})
    add(index, more)
    assert names(url) == ["kiln", "more", "tides"] and not earlier.is_current()
    assert earlier.files_in(2, "lib/")[0].read() == KILN and len(earlier.sources) == 2
    memlens("index", "remove", "tides", "--index", index)
    assert [f["path"] for f in audit(*NONE, "--index", url)["findings"]] == ["app.js"]
    with pytest.raises(IndexChanged):
        earlier.files_in(1)


@pytest.mark.parametrize("moment", ["/codes", "/files-with", "/text"])
def test_an_audit_whose_source_is_replaced_meanwhile_does_not_pass(index, url, project, moment):
    def replace(path, *_):
        if path == moment and not (index.parent / "kiln/new.js").exists():
            write(index.parent, {"kiln/new.js": "start();\n", "kiln/lib/kiln.js": KILN + "\n"})
            add(index, index.parent / "kiln")

    with proxied(url, replace) as proxy:
        assert "changed while" in refusal("audit", "app.js", *GATE, "--index", proxy)
    memlens("audit", "app.js", *GATE, "--index", url, status=1)


def test_an_index_that_goes_bad_is_refused_until_it_is_mended(index, url, project):
    earlier = ServedIndex(url)
    for segment in index.glob("*.postings"):
        with segment.open("r+b") as file:
            file.write(bytes(256))
    assert "is damaged" in refusal("audit", *GATE, "--index", url)
    with pytest.raises(MemlensError, match="is damaged"):
        earlier.files_in(1)
    assert "is damaged" in refusal("index", "serve", "--index", index, "--port", 0)
    memlens("index", "repair", "--index", index)
    memlens("audit", *GATE, "--index", url, status=1)

    with writing(index) as writer:
        writer.begin("half")
    assert "is unfinished" in refusal("audit", *GATE, "--index", url)
    memlens("index", "remove", "--unfinished", "kiln", "tides", "--index", index)
    assert "has no sources" in refusal("audit", *NONE, "--index", url)


def test_a_writer_at_work_makes_clients_wait(index, url, impatient):
    remote = ServedIndex(url)
    with closing(sqlite3.connect(index / "catalog.sqlite", isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(MemlensError, match=r"\(503\).*being written"):
            remote.files_in(1)
    assert remote.files_in(1)


def test_only_earlier_states_that_clients_read_are_kept(index):
    snapshots, generations = Snapshots(index), []
    for name in ("asked", "unasked"):
        generations.append(snapshots.newest.generation)
        if name == "asked":
            snapshots.newest.note_question()
        write(index.parent / name, {"a.js": f"{name}();\n"})
        add(index, index.parent / name)
        snapshots.refresh()
    assert [bool(snapshots.of(generation)) for generation in generations] == [True, False]
