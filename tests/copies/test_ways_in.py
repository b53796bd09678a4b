"""Standard input, what is staged, the Python functions, and how a command ends."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import memlens as library
from memlens.base.storage import data_dir
from tests.copies.samples import KILN, TIDES
from tests.copies.test_audit import GATE, NONE
from tests.samples import FRESH_PYTHON, ROOT
from tests.support import audit, commit, git, hear_ctrl_c, memlens, write

MEMLENS = sys.executable, "-m", "memlens"


def paths(*arguments):
    return [finding["path"] for finding in audit(*NONE, *arguments)["findings"]]


@pytest.mark.parametrize("content", [TIDES.encode(), TIDES.replace("\n", "\r\n").encode("utf-16")])
def test_standard_input_stands_for_a_file(tmp_path, sources, content):
    write(tmp_path, {"src/a.py": FRESH_PYTHON})
    command = [*MEMLENS, "audit", "-", "--stdin-filename", "src/a.py", *GATE, "--format", "json"]
    result = subprocess.run(command, input=content, capture_output=True)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["path"], finding["end_line"]) == (1, "src/a.py", 10)
    assert "--stdin-filename NAME" in memlens("audit", "-", status=2).stderr


def test_staged_reads_gits_index_and_not_the_working_tree(tmp_path, sources):
    commit(tmp_path, {"old.py": TIDES, "a.py": FRESH_PYTHON, "dropped.js": KILN, "c.js": ""})
    write(tmp_path, {"a.py": TIDES, "gone.js": KILN + "// new\n" * 99})
    git(tmp_path, "rm", "--cached", "dropped.js")
    git(tmp_path, "add", "a.py", "gone.js")
    write(tmp_path, {"a.py": FRESH_PYTHON, "c.js": KILN, "untracked.js": KILN})
    (tmp_path / "gone.js").unlink()
    assert paths("--staged") == ["a.py", "gone.js"]


def test_a_hook_sees_what_commit_all_is_about_to_commit(tmp_path, sources):
    commit(tmp_path, {"a.py": FRESH_PYTHON})
    hook = tmp_path / ".git/hooks/pre-commit"
    write(hook.parent, {hook.name: f"#!/bin/sh\n{' '.join((*MEMLENS, 'audit --staged', *GATE))}\n"})
    hook.chmod(0o755)
    write(tmp_path, {"a.py": TIDES})
    with pytest.raises(subprocess.CalledProcessError) as failure:
        git(tmp_path, "commit", "--all", "--message", "copy")
    assert "matches tides" in failure.value.stderr


def test_the_python_functions_give_the_reports_findings(tmp_path, sources, capfd):
    write(tmp_path, {"a.py": TIDES})
    (finding,), (expected,) = library.audit(["."], model="none").findings, audit(*NONE)["findings"]
    for name in ("code", "severity", "status", "message", "path", "start_line", "end_line"):
        assert getattr(finding, name) == expected[name]
    assert vars(finding.source).items() <= expected["source"].items()
    settings = {"model": "none", "licences": {"deny": ["MIT"]}}
    report = library.check(KILN, "absent/b.js", against=[sources / "kiln"], **settings)
    assert ([f.severity for f in report.findings], report.examined_lines) == (["warning"], 11)
    assert capfd.readouterr() == ("", "")
    for wrong, message in (
        ({"index": tmp_path / "none"}, "has no index"),
        ({"fpr": 2}, "`fpr` must"),
        ({"a": 1}, "not a setting"),
    ):
        with pytest.raises(library.MemlensError, match=message):
            library.check(KILN, "b.js", **settings | wrong)


def test_the_python_functions_refuse_a_damaged_index_and_none_at_all(sources):
    (data_dir() / "index/catalog.sqlite").write_bytes(b"not a database" * 99)
    with pytest.raises(library.MemlensError, match="damaged"):
        library.check(KILN, "b.js", model="none")
    shutil.rmtree(data_dir() / "index")
    with pytest.raises(library.MemlensError, match="There is no index"):
        library.check(KILN, "b.js", model="none")


def test_the_ending_of_the_output_picks_the_format(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES})
    for name, start in {
        "r.HTML": "<!doctype",
        "r.sarif": '{\n  "$schema',
        "r.txt": "a.py:1",
    }.items():
        memlens("audit", *NONE, "--output", name)
        assert (tmp_path / name).read_text().startswith(start)
    memlens("audit", *NONE, "--output", "r.html", "--format", "text")
    assert (tmp_path / "r.html").read_text().endswith("To review: 1 warning.\n")
    (copy,) = json.loads(memlens("explain", "a.py:2", *NONE, "--format", "json").stdout)[
        "explained"
    ]
    assert (copy["source_text"], copy["findings"][0]["code"]) == (TIDES.strip(), "copied")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(("arguments", "status"), [(GATE, 0), (("--fpr", "2"), 2), (("--x",), 2)])
def test_a_full_log_does_not_change_the_status(tmp_path, sources, arguments, status):
    write(tmp_path, {"a.py": FRESH_PYTHON})
    with open("/dev/full", "w") as full:
        assert subprocess.run([*MEMLENS, "audit", *arguments], stderr=full).returncode == status


def test_ctrl_c_while_it_starts_shows_no_traceback():
    command = (
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "memlens",
        "audit",
        "-",
        "--stdin-filename=a",
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=hear_ctrl_c, **pipes) as process:
        next(line for line in process.stderr if b"click" in line)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130


def test_the_hook_for_copies_needs_only_an_imported_index(tmp_path, tmp_path_factory, sources):
    hooks, elsewhere = tmp_path_factory.mktemp("hooks"), tmp_path_factory.mktemp("data")
    revision = commit(hooks, {(name := ".pre-commit-hooks.yaml"): (ROOT / name).read_bytes()})
    repo = {"repo": str(hooks), "rev": revision, "hooks": [{"id": "memlens-copies"}]}
    commit(tmp_path, {".pre-commit-config.yaml": json.dumps({"repos": [repo]})})
    places = {"MEMLENS_DATA_DIR": str(elsewhere), "PRE_COMMIT_HOME": str(elsewhere / "hooks")}
    memlens("index", "export", hooks / "sources.index")
    memlens("index", "import", hooks / "sources.index", **places)
    write(tmp_path, {"a.py": TIDES})
    git(tmp_path, "add", "a.py")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    result = memlens("run", program=("-m", "pre_commit"), status=1, PATH=path, **places)
    assert "matches tides (GPL-3.0-only)" in result.stdout
