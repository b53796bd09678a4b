"""A denied copy is settled only with a reason, and a failed gate says how to fix the code."""

import json
import re

import pytest

from memlens.findings.baseline import FILENAME
from tests.copies.samples import TIDES
from tests.gate.conftest import copies, gate, run_gate
from tests.support import commit, write

ALLOWING = '[licences]\nallow = ["GPL-3.0-only"]\n'


@pytest.mark.parametrize(
    "comment", ["ignore", "ignore[copied]", "ignore[copied]: - ...", "ignore[*]"]
)
def test_a_comment_without_a_reason_settles_only_an_allowed_copy(tmp_path, comment):
    write(tmp_path, {"a.py": f"# memlens: {comment}\n{TIDES}"})
    (finding,) = gate()["findings"]
    assert finding["status"] == "open" and "comment does not count" in finding["message"]
    write(tmp_path, {"memlens.toml": ALLOWING})
    assert not copies()


def test_a_baseline_entry_needs_a_reason_and_gaining_one_is_self_approval(tmp_path):
    write(tmp_path, {"a.py": TIDES})
    refused = run_gate("--update-baseline")
    assert refused.exit_code == 2 and "--reason" in refused.stderr
    assert not (tmp_path / FILENAME).exists()
    assert not copies("--update-baseline", "--reason", "Licensed to us")
    reasoned = (tmp_path / FILENAME).read_text()
    commit(tmp_path, {FILENAME: reasoned.replace("Licensed to us", " ")})
    (finding,) = gate()["findings"]
    assert finding["status"] == "open" and "entry does not count" in finding["message"]
    write(tmp_path, {FILENAME: reasoned})
    assert not copies()
    assert gate("--diff", "HEAD", "--no-self-approval")["gate"]["failed"]


def test_a_second_paste_with_the_first_one_s_comment_is_self_approval(tmp_path):
    accepted = f"# memlens: ignore[copied] licensed to us\n{TIDES}"
    commit(tmp_path, {"a.py": accepted})
    write(tmp_path, {"a.py": f"{accepted}\n{accepted}"})
    assert gate("--diff", "HEAD", "--no-self-approval")["gate"]["failed"]


def test_a_failed_gate_leads_with_how_to_fix_the_code(tmp_path):
    write(tmp_path, {"a.py": TIDES})
    message = json.loads(run_gate("--format", "json").stdout)["gate"]["message"]
    assert "as a dependency" in message and "afresh" in message and "accept" not in message
    text = run_gate().stdout
    assert text.index("as a dependency") < text.index("accept")
    assert not re.search(r"renam|reword|rewrite", text)
    write(tmp_path, {"memlens.toml": ALLOWING})
    assert "attribute it" in gate("--fail-on", "note")["gate"]["message"]
