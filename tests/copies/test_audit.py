import json
import re

import jsonschema

from benchmarks import demo, packages
from memlens.base.storage import data_dir
from tests.copies.samples import KILN, TIDES, add, manifest, renamed, tarball
from tests.formats.test_formats import SCHEMA
from tests.samples import FRESH_PYTHON
from tests.source.test_notebooks import notebook
from tests.support import audit, commit, memlens, refusal, write

NONE = "--model", "none"
GATE = *NONE, "--fail-on", "note"


def listed(report):
    return [(f["path"], f["status"], f["source"]["name"]) for f in report["findings"]]


def test_every_report_names_the_source_and_the_licence(tmp_path, sources):
    write(tmp_path, {"a.py": FRESH_PYTHON + renamed("tides.py"), "b.js": renamed("kiln.js")})
    report = audit(*NONE)
    jsonschema.validate(report, SCHEMA)
    gpl, mit = report["findings"]
    assert (gpl["code"], gpl["severity"], mit["severity"]) == ("copied", "warning", "note")
    assert (gpl["path"], gpl["start_line"], gpl["end_line"]) == ("a.py", 7, 16)
    place = {"name": "tides", "path": "tides.py", "start_line": 3, "end_line": 12}
    assert gpl["source"].items() >= (place | {"licence": "GPL-3.0-only"}).items()
    forms = {f: memlens("audit", *NONE, "--format", f).stdout for f in ("text", "sarif", "html")}
    jsonschema.validate(json.loads(forms["sarif"]), json.loads(packages.sarif_schema().read_text()))
    for text in forms.values():
        for words in ("kiln 2.1.0", "GPL-3.0-only", "The Harbour Project"):
            assert words in " ".join(text.split())
    assert all("Searched kiln 2.1.0 and tides" in forms[form] for form in ("text", "html"))
    assert '<span class="renamed">readings</span>' in forms["html"]


def test_explain_marks_the_differences(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES.replace("window", "span").replace("< 3", "< 5")})
    shown = memlens("explain", "a.py:4", *NONE, COLUMNS="200").stdout
    assert re.findall(r"(?m)^ *([~!]) (\d+)", shown) == [("!", "3"), ("~", "9"), ("~", "10")]
    assert re.search(r"span = divmod.* 11 +window = divmod", shown)


def test_the_gate_goes_by_licence_and_never_imports_torch(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES, "b.js": KILN})
    memlens("audit", "b.js", *NONE, "--fail-on", "warning")
    timed = "-X", "importtime", "-m", "memlens"
    imports = memlens("audit", *NONE, "--fail-on", "warning", status=1, program=timed).stderr
    assert " numpy\n" in imports and not re.search(r" (torch|transformers)\n", imports)


def test_with_no_index_it_says_so_once_and_no_gate_passes(tmp_path):
    write(tmp_path, {"a.py": TIDES, "b.js": KILN})
    for form in ("text", "json"):
        result = memlens("audit", *NONE, "--format", form)
        told = " ".join((result.stdout if form == "text" else result.stderr).split())
        assert told.count("memlens index add --starter") == 1
    assert "would pass any code" in refusal("audit", *GATE)


def test_against_is_for_one_run(tmp_path):
    write(tmp_path, {"app/a.js": KILN, "kiln-1.0.tgz": tarball({"kiln/kiln.js": KILN})})
    assert listed(audit("app", *NONE, "--against", "kiln-1.0.tgz")) == [
        ("app/a.js", "open", "kiln")
    ]
    assert audit("app", *NONE)["findings"] == []
    add(data_dir() / "index", "kiln-1.0.tgz")
    twice = audit("app", *NONE, "--against", "kiln-1.0.tgz")
    assert (twice["index"]["sources"], twice["findings"][0]["other_sources"]) == (["kiln 1.0"], [])
    assert "--against" in refusal("audit", *NONE, "--against", "missing")


def test_an_acceptance_outlasts_renaming_and_lapses_with_the_licence(tmp_path, sources):
    write(tmp_path, {"a.js": KILN})
    memlens("audit", *NONE, "--update-baseline", "--reason", "Attributed")
    write(tmp_path, {"a.js": "\n\n" + renamed("kiln.js")})
    assert listed(audit(*GATE)) == [("a.js", "accepted", "kiln")]
    add(data_dir() / "index", sources / "kiln", licence="AGPL-3.0-only")
    assert listed(audit(*GATE, status=1)) == [("a.js", "open", "kiln")]


def test_a_comment_accepts_a_copy(tmp_path, sources):
    write(tmp_path, {"a.py": f"# memlens: ignore[copied] we wrote both\n{TIDES}"})
    assert listed(audit(*GATE)) == [("a.py", "accepted", "tides")]


def test_diff_reports_only_what_the_change_copied(tmp_path, sources):
    commit(tmp_path, {"a.py": TIDES, "b.js": "start();\n"})
    script = "\n".join(KILN.splitlines()[1:-2])
    write(tmp_path, {"a.py": FRESH_PYTHON + TIDES, "b.js": f"start();\n{script}"})
    assert listed(audit(*NONE, "--diff", "HEAD")) == [("b.js", "open", "kiln")]


def test_a_project_matches_neither_itself_nor_its_releases(tmp_path, sources):
    write(tmp_path, {"kiln.js": KILN, "a.py": TIDES, **manifest("kiln", "3.0.0")})
    add(data_dir() / "index", tmp_path)
    report = audit(*NONE)
    assert listed(report) == [("a.py", "open", "tides")]
    assert "kiln 2.1.0" in report["index"]["own_sources"]


def test_files_as_people_save_them(tmp_path, sources):
    crlf = TIDES.replace("\n", "\r\n")
    saved = {"bom": crlf.encode("utf-8-sig"), "wide": crlf.encode("utf-16"), "bare": TIDES.strip()}
    write(tmp_path, {f"{name}.py": content for name, content in saved.items()})
    write(tmp_path, {"cells.ipynb": notebook(("code", TIDES))})
    findings = audit(*NONE)["findings"]
    assert [(f["start_line"], f["end_line"]) for f in findings] == [(1, 10)] * 4
    assert len({json.dumps([f["source"], f["match"]]) for f in findings}) == 1


def test_a_source_s_words_stay_text(tmp_path):
    odd = "<img src=x>[red][a](b)\x1b[2J"
    files = {f"top/{odd}.js": f"// Copyright 2020 {odd}\n" + KILN.replace(";", f"; // {odd}", 1)}
    write(
        tmp_path,
        {"a.js": KILN, "odd.tgz": tarball(files | {"top/package.json": json.dumps({"name": odd})})},
    )
    outputs = [
        memlens("index", "add", "odd.tgz").stderr,
        memlens("index", "list", COLUMNS="300").stdout,
        memlens("audit", *NONE).stdout,
        memlens("explain", "a.js:2", *NONE).stdout,
    ]
    assert all("<img src=x>[red][a](b)" in text and "\x1b" not in text for text in outputs)
    html = memlens("audit", *NONE, "--format", "html").stdout
    assert "&lt;img src=x&gt;" in html and "<img src=x" not in html and "\x1b" not in html
    (run,) = json.loads(memlens("audit", *NONE, "--format", "sarif").stdout)["runs"]
    assert "[a](b)" not in run["results"][0]["message"]["text"]


def test_each_kind_of_evidence_reports_on_the_other(tmp_path, tmp_path_factory, memorized):
    data = tmp_path_factory.mktemp("data") / "train.jsonl"
    data.write_text("".join(json.dumps({"text": t}) + "\n" for t in (KILN, memorized["_.max"])))
    write(tmp_path, {"a.js": demo.renamed_function(), "b.js": memorized["_.max"], "c.js": KILN})
    write(tmp_path, {"d.js": memorized["_.sortedIndex"]})
    findings = {(f["path"], f["code"]): f for f in audit("--against", data)["findings"]}
    assert findings["a.js", "copied"]["row"] == findings["b.js", "membership"]["row"] == 2
    assert findings["b.js", "copied"]["model_knows"] is True
    assert findings["c.js", "copied"]["model_knows"] is False
    assert findings["d.js", "membership"]["in_index"] is False


def test_outside_a_project_only_the_audited_folder_is_one_s_own(tmp_path):
    write(tmp_path, {"mine/a.py": TIDES, "mine/b.py": TIDES, "theirs/c.py": TIDES})
    findings = audit("mine", *NONE, "--against", ".")["findings"]
    assert [finding["source"]["path"] for finding in findings] == ["theirs/c.py"] * 2
