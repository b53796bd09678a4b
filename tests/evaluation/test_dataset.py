import gzip
import json
from pathlib import Path

import pytest

from memlens.base.errors import MemlensError
from memlens.studies.evaluation.dataset import balanced_sample, read_dataset
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, numbered

ROWS = [
    {"function": FRESH_PYTHON + "    # \u2028\n", "label": 1},
    {"function": "kilnSchedule", "code": FRESH_JAVASCRIPT, "label": True, "project": "kiln"},
    {"code": "def f(a)\n  a.each { |b| p b }\nend", "label": "0"},
    {"code": "int f() { return 0; }", "label": 0.0, "language": "C#"},
]
CLEAN = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in ROWS)


def read(content):
    path = Path("data.jsonl")
    if isinstance(content, list):
        content = "".join(f"{json.dumps(row)}\n" for row in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(path)


def test_labels_and_languages_as_people_write_them():
    found = [(e.snippet.language.name, e.is_member) for e in read(CLEAN).examples]
    assert found == [("python", True), ("javascript", True), ("ruby", False), ("csharp", False)]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").replace("\\n", "\\r\\n"),
        CLEAN.rstrip(),
    ],
    ids=["gzip", "bom", "utf-16", "crlf", "unended"],
)
def test_a_file_as_people_save_it(content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"code": "x", ', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ('{"label": 1}', "neither `function` nor `code`"),
        ('{"code": " ", "label": 1}', "must be source text"),
        ('{"code": "x"}', "no `label`"),
        ('{"code": "x", "label": 2}', "must be 1 for a member or 0, not 2"),
        ('{"code": "x", "label": 1, "language": "cobol"}', '"cobol" is not one of'),
    ],
)
def test_a_bad_row_is_reported_with_its_line_number(row, cause):
    with pytest.raises(MemlensError, match=f"data.jsonl, line 6: .*{cause}.*; line 7: "):
        read(f"{CLEAN}\n{row}\n{row}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("\n", "no rows"), (ROWS[:3], "1 non-members"), (gzip.compress(b"{}")[:-3], "cut-off gzip")],
    ids=["empty", "one label", "cut off"],  # gzip's bytes hold the time, so they cannot name a test
)
def test_a_file_that_cannot_be_used(content, cause):
    with pytest.raises(MemlensError, match=cause):
        read(content)


def test_one_row_in_another_encoding_garbles_no_other():
    first, *_, last = read(CLEAN.encode() + b'{"code": "caf\xe9 = 1", "label": 0}').examples
    assert "é😋" in first.snippet.text and last.snippet.text == "café = 1"


def test_repeats_count_once_and_contradictions_not_at_all():
    both = [{"code": "x = 1", "label": label} for label in (0, 1)]
    dataset = read([*ROWS, ROWS[0], *both])
    assert len(dataset.examples) == 4
    assert "both labels: 2" in dataset.notes[0] and "earlier one: 1" in dataset.notes[1]


def test_neighbours_stand_in_for_a_project_and_a_rare_label_gets_several():
    rows = [{"code": numbered(n), "label": int(n < 6), "language": "py"} for n in range(200)]
    examples = read(rows).examples
    assert len({e.project for e in examples[100:110]}) == 1
    assert len({e.project for e in examples[:6]}) == 5
    small, large = balanced_sample(examples, 8), balanced_sample(examples, 30)
    assert [sum(e.is_member for e in sample) for sample in (small, large)] == [4, 6]
    assert set(small) < set(large)
