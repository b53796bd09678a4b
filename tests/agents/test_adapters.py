"""Each agent's events, in the shapes that its manual gives, and the answers that it reads."""

import json

import pytest

from tests.agents.conftest import OURS, hook
from tests.copies.samples import TIDES
from tests.support import write

ADDED = "".join(f"+{line}\n" for line in TIDES.splitlines())
ADDING = f"*** Begin Patch\n*** Add File: sea.py\n{ADDED}*** End Patch\n"
MOVING = (
    "*** Begin Patch\n*** Update File: ours.py\n*** Move to: sea.py\n@@\n"
    f"-def total(prices):\n-    return sum(prices)\n{ADDED}*** End Patch\n"
)
REPLACING = {"file_path": "sea.py", "old_string": OURS, "new_string": TIDES}
WRITING = {"file_path": "sea.py", "content": TIDES}
IN_VS_CODE = {"filePath": "sea.py", "oldString": OURS, "newString": TIDES}


def named(common, prompt, tool, stop):
    def of_tool(name, arguments):
        return common | {"hook_event_name": tool, "tool_name": name, "tool_input": arguments}

    return common | {"hook_event_name": prompt}, of_tool, common | {"hook_event_name": stop}


def in_camel_case(common):
    def of_tool(name, arguments):
        result = {"resultType": "success", "textResultForLlm": ""}
        return common | {"toolName": name, "toolArgs": arguments, "toolResult": result}

    return common | {"prompt": "Go."}, of_tool, common | {"stopReason": "end_turn"}


def nested(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


def blocked(answer):
    return answer.get("decision") == "block" and answer["reason"]


CLAUDE_NAMES = "UserPromptSubmit", "PostToolUse", "Stop"
COPILOT = {"session_id": "s", "timestamp": "2026-01-01T00:00:00Z"}
CURSOR = {"conversation_id": "s", "cursor_version": "3.9", "workspace_roots": ["."], "cwd": ""}
# An agent's events; how it reads context and a hold; its tools.
SHAPES = {
    "claude": (
        named({"session_id": "s", "permission_mode": "default"}, *CLAUDE_NAMES),
        nested,
        blocked,
        [("MultiEdit", {"file_path": "sea.py", "edits": [REPLACING]}), ("PowerShell", {})],
    ),
    "codex": (
        named({"session_id": "s", "turn_id": "t"}, *CLAUDE_NAMES),
        nested,
        blocked,
        [("apply_patch", {"command": ADDING}), ("apply_patch", {"command": MOVING})],
    ),
    "gemini": (
        named(COPILOT, "BeforeAgent", "AfterTool", "AfterAgent"),
        nested,
        blocked,
        [("write_file", WRITING), ("replace", REPLACING), ("run_shell_command", {})],
    ),
    "copilot": (
        named(COPILOT, *CLAUDE_NAMES),
        lambda answer: answer["additionalContext"],
        blocked,
        [("Write", {"path": "sea.py", "file_text": TIDES}), ("Edit", ADDING)],
    ),
    "copilot in camel case": (
        in_camel_case({"sessionId": "s", "timestamp": 1}),
        lambda answer: answer["additionalContext"],
        blocked,
        [("edit", json.dumps({"path": "sea.py", "old_str": OURS, "new_str": TIDES})), ("bash", {})],
    ),
    "copilot in VS Code": (
        named(COPILOT, *CLAUDE_NAMES),
        nested,
        lambda answer: blocked(answer.get("hookSpecificOutput", {})),
        [("multi_replace_string_in_file", {"replacements": [IN_VS_CODE]})],
    ),
    "cursor": (
        named(CURSOR, "beforeSubmitPrompt", "postToolUse", "stop"),
        lambda answer: answer["additional_context"],
        lambda answer: answer.get("followup_message"),
        [("Write", WRITING), ("Write", {"unknown": 1}), ("Shell", {"command": "make"})],
    ),
}


@pytest.mark.parametrize(
    ("shape", "tool"),
    [pytest.param(s, tool, id=f"{s} {tool[0]}") for s in SHAPES for tool in SHAPES[s][3]],
)
def test_it_is_told_and_held_three_times(repository, shape, tool):
    (prompt, of_tool, stop), context, hold, _ = SHAPES[shape]
    name = shape.split()[0]
    assert hook(name, prompt) == {}
    write(repository, {"sea.py": TIDES})
    assert hook(name, of_tool("read_file", {"filePath": "sea.py"})) == {}
    assert "sea.py:1" in context(hook(name, of_tool(*tool)))
    for _ in range(3):
        assert "sea.py:1" in hold(hook(name, stop))
        assert hook(name, prompt) == {}  # as some agents send after a hold
    last = hook(name, stop)
    assert not hold(last)
    if name == "cursor":  # it has no hold left to tell the person by, until the next turn
        hook(name, prompt)
        last = {"systemMessage": hold(hook(name, stop))}
    assert "held the agent 3 times" in last["systemMessage"]
    assert name != "copilot" or (last["type"], last["message"]) == (
        "progress",
        last["systemMessage"],
    )


@pytest.mark.parametrize("name", ["copilot", "cursor"])
def test_an_agent_that_runs_claudes_hooks_too_hears_each_thing_once(repository, name):
    (prompt, of_tool, stop), context, hold, tools = SHAPES[name]
    hooks = "claude", name
    assert [hook(one, prompt) for one in hooks] == [{}, {}]
    write(repository, {"sea.py": TIDES})
    first, second = (hook(one, of_tool(*tools[0])) for one in hooks)
    assert "sea.py" in context(first)
    assert second == {}
    for _ in range(3):
        assert all(hold(hook(one, stop)) for one in hooks)
    assert not any(hold(hook(one, stop)) for one in hooks)


def test_what_copilots_subagent_writes_is_its_parents(repository):
    (prompt, of_tool, stop), _, hold, tools = SHAPES["copilot"]
    inner = {"session_id": "inner", "parent_agent_id": "s"}
    hook("copilot", prompt)
    write(repository, {"sea.py": TIDES})
    assert hook("copilot", of_tool(*tools[0]) | inner)
    assert hook("copilot", stop | inner) == {}
    assert hold(hook("copilot", stop))


def test_cursor_passes_a_notice_on_at_the_stop_and_is_not_held_once_aborted(repository):
    (prompt, _, stop), _, hold, _ = SHAPES["cursor"]
    write(repository, {"memlens.toml": "fpr = ["})
    assert hook("cursor", b"\xef\xbb\xbf" + json.dumps(prompt).encode()) == {}
    assert hook("cursor", stop | {"status": "aborted"}) == {}
    assert "not valid TOML" in hold(hook("cursor", stop))
    assert hook("cursor", stop) == {}
