"""What an editing tool wrote, from its arguments. The agents' tools differ mostly in their keys."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_OLD_KEYS = ("old_string", "oldString", "old_str")
_NEW_KEYS = ("new_string", "newString", "new_str")
_PATCH_KEYS = ("command", "input", "patch")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)\n")
_HUNK = re.compile(r"^@@.*\n", re.MULTILINE)


class Replacement(NamedTuple):
    old: str
    new: str


@dataclass(frozen=True)
class Edit:
    """One file that a tool wrote. With no replacements, any of its lines may be new."""

    file: Path
    replacements: Sequence[Replacement] = ()
    original: str | None = None  # the file's text before, if the agent reports it

    def wrote_any_of(self, code: str) -> bool:
        """Whether some code has a line that this edit added."""
        if not self.replacements:
            return True
        added = {line for old, new in self.replacements for line in _lines(new) - _lines(old)}
        # A replacement may begin or end within a line. A lone bracket is in any code.
        return any(line in code for line in added if any(map(str.isalnum, line)))

    def undone(self, text: str) -> str | None:
        """Give a file's text as it was before this edit, if that can be told."""
        if self.original is not None or not self.replacements:
            return self.original
        for old, new in reversed(self.replacements):
            if (new := new.replace("\r\n", "\n")) not in text:
                return None
            text = text.replace(new, old, 1) if new else text
        return text


def edits_in(arguments: object, folder: Path, original: object = None) -> list[Edit]:
    """Read a tool's arguments: a patch, one file's text or replacements, or a list of those."""
    if isinstance(arguments, str):
        return [*_patched(arguments, folder)]
    if not isinstance(arguments, Mapping):
        return []
    if path := _text(arguments, _PATH_KEYS):
        pairs = [(_text(a, _OLD_KEYS), _text(a, _NEW_KEYS)) for a in _listed(arguments, "edits")]
        replacements = [Replacement(old or "", new) for old, new in pairs if new is not None]
        before = original if isinstance(original, str) else None
        return [Edit(_located(path, folder), replacements, before)]
    if "replacements" in arguments:
        return [e for one in _listed(arguments, "replacements") for e in edits_in(one, folder)]
    return [*_patched(_text(arguments, _PATCH_KEYS) or "", folder)]


def _patched(patch: str, folder: Path) -> Iterator[Edit]:
    """Read the format of `apply_patch`."""
    _, *parts = _PATCHED_FILE.split(patch.replace("\r\n", "\n"))
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        moved = _MOVE.match(body)
        hunks = [Replacement(_side(hunk, "-"), _side(hunk, "+")) for hunk in _HUNK.split(body)]
        yield Edit(_located(name.strip(), folder), [hunk for hunk in hunks if any(hunk)])
        if moved:
            yield Edit(_located(moved[1].strip(), folder), [hunk for hunk in hunks if any(hunk)])


def _side(hunk: str, sign: str) -> str:
    """Give a hunk's text before or after: its context, and the lines that have this sign."""
    return "\n".join(line[1:] for line in hunk.split("\n") if line.startswith((" ", sign)))


def _listed(arguments: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    """Give the tables under a key. Without that key, the arguments are themselves the one."""
    if key not in arguments:
        return [arguments]
    items = arguments[key]
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


def _text(arguments: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), None)


def _located(name: str, folder: Path) -> Path:
    """Follow links, so that a file is known by where it really is."""
    return Path(os.path.realpath(folder / name))


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n")))
