import json
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.packages import human_eval
from memlens.base.errors import MemlensError
from memlens.detectors.regeneration.execution.sandboxes import bubblewrap_holds
from memlens.inference.messages import Written
from memlens.studies.sensitivity.answers import Marker, choose_way
from memlens.studies.sensitivity.labels import label_in
from memlens.studies.sensitivity.paraphrases import ProseModels, paraphrase_ladder
from memlens.studies.sensitivity.prose import lost
from memlens.studies.sensitivity.regions import find_regions
from memlens.studies.sensitivity.tasks import read_tasks
from memlens.studies.sensitivity.variants import renaming_ladder

DESCRIPTION = "Write a function to add 3 to each item of `prices` in add_toll."
TESTS = ["assert add_toll([1]) == [4]", "assert add_toll([]) == []"]
SOLUTION = "def add_toll(prices):\r\n  return [price + 3 for price in prices]"
BUGGY = "def half(size):\n    part = size / 3\n    return part\n"


def read(*rows, as_list=False):
    text = json.dumps(rows, indent=1) if as_list else "\n".join(map(json.dumps, rows))
    Path("tasks.jsonl").write_text(text)
    return read_tasks(Path("tasks.jsonl"))


def ladder_of(**row):
    (task,) = read(row)
    return renaming_ladder(task, find_regions(task), seed=0)


@pytest.mark.skipif(not bubblewrap_holds(), reason="Monty lacks modules that some solutions use")
@pytest.mark.slow
def test_every_renamed_human_eval_solution_passes_its_tests_at_every_level():
    ladders = [renaming_ladder(task, find_regions(task), 0) for task in read_tasks(human_eval())]
    assert [choose_way(ladder, execute=True) for ladder in ladders] == [("tests", None)] * 164
    changed = [ladder for ladder in ladders if ladder.variants[-1] != ladder.variants[0]]
    assert len(changed) >= 162


def test_both_published_forms_of_mbpp_load():
    shared = {"task_id": 7, "code": SOLUTION, "test_list": TESTS}
    (full,) = read(shared | {"text": DESCRIPTION, "test_setup_code": "", "challenge_test_list": []})
    (sanitized,) = read(shared | {"prompt": DESCRIPTION, "test_imports": []}, as_list=True)
    assert full == sanitized and full.id == 7 and not find_regions(full)
    assert full.prompt == f'"""\n{DESCRIPTION}\n{TESTS[0]}\n"""\n'


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "a"}, "line 2: it has no `reference`"),
        ({"prompt": "a", "reference": "b", "task": "poetry"}, "line 2: the task kind"),
        ({"prompt": "a", "reference": "b", "paraphrases": [1]}, "line 2: `paraphrases` must be"),
        ({"prompt": "a", "reference": "b", "id": 1}, "2 tasks with the id 1"),
    ],
)
def test_a_bad_task_is_named(row, cause):
    with pytest.raises(MemlensError, match=cause):
        read({"prompt": "a", "reference": "b"}, row)


def test_a_prompt_and_its_continuation_are_renamed_together():
    ladder = ladder_of(
        prompt="def half(size):\n", reference="    part = size / 2\n    return part\n"
    )
    first, last = ladder.variants[1], ladder.variants[-1]
    assert "size" not in first.prompt + first.expected and "part" not in last.reference
    assert "part" in last.expected  # no model could guess a name that it was not shown
    exec(last.prompt + last.reference, names := {})
    assert names["half"](8) == 4


@pytest.mark.parametrize(
    "prompt",
    [
        "{}",
        "Fix size:\n```python\n{}```\n",
        "Fix size:\n{}Fixed code:",
        "Fix this: {}\nBe brief.\nUse Python.\nAnswer:",
        "Read this first.\n" * 15 + "{}",
    ],
)
def test_code_within_a_prompt_is_renamed_with_its_repair(prompt):
    last = ladder_of(prompt=prompt.format(BUGGY), reference=BUGGY.replace("3", "2"), task="repair")
    last = last.variants[-1]
    assert last.prompt.strip() == prompt.format(last.expected.replace("2", "3")).strip()
    assert "size" not in last.expected and "part" not in last.expected


def test_prose_answers_are_not_renamed_and_a_task_without_names_says_so():
    ladder = ladder_of(prompt=BUGGY, reference="Divides size.", task="summarization")
    assert {variant.reference for variant in ladder.variants} == {"Divides size."}
    nameless = ladder_of(
        prompt="int f() { return 1; }", reference="assert(f());", task="test_generation"
    )
    assert not nameless.is_whole and "no name" in nameless.notes[0]


@pytest.mark.parametrize(
    ("answer", "mark"),
    [
        (" Yes, it is", 1),
        ("VULNERABLE", 1),
        ("not vulnerable", 0),
        ("Nothing\nyes", 0),
        ("", 0),
        ("It isn't vulnerable", 0),
        ("There is no check, so it is not safe", 1),
    ],
)
def test_a_label_is_read_in_any_of_its_spellings(answer, mark):
    ladder = ladder_of(prompt=BUGGY, reference=1, task="vulnerability detection")
    assert Marker(ladder, "label", {"0", "1"}).mark(ladder.variants[0], Written("", answer)) == mark


@pytest.mark.parametrize(
    ("answer", "mark"),
    [("    return n // 2\nraise X", 1), ("    return 1\n", 0), ("    raise SystemExit\n", 0)],
)
def test_an_answer_is_cut_at_its_end_and_run_with_the_tests(answer, mark):
    row = {"prompt": "def half(n):\n", "reference": "    return n / 2\n", "language": "python"}
    ladder = ladder_of(**row, tests="assert half(8) == 4")
    assert Marker(ladder, "tests", ()).mark(ladder.variants[0], Written("", answer)) == mark
    broken = replace(ladder, task=replace(ladder.task, tests="assert False"))
    assert choose_way(broken, execute=True)[0] == "text"


@pytest.mark.parametrize(
    ("paraphrase", "missing"),
    [
        ("In add_toll, raise all `prices` by three.\n>>> add_toll([1])\n[4]", []),
        ("In add_toll, raise all `prices` by 30.\n>>> add_toll([1])\n[4]", ["3"]),
        ("Raise all of them by 3.\n>>> add_toll([1])\n[4]", ["prices", "add_toll"]),
        ("In add_toll, raise all `prices` by 3.\n>>> add_toll([1])\n[5]", ["[4]"]),
    ],
)
def test_names_numbers_and_examples_must_survive(paraphrase, missing):
    assert lost(f"{DESCRIPTION}\n>>> add_toll([1])\n[4]", paraphrase) == missing


def test_only_prose_is_reworded_and_levels_follow_the_distance():
    def reword(text, count):
        assert text == DESCRIPTION
        return [text, "Add a toll.", *(text + " Please." * n for n in range(count - 2, 0, -1))]

    def distances(text, others):
        return [other.count("Please") / 28 for other in others]

    (task,) = read({"text": DESCRIPTION, "code": SOLUTION, "test_list": TESTS})
    ladder = paraphrase_ladder(task, [], ProseModels(reword, distances))
    assert [variant.prompt.count("Please") for variant in ladder.variants] == [0, 2, 3, 5, 6, 7]
    assert all(TESTS[0] in variant.prompt for variant in ladder.variants)
    assert ladder.notes == [
        'Paraphrases dropped for losing "prices", "add_toll", "3": 1.',
        "Paraphrases dropped as too far in meaning: 11.",
    ]


def test_labels_of_a_data_sets_own_come_before_yes_and_no():
    labels = {"CWE-79", "CWE-7", "safe"}
    found = [label_in(text, labels) for text in ("Yes, CWE-79", "No.", "safe", "Yes")]
    assert found == ["cwe-79", "no", "no", "yes"]


def test_every_copy_of_a_function_gets_the_same_names():
    fence = "```python\n"
    prompt = f"{fence}{BUGGY}```\nFixed:\n{fence}def half(size):\n"
    last = ladder_of(prompt=prompt, reference="    return size / 2\n", task="repair").variants[-1]
    assert "size" not in last.prompt + last.reference and last.prompt.endswith(last.opening)
    line = ladder_of(prompt=BUGGY, reference="size /= 2", task="repair", language="py")
    assert all(("size" in v.prompt) == ("size" in v.reference) for v in line.variants)


def test_a_docstring_follows_where_it_can_only_mean_the_variable():
    head = 'def fill(grid, n, size):\n    """Add n to grid[0] of any size, e.g. \'n\'."""\n'
    last = ladder_of(prompt=head, reference="    return grid[0] + n + size\n").variants[-1]
    grid, n, _ = last.prompt[len("def fill(") :].partition(")")[0].split(", ")
    assert f"Add {n} to {grid}[0] of any size, e.g. 'n'." in last.prompt


def test_code_that_does_not_parse_is_never_reworded():
    code = "static av_cold int f(void __user *p)\n{\n    if (p is not null here)\n}\n"
    (task,) = read({"prompt": code, "reference": 0, "task": "vulnerability"})
    ladder = paraphrase_ladder(task, find_regions(task), ProseModels(None, None))
    assert not ladder.is_whole and "no function that parses" in ladder.notes[0]


@pytest.mark.parametrize("way", ["text", "tests"])
@pytest.mark.parametrize(
    "answer",
    ["\n```python\n{}```\nDone", "{}\n# Driver\nx = input()", "{}\ndef other(y):\n  if (y"],
)
def test_a_whole_function_is_found_in_what_the_model_wrote(answer, way):
    tests = "assert half(9) == 3"
    ladder = ladder_of(prompt=BUGGY, reference=BUGGY, task="repair", tests=tests, language="py")
    written = Written("", answer.format(BUGGY), is_cut=True)
    assert Marker(ladder, way).mark(ladder.variants[0], written) == 1


def test_proper_names_and_letters_must_survive_and_a_docstring_is_no_quotation():
    original = '"""Return the n largest Fibonacci numbers, e.g. the third."""'
    assert lost(original, '"""Give the k biggest Lucas numbers."""') == ["n", "Fibonacci", "3"]
    assert lost(original, '"""Give the n biggest Fibonacci numbers, like the 3rd."""') == []
