"""Adding the hook to an agent's settings, and taking it out again."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlens.agents.hooks.adapters import ADAPTERS, Json, Settings
from memlens.agents.hooks.json_text import JsonText
from memlens.base.errors import MemlensError
from memlens.base.storage import read_text, write_atomically
from memlens.source.discovery import repository_root

_TIMEOUT_SECONDS = 60
_STOP_TIMEOUT_SECONDS = 300
_BOM = "\ufeff"
_NOTHING = re.compile(r'\s*\{\s*(?:"version": 1\s*)?\}\s*')


def settings_file(name: str, *, of_user: bool) -> Path:
    settings = ADAPTERS[name].settings
    if not of_user:
        root = repository_root(Path()) or Path.cwd()
        path = root / settings.in_project
        if not path.resolve().is_relative_to(root.resolve()):
            raise MemlensError(f"{path} is a link that leads out of the project. Try --user.")
        return path
    named = settings.variable and os.environ.get(settings.variable)
    return (Path(named) if named else Path.home() / settings.user_folder) / settings.in_user_folder


def install(name: str, path: Path, program: str) -> bool:
    """Register the hook for each event, in place of any earlier one. Say whether that was news."""
    adapter = ADAPTERS[name]
    settings = adapter.settings
    with _edited(path) as document:
        before = document.text
        if settings.is_flat and document.value(["version"]) is None:
            document.add([], 1, "version")
        for event, matcher in settings.events.items():
            is_stop = adapter.moments[event] == "stop"
            entry = _entry(settings, f"{program} hook {name}", matcher, is_stop=is_stop)
            if entry in _entries(document, event, path):
                continue
            _remove(document, name, event)
            if document.value(["hooks"]) is None:
                document.add([], {}, "hooks")
            if document.value(["hooks", event]) is None:
                document.add(["hooks"], [], event)
            document.add(["hooks", event], entry)
        return document.text != before


def uninstall(name: str, path: Path) -> bool:
    """Remove the hook, and what it leaves empty. Say whether it was there."""
    with _edited(path) as document:
        before, hooks = document.text, document.value(["hooks"])
        for event in hooks if isinstance(hooks, dict) else ():
            if _remove(document, name, event) and not document.value(["hooks", event]):
                document.remove(["hooks", event])
        was_there = document.text != before
        if was_there and not document.value(["hooks"]):
            document.remove(["hooks"])
    if was_there and _NOTHING.fullmatch(document.text) and not path.is_symlink():
        path.unlink()
    return was_there


def _entry(settings: Settings, command: str, matcher: str | None, *, is_stop: bool) -> Json:
    seconds = _STOP_TIMEOUT_SECONDS if is_stop else _TIMEOUT_SECONDS
    hook = {"type": "command", "command": command, "timeout": seconds * settings.ticks_per_second}
    matching = {"matcher": matcher} if matcher else {}
    return hook | matching if settings.is_flat else matching | {"hooks": [hook]}


def _entries(document: JsonText, event: str, path: Path) -> list[object]:
    hooks = _as_dict(document.value([])).get("hooks", {})
    entries = hooks.get(event, []) if isinstance(hooks, dict) else None
    if not isinstance(entries, list):
        raise MemlensError(f"{path} was left alone: hooks.{event} is not a list.")
    return entries


def _as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _remove(document: JsonText, name: str, event: str) -> bool:
    """Remove this agent's memlens hooks from one event. A group that has others keeps those."""
    entries, before = document.value(["hooks", event]), document.text
    for number, entry in reversed([*enumerate(entries if isinstance(entries, list) else ())]):
        inner = _as_dict(entry).get("hooks")
        group = inner if isinstance(inner, list) and inner else [entry]
        ours = [index for index, hook in enumerate(group) if _is_ours(hook, name)]
        if len(ours) == len(group):
            document.remove(["hooks", event, number])
        else:
            for index in reversed(ours):
                document.remove(["hooks", event, number, "hooks", index])
    return document.text != before


def _is_ours(hook: object, name: str) -> bool:
    command = _as_dict(hook).get("command")
    pattern = rf"""[^;&|]*\bmemlens(?:\.exe|\.EXE)?["']? hook {name}"""
    return isinstance(command, str) and bool(re.fullmatch(pattern, command))


@contextmanager
def _edited(path: Path) -> Iterator[JsonText]:
    """Read a settings file, and write it if it has changed. One that is not JSON is left alone."""
    text = read_text(path) if path.exists() else ""
    try:
        document = JsonText(text if text.strip() else "{}\n")
    except (ValueError, RecursionError) as error:
        raise MemlensError(f"{path} is not valid JSON, and was left alone: {error}.") from error
    before = document.text
    yield document
    if document.text != before:
        mark = ""
        with suppress(FileNotFoundError):
            mark = _BOM if path.read_bytes().startswith(_BOM.encode()) else ""
        write_atomically(path, (mark + document.text).encode())
