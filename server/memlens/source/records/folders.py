"""Which files of a folder are training data."""

import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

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


def holds_records(file: Path) -> bool:
    """Judge a file that was found in a folder, by its name or else by its first rows."""
    if file.suffix.lower() not in _IN_DOUBT:
        return container_of(file.name) is not None
    try:
        rows = [*islice(read_records(file), _TELLING_ROWS)]
    except MemlensError:
        return False
    records = [row for row in rows if isinstance(row, Record)]
    if any(map(_is_dialogue, records)):
        return True
    texts = [(text, text.column in record.main) for record in records for text in record.texts]
    if len(rows) == 1 and file.suffix.lower() == ".json":
        return any(is_main and not text.is_one_line for text, is_main in texts)
    return any(not text.is_one_line or (is_main and not text.is_word) for text, is_main in texts)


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
            if file not in found and file.is_file() and holds_records(file):
                yield file
