"""What manifests and lock files say of versions, and what is said of those that are not read."""

import json
from urllib.parse import unquote

import pytest

from memlens.packages import ranges
from memlens.packages.dependencies import read_dependencies
from tests.copies.registry import ARCHIVE, indexed_locations
from tests.copies.samples import manifest
from tests.support import memlens, write

pytestmark = pytest.mark.usefixtures("home")

VERSIONS = ["0.7.0", "0.7.3", "0.8.0", "1.0.0", "1.2.0", "1.10.0", "2.0.0", "2.1.0", "3.0.0-rc.1"]


def read(tmp_path, files):
    write(tmp_path / "app", files)
    found = read_dependencies(tmp_path / "app")
    return [unquote(purl).removeprefix("pkg:") for purl in found.purls], "\n".join(found.skipped)


def dependency(name, more=""):
    return f"<dependency><groupId>g</groupId><artifactId>{name}</artifactId>{more}</dependency>"


@pytest.mark.parametrize(
    ("kind", "wanted", "version"),
    [
        ("npm", "^0.7.0", "0.7.3"),
        ("npm", ">= 1.0  < 2 || 0.8.x", "1.10.0"),
        ("npm", "1.0.0 - 2.0", "2.0.0"),
        ("npm", "^4", None),
        ("cargo", "1", "1.10.0"),
        ("cargo", "0.7", "0.7.3"),
        ("cargo", ">= 1.0, < 1.5", "1.2.0"),
        ("cargo", "*", "2.1.0"),
        ("pypi", ">=1,<1.11", "1.10.0"),
        ("pypi", ">=2", "2.1.0"),
        ("pypi", "<0.8||==1.2.*", "1.2.0"),
        ("nuget", "1.*", "1.10.0"),
        ("nuget", "*", "2.1.0"),
        ("nuget", "(1.0, 2.0]", "1.2.0"),
    ],
)
def test_a_range_gives_the_version_that_its_package_manager_would_take(kind, wanted, version):
    assert ranges.chosen(kind, wanted, VERSIONS) == version


CATALOG = """[versions]\nv = "2"\n[bundles]\nall = ["b"]\n[libraries]
a-core = {module = "g:a", version.ref = "v"}\nb = "g:b:3"\nunused = "g:unused:1"\n"""
GRADLE = """dependencies { // api "g:commented:1"
  implementation(libs.a.core); testImplementation libs.bundles.all
  api 'g:c:4:jdk8'; runtimeOnly group: 'g', name: 'd', version: '5'; api "g:inner:$version"
}"""
CARGO = """[package]\nname = "me"\n[workspace.dependencies]\nb = "=2.0.0"\n[dependencies]
alias = {package = "a", version = "1"}\nb.workspace = true\nme = {path = "."}
inner = {version = "1", registry = "corp"}\n[target.unix.dev-dependencies]\nc = "0.3"\n"""
MANAGED = "<dependencyManagement>{}</dependencyManagement>".format(
    dependency("a", "<version>${v}</version>") + dependency("unused", "<version>1</version>")
)


@pytest.mark.parametrize(
    ("files", "purls", "said"),
    [
        (
            manifest(
                "app",
                peerDependencies={"a": "1.0.0", "b": "1.0.0"},
                peerDependenciesMeta={"b": {"optional": True}},
                dependencies={"c": "=1.0.0", "d": "*", "inner": "not a range"},
            ),
            ["npm/a@1.0.0", "npm/c@1.0.0", "npm/d"],
            "range of versions that memlens cannot read",
        ),
        (
            {
                "a/package.json": '{"dependencies": {"x": "^1.0.0", "y": "^1.0.0"}}',
                "b/package.json": '{"dependencies": {"x": "1.2.0", "y": "2.0.0"}}',
            },
            ["npm/x@1.2.0", "npm/y?range=^1.0.0", "npm/y@2.0.0"],
            "",
        ),
        (
            manifest("app", dependencies={"x": "^1.0.0"})
            | {"yarn.lock": 'x@^1.0.0:\n  version "2.0.0"'},
            ["npm/x@2.0.0"],
            "",
        ),
        (
            {
                "bun.lock": '{\n  "packages": {\n    "alias": ["@s/a@1.0.0", "", {}, ""],\n'
                '    "inner": ["inner@workspace:inner"],\n  },\n}'
            },
            ["npm/@s/a@1.0.0"],
            "a folder or a workspace",
        ),
        (
            {"requirements/dev.txt": "-c ../c.txt\na\nb>1", "c.txt": "a==1\nb<3\nunused==1"},
            ["pypi/a@1", "pypi/b?range=>1,<3"],
            "",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\na="^0.2.1"\nb="~1.2 || 3.*"\nc="*"'},
            ["pypi/a?range=>=0.2.1,<0.3", "pypi/b?range=>=1.2,<1.3||==3.*", "pypi/c"],
            "",
        ),
        ({"Pipfile": '[packages]\na="==1"\ninner={git="a"}'}, ["pypi/a@1"], "a repository"),
        (
            {"Cargo.toml": CARGO},
            ["cargo/a?range=1", "cargo/b@2.0.0", "cargo/c?range=0.3"],
            "only the project's files name",
        ),
        (
            {"build.gradle": GRADLE, "gradle/libs.versions.toml": CATALOG},
            ["maven/g/a@2", "maven/g/b@3", "maven/g/c@4", "maven/g/d@5"],
            "that a Gradle script spells out",
        ),
        (
            {
                "base/pom.xml": "<project><artifactId>base</artifactId>"
                f"<properties><v>2</v></properties>{MANAGED}</project>",
                "lib/pom.xml": "<project><parent><artifactId>base</artifactId><relativePath>../base"
                f"</relativePath></parent>{dependency('a')}{dependency('inner')}</project>",
                ".git/HEAD": "",
            },
            ["maven/g/a@2"],
            "a parent or an imported POM that is not here",
        ),
        (
            {
                "Directory.Packages.props": "<Project><PropertyGroup><V>2.0</V></PropertyGroup>"
                '<PackageVersion Include="A" Version="$(V)"/></Project>',
                "lib/x.fsproj": '<Project><PackageReference Include="a"/>'
                '<PackageReference Include="B" VersionOverride="[3.0]"/></Project>',
                "packages.config": '<packages><package id="C" version="4.0"/></packages>',
            },
            ["nuget/B@3.0", "nuget/C@4.0", "nuget/a@2.0"],
            "",
        ),
    ],
)
def test_manifests(tmp_path, files, purls, said):
    found, skipped = read(tmp_path, files)
    assert found == purls
    assert (said in skipped and "inner" in skipped) if said else not skipped


def test_every_file_that_is_not_read_is_named(tmp_path):
    others = ["composer.lock", "a/Package.resolved", "pubspec.lock", "mix.lock", "deno.lock"]
    others += ["Gemfile", "bom.cdx.json"]
    broken = {
        "b/package.json": '{"dependencies": {"a": 1}}',
        "b/package-lock.json": "[]",
        "b/uv.lock": '[[package]]\nname = "a"\nversion = 1',
        "b/pnpm-lock.yaml": "a: [",
        "b/pom.xml": "<project",
        "b/go.mod": "require a",
    }
    locked = {"c/Gemfile": "", "c/Gemfile.lock": "GEM\n  specs:\n    a (1.0)\n"}
    found, skipped = read(tmp_path, dict.fromkeys(others, "{}") | broken | locked)
    assert found == ["gem/a@1.0"]
    assert all(str(tmp_path / "app" / name) in skipped for name in (*others, *broken))
    assert "c/Gemfile" not in skipped


def test_ranges_are_resolved_at_the_users_registries(tmp_path, loopback):
    rows = [{"vers": "1.0.1"}, {"vers": "1.0.2", "yanked": True}, {"vers": "2.0.0"}]
    loopback.files |= {
        "/ms": json.dumps({"versions": dict.fromkeys(VERSIONS), "dist-tags": {"old": "0.7.0"}}),
        "/gone": json.dumps({"versions": {"1.0.0": {}}}),
        "/ms/-/ms-0.7.3.tgz": ARCHIVE,
        "/ms/-/ms-0.7.0.tgz": ARCHIVE,
        "/it/oa/itoa": "\n".join(map(json.dumps, rows)),
        "/crates/itoa/1.0.1/download": ARCHIVE,
    }
    loopback.python_package("six", {f"six-1.{n}.0.tar.gz": ARCHIVE for n in (10, 11, 12)})
    files = manifest("app", dependencies={"ms": "^0.7.0", "older": "npm:ms@old", "gone": "^2"})
    files |= {"requirements.txt": "six>=1.10,<1.12", "Cargo.toml": '[dependencies]\nitoa="1"'}
    write(tmp_path / "app", files)
    told = memlens("index", "add", "--dependencies", "app", status=2).stderr
    assert "Cannot add pkg:npm/gone. The registry has no release in the range ^2." in told
    added = ["cargo/itoa@1.0.1", "npm/ms@0.7.0", "npm/ms@0.7.3", "pypi/six@1.11.0"]
    assert indexed_locations() == [f"pkg:{purl}" for purl in added]


def test_a_local_version_is_not_taken_for_the_plain_one(tmp_path, loopback):
    loopback.python_package("torch", {"torch-2.3.0.tar.gz": ARCHIVE})
    write(tmp_path / "app", {"requirements.txt": "torch==2.3.0+cu121"})
    assert "no such release" in memlens("index", "add", "--dependencies", "app", status=2).stderr
