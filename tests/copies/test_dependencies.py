"""Which of a project's dependencies are fetched, and from where."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from memlens.base.errors import MemlensError
from memlens.packages import registries
from memlens.packages.dependencies import read_dependencies
from memlens.packages.ecosystems import common
from tests.copies.samples import manifest
from tests.support import serving, write

PYPI, NPM, CARGO, GEM = map(common.public_registry, ("pypi", "npm", "cargo", "gem"))
CORP = "https://corp.invalid/repo"
GO_MOD = "module a.invalid/me\nrequire (\n\tcorp.invalid/team/inner v1.0.0\n\ta.invalid/b v1.0.0\n)"
WANTS_INNER = manifest("app", dependencies={"@corp/inner": "1.0.0"})
POM = (
    "<project><repositories><repository><url>URL</url></repository></repositories><dependency>"
    "<groupId>g</groupId><artifactId>inner</artifactId><version>1</version></dependency></project>"
)
FEEDS = '<configuration><packageSources><add key="a" value="URL"/></packageSources></configuration>'


pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def registry():
    """Give the URL of a registry that has no package, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            files = f"http://127.0.0.1:{self.server.server_port}/corp/files"
            resources = [{"@type": "PackageBaseAddress/3.0.0", "@id": files}]
            self.send_response(200 if self.path.endswith(".json") else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"dl": files, "resources": resources}).encode())

    with serving(Handler) as url:
        yield url, asked


def read(tmp_path, files, url=CORP):
    write(tmp_path / "app", {name: text.replace("URL", url) for name, text in files.items()})
    return read_dependencies(tmp_path / "app")


def fetch(purls, folder):
    for purl in purls:
        with pytest.raises(MemlensError, match=r"404|no such release"):
            registries.download_package(registries.parse(purl), folder)


@pytest.mark.parametrize(
    ("name", "text", "purl"),
    [
        (
            "requirements.txt",
            "-e .\nSix[x]==1.16.0 \\\n --hash=sha256:0",
            "pypi/six@1.16.0?checksum=sha256:0",
        ),
        ("requirements.txt", f"-i {PYPI}\nsix==1", "pypi/six@1"),
        ("pyproject.toml", '[project]\ndependencies = ["six>=1"]', "pypi/six?range=%3E%3D1"),
        (
            "uv.lock",
            f'[[package]]\nname="a"\nversion="1"\nsource={{registry="{PYPI}"}}\n'
            '[[package]]\nname="me"\nversion="1"\nsource={editable="."}',
            "pypi/a@1",
        ),
        (
            "package-lock.json",
            '{"packages": {"": {}, "node_modules/@a/b": {"version": "1.0.0"}}}',
            "npm/%40a/b@1.0.0",
        ),
        ("package.json", '{"dependencies": {"alias": "npm:a@1.2.0"}}', "npm/a@1.2.0"),
        ("yarn.lock", '"@a/b@^1":\n  version "1.2.0"\n', "npm/%40a/b@1.2.0"),
        ("yarn.lock", '"alias@npm:a@^1", a@^1:\n  version "1.2.0"\n', "npm/a@1.2.0"),
        (
            "yarn.lock",
            '"alias@npm:a@^1":\n  version: 1.2.0\n  resolution: "a@npm:1.2.0"',
            "npm/a@1.2.0",
        ),
        ("pnpm-lock.yaml", "packages:\n  a@1.2.0:\n    resolution: {}", "npm/a@1.2.0"),
        (
            "pnpm-lock.yaml",
            "overrides:\n  b@1: 2\npackages:\n  /a/1.2.0_c@1.0.0: {}",
            "npm/a@1.2.0",
        ),
        (
            "Cargo.lock",
            f'[[package]]\nname="a"\nversion="1"\nsource="registry+{CARGO}"\n'
            '[[package]]\nname="me"\nversion="1"',
            "cargo/a@1",
        ),
        (
            "go.mod",
            "module a.invalid/me\nrequire (\n\ta.invalid/b v1.0.0 // indirect\n)",
            "golang/a.invalid/b@v1.0.0",
        ),
        (
            "go.mod",
            "require a.invalid/b v1\nexclude a.invalid/d v1\nreplace a.invalid/b => c.invalid v2",
            "golang/c.invalid@v2",
        ),
        ("Gemfile.lock", "GEM\n  specs:\n    a (1.0-java)\n      b (>= 1)\n", "gem/a@1.0"),
        ("Gemfile.lock", f"GEM\n  remote: {GEM}/\n  specs:\n    a (1.0)\n", "gem/a@1.0"),
        (
            "pom.xml",
            "<project><properties><v>2</v></properties><dependency><groupId>g</groupId>"
            "<artifactId>a</artifactId><version>${v}</version></dependency></project>",
            "maven/g/a@2",
        ),
        ("a.csproj", '<PackageReference Include="A" Version="1.0" />', "nuget/A@1.0"),
    ],
)
def test_lock_files_and_manifests(tmp_path, name, text, purl):
    write(tmp_path, {name: text.replace("\n", "\r\n").encode("utf-8-sig")})
    assert read_dependencies(tmp_path).purls == [f"pkg:{purl}"]


def test_the_public_registry_is_known_under_each_of_its_names(tmp_path):
    hosts = [common.host_of(NPM), *(h for h in common._other_public_hosts("npm") if "*" not in h)]
    hosts = [host for host in hosts if "(" not in host]
    lock = "".join(
        f'a{n}@1:\n  version "1.0.0"\n  resolved "https://{host}/a{n}/-/a{n}-1.0.0.tgz"\n'
        for n, host in enumerate(hosts)
    )
    assert len(read(tmp_path, {"yarn.lock": lock}).purls) == len(hosts) > 1
    assert not common.is_public("npm", f"{NPM}.corp.invalid/")


# Projects that take `inner` from the registry at URL, by the user's file that could name it too.
PRIVATE = {
    ".npmrc": [
        WANTS_INNER | {".npmrc": "registry=URL"},
        {"deep/package.json": WANTS_INNER["package.json"], ".npmrc": "@corp:registry = URL/"},
        WANTS_INNER | {".yarnrc": '"@corp:registry" "URL"'},
        WANTS_INNER | {".yarnrc.yml": "npmScopes:\n  corp:\n    npmRegistryServer: URL"},
        WANTS_INNER
        | {
            "package-lock.json": '{"packages": {"node_modules/@corp/inner": '
            '{"version": "1.0.0", "resolved": "URL/@corp/inner/-/inner-1.0.0.tgz"}}}'
        },
        {"yarn.lock": 'inner@1:\n  version "1.0.0"\n  resolved "URL/inner/-/inner-1.0.0.tgz#0a"'},
        {"pnpm-lock.yaml": "packages:\n  inner@1.0.0:\n    resolution: {tarball: 'URL/inner/-/i'}"},
    ],
    ".pip/pip.conf": [
        {"requirements.txt": "inner==1\n--extra-index-url URL"},
        {"requirements.txt": "-i URL\n-r requirements-a.txt", "requirements-a.txt": "inner"},
        {"pyproject.toml": '[project]\ndependencies=["inner"]\n[[tool.uv.index]]\nurl="URL"'},
        {
            "pyproject.toml": '[tool.poetry.dependencies]\ninner={version="1", source="a"}\n'
            '[[tool.poetry.source]]\nname="a"\nurl="URL"\npriority="explicit"'
        },
        {"requirements.txt": "inner", "Pipfile": '[[source]]\nurl="URL"'},
        {
            "uv.lock": '[[package]]\nname="inner"\nversion="1"\nsource={registry="URL"}',
            "requirements.txt": "Inner==1",
        },
        {"poetry.lock": '[[package]]\nname="inner"\nversion="1"\nsource={type="legacy",url="URL"}'},
        {"pylock.toml": '[[packages]]\nname="inner"\nversion="1"\nwheels=[{url="URL/a.whl"}]'},
        {
            "Pipfile.lock": '{"_meta": {"sources": [{"name": "a", "url": "URL"}]},'
            '"default": {"inner": {"version": "==1", "index": "a"}}}'
        },
    ],
    ".cargo/config.toml": [
        {"Cargo.lock": '[[package]]\nname="inner"\nversion="1"\nsource="sparse+URL/"'}
    ],
    ".gemrc": [{"Gemfile.lock": "GEM\n  remote: URL/\n  specs:\n    inner (1.0)\n"}],
    ".m2/settings.xml": [
        {"pom.xml": POM},
        {"gradle.lockfile": "g:inner:1=a", "build.gradle": 'maven { url = uri("URL") }'},
    ],
    ".nuget/NuGet/NuGet.Config": [
        {
            "a.csproj": '<Project><PackageReference Include="inner" Version="1"/></Project>',
            "nuget.config": FEEDS.replace("URL", "URL/index.json"),
        }
    ],
}
USER_SETTINGS = {
    ".npmrc": "@other:registry=URL",
    ".pip/pip.conf": "[global]\nextra-index-url = URL",
    ".cargo/config.toml": '[registries.a]\nindex="sparse+URL/"',
    ".gemrc": ":sources:\n- URL\n",
    ".m2/settings.xml": "<settings><repository><url>URL</url></repository></settings>",
    ".nuget/NuGet/NuGet.Config": FEEDS.replace("URL", "URL/index.json"),
}


@pytest.mark.parametrize(
    ("settings", "files"), [(name, files) for name, each in PRIVATE.items() for files in each]
)
def test_a_private_registry_is_asked_only_if_the_user_names_it(
    tmp_path, home, registry, monkeypatch, settings, files
):
    url, asked = registry
    for name in ("PIP_INDEX_URL", "npm_config_registry"):
        monkeypatch.setenv(name, f"{url}/public")
    found = read(tmp_path, files, f"{url}/corp")
    assert not found.purls and "inner" in found.skipped[0].lower()
    assert "only the project's files name" in found.skipped[0]
    write(home, {settings: USER_SETTINGS[settings].replace("URL", f"{url}/corp")})
    found = read(tmp_path, files, f"{url}/corp")
    assert not found.skipped and all("127.0.0.1" in purl for purl in found.purls)
    fetch(found.purls, tmp_path)
    assert "inner" in asked[-1] and all(path.startswith("/corp/") for path in asked)


@pytest.mark.parametrize(
    "files",
    [
        manifest("app", dependencies={"inner": "file:../inner"}),
        manifest("app", dependencies={"inner": "team/inner#main"}),
        manifest("app", dependencies={"inner": "workspace:*"}),
        manifest("app", dependencies={"inner": "1.0.0"}, resolutions={"inner": "link:../inner"}),
        manifest("app", dependencies={"inner": "*"}) | {"a/package.json": '{"name": "inner"}'},
        {"yarn.lock": '"inner@git+ssh://git@corp.invalid/inner.git":\n  version "2.0.0"'},
        {"yarn.lock": '"@a/inner@npm:^1, @a/inner@workspace:a":\n  version: 0.0.0-use.local'},
        {"package-lock.json": '{"dependencies": {"inner": {"version": "file:../inner"}}}'},
        {"pnpm-lock.yaml": "packages:\n  inner@file:a:\n    resolution: {directory: a}"},
        {"requirements.txt": "inner @ git+https://corp.invalid/inner"},
        {"requirements.txt": "-e git+https://me:made-up@corp.invalid/inner"},
        {"requirements.txt": "inner-1.0-py3-none-any.whl"},
        {"requirements.txt": "--no-index\n-f wheels\ninner"},
        {"pyproject.toml": '[tool.poetry.dependencies]\ninner={path="../inner"}'},
        {"pyproject.toml": '[project]\ndependencies=["Inner"]\n[tool.uv.sources]\ninner={git="a"}'},
        {"pylock.toml": '[[packages]]\nname="inner"\nversion="1"\nvcs={url="URL"}'},
        {"pdm.lock": '[[package]]\nname="inner"\nversion="1"\npath="../inner"'},
        {"Cargo.lock": '[[package]]\nname="inner"\nversion="1"\nsource="git+URL/registry"'},
        {"go.mod": "require a.invalid/inner v1.0.0\nreplace a.invalid/inner => ../inner"},
        {"go.mod": "require a.invalid/inner v1.0.0", "a/go.mod": "module a.invalid/inner"},
        {"Gemfile.lock": "GIT\n  remote: URL\n  specs:\n    inner (1.0)\n"},
    ],
)
def test_what_comes_from_no_registry_is_skipped_and_named(tmp_path, files):
    found = read(tmp_path, files)
    assert not found.purls and "inner" in found.skipped[0].lower()
    assert "made-up" not in found.skipped[0]


def test_a_private_scope_leaves_the_other_packages_public(tmp_path):
    files = manifest("app", dependencies={"@corp/inner": "1.0.0", "kiln": "1.0.0"})
    found = read(tmp_path, files | {".npmrc": "@corp:registry=https://me:made-up@corp.invalid"})
    assert found.purls == ["pkg:npm/kiln@1.0.0"]
    assert "corp.invalid" in found.skipped[0] and "made-up" not in found.skipped[0]


@pytest.mark.parametrize("is_written", [False, True], ids=["environment", "file"])
@pytest.mark.parametrize(
    ("settings", "hosts"),
    [
        ({"GOPRIVATE": "other.invalid,*p.invalid/team"}, ["a.invalid"]),
        ({"GONOPROXY": "corp.invalid"}, ["a.invalid"]),
        ({"GOPRIVATE": "corp.invalid/te"}, ["a.invalid", "corp.invalid"]),
        ({"GOPRIVATE": "corp.invalid", "GONOPROXY": "none"}, ["a.invalid", "corp.invalid"]),
        ({"GOPROXY": "off"}, []),
        ({"GOPROXY": "direct,http://127.0.0.1"}, []),
    ],
)
def test_gos_settings_keep_modules_from_the_proxy(
    tmp_path, home, registry, monkeypatch, settings, hosts, is_written
):
    url, asked = registry
    settings = {"GOPROXY": f"{url},direct"} | settings
    write(home, {"env": "".join(f"{name}={value}\n" for name, value in settings.items())})
    for name, value in ({"GOENV": str(home / "env")} if is_written else settings).items():
        monkeypatch.setenv(name, value)
    found = read(tmp_path, {"go.mod": GO_MOD})
    fetch(found.purls, tmp_path)
    if "corp.invalid" not in hosts:
        assert "corp.invalid/team/inner" in found.skipped[0]
        with pytest.raises(MemlensError, match="keeps it from the module proxy"):
            registries.download_package(registries.parse("pkg:golang/corp.invalid/team/a@v1"), home)
    assert [path.split("/")[1] for path in asked] == hosts


def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_read(tmp_path):
    write(tmp_path, {"notes": "inner"})
    files = {"requirements.txt": "six==1", "requirements-a.txt": "-r ../notes", "package.json": "{"}
    found = read(tmp_path, files)
    assert found.purls == ["pkg:pypi/six@1"]
    assert "package.json" in found.skipped[0] and "requirements-a.txt" in found.skipped[1]
    with pytest.raises(MemlensError, match="cannot be read"):
        read_dependencies(tmp_path / "app/package.json")
