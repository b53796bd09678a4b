"""Each project of a workspace is judged by its own settings, in every front end."""

import json
from pathlib import Path

import pytest
from lsprotocol import types

import memlens as python_api
from memlens.base.bounded import Bounded
from memlens.base.storage import config_dir, data_dir
from memlens.config.settings import Settings
from memlens.detectors.copies import detector
from memlens.licences.catalog import standard_text
from memlens.lsp.preferences import Preferences
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, add
from tests.support import audit, commit, memlens, write

STRICT = 'exclude = ["old/"]\n[licences]\nallow = ["ISC"]\n'
LENIENT = 'exclude = ["drafts/"]\n[licences]\nallow = ["MIT", "GPL-*"]\n'
CODE = {"a.py": TIDES, "b.js": KILN, "old/c.js": KILN, "drafts/d.py": TIDES}
EXPECTED = {
    ("strict/a.py", "warning"),
    ("strict/b.js", "warning"),
    ("strict/drafts/d.py", "warning"),
    ("lenient/a.py", "note"),
    ("lenient/b.js", "note"),
    ("lenient/old/c.js", "note"),
}


@pytest.fixture(autouse=True)
def index(own_folders, tmp_path_factory):
    sources = tmp_path_factory.mktemp("sources")
    write(sources / "tides", {"tides.py": GPL_HEADER + TIDES})
    write(sources / "kiln", {"kiln.js": KILN, "LICENSE": MIT})
    add(data_dir() / "index", sources / "tides", sources / "kiln")


@pytest.fixture
def folders(tmp_path):
    write(tmp_path / "strict", CODE | {"memlens.toml": STRICT})
    write(tmp_path / "lenient", CODE | {"memlens.toml": LENIENT})
    return [tmp_path / "strict", tmp_path / "lenient"]


def severities(*arguments):
    return {(f["path"], f["severity"]) for f in audit(*arguments, "--model=none")["findings"]}


@pytest.mark.parametrize("is_one_folder", [False, True])
async def test_all_front_ends_agree_on_two_projects(start_bare, tmp_path, folders, is_one_folder):
    given = [tmp_path] if is_one_folder else folders

    def shown(path):
        return Path(path).relative_to(tmp_path).as_posix()

    printed = audit(*given, "--model=none")
    assert {(shown(f["path"]), f["severity"]) for f in printed["findings"]} == EXPECTED

    returned = python_api.audit(given, model="none")
    assert {(shown(f.path), f.severity) for f in returned.findings} == EXPECTED

    editor = await start_bare({"model": "none"}, folders=given)
    served = await editor.command("memlens.auditWorkspace")
    paths = {(tmp_path / path).as_uri(): path for path, _ in EXPECTED}
    assert {(paths[f["file"]], f["severity"]) for f in served["findings"]} == EXPECTED

    counts = printed["coverage"]["code_lines"], printed["coverage"]["examined_lines"]
    assert (returned.code_lines, returned.examined_lines) == counts
    assert (served["coverage"]["code_lines"], served["coverage"]["examined_lines"]) == counts
    assert served["copies"] == printed["summary"]["copies"] == len(returned.findings) == 6
    assert len(served["skipped"]) == printed["summary"]["skipped"] == 2
    assert served["headline"] in returned.summary


async def test_a_licence_file_counts_without_a_repository(start_bare, tmp_path):
    write(tmp_path / "app", {"COPYING": standard_text("GPL-3.0-only"), "src/a.py": TIDES})
    assert severities("app") == {("app/src/a.py", "note")}
    explained = memlens("explain", "app/src/a.py:1", "--model=none", "--format=json").stdout
    assert json.loads(explained)["explained"][0]["findings"][0]["severity"] == "note"
    editor = await start_bare({"model": "none"}, folders=[tmp_path / "app"])
    served = await editor.command("memlens.auditWorkspace")
    assert [finding["severity"] for finding in served["findings"]] == ["note"]


def test_a_change_is_judged_by_each_file_s_project(tmp_path, folders):
    commit(tmp_path, {"README": ""})
    write(tmp_path, {"strict/new.js": KILN, "lenient/new.js": KILN, "lenient/drafts/new.js": KILN})
    assert severities("--diff", "HEAD") == {
        ("strict/new.js", "warning"),
        ("lenient/new.js", "note"),
    }


def test_an_inner_project_without_a_policy_keeps_the_outer_one(tmp_path):
    write(
        tmp_path, {"memlens.toml": STRICT, "inner/memlens.toml": "exclude = []", "inner/b.js": KILN}
    )
    assert severities() == {("inner/b.js", "warning")}


def test_vendored_code_does_not_choose_how_it_is_judged(tmp_path):
    write(tmp_path / "vendor/tides", {"memlens.toml": LENIENT, "a.py": TIDES})
    assert severities() == {("vendor/tides/a.py", "warning")}


def test_a_cache_drops_its_oldest_entry():
    cache = Bounded(2)
    for key in "abac":
        cache[key] = True
    assert list(cache) == ["a", "c"]


def test_an_audit_loses_no_finding_to_a_full_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(detector, "_KEPT_DOCUMENTS", 2)
    write(tmp_path, {f"{number}.js": KILN for number in range(5)})
    assert len(python_api.audit(tmp_path, model="none").findings) == 5


async def test_the_editor_follows_an_extended_file(start_bare, tmp_path, uri):
    policy = config_dir() / "policy.toml"
    write(tmp_path, {"memlens.toml": f"extend = '{policy}'"})
    editor = await start_bare({"model": "none"})
    editor.open(uri, KILN)

    def look():
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([]))

    def warnings():
        return [d.severity == types.DiagnosticSeverity.Warning for d in editor.diagnostics(uri)]

    await editor.until(lambda: "is missing" in editor.status.get("message", ""))
    for content, is_denied in (STRICT, True), (LENIENT, False):
        policy.write_text(content)
        look()
        await editor.until(lambda is_denied=is_denied: warnings() == [is_denied])


def test_an_untrusted_workspace_extends_nothing(tmp_path):
    write(tmp_path, {"memlens.toml": 'extend = "policy.toml"', "policy.toml": LENIENT})
    preferences = Preferences({}, {"trusted": False, "extend": str(tmp_path / "policy.toml")})
    assert preferences.load(tmp_path) == Settings()
    assert preferences.files([tmp_path]) == [config_dir() / "memlens.toml"]
