"""Every line is examined, or counted with a reason."""

import json
import os
import random

import jsonschema
import pytest

from benchmarks import packages
from memlens.analysis.coverage import Coverage, coverage_of
from memlens.base.storage import data_dir
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.score import Score, lines_judged
from memlens.detectors.membership.store import save_as_users
from memlens.detectors.protocol import Judged
from memlens.syntax.outline import Document, Outliner
from tests.copies.samples import KILN, TIDES, add
from tests.coverage.test_units import EXPECTED, INPUTS, damaged
from tests.formats.test_formats import SCHEMA
from tests.samples import FRESH_PYTHON, TINY
from tests.source.test_notebooks import notebook
from tests.support import audit, commit, git, memlens, write

NONE = "--model", "none"
GATE = *NONE, "--fail-on", "note"
FOREIGN = {"a.astro": "---\n// a remark\n/* and\n more */\nf(1);\n", "run": "#!/bin/sed\np\n"}


@pytest.fixture
def index(tmp_path_factory):
    write(source := tmp_path_factory.mktemp("source") / "tides", {"tides.py": TIDES})
    add(data_dir() / "index", source)


def copied(report):
    return [finding["path"] for finding in report["findings"]]


def reasons(report):
    rows = report["coverage"]["not_examined"]
    return {(row["reason"], row["language"]): (row["lines"], row["files"]) for row in rows}


def test_the_counts_add_up():
    parts = []
    for seed in range(300):
        generator = random.Random(seed)
        name, text = damaged(seed)
        name = generator.choice([name, name, name, "a.cob"])
        document = Document(None, Outliner(name).outline(text))
        units, scores = (
            document.outline.units,
            [Score(), Score(value=1), Score(value=1, p_value=0.5)],
        )
        scored = [(unit, generator.choice([None, *scores])) for unit in units]
        is_read = not document.outline.problem
        judged = {
            "copies": Judged(document.outline.code_lines) if is_read and seed % 3 == 0 else None,
            "membership": lines_judged(scored) if is_read and seed % 5 else None,
        }
        parts.append(coverage_of(document, judged))
    for own in (*parts, Coverage.total(parts)):
        assert own.code_lines == own.examined_lines + sum(row["lines"] for row in own.not_examined)
        counts = own.by_detector.values()
        assert max(counts, default=0) <= own.examined_lines <= sum(counts)
    assert len({row["reason"] for row in own.not_examined}) >= 7


def test_other_languages_are_counted_in_every_report(tmp_path, index):
    code = {"a.py": '# a remark\n\nx = "# no remark"\n', "b_pb2.py": "y = 1\n", "README": "Words"}
    write(tmp_path, code | FOREIGN | {"c.ipynb": notebook(("code", "%%gnuplot\nplot x"))})
    report, unread = audit(*NONE), "a language that memlens does not read"
    jsonschema.validate(report, SCHEMA)
    assert (report["coverage"]["code_lines"], report["coverage"]["by_detector"]) == (
        7,
        {"copies": 2},
    )
    assert reasons(report) == {
        (unread, "Astro"): (2, 1),
        (unread, "sed"): (1, 1),
        (unread, "gnuplot"): (2, 1),
    }
    for form in ("text", "sarif", "html"):
        assert "Astro" in memlens("audit", *NONE, "--format", form).stdout
    last = memlens("audit", *NONE).stdout.splitlines()[-1]
    assert last == "This is no clearance: it compared 2 lines only with 1 indexed source."


def test_a_gate_over_nothing_cannot_pass_but_an_empty_change_does(tmp_path, index):
    commit(tmp_path, FOREIGN)
    message = memlens("audit", *GATE, status=2).stderr
    assert "no code was examined" in message and "Astro" in message
    memlens("audit", *GATE, "--diff", "HEAD")


def test_git_says_which_files_there_are(tmp_path, tmp_path_factory, index):
    main, config = tmp_path / "main", tmp_path_factory.mktemp("config")
    write(config, {"git/ignore": "everywhere.py\n"})
    commit(main, {".gitignore": "build/\n"})
    git(main, "worktree", "add", "--quiet", linked := tmp_path / "linked")
    write(main, {".git/info/exclude": "local.py\n"})
    write(
        linked, dict.fromkeys(["build/forced.py", "build/b.py", "local.py", "everywhere.py"], TIDES)
    )
    git(linked, "add", "--force", "build/forced.py")
    own = {"XDG_CONFIG_HOME": str(config), "GIT_CONFIG_GLOBAL": os.devnull}
    for flags in ((), ("--diff", "HEAD")):
        assert copied(audit("linked", *NONE, *flags, **own)) == ["linked/build/forced.py"]


def test_what_is_not_checked_out_is_listed(tmp_path, index):
    head = commit(tmp_path, {"kept/a.py": "x = 1\n", "far/deep/b.py": TIDES, "far/c.py": TIDES})
    git(tmp_path, "sparse-checkout", "set", "kept")
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{head},kept/module")
    assert {item["path"]: item["reason"] for item in audit(*NONE)["skipped"]} == {
        "far": "left out of a sparse checkout",
        "kept/module": "a submodule that is not checked out",
    }


def test_named_files_that_did_not_change_can_be_audited(tmp_path, index):
    commit(tmp_path, {"a.py": TIDES, "b.py": TIDES, "README": ""})
    assert copied(audit(*NONE, "--diff", "HEAD", "a.py")) == []
    assert copied(audit(*NONE, "--diff", "HEAD", "--unchanged", "a.py", "README")) == ["a.py"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": f"# memlens: ignore we wrote both\n{TIDES}"},
        {"a.py": TIDES, "memlens.toml": 'exclude = ["a.py"]'},
        {"a.py": TIDES, "memlens.toml": 'own_sources = ["tides"]'},
    ],
    ids=["comment", "setting", "own source"],
)
def test_a_gate_can_refuse_self_approval(tmp_path, index, files):
    commit(tmp_path, {"old.py": f"# @generated\n{TIDES}"})
    write(tmp_path, {"old.py": f"# @generated\n{TIDES}x = 1\n"})
    memlens("audit", *GATE, "--diff", "HEAD", "--no-self-approval")
    write(tmp_path, files)
    memlens("audit", *GATE, "--diff", "HEAD")
    memlens("audit", *GATE, "--diff", "HEAD", "--no-self-approval", status=1)


@pytest.mark.parametrize(
    "files",
    [{"a.py": f"# @generated\n{TIDES}"}, {"a.py": TIDES, "package.json": '{"name": "tides"}'}],
    ids=["generated", "name"],
)
def test_a_marker_or_a_name_approves_no_copy(tmp_path, index, files):
    commit(tmp_path, {"old.py": FRESH_PYTHON})
    write(tmp_path, files)
    for flags in ((), ("--no-self-approval",)):
        memlens("audit", *GATE, "--diff", "HEAD", *flags, status=1)


def test_the_suggested_command_works_for_a_name_like_a_flag(tmp_path, index):
    write(tmp_path, {"-x.py": TIDES})
    command = memlens("audit", *NONE).stdout.partition("side by side: memlens ")[2].split("\n")[0]
    assert "slack_water" in memlens(*command.split(), *NONE).stdout


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "潮の記録が足りないので、表示できません"),
        ("gbk", "潮汐记录太少，无法计算曲线"),  # noqa: RUF001
        ("cp1251", "слишком мало замеров для кривой прилива"),
        ("cp1252", "trop peu de relevés pour la marée"),
        ("utf-16-le", "too few é😋"),
        ("utf-32", "too few é😋"),
    ],
)
def test_other_encodings_give_the_clean_file_s_scores(tmp_path, default_models, encoding, words):
    text = FRESH_PYTHON.replace("é😋", words)
    cells = json.dumps(json.loads(notebook(("code", text))), ensure_ascii=False, indent=1)
    saved = {"saved.py": text, "saved.ipynb": cells}
    write(tmp_path, {n: t.replace("\n", "\r\n").encode(encoding) for n, t in saved.items()})
    write(tmp_path, {"clean.py": text})
    first, *others = ((f["fingerprint"], f["score"], f["end_line"]) for f in audit()["functions"])
    assert others == [first, first]


def test_the_inputs_are_scored_and_a_memorized_script_is_flagged(tmp_path, default_models):
    statements = packages.underscore().read_text().split("function eq(a, b, stack) {\n")[1]
    script = statements.split("\n  }\n")[0].replace("return ", "result = ")
    write(tmp_path, INPUTS | {"script.js": script})
    report = audit()
    jsonschema.validate(report, SCHEMA)
    for row in EXPECTED:
        units = [u for u in report["functions"] + report["blocks"] if u["path"] == row["file"]]
        assert any(
            u["p_value"] and u["start_line"] <= int(row["line"]) <= u["end_line"] for u in units
        )
    assert set(copied(report)) == {"script.js"} and report["summary"]["blocks"]["flagged"]
    line = report["findings"][0]["start_line"]
    assert "unseen blocks" in memlens("explain", f"script.js:{line}", "--no-rename").stdout
    memlens("audit", "--update-baseline", "script.js")
    assert "accepted" in {b["status"] for b in audit("script.js", "--fail-on", "note")["blocks"]}


def test_an_old_calibration_says_that_it_does_not_cover_blocks(tmp_path, tiny_models):
    save_as_users(
        Calibration(tiny_models.identities, [Observation("p", "python", 300, {"pooled": 9})] * 99)
    )
    write(tmp_path, {"a.js": KILN, "b.py": INPUTS["top-level.py"]})
    report = audit(*TINY, "--fail-on", "note")
    assert [u["status"] for u in report["functions"] + report["blocks"]] == [
        "not_flagged",
        "uncalibrated",
    ]
    assert reasons(report) == {("no calibration for blocks", "Python"): (9, 1)}
    assert "does not cover blocks" in memlens("audit", *TINY).stdout


def test_qt_translations_are_not_typescript(tmp_path):
    xml = '<?xml version="1.0"?><!DOCTYPE TS>\n<TS version="2.1"><context></context></TS>\n'
    write(tmp_path, {"app_de.ts": xml, "app.ts": "export const n: number = 1;\n"})
    assert [item["path"] for item in audit("--model", "none")["skipped"]][:1] == ["app_de.ts"]
