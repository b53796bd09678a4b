"""How long each hook takes in a real project, as multiples of `python -c "import click"`.

Each round is one turn, and each figure is a median over the rounds.
"""

import compileall
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median

import memlens
from benchmarks.agents import rig
from benchmarks.rates import table
from benchmarks.real.audits import Project
from memlens.source.git import git_fields
from memlens.syntax.languages import has_grammar

_BASELINE = '`python -c "import click"`'
_ROUNDS = 21
_EDITED_LINES = 50


def report() -> Iterator[str]:
    # pip does this when it installs a wheel, and has done it for click.
    compileall.compile_dir(Path(memlens.__file__).parent, quiet=1)
    projects = rig.chosen()
    times = [*map(_times, projects)]

    def cell(seconds: dict[str, float], name: str) -> str:
        return f"{seconds[name]:.2f} s ({seconds[name] / seconds[_BASELINE]:.1f} times)"

    rows = [[name, *(cell(seconds, name) for seconds in times)] for name in times[0]]
    yield table(["", *(project.name for project in projects)], rows)


def _times(project: Project) -> dict[str, float]:
    """Each round takes 50 lines out of another file, and has the agent put them back."""
    folder, times = rig.history(project), defaultdict(list)
    hook = [str(Path(sys.executable).with_name("memlens")), "hook", "claude"]
    rig.reset(folder, project.commit)
    files = [folder / name for name in git_fields(folder, "ls-files") if has_grammar(name)]
    files = [file for file in files if file.read_bytes().count(b"\n") >= 2 * _EDITED_LINES]

    def run(title: str, command: list[str], event: bytes = b"") -> None:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, input=event, check=True, capture_output=True)
        times[title].append(time.perf_counter() - started)

    with rig.with_the_starter():
        for file in Random(0).sample(files, _ROUNDS):
            lines = file.read_text(encoding="utf-8").splitlines(keepends=True)
            start = (len(lines) - _EDITED_LINES) // 2
            end, anchor, session = start + _EDITED_LINES, lines[start - 1], str(file)
            file.write_text("".join(lines[:start] + lines[end:]), encoding="utf-8")
            run(_BASELINE, [sys.executable, "-c", "import click"])
            run("At a prompt", hook, rig.event(folder, session, "UserPromptSubmit"))
            file.write_text("".join(lines), encoding="utf-8")
            edit = {"old_string": anchor, "new_string": anchor + "".join(lines[start:end])}
            edited = rig.event(folder, session, "PostToolUse", "Edit", file_path=str(file), **edit)
            run("After an edit of 50 lines", hook, edited)
            shelled = rig.event(folder, session, "PostToolUse", "Bash")
            run("After a command that writes nothing", hook, shelled)
            run("At the stop", hook, rig.event(folder, session, "Stop"))
    return {title: median(seconds) for title, seconds in times.items()}
