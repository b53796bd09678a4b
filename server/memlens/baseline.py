"""Accepted findings, in a file that the team commits."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memlens.errors import MemlensError
from memlens.storage import file_stamp, read_json, require_format, write_atomically
from memlens.syntax.functions import Function

FILENAME = ".memlens-baseline.json"
_FORMAT = 1
_REQUIRED = ("fingerprint", "code", "reason")


@dataclass(frozen=True)
class Acceptance:
    source: Path
    function: Function
    code: str
    reason: str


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

    def reasons(self, source: Path | None, function: Function) -> dict[str, str]:
        """Why this function's findings were accepted, by finding code."""
        reasons: dict[str, str] = {}
        for path in [self._named] if self._named else candidates(source) if source else ():
            if path not in self._files:
                stamp = self._stamps[path] = file_stamp(path)
                self._files[path] = _by_fingerprint(read(path)["accepted"]) if stamp else {}
            reasons = self._files[path].get(function.fingerprint, {}) | reasons
        return reasons


def candidates(source: Path) -> Iterator[Path]:
    """Where a baseline for `source` may be, from its folder up to its repository's root."""
    for folder in Path(os.path.abspath(source)).parents:
        yield folder / FILENAME
        if os.path.exists(folder / ".git"):
            return


def accept(
    source: Path, workspace: Path | None, function: Function, code: str, reason: str
) -> Path:
    acceptance = Acceptance(source, function, code, reason)
    return accept_all([acceptance], [workspace] if workspace else [])[0]


def accept_all(
    acceptances: Sequence[Acceptance], folders: Sequence[Path], named: Path | None = None
) -> list[Path]:
    """Each baseline is written once, and keeps what it had."""
    by_file: dict[Path, list[Acceptance]] = defaultdict(list, {named: []} if named else {})
    for acceptance in acceptances:
        by_file[named or _place_for(acceptance.source, folders)].append(acceptance)
    for path, own in by_file.items():
        content: dict[str, Any] = (
            read(path) if path.exists() else {"format": _FORMAT, "accepted": []}
        )
        entries = [*content["accepted"], *(_entry(acceptance, path) for acceptance in own)]
        by_key = {(entry["fingerprint"], entry["code"]): entry for entry in entries}
        # In order of fingerprint, two branches seldom add at the same place.
        content["accepted"] = [by_key[key] for key in sorted(by_key)]
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        write_atomically(path, text.encode(errors="backslashreplace"))
    return list(by_file)


def _place_for(source: Path, folders: Sequence[Path]) -> Path:
    """The nearest baseline, or a new one at the repository's root, or else in the workspace."""
    places, workspaces = list(candidates(source)), {Path(os.path.abspath(f)) for f in folders}
    roots = [place for place in places if os.path.exists(place.parent / ".git")]
    roots += [place for place in places if place.parent in workspaces]
    existing = [place for place in places if os.path.isfile(place)]
    return (existing or roots or places)[0]


def _entry(acceptance: Acceptance, baseline: Path) -> dict[str, str]:
    source, folder = (
        Path(os.path.abspath(acceptance.source)),
        Path(os.path.abspath(baseline)).parent,
    )
    return {
        "fingerprint": acceptance.function.fingerprint,
        "code": acceptance.code,
        "reason": acceptance.reason,
        "name": acceptance.function.name,
        "path": (source.relative_to(folder) if folder in source.parents else source).as_posix(),
    }


def read(path: Path) -> dict[str, Any]:
    content = read_json(path)
    require_format(content, _FORMAT, path)
    if not isinstance(entries := content.get("accepted"), list):
        raise MemlensError(f"{path}: `accepted` must be a list.")
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or not all(isinstance(entry.get(k), str) for k in _REQUIRED):
            raise MemlensError(f"{path}: entry {number} needs {', '.join(_REQUIRED)} as text.")
    return content


def _by_fingerprint(entries: list[dict[str, str]]) -> dict[str, dict[str, str]]:
    reasons: dict[str, dict[str, str]] = {}
    for entry in entries:
        reasons.setdefault(entry["fingerprint"], {})[entry["code"]] = entry["reason"]
    return reasons
