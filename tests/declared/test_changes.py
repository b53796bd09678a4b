"""Declarations under --diff and --staged, and taking one away."""

import pytest

from tests.copies.samples import MIT
from tests.declared.conftest import AGPL, OURS, TAG, TIDE
from tests.support import audit, commit, git, write

ANSWER = "# From https://stackoverflow.com/a/1234567\n"
NOTE = "# Copied from https://github.com/estuary/tidekit\n"


@pytest.fixture(params=[("--diff", "HEAD"), ("--staged",)], ids=["diff", "staged"])
def changed(request, project):
    """Commit some files, change them, and give the report. None stands for a file that goes."""

    def run(before, after):
        commit(project, before)
        write(project, {name: text for name, text in after.items() if text is not None})
        for name in (name for name, text in after.items() if text is None):
            (project / name).unlink()
        git(project, "add", "--all")
        return audit("--model", "none", *request.param)

    return run


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        (AGPL + TIDE, AGPL + TIDE.replace("29.53", "29.5"), []),
        (ANSWER + TIDE, f"{OURS}\n\n{ANSWER}{TIDE}", []),
        (NOTE + TIDE, NOTE.replace("Copied", "Adapted") + TIDE, []),
        (OURS, f"{OURS}\n\n{ANSWER}{TIDE}", ["warning"]),
        (TIDE, NOTE + TIDE, ["note"]),
        (NOTE + TIDE, NOTE + AGPL + TIDE, ["warning"]),
        (AGPL + "x = 1\n", f"{AGPL}x = 1\n{TIDE}", ["warning"]),
    ],
)
def test_only_what_is_new_counts(changed, before, after, severities):
    report = changed({"a.py": before}, {"a.py": after})
    assert [finding["severity"] for finding in report["findings"]] == severities
    assert not exemptions(report)


def exemptions(report):
    return [(e["kind"], e["path"]) for e in report["diff"]["exemptions"]]


PADDING = "".join(f"# Remark number {n} on the tides.\n" for n in range(40))


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        (AGPL + TIDE, {"a.py": TIDE}, "a.py"),
        (NOTE + TIDE, {"a.py": TIDE}, "a.py"),
        (AGPL + TIDE, {"a.py": f"# {TAG} MIT\n{TIDE}"}, "a.py"),
        (AGPL + TIDE, {"a.py": f"# {TAG} AGPL-3.0-only OR ISC\n{TIDE}"}, "a.py"),
        (AGPL + TIDE, {"a.py": None, "b.py": TIDE}, "b.py"),
        (AGPL + PADDING + TIDE, {"a.py": None, "b.py": TIDE}, "b.py"),
        (ANSWER + TIDE, {"a.py": f"{ANSWER}x = 1\n\n{TIDE}"}, "a.py"),
        (AGPL + TIDE, {"a.py": None}, None),
        (f"{OURS}\n\n{ANSWER}{TIDE}", {"a.py": OURS}, None),
        (AGPL + TIDE, {"a.py": None, "lib/b.py": AGPL + TIDE}, None),
        (f"# Copyright 2020 Harbour\n{TIDE}", {"a.py": TIDE}, None),
    ],
)
def test_undeclaring_code_that_stays_is_self_approval(changed, before, after, path):
    assert exemptions(changed({"a.py": before}, after)) == ([("comment", path)] if path else [])


def test_so_is_removing_a_library_s_licence_file(changed):
    before = {"vendor/tidekit/LICENSE": "AGPL-3.0-only\n", "vendor/tidekit/a.py": TIDE}
    report = changed(before, {"vendor/tidekit/LICENSE": MIT})
    assert exemptions(report) == [("comment", "vendor/tidekit/LICENSE")]
