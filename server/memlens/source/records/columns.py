"""What the usual names of columns mean. A column of any other name is read all the same."""

import re
from collections.abc import Iterable

PLAIN = ("text", "content", "code", "function")
WHOLE = (*PLAIN, "messages", "conversations")  # each is a record by itself
PROMPTS = ("instruction", "input", "prompt", "question")
ANSWERS = ("completion", "output", "response", "answer", "solution", "canonical_solution", "chosen")
SYSTEM = ("system", "system_prompt", "systeminstruction", "system_instruction")
TOOLS = ("tools", "functions")
LANGUAGE = ("language", "lang")
PATH = ("path", "file_path")
KNOWN = frozenset((*WHOLE, *PROMPTS, *ANSWERS))
# Such as `rejected`, `response_b` or `non_preferred_output`.
_ANSWER = re.compile("|".join(("rejected", *ANSWERS)))


def plain_name(column: str) -> str:
    """Spell a column as the lists here do. A spreadsheet's have capitals and spaces."""
    return column.strip().lower().replace(" ", "_")


def named(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Give the columns that have these names, in the order of the names."""
    spelled = {plain_name(column): column for column in columns}
    return [spelled[name] for name in names if name in spelled]


def main_columns(columns: list[str]) -> list[str]:
    """Choose the one that is the whole record, or else those of its prompt and its answer."""
    for among in ([column for column in columns if column in KNOWN], columns):
        if found := named(among, WHOLE)[:1] or named(among, (*PROMPTS, *ANSWERS)):
            return found
    return []


def is_answer(column: str) -> bool:
    return bool(_ANSWER.search(column.lower()))
