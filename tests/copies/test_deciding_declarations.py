"""Decisions on code that its own comments give to someone else, with or without an index."""

import json

import pytest

from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, renamed
from tests.copies.test_deciding import NONE, accept, handed_over, is_kept_by_prune, only_finding
from tests.support import audit, commit, memlens, write

OURS = {"LICENSE": MIT.replace("Harbour", "Meadow")}
ADDRESS = "https://github.com/harbour/kiln"
LINKED = f"// Copied from {ADDRESS}\n{KILN}"
TAGGED = "// Copyright 2019 The Harbour Project\n// SPDX-License-Identifier: ISC\n" + KILN
UNMATCHED = "\n\ndef brine(pan):\n    return pan.salt / 3\n"


def open_codes():
    return [f["code"] for f in audit(*NONE)["findings"] if f["status"] == "open"]


def test_an_acceptance_follows_the_code_and_lapses_with_the_licence(tmp_path):
    commit(tmp_path, OURS | {"a.py": GPL_HEADER + TIDES})
    assert only_finding()["severity"] == "warning"
    accept("a.py")
    (tmp_path / "a.py").unlink()
    write(tmp_path, {"b.py": GPL_HEADER + renamed("tides.py")})
    assert only_finding()["decision"] == "accepted" and is_kept_by_prune()
    assert "Tide Table Project" in handed_over()
    write(tmp_path, {"b.py": GPL_HEADER.replace("GPL", "AGPL") + TIDES})
    assert only_finding()["status"] == "open" and not is_kept_by_prune()


def test_an_unknown_licence_is_left_to_do_until_it_is_corrected(tmp_path):
    commit(tmp_path, OURS | {"a.js": LINKED})
    memlens("audit", *NONE, "--format", "notices", "--output", "NOTICE")
    notices = (tmp_path / "NOTICE").read_text()
    assert ADDRESS in notices and "TO DO" in notices and only_finding()["status"] == "open"
    (component,) = json.loads(memlens("audit", *NONE, "--format", "cyclonedx").stdout)["components"]
    assert component["externalReferences"][0]["url"] == ADDRESS
    accept("a.js:3", "--licence", "GPL-3.0-only")
    assert (only_finding()["status"], only_finding()["severity"]) == ("open", "warning")
    accept("a.js:3", "--licence", "MIT")
    assert only_finding()["decision"] == "accepted" and "TO DO" not in handed_over()
    accept("a.js:3", "--not-a-copy")
    assert only_finding()["decision"] == "not_a_copy" and ADDRESS not in handed_over()


def test_the_notices_credit_an_allowed_declaration_and_its_own_comment_does_not(tmp_path):
    commit(tmp_path, OURS | {"a.js": TAGGED})
    assert only_finding()["status"] == "open"
    memlens("audit", *NONE, "--format", "notices", "--output", "NOTICE")
    assert only_finding()["decision"] == "attributed"


def test_a_snippet_is_handed_over_once_with_or_without_its_source(tmp_path, sources):
    commit(tmp_path, OURS | {"a.js": KILN})
    memlens("attribute", "a.js")
    assert handed_over().count("Used in: a.js") == 1
    memlens("index", "remove", "kiln")
    assert handed_over().count("Used in: a.js") == 1


def test_doubting_a_denied_licence_does_not_pass_it(tmp_path):
    commit(tmp_path, OURS | {"a.py": GPL_HEADER + TIDES})
    accept("a.py", "--licence", "unknown")
    assert (only_finding()["status"], only_finding()["severity"]) == ("open", "warning")


@pytest.mark.parametrize("terms", [(), ("--not-a-copy",), ("--licence", "MIT")])
def test_a_decision_on_a_declared_copy_holds_without_its_source(tmp_path, sources, terms):
    commit(tmp_path, OURS | {"a.py": GPL_HEADER + TIDES})
    accept("a.py:4", *terms)
    memlens("index", "remove", "tides")
    assert only_finding()["code"] == "declared" and open_codes() == []
    write(tmp_path, {"a.py": GPL_HEADER + TIDES + UNMATCHED})
    assert open_codes() == ["declared"]
    write(tmp_path, {"a.py": GPL_HEADER.replace("GPL", "AGPL") + TIDES})
    assert open_codes() == ["declared"]


@pytest.mark.parametrize(
    ("header", "terms", "expected"),
    [
        (GPL_HEADER, (), []),
        (GPL_HEADER, ("--not-a-copy",), ["copied"]),
        (GPL_HEADER.replace("GPL-3.0-only", "ISC"), (), ["copied"]),
        ("# Copied from https://github.com/harbour/tides\n", (), ["copied"]),
    ],
)
def test_a_decision_on_a_declaration_holds_unless_its_source_tells_more(
    tmp_path, sources, header, terms, expected
):
    memlens("index", "remove", "tides")
    commit(tmp_path, OURS | {"a.py": header + TIDES})
    accept("a.py", *terms)
    memlens("index", "add", str(sources / "tides"))
    assert open_codes() == expected and is_kept_by_prune()


@pytest.mark.parametrize(
    "text", [GPL_HEADER + TIDES + UNMATCHED, GPL_HEADER.replace("GPL", "AGPL") + TIDES]
)
def test_a_copy_does_not_answer_for_more_code_or_stricter_terms(tmp_path, sources, text):
    commit(tmp_path, OURS | {"a.py": text})
    accept("a.py:4")
    assert open_codes() == ["declared"]
    accept("a.py")
    assert open_codes() == []


@pytest.mark.parametrize("before", [" ", "\n# "])
def test_an_ignore_comment_within_a_notice_is_not_handed_over(tmp_path, before):
    header = GPL_HEADER.replace("\n", f"{before}memlens: ignore[declared] Private words\n", 1)
    commit(tmp_path, OURS | {"a.py": header + TIDES})
    assert "Tide Table Project" in handed_over() and "Private" not in handed_over()
