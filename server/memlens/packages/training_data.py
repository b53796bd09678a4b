"""Training data as a source: one file of it, or those that a folder has beside its code."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.wording import counted
from memlens.licences.expressions import joined
from memlens.licences.licence import UNKNOWN
from memlens.licences.names import metadata_value
from memlens.packages.package import Entry, Package, SourceMetadata, likely_language, printable
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.records.code import code_of
from memlens.source.records.folders import IGNORED, holds_records, ignored_data
from memlens.source.records.reading import BadRow, Record, read_records
from memlens.source.records.unexamined import Unexamined, in_words
from memlens.syntax.languages import detect_language
from memlens.syntax.snippets import language_named


class TrainingData(Package):
    """A file of training data. Each piece of code in a record is an entry."""

    def __init__(self, about: SourceMetadata, path: Path) -> None:
        super().__init__(about)
        self._path = path

    def entries(self) -> Iterator[Entry]:
        unexamined: Counter[Unexamined] = Counter()
        for record in read_records(self._path):
            if isinstance(record, BadRow):
                raise MemlensError(f"{self._path}, {record.place}: {record.reason}.")
            self.share_read = record.share
            yield from _entries(self, record, record.path or self._about.name, unexamined)
        self.omissions += _told(self._about.name, unexamined)


def entries_in_folder(
    package: Package, folder: Path, files: list[Path], *, has_code: bool
) -> Iterator[Entry]:
    """Read those of `files` that are training data. What cannot be read is told, and not fatal.

    A project's broken fixture must not keep its code out of the index.
    """
    unexamined: Counter[Unexamined] = Counter()
    name, judged = package.about().name, {file: holds_records(file) for file in files}
    taken = ("yes",) if has_code else ("yes", "perhaps")
    data = [file for file in files if judged[file] in taken]
    for file in data:
        inside, bad = file.relative_to(folder).as_posix(), []
        try:
            for record in read_records(file):
                if isinstance(record, BadRow):
                    bad.append(record)
                else:
                    path = f"{inside}/{record.path}" if record.path else inside
                    yield from _entries(package, record, path, unexamined)
        except MemlensError as error:
            package.omissions.append(f"Not indexed, or not all of it: {inside} of {name}. {error}")
        if bad:
            package.omissions.append(
                f"Not indexed from {name}: {counted(len(bad), 'bad row')} of {inside}. "
                f"The first is at {bad[0].place}: {bad[0].reason}."
            )
    package.omissions += _told(name, unexamined)
    package.omissions += _passed_over(name, folder, ignored_data(folder, {*files}), IGNORED)
    others = [file for file in files if judged[file] not in taken]
    if has_code and not data:  # a project's settings are not worth a word
        others = [file for file in others if judged[file] == "perhaps"]
    why = "not in a usual layout of training data; name it to have it read"
    package.omissions += _passed_over(name, folder, others, why)


def _entries(
    package: Package, record: Record, path: str, unexamined: Counter[Unexamined]
) -> Iterator[Entry]:
    licence = _licence(record.licences)
    for code in code_of(record):
        if isinstance(code, Unexamined):
            unexamined[code] += 1
            continue
        label, text = code
        if len(content := text.encode()) > MAX_SEARCHED_BYTES:
            package.too_large += 1
            continue
        known = language_named(label) or detect_language(path, text, label)
        known = known or (detect_language(label, text) if "." in label else None)
        language = known.name if known else likely_language(text)
        yield Entry(printable(path), content, language, record.row, licence)


def _licence(stated: list[str]) -> str | None:
    """A list does not say that there is a choice, so all apply, and none may be unknown."""
    if len(stated) < 2:
        return stated[0] if stated else None
    named = [metadata_value(name)[0] or UNKNOWN for name in stated]
    return None if UNKNOWN in named else joined("AND", named)


def _told(name: str, unexamined: Counter[Unexamined]) -> list[str]:
    return [f"Not indexed from {name}: {in_words(unexamined)}."] if unexamined else []


def _passed_over(name: str, folder: Path, files: Iterable[Path], why: str) -> list[str]:
    if not (paths := [file.relative_to(folder).as_posix() for file in files]):
        return []
    more = f", and {counted(len(paths) - 1, 'more file')} like it" if paths[1:] else ""
    return [f"Not indexed from {name}: {paths[0]} ({why}){more}."]
