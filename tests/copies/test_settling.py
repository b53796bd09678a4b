"""From a copy to a decision: attributing, accepting, and the files to hand over."""

import json
import re
import shlex
import subprocess
import sys
import textwrap

import jsonschema
import pytest

from benchmarks.validators import cyclonedx_faults
from memlens.base.storage import data_dir
from memlens.findings import baseline
from tests.copies.samples import GPL_HEADER, KILN, SAMPLES, TIDES, add, renamed
from tests.copies.test_audit import GATE, NONE
from tests.formats.test_formats import SCHEMA
from tests.support import audit, commit, memlens, refusal, write

HIVES = "package hives\n\n" + SAMPLES["hives.go"]


def settled(*arguments):
    report = audit(*NONE, *arguments)
    jsonschema.validate(report, SCHEMA)
    copies = (finding for finding in report["findings"] if finding["code"] == "copied")
    return {f["path"]: f.get("settled_by", f["severity"]) for f in copies}


def accepted():
    return json.loads(memlens("accepted", "list", "--format", "json").stdout)["accepted"]


def test_the_policy_or_else_the_projects_licence_sets_the_severity(tmp_path, sources):
    commit(tmp_path, {"a.py": TIDES, "b.js": KILN})
    write(tmp_path, {"LICENSE": GPL_HEADER})
    assert settled() == {"a.py": "note", "b.js": "note"}
    assert "licence is now GPL-3.0-only" not in memlens("audit", *NONE, "--diff", "HEAD").stdout
    write(tmp_path, {"c.py": TIDES})
    assert "licence is now GPL-3.0-only" in memlens("audit", *NONE, "--diff", "HEAD").stdout
    write(tmp_path, {"memlens.toml": '[licences]\ndeny = ["MIT"]'})
    text = " ".join(
        memlens("audit", "b.js", *NONE, "--fail-on", "warning", status=1).stdout.split()
    )
    assert (
        "MIT asks you to keep" in text and "does not allow" in text and "not legal advice" in text
    )


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_an_attribution_settles_a_copy_and_keeps_the_file(tmp_path, sources, encoding, newline):
    text = (renamed("kiln.js") + "// déjà vu, à côté de la fenêtre\nstart();").replace(
        "\n", newline
    )
    write(tmp_path, {"b.js": text.encode(encoding)})
    memlens("attribute", ".")
    memlens("attribute", "b.js:7")
    lines = (tmp_path / "b.js").read_bytes().decode(encoding).split(newline)
    assert newline.join(line for line in lines if "SPDX-" not in line) == text
    assert sum("SPDX-" in line for line in lines) == 5
    assert re.search("Harbour Project.*MIT.*kiln 2.1.0", " ".join(lines[:4]))
    memlens("audit", *GATE)


def test_only_a_right_attribution_under_an_allowed_licence_settles(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES, "b.js": KILN})
    assert "stays open" in memlens("attribute", "a.py:1", "b.js:1").stdout
    text = (tmp_path / "b.js").read_text()
    wrong = {"licence": ("MIT", "ISC"), "owner": ("Harbour", "Other"), "end": ("SnippetEnd", "")}
    write(tmp_path, {f"{name}.js": text.replace(*change) for name, change in wrong.items()})
    expected = {"a.py": "warning", "b.js": "attribution"}
    assert settled() == expected | {f"{name}.js": "note" for name in wrong}


def test_an_acceptance_follows_the_code_and_lapses_with_the_licence(tmp_path, sources):
    commit(tmp_path, {"a.py": TIDES})
    memlens("accept", "a.py:3", "--reason", "Bought from its author")
    (tmp_path / "a.py").unlink()
    moved = textwrap.indent(renamed("tides.py").replace(", ", ",  "), "    ")
    write(tmp_path, {"deep/b.py": f"class Tide:\n{moved}"})
    assert "nothing to prune" in memlens("accepted", "prune").stdout
    assert settled() == {"deep/b.py": "baseline"}
    write(sources / "tides", {"tides.py": GPL_HEADER.replace("GPL", "AGPL") + TIDES})
    add(data_dir() / "index", sources / "tides")
    assert settled() == {"deep/b.py": "warning"}
    add(sources / "other", sources / "kiln")
    assert "not in this index" in memlens("accepted", "prune", "--index", sources / "other").stderr
    assert "Would remove" in memlens("accepted", "prune", "--dry-run").stdout and accepted()
    assert "Bought from its author" in memlens("accepted", "prune").stdout
    assert accepted() == []


def test_an_acceptance_is_listed_and_taken_back(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES, "b.js": KILN})
    memlens("audit", *NONE, "--update-baseline", "--reason", "Old")
    tides, kiln = accepted()
    assert f"{kiln['id']}  b.js: copied in kilnCurve, from kiln 2.1.0 (MIT): Old" in (
        memlens("accepted", "list").stdout
    )
    assert "not the id" in refusal("accepted", "remove", tides["id"], "ffffffff")
    memlens("accepted", "remove", tides["id"])
    assert settled() == {"a.py": "warning", "b.js": "baseline"}
    assert "no finding to accept" in refusal("accept", "a.py:99", "--reason", "x", *NONE)


def test_twenty_writers_of_one_baseline_lose_nothing(tmp_path):
    old = [{"fingerprint": str(n), "code": "copied", "reason": "old"} for n in range(10_000)]
    baseline.add(path := tmp_path / baseline.FILENAME, old)
    script = (
        "import pathlib, sys; from memlens.findings import baseline as b;"
        "b.add(pathlib.Path(b.FILENAME), [dict(fingerprint=sys.argv[1], code='a', reason='')])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert (len(baseline.read(path)), [*tmp_path.iterdir()]) == (10_020, [path])


def test_conflict_markers_are_named_and_a_code_may_be_in_capitals(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES, "b.js": "// memlens: ignore[COPIED] ours\n" + KILN})
    memlens("accept", "a.py:1", "--reason", "Ours")
    text = (tmp_path / baseline.FILENAME).read_text()
    write(tmp_path, {baseline.FILENAME: text.replace('"copied"', '"COPIED"')})
    assert settled() == {"a.py": "baseline", "b.js": "comment"}
    write(tmp_path, {baseline.FILENAME: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n"})
    assert "merge conflict" in refusal("audit", *NONE)


def test_every_suggested_command_runs_when_pasted(tmp_path, sources):
    write(tmp_path, {"-it's here.py": TIDES, "b c.js": KILN})
    against = (word for name in ("tides", "kiln") for word in ("--against", sources / name))
    write(sources / "hives", {"hives.go": HIVES})
    add(tmp_path / "other index", sources / "hives")
    flags = *NONE, "--index", "other index", *against
    suggested = re.findall(r": (memlens .*)", memlens("audit", *flags).stdout)
    assert [line.split()[1] for line in suggested] == ["explain", "explain", "attribute", "accept"]
    for line in suggested:
        assert re.search("tides|kiln|Accepted", memlens(*shlex.split(line)[1:]).stdout)
    memlens("audit", *flags, "--fail-on", "note")


@pytest.fixture
def handed_over(tmp_path, sources):
    """Copies under MIT, the GPL, Apache's licence and none, one of them accepted."""
    apache = "// Copyright 2020 The Loom Project\n// SPDX-License-Identifier: Apache-2.0\n"
    write(sources / "looms", {"looms.rs": apache + SAMPLES["looms.rs"], "NOTICE": "Made of flax."})
    write(sources / "hives", {"hives.go": HIVES})
    add(data_dir() / "index", sources / "looms", sources / "hives")
    files = {"a.py": TIDES, "b.js": KILN, "c/d.js": renamed("kiln.js"), "e.go": HIVES}
    write(tmp_path, files | {"f.rs": SAMPLES["looms.rs"]})
    memlens("accept", "a.py:1", "--reason", "Agreed")


def test_the_bill_of_materials_is_valid_and_has_each_copy(tmp_path, handed_over):
    memlens("audit", *NONE, "--output", "bill.cdx.json")
    text = (tmp_path / "bill.cdx.json").read_text()
    assert cyclonedx_faults(text) == []
    bill = json.loads(text)
    places = {
        c["name"]: [own["location"] for own in c["evidence"]["occurrences"]]
        for c in bill["components"]
    }
    assert places == {
        "hives": ["e.go"],
        "kiln": ["b.js", "c/d.js"],
        "looms": ["f.rs"],
        "tides": ["a.py"],
    }
    assert bill["components"][1]["licenses"] == [{"expression": "MIT"}]


def test_the_notices_have_each_copyright_line_and_licence_text(handed_over):
    _, hives, kiln, looms, tides, _ = memlens("audit", *NONE, "--format", "notices").stdout.split(
        "=" * 80
    )
    assert "TO DO" in hives
    assert "(c) 2019 The Harbour Project" in kiln and "Permission is hereby granted" in kiln
    assert "2020 The Loom Project" in looms and "Made of flax" in looms and "END OF TERMS" in looms
    assert "2011 The Tide Table Project" in tides and "GNU GENERAL PUBLIC LICENSE" in tides
