"""Under --diff and --staged, only new code counts, and it is judged by what will be committed."""

import subprocess

import pytest

from memlens.findings.baseline import FILENAME
from tests.copies.samples import KILN, TIDES, manifest, renamed
from tests.gate.conftest import FLOOD, copies, gate, run_gate
from tests.samples import FRESH_PYTHON
from tests.source.test_notebooks import notebook
from tests.support import commit, git, memlens, write

DIFF = "--diff", "HEAD"
APART = "".join(f"def ours{n}(a):\n    return [a.b{n} + {n} for _ in a] * 2\n" * 9 for n in (1, 2))
STILL_OLD = {
    "comments": TIDES.replace("\n", "  # noted\n"),
    "layout": TIDES.replace(", ", ",\n            ").replace('"', "'").replace(" * ", "*"),
    "brackets": TIDES.replace("< 3:", "< (3):").replace("return ", "return (")[:-1] + ")\n",
    "names": renamed("tides.py"),
    "moved": FRESH_PYTHON + "class A:\n" + "".join(f"    {s}\n" for s in TIDES.splitlines()),
    "our line": TIDES.replace("    window =", "    print('at', drift)\n    window ="),
    "shorter": "".join(TIDES.splitlines(keepends=True)[:-1]),
    "generated": f"# @generated\n{TIDES}",
}


@pytest.mark.parametrize("edit", STILL_OLD)
def test_an_edit_does_not_make_an_old_copy_new(tmp_path, edit):
    commit(tmp_path, {"a.py": TIDES})
    write(tmp_path, {"a.py": STILL_OLD[edit]})
    assert copies() and not copies(*DIFF)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TIDES, TIDES + TIDES),
        (TIDES, f"{TIDES}\n\n{FLOOD}"),
        ("".join(TIDES.splitlines(keepends=True)[:-1]), TIDES),
        (f'"""\n{TIDES}"""\n', TIDES),
        ("".join(f"# {line}\n" for line in TIDES.splitlines()), TIDES),
    ],
    ids=["twice", "next function", "one more line", "was a string", "was a comment"],
)
def test_more_of_a_source_is_new(tmp_path, before, after):
    commit(tmp_path, {"a.py": before})
    write(tmp_path, {"a.py": after})
    assert copies(*DIFF)


def test_of_two_like_copies_the_new_one_is_reported(tmp_path):
    accepted = f"# memlens: ignore[copied] licensed to us\n{TIDES}"
    commit(tmp_path, {"a.py": APART + accepted, "b.py": TIDES + APART})
    write(tmp_path, {"a.py": TIDES + APART + accepted, "b.py": TIDES + APART + TIDES})
    assert sorted(copies(*DIFF)) == [("a.py", 1), ("b.py", (TIDES + APART).count("\n") + 1)]


def test_a_second_paste_in_another_cell_is_new(tmp_path):
    commit(tmp_path, {"a.ipynb": notebook(("code", TIDES))})
    write(tmp_path, {"a.ipynb": notebook(("code", "x = 1"), ("code", f"# noted\n{TIDES}"))})
    assert not copies(*DIFF)
    write(tmp_path, {"a.ipynb": notebook(("code", TIDES), ("code", TIDES))})
    assert [finding["cell"] for finding in gate(*DIFF)["findings"]] == [2]


@pytest.mark.parametrize(
    "files",
    [
        {"memlens.toml": 'exclude = ["a.py"]'},
        {"pyproject.toml": '[tool.memlens]\nexclude = ["a.py"]'},
        {"memlens.toml": '[licences]\nallow = ["GPL-3.0-only"]'},
        {"memlens.toml": 'own_sources = ["tides"]'},
        manifest("app", license="GPL-3.0-only"),
    ],
    ids=["exclude", "pyproject", "policy", "own sources", "licence"],
)
def test_staged_code_is_judged_by_staged_settings(tmp_path, files):
    write(tmp_path, {"a.py": TIDES})
    git(tmp_path, "add", "a.py")
    write(tmp_path, files)
    assert gate("--staged")["gate"]["failed"] and not gate(*DIFF)["gate"]["failed"]
    git(tmp_path, "add", *files)
    for name in files:
        (tmp_path / name).unlink()
    assert not gate("--staged")["gate"]["failed"]
    assert gate("--staged", "--no-self-approval")["gate"]["failed"]


@pytest.mark.parametrize("named", [(), ("--baseline", FILENAME)])
def test_a_baseline_counts_once_it_is_staged(tmp_path, named):
    commit(tmp_path, {FILENAME: '{"format": 1, "accepted": []}'})
    write(tmp_path, {"a.py": TIDES})
    git(tmp_path, "add", "a.py")
    assert copies("--staged", "--update-baseline", "--reason", "Licensed to us", *named)
    assert copies("--staged", *named)
    git(tmp_path, "add", FILENAME)
    (tmp_path / FILENAME).unlink()
    assert not copies("--staged", *named)
    assert gate("--staged", "--no-self-approval", *named)["gate"]["failed"]


def test_staged_settings_may_be_a_link_and_an_error_names_the_real_file(tmp_path):
    write(tmp_path, {"a.py": TIDES, "config/shared.toml": 'exclude = ["a.py"]'})
    (tmp_path / "memlens.toml").symlink_to("config/shared.toml")
    git(tmp_path, "add", "--all")
    assert not copies("--staged")
    write(tmp_path, {"config/shared.toml": "exclude = ["})
    git(tmp_path, "add", "--all")
    assert f"{tmp_path / 'memlens.toml'} is not valid TOML" in run_gate("--staged").stderr


def test_what_either_side_of_a_merge_has_is_not_new(tmp_path):
    git(tmp_path, "branch", "--move", "ours")
    git(tmp_path, "switch", "--create", "theirs")
    commit(tmp_path, {"ours.py": TIDES, "kiln.js": KILN, "memlens.toml": "fpr = 0.001"})
    git(tmp_path, "switch", "ours")
    commit(tmp_path, {"ours.py": FRESH_PYTHON})
    with pytest.raises(subprocess.CalledProcessError):
        git(tmp_path, "merge", "theirs")
    assert "ours.py has a merge conflict" in run_gate("--staged").stderr
    write(tmp_path, {"ours.py": FRESH_PYTHON + TIDES})
    git(tmp_path, "add", "ours.py")
    for flags in (("--staged", "--no-self-approval"), DIFF, ("--diff", "theirs")):
        assert not copies(*flags)
    assert len(copies("--diff", "ours")) == 2
    write(tmp_path, {"ours.py": FLOOD + APART + TIDES})
    git(tmp_path, "add", "ours.py")
    assert copies("--staged") == [("ours.py", 1)]


@pytest.mark.parametrize("folder", ["", "tools/"])
def test_a_change_cannot_make_a_strict_tag_the_projects_own(tmp_path, folder):
    commit(tmp_path, {"package.json": '{"name": "app", "license": "MIT"}', "b.py": APART})
    tagged = "# SPDX-License-Identifier: AGPL-3.0-only\n" + APART.replace("return", "yield")
    manifest = '{"name": "app", "license": "AGPL-3.0-only"}'
    write(tmp_path, {f"{folder}package.json": manifest, f"{folder}a.py": tagged})
    report = gate(*DIFF, "--no-self-approval")
    assert report["gate"]["failed"]
    assert "now AGPL-3.0-only" in report["diff"]["exemptions"][0]["message"]


def test_a_change_cannot_take_back_a_stricter_licence_unseen(tmp_path):
    commit(tmp_path, {"a.js": KILN})
    memlens("accept", "a.js", "--licence", "GPL-3.0-only", "--reason", "Its author says so")
    commit(tmp_path, {})
    (tmp_path / ".memlens-baseline.json").write_text('{"format": 2, "accepted": []}')
    report = gate(*DIFF, "--no-self-approval")
    assert report["gate"]["failed"] and "takes back" in report["diff"]["exemptions"][0]["message"]
