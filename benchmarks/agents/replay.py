"""Each of a project's last commits, as one turn of an agent that writes its files and stops."""

import csv
import json
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from benchmarks.agents import rig
from benchmarks.rates import share, table
from benchmarks.real.audits import Project
from memlens.agents.hooks.answering import answer
from memlens.source.git import git, git_fields

# The commits at which the hook speaks, and whether each adds someone else's code. Model-labelled.
_LABELS = Path(__file__).with_name("spoken.tsv")
_MAX_EDITS = 10  # a commit's other files are written as if by a shell


def report() -> Iterator[str]:
    with _LABELS.open(encoding="utf-8") as file:
        labels = {row["commit"]: row["label"] for row in csv.DictReader(file, delimiter="\t")}
    rows = []
    for project in rig.chosen():
        turns = _turns(project)
        spoken = {commit: answers for commit, answers in turns.items() if answers}
        for commit in spoken.keys() - labels.keys():
            yield f"No label, so taken to have no copy: {project.name} {commit} {spoken[commit]}\n"
        copies = {commit for commit in spoken if labels.get(commit) == "copy"}
        needless = spoken.keys() - copies
        held = sum(any("decision" in one for one in spoken[commit]) for commit in needless)
        rate = share(len(needless), len(turns) - len(copies))
        rows.append([project.name, len(turns), len(copies), len(needless), held, rate])
    headings = "Project", "Commits", "Speaks of a copy", "Speaks with none", "Holds with none"
    yield table([*headings, "Share of those with none"], rows)


def _turns(project: Project) -> dict[str, list[dict[str, object]]]:
    """Give what the hook said at each commit. Delete the project's file to replay it again."""
    folder, path = rig.history(project), rig.FOLDER / f"{project.name}.jsonl"
    path.touch()
    turns = dict(map(json.loads, path.read_text().splitlines()))
    listing = git(folder, "rev-list", "--first-parent", f"-{rig.COMMITS}", project.commit)
    with rig.with_the_starter(), path.open("a", buffering=1) as file:
        for commit in listing.decode().split():
            if commit not in turns:
                turns[commit] = _turn(folder, commit)
                print(json.dumps([commit, turns[commit]]), file=file)
    return turns


def _turn(folder: Path, commit: str) -> list[dict[str, object]]:
    def send(name: str, tool: str = "", **arguments: str) -> dict[str, object]:
        return answer("claude", BytesIO(rig.event(folder, commit, name, tool, **arguments)))

    rig.reset(folder, f"{commit}^")
    answers = [send("UserPromptSubmit")]
    # The files change and HEAD stays, as when an agent writes them.
    git(folder, "restore", f"--source={commit}", "--worktree", "--no-overlay", ".")
    names = git_fields(folder, "diff", "--name-only", "--diff-filter=d", f"{commit}^", commit)
    answers += [send("PostToolUse", "Write", file_path=name) for name in names[:_MAX_EDITS]]
    answers.append(send("Stop"))
    return [one for one in answers if one]
