"""Registries that are busy, want a login, or send other bytes than a lock file expects."""

import base64
import hashlib
import io
import json
import secrets
import time
import zipfile

import pytest
import stamina

from memlens.base.errors import MemlensError
from memlens.base.storage import data_dir
from memlens.packages import registries
from memlens.packages.client import ATTEMPTS
from memlens.packages.credentials import Credentials
from memlens.packages.dependencies import read_dependencies
from tests.copies.registry import ARCHIVE, Registry
from tests.copies.samples import KILN, tarball
from tests.support import memlens, serving, write

KILN_PURL, KILN_PATH = "pkg:npm/kiln@1.0.0", "/kiln/-/kiln-1.0.0.tgz"
TOKEN = secrets.token_hex(5)
FEED = '<configuration><packageSources><add key="a" value="URL/index.json"/></packageSources>'


def encoded(content):
    return base64.b64encode(content).decode()


BASIC = f"Basic {encoded(f'me:{TOKEN}'.encode())}"


def download(purl, folder):
    return registries.download_package(registries.parse(purl), folder)[1].read_bytes()


def zipped(files):
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return buffer.getvalue()


def test_a_busy_registry_is_asked_again_a_few_times(tmp_path, loopback):
    loopback.files[KILN_PATH] = ARCHIVE
    loopback.answers[KILN_PATH] = [(503, {})] * 9
    with pytest.raises(MemlensError, match=f"answered 503, {ATTEMPTS} times"):
        download(KILN_PURL, tmp_path)
    assert len(loopback.asked) == ATTEMPTS
    loopback.answers[KILN_PATH] = [(429, {}), (200, {"content-length": 9}), (503, {})]
    assert download(KILN_PURL, tmp_path) == ARCHIVE


def test_retry_after_is_honoured_unless_it_is_long(tmp_path, loopback):
    loopback.files[KILN_PATH] = ARCHIVE
    loopback.answers[KILN_PATH] = [(429, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"})]
    with pytest.raises(MemlensError, match="asks for a wait of"):
        download(KILN_PURL, tmp_path)
    loopback.answers[KILN_PATH], start = [(429, {"retry-after": "1"})], time.monotonic()
    with stamina.set_testing(False):
        assert download(KILN_PURL, tmp_path) == ARCHIVE
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_name_does_not_go_on_when_a_private_index_fails(tmp_path, loopback, monkeypatch, status):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{loopback.url}/corp")
    loopback.answers["/corp/inner/"] = [(status, {})] * 9
    with pytest.raises(MemlensError, match=f"answered {status}"):
        download("pkg:pypi/inner@1", tmp_path)
    assert set(loopback.asked) == {"/corp/inner/"}


@pytest.mark.parametrize(
    ("name", "text", "header"),
    [
        (".npmrc", "//corp.invalid/repo/:_authToken=${KILN_KEY}", f"Bearer {TOKEN}"),
        (".npmrc", f"//corp.invalid/:_auth = {BASIC[6:]}", BASIC),
        (
            ".npmrc",
            f"//corp.invalid/:username=me\n//corp.invalid/:_password={encoded(TOKEN.encode())}",
            BASIC,
        ),
        (".yarnrc.yml", f"npmRegistryServer: URL\nnpmAuthToken: {TOKEN}", f"Bearer {TOKEN}"),
        (".netrc", f"machine corp.invalid login me password {TOKEN}\ndefault password b", BASIC),
        (".pip/pip.conf", f"[global]\nindex-url = https://me:{TOKEN}@corp.invalid/simple", BASIC),
        (".config/uv/uv.toml", '[[index]]\nname = "our-own"\nurl = "URL"', BASIC),
        (".cargo/config.toml", f'[registries.a-b]\nindex="sparse+URL/"\ntoken="{TOKEN}"', TOKEN),
        (
            ".m2/settings.xml",
            "<settings><mirror><id>a</id><url>URL</url></mirror><servers><server><id>a</id>"
            "<username>me</username><password>${env.KILN_KEY}</password></server></servers>"
            "</settings>",
            BASIC,
        ),
        (
            ".nuget/NuGet/NuGet.Config",
            f'{FEED}<packageSourceCredentials><a><add key="Username" value="me"/><add value='
            '"%KILN_KEY%" key="ClearTextPassword"/></a></packageSourceCredentials></configuration>',
            BASIC,
        ),
    ],
    ids=range(10),
)
def test_a_credential_is_for_its_own_host_alone(home, monkeypatch, name, text, header):
    for variable in ("KILN_KEY", "UV_INDEX_OUR_OWN_PASSWORD"):
        monkeypatch.setenv(variable, TOKEN)
    monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
    write(home, {name: text.replace("URL", "https://corp.invalid/repo")})
    header_for = Credentials().header_for
    assert header_for("https://corp.invalid/repo/kiln") == header
    for other in (
        "http://corp.invalid",
        "https://corp.invalid.a.invalid",
        "https://a.corp.invalid",
    ):
        assert header_for(f"{other}/repo/kiln") is None


def test_a_login_is_sent_and_is_neither_shown_nor_kept_nor_redirected(tmp_path, home, loopback):
    elsewhere, address = Registry(), loopback.url.removeprefix("http:")
    elsewhere.files["/a.tgz"], loopback.required_login = ARCHIVE, f"Bearer {TOKEN}"
    # The project's own file has no say.
    write(tmp_path, {".npmrc": f"{address}/:_authToken={TOKEN}"})
    assert "have no credentials for it" in memlens("index", "add", KILN_PURL, status=2).stderr
    write(home, {".npmrc": f"{address}/:_authToken={TOKEN}x"})
    refused = memlens("index", "add", KILN_PURL, status=2).stderr
    assert "401 to the credentials in your settings" in refused and TOKEN not in refused
    write(home, {".npmrc": f"{address}/:_authToken={TOKEN}"})
    with serving(elsewhere.handler()) as url:
        loopback.answers[KILN_PATH] = [(302, {"location": f"{url}/a.tgz"})]
        assert TOKEN not in memlens("index", "add", KILN_PURL).stderr
    assert elsewhere.logins == [None]
    stored = (file for file in data_dir().rglob("*") if file.is_file())
    assert not any(TOKEN.encode() in file.read_bytes() for file in stored)


def test_a_login_in_an_indexs_address_is_used_and_is_in_no_package_url(
    tmp_path, loopback, monkeypatch
):
    monkeypatch.setenv("PIP_INDEX_URL", loopback.url.replace("//", f"//me:{TOKEN}@"))
    loopback.required_login = BASIC
    loopback.python_package("kiln", {"kiln-1.tar.gz": ARCHIVE})
    write(tmp_path, {"requirements.txt": f"-i {loopback.url}\nkiln==1"})
    (purl,) = read_dependencies(tmp_path / "requirements.txt").purls
    assert TOKEN not in purl and download(purl, tmp_path) == ARCHIVE


MODULE_FILES = {"a.invalid/kiln@v1.0.0/kiln.js": KILN, "a.invalid/kiln@v1.0.0/LICENSE": "words"}
MODULE_LISTING = "".join(
    f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n"
    for name, text in sorted(MODULE_FILES.items())
)
SHA1, SHA256 = hashlib.sha1(ARCHIVE).hexdigest(), hashlib.sha256(ARCHIVE).hexdigest()
SHA512 = encoded(hashlib.sha512(ARCHIVE).digest())
NPM_ENTRY = {"version": "1.0.0", "integrity": f"sha512-{SHA512}"}
PYTHON_ENTRY = 'name="kiln"\nversion="1.0.0"\n'
LOCKS = {
    "package-lock.json": json.dumps({"packages": {"node_modules/kiln": NPM_ENTRY}}),
    "yarn.lock": f'kiln@1:\n  version "1.0.0"\n  resolved "URL{KILN_PATH}#{SHA1}"',
    "pnpm-lock.yaml": f"packages:\n  kiln@1.0.0:\n    resolution: {{integrity: sha512-{SHA512}}}",
    "bun.lock": json.dumps({"packages": {"kiln": ["kiln@1.0.0", "", {}, f"sha512-{SHA512}"]}}),
    "requirements.txt": f"kiln==1.0.0 --hash=sha256:{'0' * 64} \\\n --hash=sha256:{SHA256}",
    "uv.lock": f'[[package]]\n{PYTHON_ENTRY}source={{registry="URL"}}\n'
    f'sdist={{hash="sha256:{SHA256}"}}',
    "poetry.lock": f'[[package]]\n{PYTHON_ENTRY}files=[{{file="a", hash="sha256:{SHA256}"}}]',
    "pylock.toml": f'[[packages]]\n{PYTHON_ENTRY}sdist={{hashes={{sha256="{SHA256}"}}}}',
    "Pipfile.lock": json.dumps(
        {"default": {"kiln": {"version": "==1.0.0", "hashes": [f"sha256:{SHA256}"]}}}
    ),
    "Cargo.lock": f'[[package]]\n{PYTHON_ENTRY}source="sparse+URL/"\nchecksum="{SHA256}"',
    "Gemfile.lock": "GEM\n  remote: URL/\n  specs:\n    kiln (1.0.0)\n\n"
    f"CHECKSUMS\n  kiln (1.0.0) sha256={SHA256}\n",
    "go.mod": "require a.invalid/kiln v1.0.0",
    "packages.lock.json": json.dumps(
        {"dependencies": {"net": {"Kiln": {"resolved": "1.0.0", "contentHash": SHA512}}}}
    ),
}


@pytest.fixture
def feed(home, loopback):
    resources = [{"@type": "PackageBaseAddress/3.0.0", "@id": f"{loopback.url}/flat"}]
    loopback.files["/index.json"] = json.dumps({"resources": resources})
    settings = f"{FEED}</configuration>".replace("URL", loopback.url)
    write(home, {".nuget/NuGet/NuGet.Config": settings})


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_files_checksum_is_verified(tmp_path, home, loopback, feed, name):
    def serve(archive, module_files):
        paths = [KILN_PATH, "/crates/kiln/1.0.0/download", "/gems/kiln-1.0.0.gem"]
        loopback.files |= dict.fromkeys([*paths, "/flat/kiln/1.0.0/kiln.1.0.0.nupkg"], archive)
        loopback.files["/a.invalid/kiln/@v/v1.0.0.zip"] = zipped(module_files)
        loopback.python_package("kiln", {"kiln-1.0.0.tar.gz": archive})

    digest = encoded(hashlib.sha256(MODULE_LISTING.encode()).digest())
    sums = f"a.invalid/kiln v1.0.0 h1:{digest}\na.invalid/kiln v1.0.0/go.mod h1:{encoded(b'a')}\n"
    write(tmp_path / "app", {name: LOCKS[name].replace("URL", loopback.url), "go.sum": sums})
    write(home, {".gemrc": f":sources:\n- {loopback.url}\n"})
    (purl,) = read_dependencies(tmp_path / "app").purls
    serve(tarball({"package/kiln.js": "other()"}), MODULE_FILES | {"more.go": ""})
    with pytest.raises(MemlensError, match="does not match its checksum"):
        download(purl, tmp_path)
    serve(ARCHIVE, MODULE_FILES)
    assert download(purl, tmp_path)


@pytest.mark.parametrize("stated", ["", f"#sha256={SHA256}"], ids=["bare", "with hashes"])
def test_the_file_that_was_locked_is_taken(tmp_path, loopback, stated):
    files = {"kiln-1.tar.gz": b"not locked", f"kiln-1-py3-none-any.whl{stated}": ARCHIVE}
    loopback.python_package("kiln", files)
    assert download(f"pkg:pypi/kiln@1?checksum=sha256:{SHA256}", tmp_path) == ARCHIVE


def test_a_nuget_package_with_no_source_says_so(tmp_path, loopback, feed):
    place = f'<repository type="git" url="https://a.invalid/kiln" commit="{"a" * 40}"/>'
    loopback.files |= {
        "/flat/kiln/index.json": json.dumps({"versions": ["1.0.0", "2.1.0", "2.2.0-rc", "3.0.0"]}),
        "/flat/kiln/2.1.0/kiln.2.1.0.nupkg": zipped({"lib/Kiln.dll": "MZ", "Kiln.nuspec": place}),
    }
    write(tmp_path / "app", {"a.csproj": '<PackageReference Include="Kiln" Version="2.*"/>'})
    told = memlens("index", "add", "--dependencies", "app", status=2).stderr
    assert "pkg:nuget/Kiln@2.1.0. This NuGet package has no source code" in told
    assert f"https://a.invalid/kiln@{'a' * 40}" in told
