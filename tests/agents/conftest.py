"""A repository, an index with a denied and an allowed source, and an agent that works there."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from memlens.agents import loaded_models
from memlens.base.storage import data_dir
from memlens.cli.main import main
from tests.copies.samples import KILN, MIT, SAMPLES, TIDES, add, manifest
from tests.gate.conftest import FLOOD
from tests.support import commit, write

OURS = "def total(prices):\n    return sum(prices)\n"


@pytest.fixture(scope="session")
def two_sources(tmp_path_factory):
    home = tmp_path_factory.mktemp("sources")
    write(home / "tides", {"tides.py": f"{TIDES}\n\n{FLOOD}", "hives.go": SAMPLES["hives.go"]})
    write(home / "kiln", {"kiln.js": KILN, "LICENSE": MIT, **manifest("kiln", "2.1.0")})
    add(home / "index", home / "tides", licence="GPL-3.0-only")
    add(home / "index", home / "kiln")
    return home


@pytest.fixture
def folder(own_folders, tmp_path, two_sources, monkeypatch, request):
    """The workspace, with no git."""
    shutil.copytree(two_sources / "index", data_dir() / "index")
    if "default_models" not in request.fixturenames:  # another test's may be loaded
        monkeypatch.setattr(loaded_models, "may_be_loaded", lambda: False)
    write(tmp_path, {"ours.py": OURS})
    return tmp_path


@pytest.fixture
def repository(folder):
    commit(folder, {})
    return folder


def hook(name, event):
    """Give the hook's answer to an event. It never fails, and writes nothing else."""
    content = event if isinstance(event, bytes) else json.dumps(event)
    result = CliRunner().invoke(main, ["-v", "hook", name], input=content, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout) if result.stdout else {}


class Agent:
    """It sends events as Claude Code does."""

    def __init__(self, folder, session="one"):
        self.folder, self._session = Path(folder), session

    def send(self, name, **fields):
        common = {"session_id": self._session, "cwd": str(self.folder), "hook_event_name": name}
        return hook("claude", common | fields)

    def prompt(self):
        return self.send("UserPromptSubmit", prompt="Predict the tides.")

    def write(self, name, content):
        write(self.folder, {name: content})
        return self.tool("Write", file_path=str(self.folder / name), content=content)

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        return self.tool("Edit", file_path=str(path), old_string=old, new_string=new)

    def shell(self):
        return self.tool("Bash", command="make")

    def tool(self, name, **arguments):
        """Give what the agent is told after a tool."""
        answer = self.send("PostToolUse", tool_name=name, tool_input=arguments, tool_response={})
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def stop(self):
        return self.send("Stop", stop_hook_active=False)

    def refuse(self):
        """Stop until it is let go. Give the reasons of the holds, and what the person is told."""
        reasons = []
        while (answer := self.stop()).get("decision") == "block":
            reasons.append(answer["reason"])
            assert len(reasons) <= 3
        return reasons, answer.get("systemMessage", "")


@pytest.fixture
def agent(repository):
    """One that has just had its prompt."""
    agent = Agent(repository)
    assert agent.prompt() == {}
    return agent
