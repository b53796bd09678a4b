import hashlib
import random
import shutil
import sqlite3
import string
import zlib

import pytest
from click.testing import CliRunner

from memlens.base.errors import MemlensError
from memlens.cli.index import index as index_command
from memlens.index.build import building, exporting
from memlens.index.store import texts
from memlens.index.store.catalog import FILENAME
from memlens.index.store.reader import Index
from memlens.index.store.versions import label
from memlens.index.store.writer import writing
from memlens.packages.package import Entry, Package, SourceMetadata
from tests.copies.samples import GPL_HEADER, KILN, SAMPLES, TIDES, add, found, indexed, tarball
from tests.copies.stored import abouts, execute, export, imported, without_notices
from tests.samples import numbered
from tests.support import write

LOOMS = SAMPLES["looms.rs"]


def made_up(rng):
    return "".join(rng.choices(string.ascii_letters, k=11)) + str(rng.randrange(100, 999))


def with_secrets(rng, name):
    """Put secrets among a sample's lines, so that every long run of its tokens has one."""
    first, *lines = SAMPLES[name].splitlines()
    secrets, result = [], [first]
    for line in lines[:-1]:
        secrets.append(secret := made_up(rng))
        statement = rng.choice(
            [
                f'link.password = "{secret}"',
                f'api_key = "{secret}"',
                f'link.open("postgres://app:{secret}@db.example.invalid/main")',
                f'link.notify("{secret}@example.invalid")',
            ]
        )
        result += [line, f"    {statement};"]
    return "\n".join([*result, lines[-1], ""]), secrets


def everything_in(path):
    raw = (path / FILENAME if path.is_dir() else path).read_bytes().decode("latin-1")
    return raw + "".join(texts.unpack_text(t) for (t,) in execute(path, "SELECT text FROM texts"))


def matching(index):
    """Name the samples that an index has."""
    return [
        name for name in ("tides.py", "kiln.js", "looms.rs") if found(index, name, SAMPLES[name])
    ]


class Published(Package):
    def __init__(self, text):
        super().__init__(SourceMetadata("pkg:pypi/tides@1", "package", "tides"))
        self.text = text

    def entries(self):
        yield Entry("a.py", self.text.encode(), "python")


def publish(index, text):
    with writing(index) as writer, building.workers(1) as pool:
        list(building.add(writer, [Published(text)], pool))


@pytest.mark.parametrize("seed", range(8))
def test_export_and_import_keep_every_finding_and_show_no_secret(tmp_path, seed):
    rng, index = random.Random(seed), tmp_path / "index"
    files, secrets = {}, []
    for name in rng.sample(sorted(SAMPLES), 6):
        files[name], planted = with_secrets(rng, name)
        secrets += planted
    for number in range(3):
        chosen = sorted(files)[2 * number : 2 * number + 3]
        ending = rng.choice(["\n", "\r\n"])
        content = {f"lib/{name}": files[name].replace("\n", ending) for name in chosen}
        source = tmp_path / rng.choice([f"folder{number}", f"archive-{number}.tgz"])
        if source.suffix:
            source.write_bytes(tarball(content))
        else:
            write(source, content)
        add(index, source, licence=rng.choice([None, "MIT", "GPL-3.0-only"]))
    expected = {name: found(index, name, text) for name, text in files.items()}
    assert all(expected.values())
    # The second is a catalog with its real digests and no word on which index wrote it.
    for number, path in enumerate([export(index), index / FILENAME]):
        imported(path, first := tmp_path / f"first{number}")
        imported(export(first), second := tmp_path / f"second{number}")
        for copy in (first, second):
            assert {name: found(copy, name, text) for name, text in files.items()} == expected
        for shown in map(everything_in, (path, first, second)):
            assert not [secret for secret in secrets if secret in shown]


def test_an_export_cannot_confirm_a_guess_at_a_secret(tmp_path):
    text, _ = with_secrets(random.Random(0), "tides.py")
    index = indexed(tmp_path, tides={"a.py": text})
    ((digest,),) = execute(index, "SELECT digest FROM texts")
    assert digest not in export(index).read_bytes()


def test_an_export_hides_a_secret_that_the_index_did_not_know(tmp_path, monkeypatch):
    text, secrets = with_secrets(random.Random(0), "tides.py")
    with monkeypatch.context() as patch:
        patch.setattr(texts, "masked", str)
        index = indexed(tmp_path, tides={"a.py": text})
    assert secrets[0] in everything_in(index) and secrets[0] not in everything_in(export(index))


@pytest.mark.parametrize("is_public_first", [False, True])
def test_a_private_file_and_a_public_one_never_share_a_text(tmp_path, is_public_first):
    text, secrets = with_secrets(random.Random(0), "tides.py")
    steps = [lambda: indexed(tmp_path, a={"a.py": text}), lambda: publish(tmp_path / "index", text)]
    for step in reversed(steps) if is_public_first else steps:
        step()
    imported(export(tmp_path / "index"), tmp_path / "other")
    for index in map(Index, (tmp_path / "index", tmp_path / "other")):
        shows = {
            a.kind: secrets[0] in index.text(index.files_in(n)[0].text)
            for n, a in index.sources.items()
        }
        assert shows == {"package": True, "folder": False}


def test_a_forged_export_cannot_stand_in_for_a_file_that_is_added_later(tmp_path):
    path = export(indexed(tmp_path, decoy={"a.py": TIDES}))
    digest = texts.digest_of(Entry("a.py", TIDES.encode(), "python"), is_private=True)
    blank = texts.EMPTY
    execute(path, "UPDATE texts SET digest = ?, codes = ?, layout = ?", digest, blank, blank)
    imported(path, tmp_path / "other")
    write(tmp_path, {"tides/a.py": TIDES})
    add(tmp_path / "other", tmp_path / "tides")
    assert matching(tmp_path / "other") == ["tides.py"]


@pytest.mark.parametrize(
    ("statement", "value", "cause"),
    [
        ("UPDATE texts SET text = ?", zlib.compress(b"\xff\xfe"), "not UTF-8"),
        ("UPDATE files SET path = CAST(? AS TEXT)", b"\xff.py", "not UTF-8"),
        ("UPDATE texts SET text = ?", zlib.compress(bytes(41_000_000)), "past the limit"),
        ("UPDATE texts SET text = ?", b"no zlib", "header"),
        ("UPDATE texts SET text = ?", "words", "malformed"),
        ("UPDATE texts SET codes = ?", zlib.compress(b"odd"), "incomplete"),
        ("UPDATE texts SET layout = ?", texts.EMPTY, "do not fit"),
        ("UPDATE files SET row = ?", "first", "malformed"),
        ("UPDATE sources SET about = ?", "[]", "Expected"),
        ("DELETE FROM files WHERE path = ?", "a.py", "files of tides are missing"),
        ("CREATE TABLE more AS SELECT ?", 1, "tables are not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_export_names_the_cause_and_changes_nothing(tmp_path, statement, value, cause):
    path = export(indexed(tmp_path, tides={"a.py": TIDES}))
    imported(path, other := tmp_path / "other")
    execute(path, statement, value)
    with pytest.raises(MemlensError, match=f"The export .* is damaged.*{cause}"):
        raise MemlensError(imported(path, other)[0].error)
    assert matching(other) == ["tides.py"] and Index(other).unfinished == []


def test_a_source_that_was_unfinished_when_exported_is_named(tmp_path):
    index = indexed(tmp_path, tides={"a.py": TIDES})
    execute(index, "INSERT INTO sources (location) VALUES ('/projects/kiln')")
    whole, unfinished = imported(index / FILENAME, tmp_path / "other")
    assert whole.about.name == "tides" and "unfinished" in unfinished.error


def test_exporting_writes_nothing_in_the_index(tmp_path):
    index = indexed(tmp_path, tides={"a.py": TIDES})
    (index / "writer.lock").unlink(missing_ok=True)
    before = {path: hashlib.sha256(path.read_bytes()).digest() for path in index.iterdir()}
    export(index)
    assert {path: hashlib.sha256(path.read_bytes()).digest() for path in index.iterdir()} == before


def test_a_full_disk_is_blamed_on_the_export_and_keeps_the_earlier_one(tmp_path, monkeypatch):
    index = indexed(tmp_path, tides={"a.py": "".join(map(numbered, range(3_000)))})
    earlier, connect = export(index).read_bytes(), sqlite3.connect

    def with_no_room(path, *arguments, **options):
        database = connect(path, *arguments, **options)
        if str(path).endswith("export"):
            database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(exporting.sqlite3, "connect", with_no_room)
    with pytest.raises(MemlensError, match=r"Cannot write \S+index.export: .*disk is full"):
        export(index)
    assert (tmp_path / "index.export").read_bytes() == earlier


def at_one_path(tmp_path, index, files):
    """Index these files from the path that every machine has."""
    shutil.rmtree(tmp_path / "lib", ignore_errors=True)
    write(tmp_path / "lib", files)
    add(tmp_path / index, tmp_path / "lib")
    return tmp_path / index


def test_sources_from_three_machines_with_one_path_are_all_kept(tmp_path):
    ours = at_one_path(tmp_path, "ours", {"tides.py": TIDES})
    imported(export(at_one_path(tmp_path, "theirs", {"kiln.js": KILN})), ours)
    imported(export(at_one_path(tmp_path, "third", {"looms.rs": LOOMS})), ours)
    at_one_path(tmp_path, "ours", {"tides.py": GPL_HEADER + TIDES})
    assert matching(ours) == ["tides.py", "kiln.js", "looms.rs"] and len(abouts(ours)) == 3
    for name, left in ((label(abouts(ours)[0]), ["tides.py", "looms.rs"]), ("./lib", ["looms.rs"])):
        CliRunner().invoke(index_command, ["remove", name, "--index", str(ours)])
        assert matching(ours) == left


@pytest.mark.parametrize("exported", [export, lambda index: index / FILENAME])
def test_importing_again_adds_nothing_and_a_newer_export_updates(tmp_path, exported):
    kept = {"tides.py": TIDES, "hives.go": SAMPLES["hives.go"]}
    team, ours = at_one_path(tmp_path, "team", kept | {"kiln.js": KILN}), tmp_path / "ours"
    assert [imported(exported(team), ours)[0].was_there for _ in range(2)] == [False, True]
    assert imported(exported(team), team)[0].was_there
    imported(export(at_one_path(tmp_path, "team", kept | {"looms.rs": LOOMS})), ours)
    assert matching(ours) == ["tides.py", "looms.rs"] and len(abouts(ours)) == 1
    imported(export(at_one_path(tmp_path, "team", {"kiln.js": KILN})), ours)
    assert matching(ours) == ["kiln.js"] and len(abouts(ours)) == 1


def test_an_import_never_replaces_a_local_package_or_its_licence(tmp_path):
    publish(ours := tmp_path / "ours", TIDES)
    publish(theirs := tmp_path / "theirs", LOOMS)
    imported(export(theirs), ours)
    write(tmp_path, {"kiln/kiln.js": KILN})
    add(ours, tmp_path / "kiln", licence="GPL-3.0-only")
    add(theirs, tmp_path / "kiln", licence="MIT")
    imported(export(theirs), ours)
    local = [(about.name, about.stated_licence) for about in abouts(ours) if not about.imported]
    assert local == [("tides", None), ("kiln", "GPL-3.0-only")] and "tides.py" in matching(ours)


def test_a_source_that_lacks_its_notices_still_does_after_an_import(tmp_path):
    without_notices(index := indexed(tmp_path, tides={"a.py": TIDES}))
    indexed(tmp_path, kiln={"a.js": KILN})
    imported(export(index), tmp_path / "other")
    assert [about.has_current_notices for about in abouts(tmp_path / "other")] == [False, True]


def test_an_export_replaces_no_other_file(tmp_path):
    index = indexed(tmp_path, tides={"a.py": TIDES})
    write(tmp_path, {"ours.py": TIDES})
    with pytest.raises(MemlensError, match="is no export"):
        exporting.export(index, tmp_path / "ours.py")
    assert (tmp_path / "ours.py").read_text() == TIDES
