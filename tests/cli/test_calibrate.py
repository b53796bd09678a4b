import json
from datetime import date
from pathlib import Path

import pytest

from memlens.base.errors import MemlensError
from memlens.base.progress import silent
from memlens.detectors.membership.samples import unseen
from tests.samples import TINY, numbered
from tests.support import audit, commit, git, memlens, refusal, write

HEADER = "language\tsource\tcommit\tfirst_commit\tfolders\n"


def functions(numbers):
    return "\n\n".join(map(numbered, numbers))


def test_from_folders_and_then_an_audit_uses_it(tmp_path, tiny_models):
    write(tmp_path, {"held-out/a.py": functions(range(20)), "b.py": numbered(30)})
    result = memlens("calibrate", "held-out", *TINY)
    assert "on 20 functions (Python 20)" in result.stdout
    assert "at least 99 functions" in result.stderr
    assert "under 50 functions of these, and will not judge them: Python" in result.stderr
    report = audit("b.py", *TINY, "--fpr", "0.05")
    assert report["model"]["calibration"] == "user"
    assert report["functions"][0]["p_value"] >= 1 / 21
    assert "below 1/21" in refusal("audit", "b.py", *TINY)
    assert "Only 1 distinct" in refusal("calibrate", "b.py", *TINY)


def test_from_a_source_list_at_its_pinned_commits(tmp_path, tiny_models):
    rows = []
    for name, first, began in [("one", 0, "2025"), ("two", 10, "2025"), ("old", 20, "2019")]:
        files = {"src/a.py": functions(range(first, first + 10)), "docs/b.py": numbered(99)}
        pinned = commit(tmp_path / name, files)
        commit(tmp_path / name, {"src/later.py": numbered(98)})
        rows.append(f"python\t{(tmp_path / name).as_uri()}\t{pinned}\t{began}-01-01\tsrc\n")
    write(tmp_path, {"list.tsv": HEADER + "".join(rows)})
    memlens("calibrate", "--sources", "list.tsv", "--output", "c.json", *TINY)
    stored = (tmp_path / "c.json").read_text()
    projects = [row["project"].rpartition("/")[2] for row in json.loads(stored)["functions"]]
    assert projects == ["one"] * 10 + ["two"] * 10
    assert "harbour" not in stored


def test_a_source_that_cannot_be_fetched_is_named(tmp_path, tiny_models):
    row = f"python\t{(tmp_path / 'gone').as_uri()}\t{'a' * 40}\t2025-01-01\t.\n"
    write(tmp_path, {"list.tsv": HEADER + row, "bad.tsv": HEADER + row.replace("python", "x", 1)})
    assert "Cannot fetch file://" in refusal("calibrate", "--sources", "list.tsv", *TINY)
    assert "line 2" in refusal("calibrate", "--sources", "bad.tsv", *TINY)


def since(path, day=date(2024, 1, 1)):
    specimens = unseen.from_folders([path], 100, day, "2020", silent)
    return sorted(specimen.function.name for specimen in specimens)


def test_since_takes_only_code_that_is_new(tmp_path):
    commit(tmp_path, {"a.py": functions([1, 2]), "gone.py": numbered(3)}, "2019-05-01")
    (tmp_path / "gone.py").unlink()
    edited = numbered(2).replace("* 5", "* 6")
    copied = numbered(3).replace("harbour_fee_3", "renamed")
    files = {"a.py": numbered(1) + edited + numbered(4), "b.py": copied + numbered(5)}
    commit(tmp_path, files | {"cr.py": functions([7, 8]).replace("\n", "\r")})
    write(tmp_path, {"untracked.py": numbered(6)})
    assert since(Path()) == [f"harbour_fee_{number}" for number in (4, 5, 7, 8)]


def test_since_refuses_dates_that_it_cannot_trust(tmp_path):
    write(tmp_path, {"plain/a.py": numbered(1)})
    commit(tmp_path / "repo", {"a.py": numbered(1)})
    commit(tmp_path / "repo", {"b.py": numbered(2)})
    git(tmp_path, "clone", "--quiet", "--depth=1", (tmp_path / "repo").as_uri(), "shallow")
    with pytest.raises(MemlensError, match="not in a git repository"):
        since(tmp_path / "plain")
    with pytest.raises(MemlensError, match="shallow clone"):
        since(tmp_path / "shallow")
    with pytest.raises(MemlensError, match="--since 2021-01-01 or later"):
        since(tmp_path / "repo", date(2020, 6, 1))
