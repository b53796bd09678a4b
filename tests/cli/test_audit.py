import json
import os
import time

import pytest

from memlens.analysis import workspace
from memlens.config.settings import Settings
from memlens.findings import baseline
from memlens.findings.finding import Place
from memlens.syntax.outline import read_outlines
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, TINY, numbered
from tests.source.test_notebooks import notebook
from tests.support import PROCESS, audit, memlens, refusal, write


@pytest.fixture
def project(tmp_path, memorized):
    text = memorized["_.max"] + FRESH_JAVASCRIPT + "function tiny() {}\n"
    write(tmp_path, {"app.js": text, "dist/app.js": text, ".gitignore": "dist/\n"})
    return tmp_path


def test_the_report_lists_every_function_beside_the_count_expected_by_chance(project):
    report = audit(".")
    flagged, fresh, tiny = report["functions"]
    assert [f["status"] for f in (flagged, fresh, tiny)] == ["flagged", "not_flagged", "too_short"]
    assert (flagged["name"], flagged["start_line"], flagged["end_line"]) == ("_.max", 1, 10)
    assert flagged["p_value"] <= 0.01 < fresh["p_value"]
    (finding,) = flagged["findings"]
    assert finding["code"] == "membership"
    assert "pythia-410m" in finding["message"] and "about 1 in" in finding["message"]
    assert report["workspace"]["verdict"] == "inconclusive"
    assert (report["schema"], report["model"]["calibration"]) == (1, "shipped")
    assert (
        report["summary"].items() >= {"scored": 2, "flagged": 1, "expected_by_chance": 0.02}.items()
    )


def test_the_text_report_says_what_it_cannot_show(project):
    text = memlens("audit").stdout
    assert text.startswith("app.js:1: warning[membership] _.max: about 1 in")
    assert "1 of 2 scored functions flagged; 0.02 expected by chance" in text
    assert "not proof" in text and "ends in 2020" in text and "(JavaScript " in text


def test_exit_status_and_output_file(project):
    result = memlens(
        "audit", "--fail-on", "note", "--format", "json", "--output", "r.json", status=1
    )
    assert not result.stdout
    assert json.loads((project / "r.json").read_text())["summary"]["flagged"] == 1
    assert "smallest p-value" in refusal("audit", "--fpr", "0.00001")
    assert "between 0 and 1" in refusal("audit", "--fpr", "nan")


def test_an_uncalibrated_pair_gives_scores_and_cannot_gate(project, tiny_models):
    report = audit(".", *TINY)
    first = report["functions"][0]
    assert (first["status"], first["p_value"], first["findings"]) == ("uncalibrated", None, [])
    assert isinstance(first["score"], float) and report["model"]["calibration"] == "none"
    assert "memlens calibrate" in refusal("audit", *TINY, "--fail-on", "note")


def test_a_function_scores_the_same_however_its_file_was_saved(tmp_path, default_models):
    text = "# première\n\n" + FRESH_PYTHON.replace("😋", "")
    files = {
        "lf.py": text,
        "crlf.py": text.replace("\n", "\r\n"),
        "cr.py": text.replace("\n", "\r"),
        "bom.py": text.encode("utf-8-sig"),
        "utf16.py": text.encode("utf-16"),
        "latin.py": text.encode("latin-1"),
        "unended.py": text.rstrip(),
        "UPPER.PY": text,
        "book.ipynb": notebook(("code", text)),
    }
    write(tmp_path, files)
    functions = audit(".")["functions"]
    assert {function["path"] for function in functions} == set(files)
    assert len({(f["score"], f["start_line"], f["end_line"]) for f in functions}) == 1
    assert functions[0]["start_line"] == 3


def test_bad_files_are_skipped_with_a_reason_and_the_rest_is_audited(project):
    bad = {
        "huge.js": ("x=1;" * 1_250_000, "too large"),
        "app.min.js": ("function a(b){return b+1};" * 400, "minified"),
        "nested.py": ("x = " + "(\n" * 5_000 + ")\n" * 5_000, "levels deep"),
        "chained.js": ("x = 1" + "\n+ 1" * 5_000, "levels deep"),
        "binary.c": (b"\x7fELF\0\0\1", "binary"),
        "blob.py": ("def f():\n    return '" + "a" * 3_000 + "'\n" * 40, "a line of 3,0"),
    }
    write(project, {name: content for name, (content, _) in bad.items()})
    (project / "self.py").symlink_to("self.py")
    os.mkfifo(project / "pipe.py")
    audit("app.js")
    started = time.monotonic()
    report = audit(".")
    assert time.monotonic() - started < 30
    reasons = {item["path"]: item["reason"] for item in report["skipped"]}
    expected = {name: reason for name, (_, reason) in bad.items()}
    expected |= {"self.py": "unreadable", "pipe.py": "not a regular file", "dist": "ignored"}
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reasons[name] for name in expected)
    assert {function["path"] for function in report["functions"]} == {"app.js"}


def test_an_accepted_finding_survives_a_move_and_not_a_change(project, memorized):
    function = read_outlines(project / "app.js")[0].functions[0]
    place = Place(project / "app.js", None, function)
    baseline.accept([(place, "verbatim")], "another code", [project])
    assert audit(".")["summary"]["flagged"] == 1
    baseline.accept([(place, "membership")], "attributed", [project])
    (project / "app.js").unlink()
    write(project, {"lib/moved.js": "\n\n" + memorized["_.max"]})
    (moved,) = audit("lib", "--fail-on", "note")["functions"]
    assert (moved["status"], moved["findings"]) == ("accepted", [])
    assert moved["accepted"][0]["reason"] == "attributed"
    write(
        project, {"lib/moved.js": memorized["_.max"].replace("result.value", "result.value || 0")}
    )
    assert audit("lib")["functions"][0]["status"] == "flagged"


@pytest.mark.parametrize(("code", "status"), [("membership", "accepted"), ("verbatim", "flagged")])
def test_an_ignore_comment_covers_only_its_own_code(tmp_path, memorized, code, status):
    write(tmp_path, {"a.js": f"// memlens: ignore[{code}] vendored\n" + memorized["_.max"]})
    assert audit(".")["functions"][0]["status"] == status


def test_an_unchanged_workspace_is_audited_again_without_a_model(project, request):
    first, own_host = audit("."), request.getfixturevalue("own_host")
    assert audit(".") == first and not list(own_host.iterdir())
    imports = memlens("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "click" in imports and "torch" not in imports


def test_a_workspace_of_several_slices_is_read_whole_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "SLICE_BYTES", 60_000)
    write(tmp_path, {f"{n:02}.py": numbered(n) + "# filler\n" * 3_000 for n in range(12)})
    for n in range(12):  # what changed last is read first
        os.utime(f"{n:02}.py", (0, 2e9 - n))
    slices = list(workspace.Workspace([tmp_path], Settings()).slices())
    assert [d.path.stem for s in slices for d in s.documents] == [f"{n:02}" for n in range(12)]
    assert len(slices) == 5 and slices[-1].before + slices[-1].share == pytest.approx(1)


def test_explain_shows_each_models_probability(project):
    text = memlens("explain", "app.js:3", "--all", "--no-regenerate").stdout
    assert text.startswith("_.max at app.js:1\npythia-410m may have memorized")
    assert all(word in text for word in ("pythia-160m", "1 novel", "0 syntax", "0 repeat"))
    assert "Too short" in memlens("explain", "app.js:17").stdout
    assert "nearest is tiny" in refusal("explain", "app.js:99")
    assert "unreadable" in refusal("explain", "absent.js:1")


def test_code_and_paths_stay_text_in_a_terminal(tmp_path, memorized):
    hostile = FRESH_PYTHON.replace("no room", "\x1b]0;title\x07 [bold]x[/] :smile: <|endoftext|>")
    write(tmp_path, {"a.py": hostile, "[red]\x1b[2J.js": memorized["_.max"]})
    explained, audited = (
        memlens("explain", "a.py:1", "--no-regenerate").stdout,
        memlens("audit").stdout,
    )
    assert "\\x1b]0;title\\x07 [bold]x[/] :smile: <|endoftext|>" in explained
    assert "[red]\\x1b[2J.js:1" in audited
    assert "\x1b" not in explained + audited


def test_a_file_in_the_workspace_is_never_imported(tmp_path, any_models):
    write(tmp_path, {"torch.py": "open('ran', 'w')\n" + FRESH_PYTHON})
    assert audit(".", *any_models, "--no-cache", program=PROCESS)["summary"]["scored"] == 1
    assert not (tmp_path / "ran").exists()
