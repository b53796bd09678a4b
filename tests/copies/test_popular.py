"""The popular list: how it is made, what adding it costs, and what is skipped."""

import hashlib
from collections import Counter

import pytest

from benchmarks.reach import popular_list
from memlens.packages import popular, registries
from memlens.packages.locations import location_of
from memlens.packages.own_code import is_test_data_or_bundle, needless_builds
from memlens.packages.starter import starter_projects
from tests.copies.registry import ARCHIVE, indexed_locations
from tests.copies.samples import KILN, TIDES, tarball
from tests.support import memlens, write


def test_the_list_is_large_ranked_pinned_and_beyond_the_starter():
    packages = popular.popular_packages()
    counts = Counter(package.ecosystem for package in packages)
    assert len(packages) >= 5_000 and len(counts) >= 10
    ranks = {(ecosystem, rank + 1) for ecosystem, count in counts.items() for rank in range(count)}
    assert {(package.ecosystem, package.rank) for package in packages} == ranks
    sources = [row.source for row in (*packages, *starter_projects())]
    assert len(set(map(location_of, sources))) == len(sources)
    for purl in map(registries.parse, sources):
        assert purl.version
        assert purl.type != "deb" or purl.qualifiers.keys() == {"file_name", "checksum"}
    assert all(package.evidence and package.likely_lines for package in packages)
    assert len(popular.popular_packages(2)) == 2 * len(counts)


def debian_source(name, depends="", more=""):
    archive = f"{hashlib.sha256(ARCHIVE).hexdigest()} 1500 {name}_1.0.orig.tar.gz"
    return (
        f"Package: {name}\nVersion: 1:1.0-2\nSection: golang\nBuild-Depends: {depends}\n"
        f"Checksums-Sha256:\n {archive}\n{more}\n"
    )


@pytest.fixture
def small_list(tmp_path, monkeypatch):
    """Make a list from a few made-up packages, and put it in place of the shipped one."""
    inputs = {
        "pypi.tsv": "name\tversion\trank_among_15000_most_downloaded\n"
        "rare\t1.0\t\nsix\t9.0\t1\ntypes-tides\t1.0\t2\ntides\t1.0\t3\n",
        "npm.tsv": "name\tversion\tdownloads_a_month\n"
        "gone\t1.0.0\t5000000\nkiln\t1.0.0\t70000000\n@kiln/linux-x64\t1.0.0\t90000000\n",
        "Sources": debian_source("golang-pot", more="Go-Import-Path: clay.invalid/pot\n")
        + debian_source("golang-a", "pot-dev (>= 1) | other, golang-b")
        + debian_source("golang-b", "debhelper,\n any-pot"),
        "Packages": "Package: pot-dev\nSource: golang-pot (1.0)\nSection: x\nProvides: any-pot\n\n"
        "Package: golang-b\nSection: x\n",
    }
    write(tmp_path, inputs)
    monkeypatch.setattr(popular, "LIST", tmp_path / "popular.tsv")
    popular_list.main(*(tmp_path / name for name in inputs))


def test_a_list_is_ranked_by_downloads_and_by_dependents(small_list):
    assert [(p.rank, location_of(p.source), p.upstream) for p in popular.popular_packages()] == [
        (1, "pkg:pypi/tides@1.0", ""),
        (1, "pkg:npm/kiln@1.0.0", ""),
        (1, "pkg:deb/debian/golang-pot@1.0", "pkg:golang/clay.invalid/pot@v1.0"),
        (2, "pkg:npm/gone@1.0.0", ""),
    ]


@pytest.fixture
def served(small_list, debian_hosts):
    files = {f"package/{path}": KILN for path in ("src/a.ts", "dist/a.js", "test/fixtures/b.js")}
    debian_hosts.python_package("tides", {"tides-1.0.tar.gz": tarball({"t/tides.py": TIDES})})
    debian_hosts.files |= {
        "/kiln/-/kiln-1.0.0.tgz": tarball(files),
        "/own/pool/main/g/golang-pot/golang-pot_1.0.orig.tar.gz": ARCHIVE,
    }
    return debian_hosts


def test_it_states_its_cost_first_goes_on_past_a_failure_and_resumes(served):
    told = memlens("index", "add", "--popular", "1").stderr
    cost, _, rest = " ".join(told.split()).partition("Added")
    assert "3 packages of 3 ecosystems" in cost and "downloads 3 MB, takes about 1 minute" in cost
    assert "kiln 1.0.0: 1 file, 11 lines; skipped 2 built or tests' data" in rest
    served.asked.clear()
    result = memlens("index", "add", "--popular", status=2)
    assert "Cannot add pkg:npm/gone@1.0.0" in result.stderr and "3 had been added" in result.stdout
    assert served.asked == ["/gone/-/gone-1.0.0.tgz"] and len(indexed_locations()) == 3


def test_a_listed_package_with_no_code_of_its_own_is_no_failure(served):
    served.files["/gone/-/gone-1.0.0.tgz"] = tarball({"package/test/fixtures/a.js": KILN})
    result = memlens("index", "add", "--popular")
    assert "Passed over pkg:npm/gone@1.0.0" in result.stderr and "Added 3 sources" in result.stdout


def test_nothing_is_skipped_of_a_package_that_the_user_names_too(served):
    told = memlens("index", "add", "pkg:npm/kiln@1.0.0", "--popular", "1").stderr
    assert "kiln 1.0.0: 3 files" in told


@pytest.mark.parametrize("word", ["src", "pkg:npm/kiln", "0", "1.5", "²"])
def test_what_follows_the_flag_must_be_a_number(served, word):
    assert "put it before --popular" in memlens("index", "add", "--popular", word, status=2).stderr
    assert served.asked == []


@pytest.mark.parametrize(
    ("kept", "needless"),
    [
        ("src/a.ts", "dist/a.js dist/a.d.ts lib/a.js esm/a.js"),
        ("lib/a.js", "dist/all.js"),
        ("lib/a.js lib/b.js", ""),
        ("dist/esm/a.js dist/esm/b/c.js", "dist/commonjs/a.js dist/commonjs/b/c.js"),
        ("dist/a.mjs test/a.js", "dist/a.cjs dist/a.cjs.js"),
        ("index.js dist/a.js dist/b.js dist/c.js dist/d.js", ""),
    ],
)
def test_one_build_is_kept_only_where_the_sources_are_missing(kept, needless):
    assert needless_builds(dict.fromkeys(f"{kept} {needless}".split(), 100)) == {*needless.split()}


@pytest.mark.parametrize(
    ("path", "content", "is_skipped"),
    [
        ("p/parser/testdata/a.go", b"", True),
        ("p/src/test/resources/A.java", b"", True),
        ("p/static/a.min.js", b"", True),
        ("p/static/main.js", b"/******/ (() => {\n", True),
        ("p/dist/a.js", b"var a;\n\n// node_modules/kiln/index.js\n", True),
        ("p/configure", b"#! /bin/sh\n# Guess values\n# Generated by GNU Autoconf 2.71\n", True),
        ("p/configure", b"#!/bin/sh\n# Written by hand\n", False),
        ("p/fixtures/fixture.py", b"", False),
        ("p/tests/test_data.py", b"", False),
        ("p/src/data/a.c", b"/******/\n", False),
        ("p/lib/wrap-iife.js", b"resolve('node_modules/a')", False),
    ],
)
def test_tests_data_and_bundles_are_told_from_code(path, content, is_skipped):
    assert is_test_data_or_bundle(path, content) is is_skipped
