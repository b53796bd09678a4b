"""An audit leaves out memlens's own pages, and nothing that only looks like one."""

import pytest

from memlens.report.pages import FOLDER
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.own_reports import is_own_script
from tests.copies.conftest import sources  # noqa: F401
from tests.copies.samples import KILN, TIDES
from tests.support import audit, commit, memlens, write

NONE = "--model", "none"
PADDING = f"<p>{'x' * MAX_SEARCHED_BYTES}</p>"


@pytest.fixture
def report(tmp_path, sources):  # noqa: F811
    commit(tmp_path, {"a.py": TIDES})
    return memlens("audit", *NONE, "--format", "html").stdout


def test_the_script_has_its_digest_listed():
    assert is_own_script((FOLDER / "report.js").read_text(encoding="utf-8"))


def test_a_report_changes_nothing_in_the_next_audit(tmp_path, report):
    before = audit(*NONE)
    saved = {"a.html": report, "b.htm": "\ufeff" + report.replace("\n", "\r\n")}
    write(tmp_path, saved | {"huge.html": report + PADDING})
    assert audit(*NONE) == before
    assert "not committed" not in memlens("audit", *NONE, "--format", "html").stdout


def test_a_page_that_looks_like_a_report_hides_no_copy(tmp_path, report):
    inside = report.replace("</script>", f"\n{KILN}</script>")
    beside = report.replace("</main>", f"<script>\n{KILN}</script></main>")
    write(tmp_path, {"inside.html": inside, "beside.html": beside, "huge.html": beside + PADDING})
    found = audit(*NONE)
    assert {f["path"] for f in found["findings"]} == {"a.py", "inside.html", "beside.html"}
    assert [(s["path"], s["effect"]) for s in found["skipped"]] == [("huge.html", "not_searched")]
