"""Training records as a trainer puts them to a model: the files of a folder, or rows of data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memlens.base.errors import MemlensError
from memlens.source.decoding import read_source
from memlens.source.discovery import Skipped, discover
from memlens.source.jsonl import shown
from memlens.source.records.columns import SYSTEM, TOOLS, named, plain_name
from memlens.source.records.containers import container_of
from memlens.source.records.folders import IGNORED, holds_records, ignored_data
from memlens.source.records.reading import BadRow, Record, read_records
from memlens.source.records.texts import Text
from memlens.source.records.unexamined import Unexamined
from memlens.source.records.views import View, views_of

NO_TEXT = "it has no text"
MAX_CHARACTERS = 200_000
_MAX_CHARACTERS_WITH_CALLS = 1_000_000  # of a chat, whose tool calls may write whole files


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
    """A row or a file, ready to be put to a model."""

    address: Address
    share: float  # of the data that has been read
    views: Sequence[View]
    texts: Sequence[Text] = ()  # all that is to be examined, whether or not a view shows it
    unexamined: Sequence[Unexamined] = ()
    label: str = ""  # its language, or a file's name

    @property
    def characters(self) -> int:
        in_views = sum(len(view.text) for view in self.views)
        return max(in_views, sum(len(text.value) for text in self.texts))


def read_training(
    paths: Iterable[Path], fields: Sequence[str] = ()
) -> Iterator[TrainingRecord | Problem]:
    """Stream the records. `fields` names the columns that make up a text, in their order."""
    given = list(paths)
    files = list(discover(given, lambda _: True))
    found = {file for file in files if isinstance(file, Path)}
    for folder in filter(Path.is_dir, given):
        yield from (Problem(Address(file), IGNORED) for file in ignored_data(folder, found))
    for number, file in enumerate(files):
        if isinstance(file, Skipped):
            yield Problem(Address(Path(file.path)), file.reason)
            continue
        try:
            if container_of(file.name) and (file in given or holds_records(file) != "no"):
                yield from _rows(file, fields, number, len(files))
            else:
                views = [View(_checked(read_source(file)))]
                yield TrainingRecord(Address(file), number / len(files), views, label=file.name)
        except (MemlensError, ValueError) as error:
            yield Problem(Address(file), str(error).rstrip("."))


def _rows(
    file: Path, fields: Sequence[str], number: int, files: int
) -> Iterator[TrainingRecord | Problem]:
    for record in read_records(file):
        address = Address(file, record.row)
        try:
            if isinstance(record, BadRow):
                raise ValueError(record.reason)
            yield _prepared(address, record, fields, (number + record.share) / files)
        except ValueError as error:
            yield Problem(address, str(error))


def _prepared(
    address: Address, record: Record, fields: Sequence[str], share: float
) -> TrainingRecord:
    chosen = [_column(record, name) for name in fields]
    views, texts, unexamined = views_of(record, chosen), record.texts, [*record.unexamined]
    if chosen:
        if views and views[0].chat:
            chosen += named(record.filled, (*SYSTEM, *TOOLS))
        others = (text.column for text in texts if text.column not in chosen)
        unexamined += (Unexamined(column, "--field does not name it") for column in others)
        texts = [text for text in texts if text.column in chosen]
    if not texts:
        reasons = " and ".join(dict.fromkeys(lost.reason for lost in record.unexamined))
        raise ValueError(f"it has no text, only {reasons}" if reasons else NO_TEXT)
    # Beside a tool call or other columns, the main ones may be empty.
    views = [view for view in views if view.text.strip()]
    if views and views[0].chat:
        _require_within("\n".join(turn["content"] for turn in views[0].chat))
        _require_within(views[0].text, _MAX_CHARACTERS_WITH_CALLS)
    elif views:
        _require_within(views[0].text)
    else:
        _require_within("".join(f"{text.key}: {text.value}\n" for text in texts))
    label = record.language or record.path or ""
    return TrainingRecord(address, share, views, texts, unexamined, label)


def _column(record: Record, name: str) -> str:
    if name in record.fields:
        return name
    if alike := named(record.fields, [plain_name(name)]):
        return alike[0]
    raise ValueError(
        f"an unknown layout: its columns are {shown(list(record.fields))}, and --field names {name}"
    )


def _checked(text: str) -> str:
    if not text.strip():
        raise ValueError(NO_TEXT)
    _require_within(text)
    return text


def _require_within(text: str, limit: int = MAX_CHARACTERS) -> None:
    if len(text) > limit:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {limit:,}")
