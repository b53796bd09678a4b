"""What git tracks is searched, and what cannot be searched fails the gate."""

import json
import shutil
import tomllib

import jsonschema
import pytest

from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.syntax.oversized import MAX_SEARCHED_WORDS
from tests.copies.samples import KILN, SAMPLES, TIDES
from tests.formats.test_formats import SCHEMA
from tests.gate.conftest import SHORT, copies, gate, run, run_gate
from tests.support import commit, git, write

WAYS = (), ("--diff", "HEAD"), ("--staged",)
BINARY = b"\x7fELF\0\0\1"
ODD_ENDINGS = {
    "long line": f'LOGO = "{"QUJD" * 1_500}"\n',
    "large table": "T = [\n" + f'    "{"row " * 250}",\n' * 2_100 + "]\n",
    "deep nest": "x = " + "(\n" * 2_000 + ")\n" * 2_000,
    "long chain": "x = 1" + " \\\n + 1" * 2_000 + "\n",
    "nul": "# \0\n",
}


def stage(folder, files):
    write(folder, files)
    git(folder, "add", "--all", "--force")


@pytest.mark.parametrize("ending", ODD_ENDINGS)
def test_a_file_that_no_model_would_score_gives_the_same_copies(tmp_path, ending):
    write(tmp_path, {"plain.py": SHORT, "odd.py": SHORT + ODD_ENDINGS[ending]})
    report = gate()
    odd, plain = sorted(report["findings"], key=lambda finding: finding["path"])
    assert odd | {"path": "plain.py"} == plain and plain["name"] == "ebb"
    assert report["skipped"] == []
    assert report["coverage"]["examined_lines"] == report["coverage"]["code_lines"]
    assert "tides" in run("explain", "odd.py:2", "--model", "none").stdout


@pytest.mark.parametrize("flags", WAYS)
def test_tracked_code_is_searched_wherever_it_lies(tmp_path, flags):
    files = {
        ".ipynb_checkpoints/a.py": TIDES,
        "__pycache__/a.py": TIDES,
        "a_pb2.py": TIDES,
        "app.min.js": " ".join(KILN.split()) + ";start()" * 300,
        "env/a.py": TIDES,
        "ignored/a.py": TIDES,
        "lib/site-packages/a.py": TIDES,
        "marked.py": f"# @generated\n{TIDES}",
        "node_modules/x/dist/a.js": KILN,
    }
    stage(tmp_path, files | {"env/pyvenv.cfg": "", ".gitignore": "ignored/\nnode_modules/\n"})
    write(tmp_path, {"node_modules/y/b.js": KILN, "env/b.py": TIDES})
    assert sorted(path for path, _ in copies(*flags)) == list(files)
    assert not copies(*flags, *(f"--exclude=/{name.split('/')[0]}" for name in files))


def test_asking_for_packages_loses_no_tracked_file(tmp_path):
    stage(tmp_path, {"node_modules/x/dist/a.js": KILN, "node_modules/x/.gitignore": "dist/\n"})
    assert copies("--vendored") == [("node_modules/x/dist/a.js", 1)]


def test_a_quote_that_misleads_the_tokens_hides_no_function(tmp_path):
    write(tmp_path, {"a.c": "#include <a.h> /* see\n the ` key */\n" + SAMPLES["bells.c"]})
    assert copies() == [("a.c", 3)]
    commit(tmp_path, {})
    write(tmp_path, {"a.c": (tmp_path / "a.c").read_text() + "int more;\n"})
    assert not copies("--diff", "HEAD")


@pytest.mark.parametrize("flags", WAYS)
def test_a_file_that_cannot_be_searched_fails_until_it_is_excluded(tmp_path, flags):
    lost = {
        "src/[a] *.c": BINARY,
        "huge.js": b" " * (MAX_SEARCHED_BYTES + 1),
        "dense.js": "[]" * (MAX_SEARCHED_WORDS // 2 + 1),
        "broken.ipynb": "{",
        "tool": b"#!/usr/bin/env python\n" + BINARY * 99,
    }
    stage(tmp_path, lost | {"new.py": "x = 1\n", "other.cob": BINARY, "empty.ipynb": ""})
    (tmp_path / "nowhere.py").symlink_to("absent.py")
    report = gate(*flags)
    jsonschema.validate(report, SCHEMA)
    message = report["gate"]["message"]
    assert report["gate"]["failed"] and all(name in message for name in lost)
    assert {s["path"] for s in report["skipped"] if s["effect"] == "not_searched"} == set(lost)
    setting = message[message.index("exclude = ") :].removesuffix(".")
    assert len(tomllib.loads(setting)["exclude"]) == len(lost)
    stage(tmp_path, {"memlens.toml": setting})
    assert not copies(*flags)


def test_code_that_a_sparse_checkout_lacks_fails_the_gate(tmp_path):
    commit(tmp_path, {"far/a.py": TIDES, "kept/a.py": "x = 1\n"})
    git(tmp_path, "sparse-checkout", "set", "kept")
    for flags in ((), ("--diff", "HEAD~")):
        assert "Could not be searched: far" in gate(*flags)["gate"]["message"]


def test_outside_a_repository_what_is_passed_over_is_named(tmp_path):
    shutil.rmtree(tmp_path / ".git")
    passed_over = ["build/a.py", ".ipynb_checkpoints/a.py", "env/a.py", "lone.py"]
    write(tmp_path, dict.fromkeys(passed_over, TIDES))
    write(tmp_path, {".gitignore": "build/\nlone.py\nlogs/\n", "env/pyvenv.cfg": "", "logs/a": ""})
    report = gate()
    assert {item["path"] for item in report["skipped"]} == {n.split("/")[0] for n in passed_over}
    assert not report["gate"]["failed"]


def test_if_git_refuses_the_repository_what_it_may_track_fails_the_gate(tmp_path, monkeypatch):
    stage(tmp_path, {".gitignore": "hidden.py\n", "hidden.py": TIDES})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "absent"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    verdict = gate()["gate"]
    assert verdict["failed"] and "hidden.py" in verdict["message"]
    assert "safe.directory" in verdict["message"]
    assert "safe.directory" in run_gate("--diff", "HEAD").stderr
    (tmp_path / "hidden.py").unlink()
    assert not copies()


def test_the_verdict_counts_other_languages_and_says_when_nothing_was_examined(tmp_path):
    write(tmp_path, {"a.cob": "MOVE 1 TO A.\nMOVE 2 TO B.\n"})
    verdict = gate("--diff", "HEAD")["gate"]
    assert not verdict["failed"] and "Passed" not in verdict["message"]
    assert verdict["message"].startswith("Nothing was examined")
    assert "2 lines of COBOL" in verdict["message"]
    message = gate()["gate"]["message"]
    assert message.startswith("Passed") and "2 lines of COBOL" in message


@pytest.mark.parametrize("name", ["::error::x", " ::stop-commands::x", "##[error]x", "##vso[a]x"])
def test_a_file_s_name_is_no_command_to_a_ci_service(tmp_path, name):
    write(tmp_path, {f"{name}.py": TIDES, f"{name}.c": BINARY, f"a\n{name}.py": TIDES})
    write(tmp_path, {"remarks.py": f"# memlens: ignore[copied] {name}\n{TIDES}"})
    forms = "text", "json", "sarif", "html"
    results = {form: run_gate("--diff", "HEAD", "--format", form) for form in forms}
    others = [
        run("explain", f"{name}.py:2", "--model", "none"),
        run("accept", f"{name}.py:2", "--reason", "Ours", "--model", "none"),
        run("audit", f"{name}.absent"),
    ]
    for result in (*results.values(), *others):
        assert result.output
        for line in (result.stdout + "\n" + result.stderr).splitlines():
            assert not line.lstrip().startswith("::") and "##[" not in line
            assert "##vso[" not in line
    assert f"{name}.py" in [f["path"] for f in json.loads(results["json"].stdout)["findings"]]
