"""A hook that cannot do its work says so once, and traps nobody."""

import json
import shutil
import subprocess
import sys

import pytest

from memlens.agents import checking
from memlens.agents.hooks import answering
from memlens.agents.hooks.adapters import ADAPTERS
from memlens.base.storage import data_dir
from tests.agents.conftest import OURS, Agent, hook
from tests.copies.samples import TIDES
from tests.support import write


def _damage_index(folder):
    for file in (data_dir() / "index").glob("*.postings"):
        file.write_bytes(bytes(file.stat().st_size))


@pytest.mark.parametrize(
    ("break_it", "cause"),
    [
        (lambda folder: shutil.rmtree(data_dir() / "index"), "There is no index"),
        (lambda folder: write(folder, {"memlens.toml": "fpr = ["}), "{}/memlens.toml is not valid"),
        (lambda folder: write(folder, {"memlens.toml": 'index = "typo"'}), "typo"),
        (_damage_index, "damaged"),
    ],
)
def test_the_person_is_told_once(repository, break_it, cause):
    break_it(repository)
    agent, answers = Agent(repository), []
    for turn in range(2):
        answers.append(agent.prompt())
        write(repository, {f"sea{turn}.py": TIDES})
        arguments = {"file_path": f"sea{turn}.py", "content": TIDES}
        answers.append(agent.send("PostToolUse", tool_name="Write", tool_input=arguments))
        answers.append(agent.stop())
    (answer,) = filter(None, answers)
    assert [*answer] == ["systemMessage"]
    assert cause.format(repository) in answer["systemMessage"]


@pytest.mark.parametrize("name", ADAPTERS)
@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b"\xff\x00", b"[" * 100_000], ids=len)
def test_what_is_no_event(repository, name, content):
    assert set(hook(name, content)) <= {"systemMessage", "type", "message"}


def test_fields_of_the_wrong_type(agent):
    fields = "session_id", "cwd", "tool_name", "tool_input", "tool_response", "workspace_roots"
    event = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "session_id": "one"}
    odd = None, 7, [[]], "\0\ud800", {"file_path": 7, "edits": 7}, {"file_path": "\0\ud800" * 999}
    for field in fields:
        for value in odd:
            assert set(hook("claude", event | {field: value})) <= {"systemMessage"}


def test_a_huge_event_leaves_its_file_for_the_stop(agent, monkeypatch):
    monkeypatch.setattr(answering, "MAX_EVENT_BYTES", 400)
    assert agent.write("sea.py", TIDES) == ""
    assert agent.stop()["decision"] == "block"


def test_what_could_not_be_checked_is_named(agent, monkeypatch):
    monkeypatch.setattr(checking, "MAX_CHECKED_BYTES", 2_000)
    write(agent.folder, {"big.py": OURS * 100, "odd.py": bytes(range(256)) * 4})
    to_person = agent.stop()["systemMessage"]
    assert "odd.py (binary" in to_person
    assert "1 file of a very large change" in to_person


def test_a_damaged_record_is_dropped(agent):
    (record,) = data_dir().glob("sessions/*/session.json")
    record.write_text('{"format": 1, "claims": 7')
    assert agent.write("sea.py", TIDES)


def test_with_nowhere_to_count_holds_there_is_none(repository):
    write(data_dir(), {"sessions": ""})
    write(repository, {"sea.py": TIDES})
    result = subprocess.run(
        [sys.executable, "-m", "memlens", "hook", "claude"],
        input=json.dumps({"hook_event_name": "Stop"}).encode(),
        capture_output=True,
        check=True,
    )
    assert [*json.loads(result.stdout)] == ["systemMessage"]


def test_copies_of_the_code_are_private_and_hold_no_other_file(repository):
    write(repository, {"draft.py": OURS, ".env": "KEY=1\n"})
    Agent(repository).prompt()
    assert (data_dir() / "sessions").stat().st_mode & 0o077 == 0
    kept = {file.name for file in data_dir().glob("sessions/*/*/*")}
    assert kept == {"draft.py"}
