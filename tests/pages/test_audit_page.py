"""What the HTML audit says. clients/vscode/test/report.test.mjs uses it in a browser."""

import html
import re

import pytest

from memlens.report.audit_page import excerpts
from memlens.report.audit_page.excerpts import allowance, excerpt, plain_rows
from tests.copies.conftest import sources  # noqa: F401
from tests.copies.samples import KILN, TIDES
from tests.support import commit, memlens, write

NONE = "--model", "none"
OURS = "def fee(berth):\n    return berth.length * 3\n"
pytestmark = pytest.mark.usefixtures("sources")


def page(*arguments, status=0):
    """Give the words of an audit's page."""
    markup = memlens("audit", *NONE, "--format", "html", *arguments, status=status).stdout
    body = markup[markup.index("<body>") : markup.rindex("<script>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.mark.parametrize(
    ("files", "headline"),
    [
        ({"a.py": TIDES}, "Code under a licence that is not allowed was found in 1 place."),
        ({"a.js": KILN}, "1 note is open, and no warning."),
        ({"a.js": KILN, "b.c": b"\0"}, "The audit is incomplete: some code could not be searched."),
        ({"a.cob": "STOP RUN.\n"}, "No code was examined."),
        ({"a.py": OURS}, "Nothing was found in what was searched."),
    ],
)
def test_the_verdict_is_the_worst_that_is_true(tmp_path, files, headline):
    write(tmp_path, files)
    words = page()
    assert headline in words and "This is no clearance" in words


def test_settled_copies_are_not_counted_as_none(tmp_path):
    write(tmp_path, {"a.py": f"# memlens: ignore[copied] Agreed with its author\n{TIDES}"})
    words = page()
    assert "Every finding is settled. Code from 1 source was found: 1 copy." in words
    assert "Accepted, though under a licence that is not allowed: 1 place." in words
    assert "Reason: “Agreed with its author”" in words
    assert "0 open copies found" in memlens("audit", *NONE).stdout


def test_it_names_the_commit_the_part_and_each_policy(tmp_path):
    inner = {"lab/memlens.toml": '[licences]\nallow = ["GPL-*"]\n', "lab/a.py": TIDES}
    head = commit(tmp_path, {"b.py": OURS, **inner})
    words = page(tmp_path)
    assert f"Commit {head} Date" in words and " lab/a.py:1-10 " in words
    assert "Policy Allowed: permissive" in words and "In lab : Allowed: only GPL-*." in words
    write(tmp_path, {"c.js": KILN})
    words = page("--diff", "HEAD")
    assert "with code that is not committed" in words and "Only what changed since HEAD" in words
    assert "Covers Only lab Date" in page("lab")


def test_a_credit_to_a_source_that_the_index_lacks_is_among_the_sources(tmp_path):
    tags = "SnippetBegin", "License-Identifier: MIT", "SnippetComment: From moon 2.0, moon.py:1-2"
    opening = "".join(f"# SPDX-{tag}\n" for tag in tags)
    write(tmp_path, {"a.py": f"{opening}{OURS}# SPDX-SnippetEnd\n"})
    assert re.search(r"State moon 2.0 MIT Allowed .* 1 attributed In 1 file; declared", page())


def test_the_budget_is_shared_and_every_cut_says_so():
    most, page_size = excerpts.MAX_FINDING_CHARACTERS, excerpts.PAGE_CHARACTERS
    assert allowance([100, 10 * most], 0) == most
    assert allowance([1_000] * 1_000 + [most] * 100, 0) == (page_size - 1_000_000) // 100
    assert allowance([most] * 5_000, 0) == excerpts.MIN_FINDING_CHARACTERS
    shown = excerpt(plain_rows("a = 1\n" * 100, 1), 200)
    numbers = [row.cells[0].number for row in (*shown.start, *shown.end)]
    assert numbers == [*range(1, 9), 99, 100] and "lines 9-98" in shown.cut
    (row,) = plain_rows("x" * 1_500, 1)
    assert row.cells[0].text == "x" * 1_000 + " … 500 more characters not shown"
