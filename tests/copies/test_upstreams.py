"""A finding names the project that Debian packaged, and decisions under Debian's name hold."""

import json
from pathlib import Path

import pytest

from memlens.detectors.copies import sourcing
from memlens.packages import registries
from memlens.packages.package import SourceMetadata
from memlens.packages.upstreams import upstream_of
from tests.copies.samples import KILN, MIT, add, found, manifest, tarball
from tests.support import commit, memlens, write

POM = "<project><parent><groupId>org.clay</groupId></parent><artifactId>{}</artifactId>{}</project>"


def debian(name, version):
    purl = f"pkg:deb/debian/{name}@{version}"
    return SourceMetadata(purl, "package", name, version, purl)


@pytest.mark.parametrize(
    ("package", "name", "purl"),
    [
        (
            "golang-github-gorilla-websocket 1.5.0",
            "github.com/gorilla/websocket",
            "golang/github.com/gorilla/websocket@v1.5.0",
        ),
        (
            "golang-check.v1 0.0+git20200902.038fdea",
            "gopkg.in/check.v1",
            "golang/gopkg.in/check.v1@038fdea",
        ),
        ("golang-1.19 1.19.8", "Go standard library", "golang/stdlib@1.19.8"),
        ("golang-github-clay-kiln 2.0-1", "kiln", "github/clay/kiln@2.0"),
        ("python3.11 3.11.2", "cpython", "github/python/cpython@3.11.2"),
        ("openjdk-17 17.0.19+10", "openjdk", "generic/openjdk@17.0.19%2B10"),
        ("zlib 1:1.2.13.dfsg-1", "zlib", "github/madler/zlib@1.2.13"),
        ("libevent 2.1.12-stable", "libevent", "github/libevent/libevent@2.1.12-stable"),
        ("r-cran-mass 7.3-58.2", "MASS", "cran/MASS@7.3-58.2"),
        ("node-cheerio 1.0.0~rc~12+~cs2.1.0", "cheerio", "npm/cheerio@1.0.0-rc.12"),
        ("ruby-zip 2.3.2", "rubyzip", "gem/rubyzip@2.3.2"),
        ("rust-kiln-0.7 0.7.1-2+deb12u1", "kiln", "cargo/kiln@0.7.1"),
        ("libkiln2 2.1+really2.0~ds1-3", "libkiln2", "generic/libkiln2@2.0"),
        ("kiln5.1 5.1.0+svn49-1", "kiln", "generic/kiln"),
    ],
)
def test_a_source_is_named_by_the_lists_or_by_its_name(package, name, purl):
    upstream = upstream_of(debian(*package.split()))
    assert (upstream.name, upstream.purl) == (name, f"pkg:{purl}")


@pytest.fixture
def packaged(tmp_path, monkeypatch):
    """Index some files as a Debian source package, without a registry."""

    def index(name, files):
        def download(purl, folder):
            write(folder, {"a.tgz": tarball({f"top/{path}": text for path, text in files.items()})})
            return purl, folder / "a.tgz"

        monkeypatch.setattr(registries, "download_package", download)
        assert add(tmp_path / "index", f"pkg:deb/debian/{name}@1.2%2Bdfsg-3")[0].error is None

    return index


@pytest.mark.parametrize(
    ("package", "path", "files", "purl"),
    [
        (
            "golang-kiln",
            "a.js",
            {"go.mod": "module clay.invalid/Kiln\n"},
            "golang/clay.invalid/Kiln@v1.2",
        ),
        (
            "rust-hot-kiln",
            "a.js",
            {"Cargo.toml": '[package]\nname = "hot_kiln"'},
            "cargo/hot_kiln@1.2",
        ),
        ("ruby-kiln", "a.js", {"k.gemspec": "s.name = 'rubykiln'"}, "gem/rubykiln@1.2"),
        ("node-clay-kiln", "a.js", manifest("@clay/kiln"), "npm/%40clay/kiln@1.2"),
        ("node-kiln", "a.js", manifest("monorepo", private=True), "generic/kiln@1.2"),
        ("node-kiln", "a.js", manifest("a\nb"), "generic/kiln@1.2"),
        ("node-kiln", "a.js", {"package.json": "[1"}, "generic/kiln@1.2"),
        ("libkiln", "a.js", manifest("website"), "generic/libkiln@1.2"),
        (
            "libkiln-java",
            "core/src/a.js",
            {
                "pom.xml": POM.format("parent", "<packaging>pom</packaging>"),
                "core/pom.xml": POM.format("kiln-core", ""),
            },
            "maven/org.clay/kiln-core@1.2",
        ),
    ],
)
def test_a_source_that_is_not_listed_is_named_by_its_manifest(
    tmp_path, packaged, package, path, files, purl
):
    packaged(package, {path: KILN, **files})
    (copy,) = found(tmp_path / "index", "a.js", KILN)
    assert copy.source.purl == f"pkg:{purl}"
    assert copy.source.found_in_purl == f"pkg:deb/debian/{package}@1.2%2Bdfsg-3"


@pytest.mark.parametrize(
    ("address", "purl"),
    [
        ("https://github.com/Clay/Kiln.git@v1", "pkg:github/clay/kiln@v1"),
        ("git@github.com:clay/kiln.git", "pkg:github/clay/kiln@v1"),
        ("git+ssh://gitlab.com:22/clay/pots/kiln", "pkg:gitlab/clay/pots/kiln@v1"),
        ("https://bitbucket.org/clay/kiln/", "pkg:bitbucket/clay/kiln@v1"),
        ("https://github.com.example.invalid/clay/kiln", None),
        ("file:///github.com/clay/kiln", None),
    ],
)
def test_a_repository_on_a_public_forge_has_a_package_url(address, purl):
    assert upstream_of(SourceMetadata(address, "git", "kiln", "v1")) == ("kiln", "v1", purl)


@pytest.fixture
def app(tmp_path, packaged, monkeypatch):
    """A project with a copy, and a way to run a command on it."""
    licence = MIT.partition("\n\n")[2]  # with no copyright line, a credit rests on the name
    packaged("node-clay-kiln", {"kiln.js": KILN, "LICENSE": licence, **manifest("@clay/kiln")})
    commit(tmp_path / "app", {"a.js": KILN})
    monkeypatch.chdir(tmp_path / "app")
    return lambda *arguments: memlens(*arguments, "--index", tmp_path / "index").stdout


def statuses(app):
    report = json.loads(app("audit", "--model", "none", "--format", "json"))
    return [(f["source"]["name"], f["status"]) for f in report["findings"] if f["code"] == "copied"]


def test_reports_name_the_project_and_where_it_was_found(app):
    audit = "audit", "--model", "none", "--format"
    (finding,) = json.loads(app(*audit, "json"))["findings"]
    assert finding["source"]["found_in"] == "node-clay-kiln 1.2+dfsg-3"
    (component,) = json.loads(app(*audit, "cyclonedx"))["components"]
    assert [component[key] for key in ("name", "version", "purl")] == [
        "@clay/kiln",
        "1.2",
        "pkg:npm/%40clay/kiln@1.2",
    ]
    assert "in Debian's node-clay-kiln 1.2+dfsg-3" in json.dumps(component["evidence"])
    assert "@clay/kiln 1.2 (pkg:npm/%40clay/kiln@1.2)" in app(*audit, "notices")


def accept(app):
    app("accept", "a.js", "--reason", "We have leave", "--model", "none")


def attribute(app):
    app("attribute", "a.js")


def keep_notices(app):
    write(Path(), {"THIRD_PARTY_NOTICES": app("audit", "--model", "none", "--format", "notices")})


@pytest.mark.parametrize("settle", [accept, attribute, keep_notices])
@pytest.mark.parametrize("as_debian", [True, False])
def test_what_was_settled_under_either_name_stays_settled(app, monkeypatch, settle, as_debian):
    source_of = sourcing.source_of
    with monkeypatch.context() as patch:
        if as_debian:
            patch.setattr(sourcing, "source_of", lambda *given: source_of(*given).as_indexed)
        assert statuses(app) == [("node-clay-kiln" if as_debian else "@clay/kiln", "open")]
        settle(app)
    assert statuses(app) == [("@clay/kiln", "accepted")]


@pytest.mark.parametrize("name", ["node-clay-kiln", "@clay/kiln", "pkg:deb/debian/node-clay-kiln"])
def test_a_reviewer_may_choose_a_source_by_either_name(app, name):
    app("accept", ".", "--from", name, "--reason", "We have leave", "--model", "none")
    assert statuses(app) == [("@clay/kiln", "accepted")]


@pytest.mark.parametrize("name", ["node-clay-kiln", "@clay/kiln@1.2"])
def test_own_sources_takes_either_name(app, name):
    write(Path(), {"memlens.toml": f'own_sources = ["{name}"]'})
    assert statuses(app) == []
