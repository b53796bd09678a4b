"""`memlens hook install` and `uninstall` keep the rest of an agent's settings."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from memlens.agents.hooks.adapters import ADAPTERS
from tests.support import memlens, refusal, write

THEIRS = {"type": "command", "command": "prettier --write"}
SETTINGS = {
    "model": "naïve",
    "hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [THEIRS]}], "PreToolUse": []},
    "limit": 1e3,
}
COMMENTED = """\
// ours
{
  "theme": "dark", // for the night
  "hooks": {
    /* none yet */
    "AfterTool": [
      { "hooks": [{ "type": "command", "command": "lint" }] } // first
    ],
  }
}
"""
CLAUDES = Path(".claude/settings.json")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for adapter in ADAPTERS.values():
        monkeypatch.delenv(adapter.settings.variable or "NONE", raising=False)
    return folder


@pytest.mark.parametrize("name", ADAPTERS)
@pytest.mark.parametrize("flags", [(), ("--user",)])
def test_it_can_be_run_twice_and_undone(repository, home, name, flags):
    assert "is now" in memlens("hook", "install", name, *flags).stdout
    (path,) = (home if flags else repository).rglob("*.json")
    content = path.read_bytes()
    assert len(json.loads(content)["hooks"]) >= 3
    assert "already" in memlens("hook", "install", name, *flags).stdout
    assert path.read_bytes() == content
    assert "no longer" in memlens("hook", "uninstall", name, *flags).stdout
    assert "was not" in memlens("hook", "uninstall", name, *flags).stdout
    assert not path.exists()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent=4, ensure_ascii=False),
        "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n") + "\r\n",
    ],
)
def test_the_rest_stays_byte_for_byte(repository, text):
    write(repository, {CLAUDES: text})
    memlens("hook", "install", "claude")
    installed = json.loads(CLAUDES.read_bytes())
    theirs, ours = installed["hooks"]["PostToolUse"]
    assert theirs == SETTINGS["hooks"]["PostToolUse"][0]
    assert ours["hooks"][0]["command"].endswith("memlens hook claude")
    assert installed | {"hooks": None} == SETTINGS | {"hooks": None}
    memlens("hook", "uninstall", "claude")
    assert CLAUDES.read_bytes() == text.encode()


def test_so_do_comments(repository):
    path = Path(".gemini/settings.json")
    write(repository, {path: COMMENTED})
    memlens("hook", "install", "gemini")
    assert path.read_text().count("hook gemini") == 4
    assert '"lint" }] }, // first\n' in path.read_text()
    memlens("hook", "uninstall", "gemini")
    assert path.read_text() == COMMENTED


def test_an_earlier_hook_is_replaced_and_its_neighbour_stays(repository):
    old = {"type": "command", "command": "'/old env/bin/memlens' hook claude"}
    write(repository, {CLAUDES: json.dumps({"hooks": {"Stop": [{"hooks": [old, THEIRS]}]}})})
    memlens("hook", "install", "claude")
    assert "old env" not in CLAUDES.read_text()
    memlens("hook", "uninstall", "claude")
    assert json.loads(CLAUDES.read_text()) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


@pytest.mark.parametrize(
    "text", ['{"hooks": ', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', "{a: 1}", '{"a": f()}']
)
def test_a_file_that_it_cannot_read_is_left_alone(repository, text):
    write(repository, {CLAUDES: text})
    assert "left alone" in refusal("hook", "install", "claude")
    assert CLAUDES.read_text() == text


def test_a_projects_link_does_not_lead_it_elsewhere(repository, home):
    Path(".claude").symlink_to(home)
    assert "link" in refusal("hook", "install", "claude")


def test_the_command_works_where_memlens_is_not_on_the_path(repository, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert "not on PATH" in memlens("hook", "install", "claude").stderr
    (entry,) = json.loads(CLAUDES.read_text())["hooks"]["Stop"]
    result = subprocess.run(
        entry["hooks"][0]["command"], shell=True, input=b"", capture_output=True
    )
    assert b"cannot read an event" in result.stdout
