import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

import memlens as library
from memlens.index.served import protocol, snapshot
from memlens.index.served.client import ServedIndex
from memlens.index.store.fingerprints import HASH_MASK, distinct
from memlens.index.store.reader import Index
from tests.copies.samples import KILN, MIT, SAMPLES, TIDES, add, indexed, manifest
from tests.served.servers import GATE, NONE, proxied, served
from tests.support import audit, memlens, refusal, write


def test_every_command_gives_what_the_folder_gives(index, url, project):
    def output(place, *command, status=0):
        printed = memlens(*command, "--index", place, status=status).stdout
        return printed.replace(str(place), "INDEX")

    report = audit(*NONE, "--index", url)
    assert [f["source"]["licence"] for f in report["findings"]] == ["GPL-3.0-only", "MIT"]
    for command in (
        ("audit", *NONE, "--format", "json"),
        ("explain", "app.js:3", *NONE),
        ("attribute", "app.js", "--dry-run"),
        ("index", "list", "--format", "json"),
    ):
        assert output(url, *command) == output(index, *command)
    assert "2 sources, " in output(url, "index", "list")
    assert "INDEX (2 sources)" in output(url, "doctor", *NONE)
    assert library.audit(".", model="none", index=url) == library.audit(
        ".", model="none", index=index
    )
    output(url, "audit", *GATE, status=1)
    output(url, "accept", ".", "--reason", "Ours", *NONE)
    output(index, "audit", *GATE)


def test_answers_that_come_in_parts_are_put_together(tmp_path_factory, monkeypatch):
    files = {f"src/{name}": text for name, text in SAMPLES.items()} | {"LICENSE": MIT}
    fork = {name: text + "\n" for name, text in files.items()}
    local = Index(indexed(tmp_path_factory.mktemp("home"), crafts=files, fork=fork))
    monkeypatch.setattr(protocol, "MAX_HASHES", 200)
    monkeypatch.setattr(snapshot, "_MAX_POSTINGS", 100)
    monkeypatch.setattr(snapshot, "_MAX_CODES_BYTES", 500)
    monkeypatch.setattr(snapshot, "_PAGE_FILES", 3)
    present = np.concatenate([segment.postings for segment in local._segments]) & HASH_MASK
    hashes = distinct(np.append(present, ~present & HASH_MASK))
    with served(local.folder) as server:
        remote = ServedIndex(server.url)
        for weight, wanted in ((48, hashes[:0]), (0, hashes[::3])):
            ours, theirs = (store.lookup(hashes, weight, wanted) for store in (local, remote))
            assert len(ours.texts) > 100
            assert all(map(np.array_equal, ours, theirs))
        assert not len(remote.lookup(hashes[:0], 48, hashes[:0]).counts)
        for folder in ("", "src/", "src/k", "none/"):
            ours, theirs = ([f.path for f in s.files_in(1, folder)] for s in (local, remote))
            assert ours == theirs
        remote.expect(texts := [file.text for file in local.files_in(1)])
        assert all(np.array_equal(remote.codes(text), local.codes(text)) for text in texts)


def test_the_server_is_sent_no_text_path_or_name(index, url, token, tmp_path):
    own = "def quince_jelly(marmalade):  # a zeppelin\n    return marmalade.stir('persimmon')\n"
    write(tmp_path, {"skunkworks/walrus.py": TIDES + own, "skunkworks/narwhal.js": KILN})
    sent = []
    with proxied(url, lambda *request: sent.append(request)) as proxy:
        assert audit(*NONE, "--index", proxy)["summary"]["copies"] == 2
        ServedIndex(proxy).files_in(1, "skunkworks/")
    assert {"/lookup", "/codes", "/text", "/files-in"} <= {path for path, *_ in sent}
    bodies = b"".join(body for *_, body in sent)
    heads = json.dumps([request[:2] for request in sent]).encode()
    words = set(re.findall(r"\w{6,}", f"{own} {TIDES} {KILN} skunkworks walrus narwhal"))
    assert not [word for word in words if word.encode() in bodies + heads]
    assert tmp_path.name.encode() not in bodies + heads and token.encode() not in bodies
    for *_, body in sent:
        fields = msgspec.msgpack.decode(body)
        assert {name for name in fields if isinstance(fields[name], str)} <= {"generation"}


def test_twenty_clients_at_one_address_are_all_answered_at_once(index, url, impatient):
    def read(_):
        return [file.read() for file in ServedIndex(url).files_in(2, "lib/")]

    with ThreadPoolExecutor(20) as clients:
        assert list(clients.map(read, range(20))) == [[KILN]] * 20


def test_a_path_on_the_server_does_not_make_a_source_the_projects_own(tmp_path):
    theirs = {"kiln.js": KILN, **{n: t for n, t in SAMPLES.items() if not n.endswith(".js")}}
    write(folder := tmp_path / "work", theirs | manifest("pottery"))
    add(index := tmp_path / "index", folder)
    with served(index) as server:
        itself = audit(folder, *NONE, "--index", server.url)
        assert not itself["findings"] and itself["index"]["own_sources"]
        shutil.rmtree(folder)
        write(folder, {"app.js": KILN, **manifest("shop")})
        assert audit(folder, *NONE, "--index", server.url)["summary"]["copies"] == 1


@pytest.mark.parametrize(
    "command",
    ["add .", "add", "remove kiln", "import app.js", "export out", "repair", "serve --port 0"],
)
def test_a_command_that_needs_the_folder_refuses_a_url(offline, project, command):
    before = set(project.iterdir())
    message = refusal("index", *command.split(), "--index", "http://127.0.0.1:1")
    assert "is a served index" in message and set(project.iterdir()) == before
