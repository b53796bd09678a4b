"""Accepted findings, in a file that the team commits."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from memlens.base.storage import FORMAT, as_stored, file_stamp, read_json, write_atomically
from memlens.findings.finding import Place

FILENAME = ".memlens-baseline.json"


class Entry(Struct):
    fingerprint: str
    code: str
    reason: str
    name: object = None  # for reviewers


class _File(Struct):
    accepted: list[Entry]


class Baselines:
    """Reads each baseline once. Make a new one to see later changes."""

    def __init__(self, named: Path | None = None, *, may_be_new: bool = False) -> None:
        """A named baseline takes the place of all others."""
        if named and (named.exists() or not may_be_new):
            read(named)  # an error comes now, and not at the first finding
        self._named = named
        self._stamps: dict[Path, object] = {}
        self._files: dict[Path, dict[str, dict[str, str]]] = {}

    @property
    def is_current(self) -> bool:
        return all(file_stamp(path) == stamp for path, stamp in self._stamps.items())

    def reasons(self, place: Place) -> dict[str, str]:
        """Say why the findings at this place were accepted, by finding code."""
        reasons: dict[str, str] = {}
        for path in [self._named] if self._named else candidates(place.path) if place.path else ():
            if path not in self._files:
                stamp = self._stamps[path] = file_stamp(path)
                entries, known = read(path) if stamp else [], self._files.setdefault(path, {})
                for entry in entries:
                    known.setdefault(entry.fingerprint, {})[entry.code] = entry.reason
            reasons = self._files[path].get(place.region.fingerprint, {}) | reasons
        return reasons


def candidates(source: Path) -> Iterator[Path]:
    """Where a baseline for `source` may be, from its folder up to its repository's root."""
    for folder in Path(os.path.abspath(source)).parents:
        yield folder / FILENAME
        if os.path.exists(folder / ".git"):
            return


def accept(
    findings: Sequence[tuple[Place, str]],
    reason: str,
    folders: Sequence[Path],
    named: Path | None = None,
) -> list[Path]:
    """Add each place and finding code to its baseline, and give the baselines' paths."""
    by_file: dict[Path, list[dict[str, str]]] = defaultdict(list, {named: []} if named else {})
    for place, code in findings:
        source = Path(os.path.abspath(place.path or ""))
        path = named or _baseline_for(source, folders)
        folder, region = Path(os.path.abspath(path)).parent, place.region
        shown = (source.relative_to(folder) if folder in source.parents else source).as_posix()
        entry = {"fingerprint": region.fingerprint, "code": code, "reason": reason}
        by_file[path].append(entry | {"name": region.name, "path": shown})
    for path, own in by_file.items():
        # Not through the struct, which would drop any field that a user has added.
        content: Any = read_json(path) if path.exists() else {"format": FORMAT, "accepted": []}
        as_stored(content, _File, path)
        entries = [*content["accepted"], *own]
        by_key = {(entry["fingerprint"], entry["code"]): entry for entry in entries}
        # In order of fingerprint, two branches seldom add at the same place.
        content["accepted"] = [by_key[key] for key in sorted(by_key)]
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        write_atomically(path, text.encode(errors="backslashreplace"))
    return list(by_file)


def _baseline_for(source: Path, folders: Sequence[Path]) -> Path:
    """The nearest baseline, or a new one at the repository's root, or else in the workspace."""
    places, workspaces = list(candidates(source)), {Path(os.path.abspath(f)) for f in folders}
    roots = [place for place in places if os.path.exists(place.parent / ".git")]
    roots += [place for place in places if place.parent in workspaces]
    existing = [place for place in places if os.path.isfile(place)]
    return (existing or roots or places)[0]


def read(path: Path) -> list[Entry]:
    return as_stored(read_json(path), _File, path).accepted
