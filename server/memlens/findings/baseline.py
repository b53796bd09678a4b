"""Accepted findings, in a file that the team commits."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, convert

from memlens.base.errors import MemlensError
from memlens.base.storage import as_stored, file_stamp, read_json, write_atomically
from memlens.findings.copied_lines import CopiedLines
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import COPIED
from memlens.licences.catalog import listed
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.syntax.regions import Region

FORMAT = 1  # of a baseline
FILENAME = ".memlens-baseline.json"
_PATIENCE_SECONDS = 120  # for other writers
Stored = dict[str, Any]  # an entry as it is written, with any field that a user has added


class Entry(Struct):
    fingerprint: str
    code: str
    reason: str
    # For reviewers, who may have edited them.
    name: object = None
    path: object = None
    source: object = None
    licence: object = None
    indexed: object = None  # the name of the indexed source that held the copy

    def __post_init__(self) -> None:
        self.code = self.code.lower()

    @property
    def id(self) -> str:
        """Name it briefly. One place may have findings of several codes."""
        return hashlib.sha256(f"{self.fingerprint} {self.code}".encode()).hexdigest()[:8]


class _File(Struct):
    accepted: list[Entry]


class Accepted:
    """One baseline's entries, ready to be looked up."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.reasons: dict[str, dict[str, str]] = {}  # by fingerprint, and then by finding code
        for entry in entries:
            self.reasons.setdefault(entry.fingerprint, {})[entry.code] = entry.reason
        self._copies = [entry for entry in entries if entry.code == COPIED]

    def fingerprints_of(self, region: Region) -> list[str]:
        """Give the fingerprints under which these lines are accepted."""
        if region.fingerprint in self.reasons:
            return [region.fingerprint]
        if isinstance(region, CopiedLines):
            return list(region.accepted_as(self.reasons, self._licences))
        return []

    @cached_property
    def _licences(self) -> set[str]:
        """Those that its copies may have had when they were accepted."""
        stated = {entry.licence for entry in self._copies if isinstance(entry.licence, str)}
        if all(isinstance(entry.licence, str) for entry in self._copies):
            return stated
        return {*stated, *listed(), UNKNOWN, CONFLICTING}  # an entry need not say


class Baselines:
    """Reads each baseline once. Make a new one to see later changes."""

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
        self._named, self._locate = named, locate
        self._stamps: dict[Path, object] = {}
        self._files: dict[Path, Accepted] = {}

    @property
    def is_current(self) -> bool:
        return all(file_stamp(path) == stamp for path, stamp in self._stamps.items())

    def reasons(self, place: Place) -> dict[str, str]:
        """Say why the findings at this place were accepted, by finding code."""
        reasons: dict[str, str] = {}
        for path in [self._named] if self._named else candidates(place.path) if place.path else ():
            if path not in self._files:
                file = self._locate(path)
                stamp = self._stamps[file] = file_stamp(file)
                self._files[path] = Accepted(read(file) if stamp else [])
            accepted = self._files[path]
            for fingerprint in accepted.fingerprints_of(place.region):
                reasons = accepted.reasons[fingerprint] | reasons
        return reasons


def candidates(source: Path) -> Iterator[Path]:
    """Where a baseline for `source` may be, from its folder up to its repository's root."""
    for folder in Path(os.path.abspath(source)).parents:
        yield folder / FILENAME
        if os.path.exists(folder / ".git"):
            return


def accept(
    findings: Sequence[Finding | tuple[Place, str]],
    reason: str,
    folders: Sequence[Path],
    named: Path | None = None,
) -> list[Path]:
    """Add each finding, or each place and finding code, to its baseline. Give their paths."""
    by_file: dict[Path, list[Stored]] = defaultdict(list, {named: []} if named else {})
    for found in findings:
        place, code = (found.place, found.code) if isinstance(found, Finding) else found
        source = Path(os.path.abspath(place.path or ""))
        path = named or _baseline_for(source, folders)
        folder, region = Path(os.path.abspath(path)).parent, place.region
        shown = (source.relative_to(folder) if folder in source.parents else source).as_posix()
        entry = {"fingerprint": region.fingerprint, "code": code, "reason": reason}
        entry |= {"name": region.name, "path": shown}
        if isinstance(found, Finding) and isinstance(copy := found.evidence, Copy):
            entry |= {"source": copy.source.title, "licence": copy.licence.expression}
            entry["indexed"] = copy.source.found_in or copy.source.name
        by_file[path].append(entry)
    for path, own in by_file.items():
        add(path, own)
    return list(by_file)


def add(path: Path, entries: Sequence[Stored]) -> None:
    _rewrite(path, lambda earlier: [*earlier, *entries])


def remove(path: Path, ids: Collection[str]) -> list[Stored]:
    """Take entries out, and give them as `add` would put them back."""
    removed: list[Stored] = []

    def without(entries: list[Stored]) -> list[Stored]:
        kept: list[Stored] = []
        for entry in entries:
            (removed if convert(entry, Entry).id in ids else kept).append(entry)
        return kept

    _rewrite(path, without)
    return removed


def _rewrite(path: Path, change: Callable[[list[Stored]], list[Stored]]) -> None:
    with _locked(path):
        content: Any = _content(path) if path.exists() else {"format": FORMAT, "accepted": []}
        as_stored(content, _File, path, FORMAT)
        content["accepted"] = change(content["accepted"])
        as_stored(content, _File, path, FORMAT)
        by_key = {(own["fingerprint"], own["code"].lower()): own for own in content["accepted"]}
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
    return as_stored(_content(path), _File, path, FORMAT).accepted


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
