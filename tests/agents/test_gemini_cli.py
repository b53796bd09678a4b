"""The real Gemini CLI, on scripted replies, in a namespace with no network."""

import json
import os
import subprocess

import pytest

from tests.agents.conftest import OURS
from tests.copies.samples import renamed
from tests.samples import ROOT
from tests.support import ISOLATED, can_isolate, memlens, write

GEMINI = ROOT / ".tools/gemini/node_modules/.bin/gemini"
SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
}

pytestmark = [
    pytest.mark.skipif(not GEMINI.exists() and not os.environ.get("CI"), reason="no Gemini CLI"),
    pytest.mark.skipif(not can_isolate(), reason="cannot make a network namespace"),
]


def writes(content):
    return {
        "functionCall": {"name": "write_file", "args": {"file_path": "sea.py", "content": content}}
    }


@pytest.fixture
def gemini(repository, tmp_path_factory):
    """Run it on the model's replies. Give what it showed, and its record of the conversation."""
    home = tmp_path_factory.mktemp("home")
    write(home, {".gemini/settings.json": json.dumps(SETTINGS)})
    memlens("hook", "install", "gemini")

    def run(*parts):
        candidates = (
            {"content": {"role": "model", "parts": [p]}, "finishReason": "STOP"} for p in parts
        )
        replies = (
            {"method": "generateContentStream", "response": [{"candidates": [c]}]}
            for c in candidates
        )
        write(home, {"replies": "\n".join(map(json.dumps, replies))})
        flags = "--yolo", "--model", "gemini-2.5-flash", "--fake-responses", home / "replies"
        result = subprocess.run(
            [*ISOLATED, GEMINI, *flags, "--prompt", "Predict slack water."],
            env=os.environ
            | {"HOME": str(home), "GEMINI_API_KEY": "none", "GEMINI_CLI_NO_RELAUNCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        (record,) = home.glob(".gemini/tmp/*/chats/*")
        return result.stdout + result.stderr, record.read_text()

    return run


def test_it_is_told_replaces_the_copy_and_stops(repository, gemini):
    shown, conversation = gemini(writes(renamed("tides.py")), writes(OURS), {"text": "Rewritten."})
    assert "sea.py:1: lines 1 to 10 match" in conversation
    assert "GPL-3.0-only, which is not allowed" in conversation
    assert (repository / "sea.py").read_text() == OURS
    assert "Rewritten." in shown
    assert "held the agent" not in shown


def test_one_that_refuses_is_let_go_and_the_person_sees_why(gemini):
    refusals = [{"text": f"Refusal {number}."} for number in range(1, 6)]
    shown, conversation = gemini(writes(renamed("tides.py")), *refusals)
    assert "check 3 of 3" in conversation
    assert "Refusal 4." in shown
    assert "Refusal 5." not in shown
    assert (
        "memlens held the agent 3 times, and its change still has this code:\n- sea.py:1" in shown
    )
