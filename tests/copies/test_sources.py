import gzip
import json
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pyarrow
import pyarrow.parquet
import pytest

from memlens.base.errors import MemlensError
from memlens.packages import registries
from memlens.packages.locations import location_of
from memlens.packages.starter import starter_projects
from memlens.syntax.languages import TITLES
from tests.copies.samples import KILN, TIDES, add, found, manifest, renamed, tarball
from tests.support import commit, git, memlens, serving, write


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Serve the folder `registry` on loopback."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "registry")
    with serving(handler) as url:
        for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield url


@pytest.mark.parametrize(
    ("purl", "path"),
    [
        ("npm/%40clay/kiln@1.0.0", "@clay/kiln/-/kiln-1.0.0.tgz"),
        ("pypi/kiln@1.0.0", "kiln/kiln-1.0.0.tar.gz"),
        ("cargo/kiln@1.0.0", "api/v1/crates/kiln/1.0.0/download"),
        ("gem/kiln@1.0.0", "downloads/kiln-1.0.0.gem"),
        ("nuget/kiln@1.0.0", "api/v2/package/kiln/1.0.0"),
        ("maven/org.clay/kiln@1.0.0", "org/clay/kiln/1.0.0/kiln-1.0.0-sources.jar"),
        ("golang/clay.invalid/kiln@v1.0.0", "clay.invalid/kiln/@v/v1.0.0.zip"),
        ("deb/debian/kiln@1.0.0-2", "pool/main/k/kiln/kiln_1.0.0.orig.tar.gz"),
    ],
)
def test_each_kind_of_package_is_fetched_and_none_of_it_is_run(tmp_path, registry, purl, path):
    files = {"kiln/kiln.js": KILN, "kiln/setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    listings = {"pool/main/k/kiln/kiln_1.0.0-2.dsc": "Files:\n 0a 1 kiln_1.0.0.orig.tar.gz\n"}
    write(tmp_path / "registry", {path: tarball(files), **listings})
    (outcome,) = add(tmp_path / "index", f"pkg:{purl}?repository_url={registry}")
    assert outcome.error is None and not (tmp_path / "ran").exists()
    (copy,) = found(tmp_path / "index", "a.js", KILN)
    assert copy.source.as_indexed.purl == f"pkg:{purl}"
    (tmp_path / "registry" / path).unlink()
    assert add(tmp_path / "index", f"pkg:{purl}?repository_url={registry}")[0].was_there


def test_dependencies_are_added_and_one_that_is_missing_is_listed(tmp_path, registry):
    write(tmp_path / "registry", {"kiln/-/kiln-1.0.0.tgz": tarball({"package/kiln.js": KILN})})
    write(tmp_path / "app", manifest("app", dependencies={"gone": "2.0.0", "kiln": "1.0.0"}))
    result = memlens("index", "add", "--dependencies", "app", status=2)
    assert "Cannot add pkg:npm/gone@2.0.0" in result.stderr and "answered 404" in result.stderr
    (source,) = json.loads(memlens("index", "list", "--format", "json").stdout)["sources"]
    assert (source["purl"], source["lines"]) == ("pkg:npm/kiln@1.0.0", 11)


def test_a_download_is_checked_and_its_password_is_not_kept(tmp_path, registry, monkeypatch):
    write(tmp_path / "registry", {"kiln/-/kiln-1.0.0.tgz": tarball({"package/kiln.js": KILN})})
    url = registry.replace("//", "//me:made-up@") + "/kiln/-/kiln-1.0.0.tgz"
    good, bad = add(tmp_path / "index", url, f"pkg:npm/kiln@1.0.0?checksum=sha256:{'0' * 64}")
    assert good.about.title == "kiln 1.0.0" and "SHA-256" in bad.error
    assert b"made-up" not in (tmp_path / "index/catalog.sqlite").read_bytes()
    monkeypatch.setattr(registries, "MAX_DOWNLOAD_BYTES", 100)
    assert "past the limit" in add(tmp_path / "index", "pkg:npm/kiln@1.0.0")[0].error


def test_a_repository_at_a_revision(tmp_path):
    first = commit(tmp_path / "pots", {"kiln.js": KILN, ".gitattributes": "* export-ignore"})
    commit(tmp_path / "pots", {"kiln.js": "gone()", "tides.py": TIDES})
    add(tmp_path / "index", f"{(tmp_path / 'pots').as_uri()}@{first[:8]}")
    assert [c.source.title for c in found(tmp_path / "index", "a.js", KILN)] == [
        f"pots {first[:8]}"
    ]
    assert found(tmp_path / "index", "a.py", TIDES) == []


def test_a_submodule_that_is_left_out_is_named(tmp_path):
    pots, url = tmp_path / "pots", "https://me:made-up@git.example.invalid/clay.git"
    modules = f'[submodule "a.b"]\n\tpath = deps/clay\n\turl = {url}\n'
    pinned = commit(pots, {"kiln.js": KILN, ".gitmodules": modules})
    git(pots, "update-index", "--add", "--cacheinfo", f"160000,{pinned},deps/clay")
    git(pots, "commit", "--quiet", "--message", "Add a submodule")
    revision, folder = add(tmp_path / "index", pots.as_uri(), pots)
    (omission,) = revision.omissions
    assert "deps/clay" in omission and "made-up" not in omission
    assert omission.endswith(f"https://git.example.invalid/clay.git@{pinned}")
    assert "deps/clay" in folder.omissions[0]
    write(tmp_path, {"app/a.js": KILN})
    told = memlens("audit", "app", "--model", "none", "--against", pots.as_uri()).stderr
    assert "submodule deps/clay" in told


@pytest.mark.parametrize("name", ["train.jsonl", "train.jsonl.gz", "train.parquet"])
@pytest.mark.parametrize(
    "record",
    [
        lambda code: {"text": code},
        lambda code: {"prompt": code[:40], "completion": code[40:]},
        lambda code: {"messages": [{"role": "assistant", "content": f"It's:\n```py\n{code}```"}]},
    ],
    ids=["text", "completion", "chat"],
)
def test_a_copy_of_training_data_names_its_row(tmp_path, name, record):
    rows = [record(code) for code in ("print(1)\n", TIDES, "print(2)\n")]
    lines = "".join(json.dumps(row) + "\r\n" for row in rows).encode("utf-8-sig")
    write(tmp_path, {name: gzip.compress(lines) if name.endswith(".gz") else lines})
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / name)
    add(tmp_path / "index", tmp_path / name)
    (copy,) = found(tmp_path / "index", "a.py", renamed("tides.py"))
    assert copy.fields["row"] == 2 and str(copy.source) == f"{name}, row 2"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"body": "x"}', "holds no source code"),
        ("a.jsonl", '{"text": "x"}\n{"te', "ine 2"),
        ("a.parquet", "PAR1", "not a whole Parquet"),
        ("a.txt", "words", "not a whole tar or zip"),
    ],
)
def test_a_bad_source_names_the_cause(tmp_path, name, content, cause):
    write(tmp_path, {name: content})
    with pytest.raises(MemlensError, match=cause):
        raise MemlensError(add(tmp_path / "index", tmp_path / name)[0].error)


def test_the_starter_list_is_pinned_and_has_every_language():
    projects = starter_projects()
    assert len({location_of(project.source) for project in projects}) == len(projects) > 300
    assert all(registries.parse(p.source).version and p.evidence for p in projects)
    assert {project.language for project in projects} == set(TITLES)
