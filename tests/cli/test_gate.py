"""memlens in a repository: the hook, --diff, baselines and the choice of files."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, ROOT, TINY, numbered
from tests.support import audit, commit, git, hear_ctrl_c, memlens, refusal, write

TINY_FUNCTION = "def tiny():\n    pass\n"


def names(report):
    return [(function["path"], function["name"]) for function in report["functions"]]


def test_a_pasted_function_fails_the_hook_until_it_is_accepted_wherever_it_moves(
    tmp_path, tmp_path_factory, memorized, monkeypatch
):
    hooks = tmp_path_factory.mktemp("hooks")
    revision = commit(hooks, {(name := ".pre-commit-hooks.yaml"): (ROOT / name).read_bytes()})
    config = {
        "repos": [{"repo": str(hooks), "rev": revision, "hooks": [{"id": "memlens-installed"}]}]
    }
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    old = {"old.js": memorized["_.reduce"], "app.js": FRESH_JAVASCRIPT}
    commit(tmp_path, old | {".pre-commit-config.yaml": json.dumps(config)})
    subprocess.run(["pre-commit", "install"], check=True)

    with pytest.raises(subprocess.CalledProcessError) as refused:
        commit(tmp_path, {"app.js": FRESH_JAVASCRIPT + memorized["_.max"]})
    assert "app.js:7: warning[membership] _.max" in refused.value.stderr
    assert "a clean change of 1 scored function fails is about 1.0%" in refused.value.stderr
    assert names(audit("--diff", "HEAD")) == [("app.js", "_.max")]

    memlens("audit", "--diff", "HEAD", "--update-baseline", "--reason", "In NOTICE")
    write(tmp_path, {"untracked.js": memorized["_.map"]})
    git(tmp_path, "add", ".memlens-baseline.json")
    git(tmp_path, "commit", "--message", "accepted")
    (tmp_path / "untracked.js").unlink()
    everything = subprocess.run(
        ["pre-commit", "run", "--all-files"], capture_output=True, text=True
    )
    assert everything.returncode == 1 and "old.js:1: " in everything.stdout

    commit(tmp_path, {"app.js": FRESH_JAVASCRIPT, "lib/moved.js": memorized["_.max"]})
    (moved,) = audit("--diff", "HEAD~", "--fail-on", "note")["functions"]
    assert (moved["path"], moved["accepted"][0]["reason"]) == ("lib/moved.js", "In NOTICE")


def test_a_diff_lists_what_it_exempts(tmp_path, memorized):
    commit(tmp_path, {"a.js": memorized["_.max"], "memlens.toml": "fpr = 0.01"})
    entry = {"fingerprint": "f", "code": "verbatim", "reason": "ours", "name": "other"}
    files = {
        "a.js": "// memlens: ignore[membership] trust me\n" + memorized["_.max"],
        "memlens.toml": 'fpr = 0.001\nexclude = ["third/"]',
        "sub/.memlens-baseline.json": json.dumps({"format": 1, "accepted": [entry]}),
        "third/b.js": memorized["_.max"],
        "c.js": "// @generated\n" + memorized["_.max"],
    }
    write(tmp_path, files)
    report = audit("--diff", "HEAD")
    assert not report["functions"] and [s["path"] for s in report["skipped"]] == [
        "c.js",
        "third/b.js",
    ]
    assert [item["message"] for item in report["diff"]["exemptions"]] == [
        "a comment accepts membership in _.max: trust me",
        'exclude is now ["third/"], and was unset',
        "fpr is now 0.001, and was 0.01",
        "accepts verbatim in other: ours",
    ]
    assert "a.js:2: in this change: a comment" in memlens("audit", "--diff", "HEAD").stdout


def test_a_diff_is_of_this_branch_alone(tmp_path, default_models, monkeypatch):
    git(tmp_path, "init", "--quiet", "--initial-branch", "main")
    write(tmp_path, {"é b.py": TINY_FUNCTION})
    assert names(audit("--diff", "HEAD")) == [("é b.py", "tiny")]
    commit(
        tmp_path,
        {"theirs.py": TINY_FUNCTION, "gone.py": "def gone(): ...\n", "old.py": FRESH_PYTHON},
    )
    git(tmp_path, "branch", "ours")
    commit(tmp_path, {"theirs.py": "def later(): ...\n"})
    git(tmp_path, "switch", "--quiet", "ours")
    git(tmp_path, "mv", "old.py", "renamed.py")
    (tmp_path / "gone.py").unlink()
    commit(tmp_path, {"é b.py": TINY_FUNCTION.replace("\n", "\r\n"), "src/new.py": TINY_FUNCTION})
    write(tmp_path, {"top.py": TINY_FUNCTION})
    assert names(audit("--diff", "main")) == [("src/new.py", "tiny"), ("top.py", "tiny")]
    monkeypatch.chdir("src")
    assert names(audit("--diff", "main")) == [("new.py", "tiny")]
    assert "fetch-depth" in refusal("audit", "--diff=--output=x")


def test_a_move_cannot_slip_code_or_settings_past_a_diff(tmp_path, default_models):
    files = {
        "memlens.toml": 'exclude = ["third/"]',
        "third/x.py": TINY_FUNCTION,
        "made.py": "# @generated\ndef made(): ...\n",
        "a/memlens.toml": 'include = ["*.js"]',
    }
    commit(tmp_path, files)
    git(tmp_path, "mv", "third/x.py", "x.py")
    write(tmp_path, {"made.py": "def made(): ...\n", "a/README": ""})
    commit(tmp_path / "nested", {"n.py": TINY_FUNCTION})
    report = audit("--diff", "HEAD", "a/README", "made.py", "x.py", "nested")
    assert names(report) == [("made.py", "made"), ("x.py", "tiny")]
    assert "another repository" in report["skipped"][0]["reason"]
    git(tmp_path, "mv", "memlens.toml", "memlens.off")
    (exemption,) = audit("--diff", "HEAD")["diff"]["exemptions"]
    assert exemption["message"] == 'exclude is now unset, and was ["third/"]'


def test_a_named_baseline_must_exist_and_keeps_what_it_had(tmp_path, memorized):
    write(tmp_path, {"a.js": memorized["_.max"]})
    assert "not in a git repository" in refusal("audit", "--diff", "HEAD")
    assert "Cannot read ci.json" in refusal("audit", "--baseline", "ci.json")
    earlier = {"fingerprint": "0", "code": "verbatim", "reason": "é", "ticket": 7}
    write(tmp_path, {"ci.json": json.dumps({"format": 1, "accepted": [earlier]})})
    gate = "--baseline", "ci.json", "--fail-on", "note"
    assert audit(*gate, status=1)["gate"]["failed"]
    assert audit(*gate, "--update-baseline") == audit(*gate)
    assert json.loads((tmp_path / "ci.json").read_text())["accepted"][0] == earlier
    assert "named twice" in refusal("audit", *gate, "--output", "ci.json")


@pytest.mark.parametrize(
    ("date", "before", "words"),
    [("2020-12-31", True, "learned it from here"), ("2021-01-01", False, "an earlier source")],
)
def test_a_finding_has_its_age_and_lines_to_search_for(tmp_path, memorized, date, before, words):
    commit(tmp_path, {"a.js": memorized["_.max"]}, date)
    write(tmp_path, {"b.js": memorized["_.max"]})
    dated, new = (function["next_steps"] for function in audit()["functions"])
    assert (dated["age"]["written"], dated["age"]["before_cutoff"]) == (date, before)
    assert "not committed" in new["age"]["message"] and len(dated["search"]) == 3
    lines = memorized["_.max"].split("\n")
    assert all(lines[found["line"] - 1].strip() == found["text"] for found in dated["search"])
    for text in (memlens("audit").stdout, memlens("audit", "--format", "sarif").stdout):
        assert all(w in text for w in (words, "Search public", "memlens explain a.js:1", "rewrite"))


def test_patterns_generated_files_and_packages(tmp_path, default_models):
    files = {
        "src/a.py": f"# Generated by an assistant.\n{TINY_FUNCTION}# Do not edit the list.\n",
        "src/b.go": "// Code generated by stringer. DO NOT EDIT.\npackage b\nfunc f() {}\n",
        "src/c_pb2.py": TINY_FUNCTION,
        "tests/test_a.py": TINY_FUNCTION,
        "node_modules/x/dist/x.js": "function x() {}",
        ".gitignore": "dist/\n",
    }
    write(tmp_path, files)

    def audited(*arguments):
        return [path for path, _ in names(audit(*arguments))]

    reasons = {item["path"]: item["reason"] for item in audit()["skipped"]}
    assert "header" in reasons["src/b.go"] and "name" in reasons["src/c_pb2.py"]
    assert "--vendored" in reasons["node_modules"]
    assert audited("--exclude", "tests/", "--vendored") == ["node_modules/x/dist/x.js", "src/a.py"]
    assert audited("tests", "--exclude", "tests/") == ["tests/test_a.py"]
    assert "No source file here matches" in refusal("audit", "--include", "scr/")
    write(tmp_path, {"memlens.toml": 'include = ["./tests/*.py"]'})
    assert audited(".", "src/b.go") == ["tests/test_a.py", "src/b.go"]


def test_an_interrupted_audit_leaves_its_files_alone_and_resumes(
    tmp_path, tiny_models, empty_cache
):
    files = {"r.json": "earlier", ".memlens-baseline.json": '{"format": 1, "accepted": []}'}
    write(tmp_path, files | {"a.py": "".join(map(numbered, range(8_000, 8_024)))})
    options = *TINY, "--output", "r.json", "--update-baseline"

    def cached():
        return {path: path.stat().st_ino for path in empty_cache.glob("traces/*/[!.]*")}

    command = [sys.executable, "-m", "memlens", "audit", *options]
    with subprocess.Popen(command, preexec_fn=hear_ctrl_c) as process:
        while len(cached()) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and len(before := cached()) < 48
    assert {p.name: p.read_text() for p in tmp_path.iterdir() if p.name != "a.py"} == files
    memlens("audit", *options)
    assert len(cached()) == 48 and before.items() <= cached().items()


def test_models_that_are_carried_offline_keep_the_shipped_calibration(
    tmp_path, default_models, memorized, empty_cache
):
    assert default_models.target.identity in memlens("models", "--download", "pythia-410m").stdout
    for model in default_models.all:
        snapshot = Path("carried/hub", *model.folder.parts[-3:])
        snapshot.mkdir(parents=True)
        for file in model.folder.iterdir():
            if file.is_file():
                (snapshot / file.name).symlink_to(file.resolve())
    write(tmp_path, {"a.js": memorized["_.max"]})
    offline = {"HF_HOME": "carried", "HF_HUB_CACHE": "carried/hub", "HF_HUB_OFFLINE": "1"}
    report = audit("a.js", **offline)
    assert (report["model"]["calibration"], report["summary"]["flagged"]) == ("shipped", 1)
