"""Code that is credited already: by a notice in its own file, or by the project's notice file."""

import pytest

from memlens.base.storage import data_dir
from tests.copies.samples import GPL_HEADER, KILN, SAMPLES, TIDES, add
from tests.copies.test_deciding import NONE
from tests.support import audit, commit, git, memlens, write

KEPT = "// Copyright 2015-2021 The Harbour Project. All rights reserved.\n// MIT License\n"
BSD_STYLE = """\
// Copyright 2011 The {} Authors. All rights reserved.
// Use of this source code is governed by a BSD-style
// license that can be found in the LICENSE file.
"""


def state(*arguments):
    (copy,) = (f for f in audit(*NONE, *arguments)["findings"] if f["code"] == "copied")
    return copy.get("decision", copy["severity"])


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (KEPT, "attributed"),
        (f"start();\n\n{KEPT}", "attributed"),
        ("/* (c) 2019 Harbour Project <a@b.invalid>, under the MIT licence */\n", "attributed"),
        (KEPT.replace("Harbour", "Meadow"), "note"),
        (KEPT.replace("MIT", "ISC"), "note"),
        (KEPT.replace("MIT License", "Written at MITRE"), "note"),
        ("// Copyright 2019 The Harbour Project\n", "note"),
        (f"const text = `{KEPT}`;\n", "note"),
    ],
)
def test_a_kept_notice_has_the_source_s_holder_and_licence(tmp_path, sources, before, expected):
    write(tmp_path, {"b.js": before + KILN})
    assert state() == expected


@pytest.mark.parametrize(("holder", "expected"), [("Hive", "attributed"), ("Meadow", "note")])
def test_a_notice_may_have_other_years_and_a_loose_licence(tmp_path, sources, holder, expected):
    code = "package hives\n\n" + SAMPLES["hives.go"]
    header = "// Copyright 2009 The Hive Authors.\n// SPDX-License-Identifier: BSD-3-Clause\n"
    write(sources / "hives", {"hives.go": header + code})
    add(data_dir() / "index", sources / "hives")
    write(tmp_path, {"a.go": f"{BSD_STYLE.format(holder)}\n{code}"})
    assert state() == expected


def test_a_header_that_names_nobody_is_no_kept_notice(tmp_path, sources):
    header = "// Copyright 2012 the original author or authors.\n// SPDX-License-Identifier: MIT\n"
    write(sources / "looms", {"looms.rs": header + SAMPLES["looms.rs"]})
    add(data_dir() / "index", sources / "looms")
    write(tmp_path, {"a.rs": header + SAMPLES["looms.rs"]})
    assert state() == "note"


def test_no_credit_settles_a_denied_copy(tmp_path, sources):
    write(tmp_path, {"a.py": GPL_HEADER + TIDES, "NOTICE": f"tides\n{GPL_HEADER}"})
    assert state() == "warning"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("This product includes code from kiln, under the MIT licence.", "attributed"),
        ("- clay (ISC)\n- kiln (MIT)\n", "attributed"),
        ("| kiln | 2.0.0 | MIT |", "attributed"),
        ("## kiln\n\nhttps://example.invalid\n\nMIT License\n", "attributed"),
        ("Copyright (c) 2017 The Harbour Project\n\nThe MIT License", "attributed"),
        ("kiln 2.1.0, Copyright 2019 The Harbour Project", "attributed"),
        ("1. kiln (MIT)\n2. clay (ISC)\n", "attributed"),
        ("- kiln\n  - Licence: MIT\n", "attributed"),
        ("Name: kiln\nVersion: 2\nLicense: MIT\n", "attributed"),
        (f"License notice for kiln\n{'-' * 23}\n\nThe MIT License\n", "attributed"),
        ("kiln\n----\n\nUnclear.\n\nclay\n----\n\nMIT License\n", "note"),
        ("kiln (GPL-3.0)\nclay (MIT)\n", "note"),
        ("  - kiln\n  - clay (MIT)\n", "note"),
        ("It saves wear on the kiln.\n\nMIT License\n", "note"),
        ("- @types/kiln 2.1 (MIT)\n- pkg:npm/kiln.merge@2.1 (MIT)\n", "note"),
        ("See https://example.invalid/meadow/app/kiln for help. MIT License.", "note"),
        ("This product does not contain code from kiln (MIT).", "note"),
        ("This program fires a kiln slowly. It is under the MIT licence.", "note"),
        ("Kiln owners may use this under the MIT licence.", "note"),
        ("- kiln (Apache-2.0)\n- clay (MIT)\n", "note"),
        ("- kiln\n- clay (MIT)\n", "note"),
        ("- kiln-tools (MIT)", "note"),
        ("kiln (MIT): TODO, ask whether we may", "note"),
    ],
)
def test_a_notice_file_credits_what_it_names_as_a_source(tmp_path, sources, text, expected):
    write(tmp_path, {"src/b.js": KILN, "THIRD_PARTY_NOTICES.md": text})
    assert state() == expected


def test_written_notices_credit_what_they_list_unless_work_is_left(tmp_path, sources):
    write(tmp_path, {"b.js": KILN})
    memlens("audit", *NONE, "--format", "notices", "--output", "THIRD-PARTY-NOTICES.txt")
    assert state() == "attributed"
    text = (tmp_path / "THIRD-PARTY-NOTICES.txt").read_text()
    assert memlens("audit", *NONE, "--format", "notices").stdout == text
    for edited in (text.replace("kiln", "clay"), text.replace("--- From", "TO DO: add\n--- From")):
        write(tmp_path, {"THIRD-PARTY-NOTICES.txt": edited})
        assert state() == "note"


def test_only_a_staged_notice_file_counts_for_what_is_staged(tmp_path, sources):
    commit(tmp_path, {"README": ""})
    write(tmp_path, {"b.js": KILN, "NOTICE": "kiln (MIT)"})
    git(tmp_path, "add", "b.js")
    assert state("--staged") == "note"
    git(tmp_path, "add", "NOTICE")
    (tmp_path / "NOTICE").unlink()
    assert state("--staged") == "attributed"
