"""Accepted findings, in a file that the team commits."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memlens.errors import MemlensError
from memlens.storage import file_stamp, read_json, require_format, write_atomically
from memlens.syntax.functions import Function

FILENAME = ".memlens-baseline.json"
_FORMAT = 1
_REQUIRED = ("fingerprint", "code", "reason")


class Baselines:
    """Reads each baseline once. Make a new one to see later changes."""

    def __init__(self) -> None:
        self._stamps: dict[Path, object] = {}
        self._files: dict[Path, dict[str, dict[str, str]]] = {}

    @property
    def is_current(self) -> bool:
        return all(file_stamp(path) == stamp for path, stamp in self._stamps.items())

    def reasons(self, source: Path | None, function: Function) -> dict[str, str]:
        """Why this function's findings were accepted, by finding code."""
        reasons: dict[str, str] = {}
        for path in candidates(source) if source else ():
            if path not in self._files:
                stamp = self._stamps[path] = file_stamp(path)
                self._files[path] = _by_fingerprint(_read(path)["accepted"]) if stamp else {}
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
    """Add to the nearest baseline, or start one where the command line will find it too."""
    places = list(candidates(source))
    roots = [p for p in places if p.parent == workspace or os.path.exists(p.parent / ".git")]
    path = next(filter(os.path.isfile, places), roots[0] if roots else places[0])
    content: dict[str, Any] = _read(path) if path.exists() else {"format": _FORMAT, "accepted": []}
    key = function.fingerprint, code
    entry = {
        "fingerprint": function.fingerprint,
        "code": code,
        "reason": reason,
        "name": function.name,
        "path": Path(os.path.abspath(source)).relative_to(path.parent).as_posix(),
    }
    others = [e for e in content["accepted"] if (e["fingerprint"], e["code"]) != key]
    # In order of fingerprint, two branches seldom add at the same place.
    content["accepted"] = sorted([*others, entry], key=lambda e: (e["fingerprint"], e["code"]))
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    write_atomically(path, text.encode(errors="backslashreplace"))
    return path


def _read(path: Path) -> dict[str, Any]:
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
