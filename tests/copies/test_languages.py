"""Audits of code in languages that have no grammar, as a user runs them."""

import pytest

from memlens.analysis.coverage import Coverage, coverage_of
from memlens.base.storage import data_dir
from memlens.detectors.protocol import Judged
from memlens.syntax import tokens
from memlens.syntax.lexicons import EARLIER_READING
from memlens.syntax.outline import Document, Outliner
from tests.copies.samples import add
from tests.copies.stored import execute
from tests.support import audit, commit, memlens, write

NONE = "--model", "none"
STEPS = """\
  $step = ($target - $core) / 37 + soak_bias($kiln, 219);
  $stress = glaze($kiln, $step * 53, "the cone has slumped early") + 1187;
  $duty = ($step * 4093 + $stress) / (61 - flue_draft($kiln, $core, 14));
  $ramp = damper($duty * 7919, $stress - 271, "close the flue by hand");
  report($kiln, $ramp + $duty * 613, $target / 977 - $step);
"""
BARE = STEPS.replace("$", "")
# What stands above the code, a licence as that language writes one, and a function.
FILES = {
    "kiln.php": ("<?php\n", "# {}\n# {}\n", f"function fire($kiln, $target) {{\n{STEPS}}}\n"),
    "kiln": (
        "#!/usr/bin/perl\n",
        "\n=head1 LICENSE\n\n{}\n\n{}\n\n=cut\n",
        f"sub fire {{\n{STEPS}}}\n",
    ),
    "kiln.ps1": ("", "<#\n{}\n{} #>\n", f"function fire($kiln, $target) {{\n{STEPS}}}\n"),
    "kiln.lua": ("", "--[[ {}\n{} ]]\n", f"function fire(kiln, target)\n{BARE}end\n"),
    "kiln.hs": ("", "-- {}\n-- {}\n", f"fire kiln target = let\n{BARE}  in duty\n"),
}
NOTICE = "Copyright (c) 2019 The Harbour Project", "SPDX-License-Identifier: MIT"


@pytest.fixture
def index(tmp_path_factory):
    files = {
        name: f"{top}{mark.format(*NOTICE)}\n{code}" for name, (top, mark, code) in FILES.items()
    }
    write(source := tmp_path_factory.mktemp("source") / "harbour", files)
    add(data_dir() / "index", source)
    return data_dir() / "index"


def copies(above=""):
    return {
        name: top + above + code.replace("stress", "strain").replace("duty", "share")
        for name, (top, _, code) in FILES.items()
    }


def test_a_renamed_copy_is_found_with_its_licence_and_attributed(tmp_path, index):
    commit(tmp_path, copies())
    report = audit(*NONE)
    found = {f["path"]: (f["name"], f["source"]["licence"]) for f in report["findings"]}
    assert found == dict.fromkeys(FILES, ("fire", "MIT"))
    assert report["coverage"]["code_lines"] == report["coverage"]["by_detector"]["copies"]
    assert not report["skipped"] and not report["index"]["lacking_languages"]
    memlens("audit", *NONE, "--fail-on", "note", status=1)
    memlens("attribute", ".")
    for name, (top, _, _) in FILES.items():
        text = (tmp_path / name).read_text()
        assert text.startswith(top) and f"Text: {NOTICE[0]}\n" in text
    memlens("audit", *NONE, "--fail-on", "note")


def test_an_ignore_comment_accepts_a_copy(tmp_path, index):
    write(tmp_path, {"a.lua": copies("-- memlens: ignore We have leave\n")["kiln.lua"]})
    (finding,) = audit(*NONE)["findings"]
    assert finding["status"] == "accepted"


@pytest.mark.parametrize(
    ("name", "comment"),
    [("a.hs", "{{- {} -}}"), ("a.sql", "-- {}"), ("a.jl", "#= {} =#"), ("a.el", ";; {}")],
)
def test_a_comment_declares_an_origin(tmp_path, name, comment):
    words = "Copied from https://github.com/harbour/kiln/blob/main/fire"
    write(tmp_path, {name: f"{comment.format(words)}\n{FILES['kiln.hs'][2]}"})
    (finding,) = audit(*NONE)["findings"]
    assert finding["code"] == "declared" and finding["source"]["url"] == words.split()[-1]


def test_a_source_that_was_indexed_without_them_is_named_until_it_is_refreshed(tmp_path, index):
    execute(index, "UPDATE sources SET about = json_remove(about, '$.has_all_languages')")
    write(tmp_path, {"a.py": "x = 1\n"})
    assert not audit(*NONE)["index"]["lacking_languages"]
    write(tmp_path, {"a.kt": "val x = 1\n"})
    said = " ".join(memlens("audit", *NONE).stdout.split())
    assert "cannot be found: harbour. `memlens index add` refreshes them." in said
    memlens("index", "add")
    assert not audit(*NONE)["index"]["lacking_languages"]


def test_coverage_says_that_no_model_reads_them():
    document = Document(None, Outliner("a.kt").outline("// a remark\nval x = 1\n"))
    searched = coverage_of(document, {"copies": Judged([2]), "membership": None})
    assert Coverage.total([searched]).fields["not_read_by_model"] == {"Kotlin": 1}
    assert searched.sentence.endswith("No model scored or regenerated 1 line of Kotlin.")
    unsearched = coverage_of(document, {"membership": None})
    assert not unsearched.examined_lines and "1 line of Kotlin" in unsearched.other_languages


def test_a_build_tool_s_script_declares_nothing_but_a_namesake_does(tmp_path):
    header = "#!/bin/sh\n# Copyright 2015 Ada Marsh\n# SPDX-License-Identifier: GPL-3.0-only\n"
    write(
        tmp_path,
        {"a/gradlew": f"{header}# gradlew start up script\nls\n", "gradlew": f"{header}ls\n"},
    )
    report = audit(*NONE)
    assert [finding["path"] for finding in report["findings"]] == ["gradlew"]
    assert [item["path"] for item in report["skipped"] if "tool" in item["reason"]] == ["a/gradlew"]


def test_a_copy_stays_accepted_though_its_raw_string_was_misread_then(tmp_path, monkeypatch):
    code = f'int fire(int kiln) {{\n{BARE}  say(R"x(a "b" c)x");\n  return duty * 3 + ramp;\n}}\n'
    commit(project := tmp_path / "project", {"a.cpp": code})
    write(source := tmp_path / "harbour", {"kiln.cpp": code})
    monkeypatch.chdir(project)
    earlier = tokens._pattern(EARLIER_READING)
    with monkeypatch.context() as then:
        then.setattr(tokens, "_pattern", lambda _: earlier)
        add(tmp_path / "old", source)
        memlens("accept", "a.cpp", "--reason", "We have leave", "--index", tmp_path / "old", *NONE)
    add(tmp_path / "new", source)
    (finding,) = audit(*NONE, "--index", tmp_path / "new")["findings"]
    assert finding["status"] == "accepted"
