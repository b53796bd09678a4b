"""`memlens index add --cited`. The forges are folders, or a server on loopback."""

import json
import secrets

import pytest
from click.testing import CliRunner

from memlens.base.errors import MemlensError
from memlens.base.storage import data_dir
from memlens.cli import index_cited
from memlens.cli.main import main
from memlens.packages import anonymous_git
from memlens.packages.citations import CitedPackage, CitedRepository, NotFetched, cited_by
from tests.copies.registry import Registry, indexed_locations
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, tarball
from tests.support import audit, commit, git, memlens, serving, write

HUB = "https://github.com"
POTS = f"{HUB}/clay/pots"
LISTING = "/info/refs?service=git-upload-pack"
REWRITTEN = "def level(hour):\n    waves = [hour * n for n in range(4)]\n    return sum(waves)\n"


@pytest.fixture
def redirect(home, monkeypatch):
    """Give what sends git from a forge's address to another."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    write(home, {".gitconfig": ""})

    def to(address, instead_of=f"{HUB}/"):
        git(home, "config", "--global", f"url.{address}.insteadOf", instead_of)

    return to


@pytest.fixture
def pots(tmp_path, redirect):
    redirect(f"{tmp_path}/forge/")
    folder = tmp_path / "forge/clay/pots"
    commit(folder, {"lib/tides.py": GPL_HEADER + TIDES, "kiln.js": KILN, "LICENSE": MIT})
    git(folder, "branch", "--move", "trunk")
    return folder


def citing(link, code=REWRITTEN):
    return f"# Adapted from {link}\n{code}"


def findings():
    return {f["path"]: f for f in audit("app", "--model", "none")["findings"]}


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (f"{POTS}.git", CitedRepository(POTS)),
        ("http://WWW.github.com/clay/pots/tree/a/b/", CitedRepository(POTS, "a/b")),
        (f"{POTS}/blob/v1/a%20b.c?plain=1#L10C2-L20", CitedRepository(POTS, "v1/a b.c", (10, 20))),
        (f"{POTS}/commit/abc1234.patch", CitedRepository(POTS, "abc1234")),
        (f"{POTS}/releases/tag/v1", CitedRepository(POTS, "v1")),
        (
            "https://raw.githubusercontent.com/clay/pots/refs/heads/b/c",
            CitedRepository(POTS, "b/c"),
        ),
        (
            "https://gitlab.com/a/b/c/-/blob/v1/d.c#L3-4",
            CitedRepository("https://gitlab.com/a/b/c", "v1/d.c", (3, 4)),
        ),
        ("https://gitlab.com/a/b/blob/v1/d.c", CitedRepository("https://gitlab.com/a/b", "v1/d.c")),
        (
            "https://codeberg.org/a/b/src/branch/x/d.c",
            CitedRepository("https://codeberg.org/a/b", "x/d.c"),
        ),
        (
            "https://cs.opensource.google/go/x/text/+/refs/tags/v0.3.0:a/b.go;l=5-9",
            CitedRepository("https://go.googlesource.com/text", "v0.3.0/a/b.go", (5, 9)),
        ),
        (
            "https://gist.github.com/me/abcdef12",
            CitedRepository("https://gist.github.com/abcdef12"),
        ),
        ("https://pkg.go.dev/github.com/clay/pots/inner#Fire", CitedRepository(POTS)),
        ("https://pkg.go.dev/a.org/b@v1.0.0/c", CitedPackage("golang", "a.org/b", "v1.0.0", "c")),
        (
            "https://docs.rs/a-b/1.0.0/src/a_b/c.rs.html#3-9",
            CitedPackage("cargo", "a-b", "1.0.0", "src/c.rs", (3, 9)),
        ),
        ("https://www.npmjs.com/package/@a/b/v/1.0.0", CitedPackage("npm", "@a/b", "1.0.0")),
        ("https://pypi.org/project/six/", CitedPackage("pypi", "six")),
    ],
)
def test_what_a_link_means(link, expected):
    assert cited_by(link) == expected


@pytest.mark.parametrize(
    "link",
    [
        "https://github.com.a.invalid/clay/pots",
        "https://notgithub.com/clay/pots",
        "https://github.com@a.invalid/clay/pots",
        "https://a.invalid\\@github.com/clay/pots",
        "https://a.invalid/github.com/clay/pots",
        "https://gitlab.corp.invalid/clay/pots",
        "https://github.com:8443/clay/pots",
        "https://g\u0131thub.com/clay/pots",
        "https://[github.com/clay/pots",
        "ssh://github.com/clay/pots",
        f"{HUB}/clay/%2e%2e/pots",
        f"{HUB}/clay/pots%40a",
        f"{HUB}/clay",
        f"{POTS}/blob/--upload-pack=a/b.c",
        f"{POTS}/blob/a:b/c.c",
        f"{POTS}/pull/1",
        "https://unpkg.com/kiln@^1/a.js",
        "https://pkg.go.dev/corp.invalid/inner",
    ],
)
def test_a_link_that_is_not_followed(link):
    assert isinstance(cited_by(link), NotFetched)


def test_nothing_is_fetched_before_a_yes(tmp_path, pots, monkeypatch):
    links = {"a": POTS, "b": "https://stackoverflow.com/a/1", "c": "https://git.a.invalid/b/c.py"}
    write(tmp_path / "app", {f"{name}.py": citing(link) for name, link in links.items()})
    result = memlens("index", "add", "--cited", "app", status=2)
    assert "give --yes" in result.stderr
    left, _, fetched = result.stdout.partition("To fetch")
    assert f"{POTS}  (app/a.py:1)" in fetched
    assert all(words in left for words in (links["b"], "Stack Overflow", links["c"], "well-known"))
    monkeypatch.setattr(index_cited, "_has_terminal", lambda: True)
    for answer, status in (("\n", 2), ("y\n", 0)):
        assert not (data_dir() / "index").exists()
        asked = CliRunner().invoke(main, ["index", "add", "--cited", "app"], input=answer)
        assert asked.exit_code == status
    assert indexed_locations() == [POTS]


def test_a_declared_finding_becomes_a_copy_or_gains_its_licence_and_lines(tmp_path, pots):
    first = git(pots, "rev-parse", "HEAD")
    git(pots, "branch", "fix/tides")
    commit(pots, {"lib/tides.py": "moved = True\n"})
    files = {
        "copy.py": citing(f"{POTS}/blob/{first[:7]}/lib/tides.py", TIDES),
        "port.py": citing(f"{POTS}/blob/fix/tides/lib/tides.py#L5-L9"),
        "renamed_branch.py": citing(f"{POTS}/blob/master/kiln.js#L900"),
        "whole.py": citing(POTS),
        "terms.py": citing(f"{POTS}/blob/master/LICENSE"),
        "gone.py": citing(f"{POTS}/blob/old/kiln.js"),
    }
    write(tmp_path / "app", files)
    assert {(f["code"], f["source"]["licence"]) for f in findings().values()} == {
        ("declared", None)
    }
    told = memlens("index", "add", "--cited", "app", "--yes", status=2).stderr
    assert f"Cannot add {POTS}@old. The repository has no such branch or tag now." in told
    assert set(indexed_locations()) == {POTS, f"{POTS}@{first}", f"{POTS}@fix/tides"}
    again = memlens("index", "add", "--cited", "app", "--yes", status=2).stdout
    assert "1 had been added before" in again
    assert len(audit("app", "--model", "none")["findings"]) == len(files)
    after = findings()
    copy, port, renamed = (after[f"app/{name}.py"] for name in ("copy", "port", "renamed_branch"))
    assert (copy["code"], copy["declaration"]["line"]) == ("copied", 1)
    assert (port["code"], port["severity"]) == ("declared", "warning")
    assert port["source"]["licence"] == copy["source"]["licence"] == "GPL-3.0-only"
    assert (port["source"]["path"], port["source"]["ranges"]) == ("lib/tides.py", [[5, 9]])
    assert (renamed["source"]["licence"], renamed["source"]["ranges"]) == ("MIT", [])
    licences = [after[f"app/{name}.py"]["source"]["licence"] for name in ("whole", "terms", "gone")]
    assert licences == ["MIT", "MIT", None]


def test_an_acceptance_is_kept_unless_the_link_shows_a_denied_licence(tmp_path, pots):
    files = {
        "allowed.py": citing(f"{POTS}/blob/trunk/kiln.js"),
        "copy.py": citing(f"{POTS}/blob/trunk/lib/tides.py", TIDES),
        "denied.py": citing(f"{POTS}/blob/trunk/lib/tides.py"),
    }
    write(tmp_path / "app", files)
    memlens("accept", "app", "--reason", "Looked at", "--model", "none")
    memlens("index", "add", "--cited", "app", "--yes")
    still_open = [path for path, finding in findings().items() if finding["status"] == "open"]
    assert sorted(still_open) == ["app/copy.py", "app/denied.py"]
    memlens("accept", "app", "--reason", "Agreed with its author", "--model", "none")
    assert all(finding["status"] != "open" for finding in findings().values())


def test_a_packages_page_goes_to_the_users_registry(tmp_path, loopback):
    archive = tarball({"package/kiln.js": KILN, "package/LICENSE": MIT})
    loopback.files |= {
        "/kiln/-/kiln-1.0.0.tgz": archive,
        "/po/ts/pots": json.dumps({"vers": "2.0.0"}),
        "/crates/pots/2.0.0/download": archive,
    }
    links = {
        "a.py": "https://unpkg.com/kiln@1.0.0/kiln.js",
        "b.py": "https://crates.io/crates/pots",
    }
    write(tmp_path / "app", {name: citing(link) for name, link in links.items()})
    memlens("index", "add", "--cited", "app", "--yes")
    sources = [finding["source"] for _, finding in sorted(findings().items())]
    assert [(s["version"], s["licence"]) for s in sources] == [("1.0.0", "MIT"), ("2.0.0", "MIT")]


def test_git_sends_no_login_and_asks_for_none(tmp_path, home, redirect, monkeypatch):
    forge, token, asked = Registry(), secrets.token_hex(8), tmp_path / "asked"
    forge.answers[f"/clay/pots{LISTING}"] = [(401, {"www-authenticate": 'Basic realm="a"'})] * 9
    write(home, {".netrc": f"machine 127.0.0.1 login me password {token}"})
    write(tmp_path, {"ask": f"#!/bin/sh\ntouch {asked}\necho {token}\n", "app/a.py": citing(POTS)})
    (tmp_path / "ask").chmod(0o700)
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(tmp_path / "ask"))
    git(home, "config", "--global", "credential.helper", str(tmp_path / "ask"))
    git(home, "config", "--global", "http.extraHeader", f"Authorization: Bearer {token}")
    with serving(forge.handler()) as url:
        redirect(f"{url}/")
        told = memlens("index", "add", "--cited", "app", "--yes", status=2).stderr
    assert "private or gone" in told
    assert set(forge.logins) == {None} and not asked.exists()


@pytest.mark.parametrize(
    "address", ["git@a.invalid:", "ssh://a.invalid/", "https://me:a@a.invalid/"]
)
def test_a_rewriting_that_would_log_in_is_passed_over(tmp_path, redirect, address):
    redirect(address)
    assert anonymous_git.anonymous(POTS, tmp_path).url == POTS


def test_a_redirect_is_followed_only_to_a_listed_forge(tmp_path, pots, redirect):
    forge, other = Registry(), Registry()
    with serving(forge.handler()) as url, serving(other.handler()) as elsewhere:
        redirect(f"{url}/old/", f"{HUB}/old/")
        forge.answers[f"/old/a{LISTING}"] = [(301, {"location": POTS + LISTING})] * 2
        forge.answers[f"/old/b{LISTING}"] = [(301, {"location": f"{elsewhere}/a/b{LISTING}"})] * 2
        assert anonymous_git.reach(f"{HUB}/old/a", tmp_path)[1] == {"trunk"}
        with pytest.raises(MemlensError, match="other than a repository on a public forge"):
            anonymous_git.reach(f"{HUB}/old/b", tmp_path)
    assert not other.asked
