"""A Debian source is fetched from wherever it is kept now. Every host here is one on loopback."""

import hashlib
import json
import shutil

import pytest

from memlens.packages import debian
from tests.copies.registry import ARCHIVE
from tests.copies.samples import TIDES, add, tarball
from tests.support import write

NAME = "libkiln_1.0+ds.orig.tar.gz"
IN_POOL = f"pool/main/libk/libkiln/{NAME}"
SHA1, SHA256 = (hashlib.new(name, ARCHIVE).hexdigest() for name in ("sha1", "sha256"))
PINNED = (
    f"pkg:deb/debian/libkiln@1.0%2Bds?file_name={NAME.replace('+', '%2B')}&checksum=sha256:{SHA256}"
)
PLACES = [
    f"/own/{IN_POOL}",
    f"/public/{IN_POOL}",
    f"/archive/debian/{IN_POOL}",
    f"/snapshot/file/{SHA1}",
]
OTHER_BYTES = tarball({"top/tides.py": TIDES})


@pytest.fixture
def hosts(debian_hosts):
    versions = [{"version": version} for version in ("1:1.0+ds1-1", "1:1.0+ds-2")]
    files = {"0" * 40: [{"name": "libkiln_1.0+ds-2.debian.tar.xz"}], SHA1: [{"name": NAME}]}
    debian_hosts.files |= {
        "/snapshot/mr/package/libkiln/": json.dumps({"result": versions}),
        "/snapshot/mr/package/libkiln/1%3A1.0%2Bds-2/srcfiles?fileinfo=1": json.dumps(
            {"fileinfo": files}
        ),
    }
    return debian_hosts


@pytest.mark.parametrize("first", range(len(PLACES)))
def test_each_place_is_asked_only_if_those_before_lack_it(tmp_path, hosts, first):
    hosts.files |= dict.fromkeys(PLACES[first:], ARCHIVE)
    assert add(tmp_path / "index", PINNED)[0].about.lines == 11
    assert [path for path in hosts.asked if "/mr/" not in path] == PLACES[: first + 1]


def test_other_bytes_are_passed_over_and_never_indexed(tmp_path, hosts):
    hosts.files |= dict.fromkeys(PLACES, OTHER_BYTES)
    error = add(tmp_path / "index", PINNED)[0].error
    assert error.count("does not match its checksum") == 1
    hosts.files[PLACES[2]] = ARCHIVE
    assert add(tmp_path / "index", PINNED)[0].about.lines == 11


def test_a_source_with_no_qualifiers_is_checked_against_what_debian_says(tmp_path, hosts):
    description = f"Checksums-Sha256:\n {SHA256} 1 {NAME}\n"
    hosts.files["/own/pool/main/libk/libkiln/libkiln_1.0+ds-2.dsc"] = description
    hosts.files |= dict.fromkeys(PLACES, OTHER_BYTES)
    error = add(tmp_path / "index", "pkg:deb/debian/libkiln@1:1.0%2Bds-2")[0].error
    assert f"should be {SHA256}" in error and f"should be {SHA1}" in error
    hosts.files[PLACES[-1]] = ARCHIVE
    assert add(tmp_path / "index", "pkg:deb/debian/libkiln@1:1.0%2Bds-2")[0].about.lines == 11


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("<html>", "cannot be read"),
        ('{"result": [1]}', "cannot be read"),
        ('{"result": []}', "no such release"),
    ],
)
def test_a_source_that_is_nowhere_gives_each_cause(tmp_path, hosts, answer, cause):
    hosts.files["/snapshot/mr/package/libkiln/"] = answer
    error = add(tmp_path / "index", PINNED)[0].error
    assert "answered 404" in error and cause in error


def test_a_repository_that_the_user_names_is_asked_alone(tmp_path, hosts):
    assert "404" in add(tmp_path / "index", f"{PINNED}&repository_url={hosts.url}/named")[0].error
    assert hosts.asked == [f"/named/{IN_POOL}"]


@pytest.mark.parametrize(
    ("content", "is_added"), [(ARCHIVE, True), (OTHER_BYTES, False)], ids=["same", "other"]
)
def test_a_crate_comes_from_its_own_registry_if_it_is_the_same(tmp_path, hosts, content, is_added):
    hosts.files["/crates/lazy_static/1.4.0/download"] = content
    source = f"pkg:deb/debian/rust-lazy-static@1.4.0?file_name=a.tar.gz&checksum=sha256:{SHA256}"
    assert bool(add(tmp_path / "index", source)[0].about) is is_added


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
@pytest.mark.parametrize("has_lists", [True, False])
def test_apt_names_the_users_mirrors_and_no_other_repository(tmp_path, monkeypatch, has_lists):
    repositories = {"mirror": "clay", "security": "clay-security", "vendor": "stable"}
    lines = (f"deb http://127.0.0.1/{name} {suite} main\n" for name, suite in repositories.items())
    settings = {
        "Dir::Etc::SourceList": "sources.list",
        "Dir::Etc::SourceParts": "none",
        "Dir::State::lists": "lists",
        "Dir::State::status": "status",
        "Dir::Cache": "none",
    }
    files = {
        "apt.conf": "".join(f'{name} "{tmp_path / path}";\n' for name, path in settings.items())
        + 'APT::Architecture "amd64"; Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache "";\n',
        "sources.list": "".join(lines),
        "status": "",
    }
    for name, suite in repositories.items() if has_lists else ():
        stem, origin = (
            f"lists/127.0.0.1_{name}_dists_{suite}",
            "Vendor" if name == "vendor" else "Debian",
        )
        files[f"{stem}_Release"] = (
            f"Origin: {origin}\nSuite: {suite}\nDate: Sat, 01 Jan 2022 00:00:00 UTC\n"
        )
        files[f"{stem}_main_binary-amd64_Packages"] = ""
    write(tmp_path, files)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    system = {"ID": "other" if has_lists else "debian", "VERSION_CODENAME": "clay"}
    monkeypatch.setattr(debian.platform, "freedesktop_os_release", lambda: system)
    assert debian.user_mirrors.__wrapped__("debian") == ["http://127.0.0.1/mirror"]
