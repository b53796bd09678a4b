"""Decisions on code that its own comments give to someone else. There is no index and no model."""

import json

from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, renamed
from tests.copies.test_deciding import NONE, accept, handed_over, is_kept_by_prune, only_finding
from tests.support import commit, memlens, write

OURS = {"LICENSE": MIT.replace("Harbour", "Meadow")}
ADDRESS = "https://github.com/harbour/kiln"
LINKED = f"// Copied from {ADDRESS}\n{KILN}"
TAGGED = "// Copyright 2019 The Harbour Project\n// SPDX-License-Identifier: ISC\n" + KILN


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
