"""A benchmark's tasks, from our own rows or from HumanEval's and MBPP's."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memlens.base.errors import MemlensError
from memlens.source.decoding import normalize
from memlens.source.jsonl import Row, read_rows, shown
from memlens.syntax.languages import Language
from memlens.syntax.snippets import language_named, require_language

GENERATION, TEST_GENERATION, REPAIR = "generation", "test-generation", "repair"
VULNERABILITY, SUMMARIZATION = "vulnerability-detection", "summarization"
KINDS = (GENERATION, TEST_GENERATION, REPAIR, VULNERABILITY, SUMMARIZATION)
_ALIASES = {"vulnerability": VULNERABILITY, "summarisation": SUMMARIZATION}


@dataclass(frozen=True)
class Task:
    id: str | int
    kind: str
    prompt: str
    reference: str
    language: Language | None = None
    tests: str | None = None  # a program that follows an answer, and fails if that is wrong
    paraphrases: tuple[str, ...] = ()

    @property
    def is_solved_by_code(self) -> bool:
        return self.kind in (GENERATION, REPAIR)

    @property
    def answers_in_code(self) -> bool:
        return self.kind not in (VULNERABILITY, SUMMARIZATION)


def read_tasks(path: Path) -> list[Task]:
    """A task without an id is known by its place in the file, from 1."""
    given = read_rows(path, _task)
    tasks = [replace(t, id=n) if t.id == "" else t for n, t in enumerate(given, start=1)]
    ((commonest, count),) = Counter(task.id for task in tasks).most_common(1)
    if count > 1:
        raise MemlensError(f"{path} has {count} tasks with the id {shown(commonest)}.")
    return tasks


def _task(row: Row) -> Task:
    if "reference" not in row and "canonical_solution" in row:
        row = row | _from_human_eval(row)
    elif "reference" not in row and "test_list" in row:
        row = row | _from_mbpp(row)
    kind = _kind(row.get("task") or row.get("kind") or GENERATION)
    if kind == VULNERABILITY and isinstance(row.get("reference"), int):
        row = row | {"reference": str(row["reference"]).lower()}
    name = row.get("id", row.get("task_id"))
    return Task(
        name if type(name) is int else str(name or ""),
        kind,
        _text(row, "prompt"),
        _text(row, "reference"),
        require_language(row["language"]) if row.get("language") else None,
        "\n".join(_texts(row, "tests")) or None,
        _texts(row, "paraphrases"),
    )


def _from_human_eval(row: Row) -> Row:
    tests = f"{_text(row, 'test')}\ncheck({_text(row, 'entry_point')})\n"
    language = row.get("language") if language_named(str(row.get("language"))) else "python"
    return {"reference": _text(row, "canonical_solution"), "tests": tests, "language": language}


def _from_mbpp(row: Row) -> Row:
    """The model sees the description and the first test, which names the function."""
    tests = _texts(row, "test_list")
    if not tests:
        raise ValueError("its `test_list` is empty")

    def prompt(description: str) -> str:
        return f'"""\n{description}\n{tests[0]}\n"""\n'

    return {
        "prompt": prompt(_text(row, "text" if "text" in row else "prompt")),
        "paraphrases": list(map(prompt, _texts(row, "paraphrases"))),
        "reference": _text(row, "code"),
        "tests": [*_texts(row, "test_imports"), *_texts(row, "test_setup_code"), *tests],
        "language": "python",
    }


def _kind(value: Any) -> str:
    name = re.sub(r"[\s_]+", "-", str(value).strip().lower()).removeprefix("code-")
    if (kind := _ALIASES.get(name, name)) not in KINDS:
        raise ValueError(f"the task kind {shown(value)} is not one of {', '.join(KINDS)}")
    return kind


def _text(row: Row, field: str) -> str:
    if field not in row:
        raise ValueError(f"it has no `{field}`")
    if not isinstance(value := row[field], str) or not value.strip():
        raise ValueError(f"`{field}` must be text, not {shown(value)}")
    return normalize(value)


def _texts(row: Row, field: str) -> tuple[str, ...]:
    value = row.get(field) or []
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in listed):
        raise ValueError(f"`{field}` must be text or a list of texts, not {shown(value)}")
    return tuple(map(normalize, listed))
