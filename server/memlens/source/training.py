"""Training records as a trainer puts them to a model: the files of a folder, or rows of data."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memlens.base.errors import MemlensError
from memlens.source.decoding import normalize, read_source
from memlens.source.discovery import Skipped, discover
from memlens.source.jsonl import Row, rows_or_problems, shown
from memlens.source.records import (
    PARTS,
    WHOLE,
    is_training_data,
    parquet_rows,
    text_field,
    texts_in,
)

MAX_CHARACTERS = 200_000
_ANSWERS = PARTS[PARTS.index("completion") :]
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant"}


class Address(NamedTuple):
    path: Path
    row: int | None = None  # from 1, not counting blank lines

    def __str__(self) -> str:
        return f"{self.path}, row {self.row}" if self.row else str(self.path)


class Problem(NamedTuple):
    address: Address
    reason: str


@dataclass(frozen=True)
class TrainingRecord:
    address: Address
    text: str  # a chat's has yet to be put in the model's template
    share: float  # of the data that has been read
    answers: Sequence[str] = ()  # the parts that every trainer trains on, if not the whole
    chat: list[dict[str, Any]] = field(default_factory=list)
    label: str = ""  # its language, or a file's name


def read_training(
    paths: Iterable[Path], fields: Sequence[str] = ()
) -> Iterator[TrainingRecord | Problem]:
    """Stream the records. `fields` names the columns that make up a text, in their order."""
    named = list(paths)
    files = list(discover(named, lambda _: True))
    for number, file in enumerate(files):
        if isinstance(file, Skipped):
            yield Problem(Address(Path(file.path)), file.reason)
            continue
        # In a folder, a .json file is far more often configuration than data.
        is_data = is_training_data(file.name) and (file in named or file.suffix.lower() != ".json")
        try:
            if is_data:
                yield from _rows(file, fields, number, len(files))
            else:
                text = _checked(read_source(file))
                yield TrainingRecord(Address(file), text, number / len(files), label=file.name)
        except (MemlensError, ValueError) as error:
            yield Problem(Address(file), str(error).rstrip("."))


def _rows(
    file: Path, fields: Sequence[str], number: int, files: int
) -> Iterator[TrainingRecord | Problem]:
    rows = parquet_rows(file) if file.suffix.lower() == ".parquet" else rows_or_problems(file)
    for count, (row, share) in enumerate(rows, start=1):
        address = Address(file, count)
        try:
            if isinstance(row, str):
                raise ValueError(row)
            yield _record(address, row, fields, (number + share) / files)
        except ValueError as error:
            yield Problem(address, str(error))


def _record(address: Address, row: Row, fields: Sequence[str], share: float) -> TrainingRecord:
    names = fields or [n for n in WHOLE if row.get(n)][:1] or [n for n in PARTS if row.get(n)]
    if not names or not row.keys() >= set(names):
        if not fields and not row.keys().isdisjoint((*WHOLE, *PARTS)):
            raise ValueError("it has no text")
        wanted = " and ".join(fields) or "text, messages, or prompt and completion"
        raise ValueError(
            f"an unknown layout: its columns are {shown(list(row))}, and it needs {wanted}. "
            "--field names others"
        )
    values = [_parsed(name, row[name]) for name in names]
    label = text_field(row, "language", "lang", "path", "file_path") or ""
    if all(isinstance(v, list) and all(isinstance(m, dict) for m in v) for v in values):
        chat = [_message(message) for value in values for message in value]
        answers = [m["content"].strip() for m in chat if m["role"] == "assistant"]
        text = _checked("\n".join(message["content"] for message in chat))
        return TrainingRecord(address, text, share, answers, chat, label)
    if odd := [name for name, v in zip(names, values, strict=True) if not isinstance(v, str)]:
        raise ValueError(f"its column {odd[0]} is neither text nor a list of messages")
    parts = [normalize(value) for value in values]
    # Trainers join a prompt and its completion as they are. For instructions each has its own way.
    joint = "\n\n" if names[0] in ("instruction", "question") else ""
    answers = parts[-1:] if len(parts) > 1 and (fields or names[-1] in _ANSWERS) else []
    return TrainingRecord(address, _checked(joint.join(parts)), share, answers, label=label)


def _parsed(name: str, value: Any) -> Any:
    """A Parquet column may hold its chats as JSON."""
    is_json = name in ("messages", "conversations") and isinstance(value, str)
    return json.loads(value) if is_json else value


def _message(message: dict[str, Any]) -> dict[str, Any]:
    role = str(message.get("role") or message.get("from") or "user")
    given = {key: message[key] for key in ("tool_calls", "name") if message.get(key)}
    return given | {
        "role": _ROLES.get(role, role),
        "content": normalize("".join(texts_in(message))),
    }


def _checked(text: str) -> str:
    if not text.strip():
        raise ValueError("it has no text")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    return text
