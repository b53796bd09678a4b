"""Accepted findings, in a file that the team commits."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import Struct

from memlens.base.errors import MemlensError
from memlens.base.storage import as_stored, file_stamp, read_json, write_atomically
from memlens.findings.accepted import Accepted
from memlens.findings.decisions import Decision, source_at, spdx_expression
from memlens.findings.entries import TERMS, stored
from memlens.findings.entries import Entry as Entry
from memlens.findings.entries import Stored as Stored
from memlens.findings.finding import Finding, Place
from memlens.findings.notice_files import NoticeFiles

# A baseline gets this format with its first entry that has one of the `TERMS`. A release that knows
# only the first format would take such an entry for a plain acceptance, and so must refuse it.
FORMAT = 2
_FIRST_FORMAT = 1
FILENAME = ".memlens-baseline.json"
_PATIENCE_SECONDS = 120  # for other writers


class _File(Struct):
    accepted: list[Entry]


class Baselines:
    """Reads each baseline and notice file once. Make a new one to see later changes."""

    def __init__(
        self,
        named: Path | None = None,
        *,
        may_be_new: bool = False,
        locate: Callable[[Path], Path] = Path,
    ) -> None:
        """A named baseline takes the place of all others. `locate` says where a file is read."""
        if named and (locate(named).exists() or not may_be_new):
            read(locate(named))  # an error comes now, and not at the first finding
        self.notice_files = NoticeFiles(locate)
        self._named, self._locate = named, locate
        self._day = date.today()  # on another, a decision may have expired
        self._stamps: dict[Path, object] = {}
        self._files: dict[Path, Accepted | None] = {}

    @property
    def is_current(self) -> bool:
        is_unchanged = all(file_stamp(path) == stamp for path, stamp in [*self._stamps.items()])
        return is_unchanged and self.notice_files.is_current and self._day == date.today()

    def governing(self, source: Path | None) -> list[Accepted]:
        """Give the baselines that apply to a file, the nearest first."""
        paths = [self._named] if self._named else [*candidates(source)] if source else []
        for path in paths:
            if path not in self._files:
                file = self._locate(path)
                stamp = self._stamps[file] = file_stamp(file)
                self._files[path] = Accepted(read(file)) if stamp else None
        return [accepted for path in paths if (accepted := self._files[path])]


def candidates(source: Path) -> Iterator[Path]:
    """Where a baseline for `source` may be, from its folder up to its repository's root."""
    for folder in Path(os.path.abspath(source)).parents:
        yield folder / FILENAME
        if os.path.exists(folder / ".git"):
            return


def accept(
    findings: Sequence[Finding | tuple[Place, str]],
    decision: Decision | str,
    folders: Sequence[Path],
    named: Path | None = None,
) -> list[Path]:
    """Add each finding, or each place and finding code, to its baseline. Give their paths.

    A string is the reason for a plain acceptance.
    """
    decision = Decision(decision) if isinstance(decision, str) else decision
    by_file: dict[Path, list[Stored]] = defaultdict(list, {named: []} if named else {})
    signed: dict[Path, Decision] = {}
    for found in findings:
        place, code = (found.place, found.code) if isinstance(found, Finding) else found
        source = Path(os.path.abspath(place.path or ""))
        path = named or _baseline_for(source, folders)
        folder = Path(os.path.abspath(path)).parent
        if path not in signed:
            signed[path] = decision.signed(next(filter(Path.is_dir, source.parents), folder))
        shown = (source.relative_to(folder) if folder in source.parents else source).as_posix()
        earlier = found.decision if isinstance(found, Finding) else None
        by_file[path].append(stored(place, code, shown, signed[path].after(earlier)))
    for path, entries in by_file.items():
        add(path, entries)
    return list(by_file)


def add(path: Path, entries: Sequence[Stored]) -> None:
    """Add entries, each in the place of any that is about the same finding."""
    with _edited(path) as content:
        if any(name in entry for entry in entries for name in TERMS):
            content.update(_upgraded(content))
        content["accepted"] += entries


def remove(path: Path, ids: Collection[str]) -> list[Stored]:
    """Take entries out, and give them as `add` would put them back."""
    removed: list[Stored] = []
    kept: list[Stored] = []
    with _edited(path) as content:
        for entry, upgraded in zip(
            content["accepted"], _upgraded(content)["accepted"], strict=True
        ):
            if _identity(entry).id in ids:
                removed.append(upgraded)
            else:
                kept.append(entry)
        content["accepted"] = kept
    return removed


def as_written(path: Path, ids: Collection[str]) -> list[Stored]:
    """Give entries as `add` would put them back."""
    content = _content(path)
    _entries(content, path)
    return [entry for entry in _upgraded(content)["accepted"] if _identity(entry).id in ids]


def _identity(entry: Stored) -> Entry:
    return Entry(entry["fingerprint"], entry["code"], entry["reason"])


@contextmanager
def _edited(path: Path) -> Iterator[dict[str, Any]]:
    """Give a baseline's content, and write what becomes of it."""
    with _locked(path):
        content: Any = (
            _content(path) if path.exists() else {"format": _FIRST_FORMAT, "accepted": []}
        )
        _entries(content, path)
        yield content
        _entries(content, path)
        by_key = {_identity(entry).key: entry for entry in content["accepted"]}
        # In order of fingerprint, two branches seldom add at the same place.
        content["accepted"] = [by_key[key] for key in sorted(by_key)]
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        write_atomically(path, text.encode(errors="backslashreplace"))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """This kind of lock leaves no file behind in the repository."""
    from filelock import SoftFileLock, Timeout  # slow to import

    lock = SoftFileLock(f"{path.resolve()}.lock")
    try:
        lock.acquire(_PATIENCE_SECONDS)
    except Timeout:
        raise MemlensError(
            f"Another program is writing {path}. If none is, delete {lock.lock_file}."
        ) from None
    except OSError as error:
        raise MemlensError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def _baseline_for(source: Path, folders: Sequence[Path]) -> Path:
    """The nearest baseline, or a new one at the repository's root, or else in the workspace."""
    places, workspaces = list(candidates(source)), {Path(os.path.abspath(f)) for f in folders}
    roots = [place for place in places if os.path.exists(place.parent / ".git")]
    roots += [place for place in places if place.parent in workspaces]
    existing = [place for place in places if os.path.isfile(place)]
    return (existing or roots or places)[0]


def read(path: Path) -> list[Entry]:
    return _entries(_content(path), path)


def _entries(content: dict[str, Any], path: Path) -> list[Entry]:
    entries = as_stored(_upgraded(content), _File, path, FORMAT).accepted
    for entry in entries:
        try:
            if entry.corrected_source is not None:
                source_at(entry.corrected_source)
            if entry.corrected_licence is not None:
                spdx_expression(entry.corrected_licence)
        except MemlensError as error:
            raise MemlensError(f"{path} is damaged, in entry {entry.id}. {error}") from None
    return entries


def _upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Give content in today's format. A user's own field that is named like a term is renamed."""
    if content.get("format") != _FIRST_FORMAT:
        return content

    def renamed(entry: object) -> object:
        if not isinstance(entry, dict):
            return entry
        return {f"user_{name}" if name in TERMS else name: entry[name] for name in entry}

    entries = content.get("accepted")
    upgraded = {"accepted": [*map(renamed, entries)]} if isinstance(entries, list) else {}
    return content | {"format": FORMAT} | upgraded


def _content(path: Path) -> dict[str, Any]:
    try:
        return read_json(path)
    except MemlensError:
        if (
            os.access(path, os.R_OK)
            and path.is_file()
            and b"\n<<<<<<< " in b"\n" + path.read_bytes()
        ):
            raise MemlensError(
                f"{path} has the markers of a merge conflict. Keep the entries of both sides."
            ) from None
        raise
