"""Which files of a folder are training data."""

import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from memlens.base.errors import MemlensError
from memlens.source.records.chats import chats_in
from memlens.source.records.columns import PROMPTS, is_answer, named
from memlens.source.records.containers import container_of
from memlens.source.records.reading import Record, read_records
from memlens.source.scope import Scope

IGNORED = "git ignores it; name it to have it read"
# Files of these kinds are more often settings or tables than training data.
_IN_DOUBT = (".json", ".csv", ".tsv")
_TELLING_ROWS = 20


def holds_records(file: Path) -> Literal["yes", "perhaps", "no"]:
    """Judge a file that was found in a folder, by its name or else by its first rows.

    Rows of long texts under unknown names may be data, or a report or a test's fixture.
    """
    if file.suffix.lower() not in _IN_DOUBT:
        return "yes" if container_of(file.name) else "no"
    try:
        rows = [*islice(read_records(file), _TELLING_ROWS)]
    except MemlensError:
        return "no"
    records = [row for row in rows if isinstance(row, Record)]
    main = [text for record in records for text in record.texts if text.column in record.main]
    if any(map(_is_dialogue, records)) or any(not text.is_one_line for text in main):
        return "yes"
    if len(rows) == 1 and file.suffix.lower() == ".json":
        return "no"
    has_lines = any(not text.is_one_line for record in records for text in record.texts)
    return "perhaps" if has_lines or any(not text.is_word for text in main) else "no"


def _is_dialogue(record: Record) -> bool:
    has_both = named(record.filled, PROMPTS) and any(map(is_answer, record.filled))
    is_worded = any(not text.is_word for text in record.texts if text.column in record.main)
    return bool(has_both and is_worded) or any(chats_in(record.fields))


def ignored_data(folder: Path, found: Collection[Path]) -> Iterator[Path]:
    """Give the data files that a search of a folder did not find. Git often ignores such files."""
    scope = Scope().within(folder)
    for parent, folders, names in os.walk(folder):
        inner = (Path(parent, name) for name in sorted(folders) if name != ".git")
        folders[:] = [path.name for path in inner if not scope.why_only_tracked(path)]
        for file in (Path(parent, name) for name in sorted(names) if container_of(name)):
            if file not in found and file.is_file() and holds_records(file) == "yes":
                yield file
