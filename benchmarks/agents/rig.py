"""A real project with its history, and the events of an agent that works in it."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.copies.corpus import HOME, starter
from benchmarks.real.audits import Project, projects
from memlens.source.git import git

FOLDER = HOME / "agents"
COMMITS = 200
# Two that no choice about the search was made on, in different languages.
NAMES = ("poetry", "quic-go")


def chosen() -> list[Project]:
    by_name = {project.name: project for project in projects("test")}
    return [by_name[name] for name in NAMES]


def history(project: Project) -> Path:
    """Give a clone that has the project's last commits."""
    if not (target := FOLDER / project.name).exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            git(Path(scratch), "init", "--quiet", "draft")
            draft = Path(scratch, "draft")
            git(draft, "remote", "add", "origin", f"https://github.com/{project.repository}.git")
            git(draft, "fetch", "--quiet", f"--depth={COMMITS + 1}", "origin", project.commit)
            draft.rename(target)
    return target


def reset(folder: Path, commit: str) -> None:
    git(folder, "checkout", "--quiet", "--force", "--detach", commit)
    git(folder, "clean", "--quiet", "--force", "-dx")


@contextmanager
def with_the_starter() -> Iterator[None]:
    """Have the hook use the starter index and the default policy, and keep no session."""
    index = str(starter().folder)
    with tempfile.TemporaryDirectory() as scratch:
        places = {f"MEMLENS_{kind}_DIR": scratch for kind in ("DATA", "CONFIG", "RUNTIME")}
        with patch.dict(os.environ, places, MEMLENS_INDEX=index):
            yield


def event(folder: Path, session: str, name: str, tool: str = "", **arguments: str) -> bytes:
    """Write an event as Claude Code does."""
    common = {"session_id": session, "cwd": str(folder), "hook_event_name": name}
    return json.dumps(common | {"tool_name": tool, "tool_input": arguments}).encode()
