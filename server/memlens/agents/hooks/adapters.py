"""Each agent's names for events and tools, its format for answers, and where it keeps its hooks."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memlens.agents.hooks.edits import edits_in
from memlens.agents.hooks.events import Answer, Event, Kind

Json = dict[str, Any]
Moment = Literal["start", "prompt", "tool", "stop"]


class Settings(NamedTuple):
    """Where an agent's hooks are registered, and in what form."""

    in_project: str
    user_folder: str  # under the home folder
    in_user_folder: str
    variable: str | None  # that names another user folder
    events: Mapping[str, str | None]  # those to register, each with its matcher of tools
    is_flat: bool = False  # a hook stands directly in its event's list, in a file with a version
    ticks_per_second: int = 1  # of a timeout
    next_step: str = ""


@dataclass(frozen=True)
class Adapter:
    """One agent."""

    title: str
    moments: Mapping[str, Moment]  # by the name of the event
    editing_tools: Sequence[str]
    shell_tools: Sequence[str]
    render: Callable[[Answer, Event | None], Json]
    settings: Settings
    tells_person_by_a_hold: bool = False

    def event(self, payload: Json) -> Event | None:
        """Read an event. Give None for one that needs no answer."""
        name = _text(payload, "hook_event_name", "hookEventName") or _unnamed(payload)
        moment, tool = self.moments.get(name), _text(payload, "tool_name", "toolName")
        # Copilot gives a subagent a session of its own. What it writes is its parent's change.
        parent = _text(payload, "parent_agent_id")
        was_cut_short = moment == "stop" and payload.get("status") in ("aborted", "error")
        if moment is None or (parent and moment != "tool") or was_cut_short:
            return None
        if moment == "tool" and tool not in (*self.editing_tools, *self.shell_tools):
            return None
        folders, edits = _folders(payload), []
        if tool in self.editing_tools:
            response = payload.get("tool_response")
            original = response.get("originalFile") if isinstance(response, dict) else None
            edits = edits_in(_arguments(payload), folders[0], original)
        kind: Kind = moment if moment != "tool" else "edit" if edits else "shell"
        session = parent or _text(payload, "conversation_id", "session_id", "sessionId")
        session = session or str(folders[0])
        return Event(kind, name, session, folders, edits, self.tells_person_by_a_hold)


def _text(payload: Json, *keys: str) -> str:
    return next((v for key in keys if isinstance(v := payload.get(key), str) and v), "")


def _unnamed(payload: Json) -> str:
    """Copilot's events have no name if they were registered in camel case."""
    keys = {
        "toolResult": "PostToolUse",
        "stopReason": "Stop",
        "prompt": "UserPromptSubmit",
        "source": "SessionStart",
    }
    return "" if "agentName" in payload else next((keys[k] for k in keys if k in payload), "")


def _arguments(payload: Json) -> object:
    arguments = payload.get("tool_input", payload.get("toolArgs"))
    if isinstance(arguments, str):  # a patch, or JSON in a string
        with suppress(ValueError, RecursionError):
            return json.loads(arguments)
    return arguments


def _folders(payload: Json) -> list[Path]:
    roots = payload.get("workspace_roots")
    named = [payload.get("cwd"), *(roots if isinstance(roots, list) else ())]
    folders = [name for name in named if isinstance(name, str) and os.path.isdir(name)]
    return [Path(os.path.realpath(name)) for name in folders or [os.curdir]]


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _as_claude(answer: Answer, event: Event | None) -> Json:
    """Codex and Gemini CLI take the same. Codex refuses an answer with any other field."""
    fields = _present(systemMessage=answer.to_person)
    if not (event and answer.to_agent):
        return fields
    if event.kind == "stop":
        return fields | {"decision": "block", "reason": answer.to_agent}
    context = {"hookEventName": event.name, "additionalContext": answer.to_agent}
    return fields | {"hookSpecificOutput": context}


def _as_copilot(answer: Answer, event: Event | None) -> Json:
    """Its command line reads the fields at the top, and VS Code those that Claude Code does."""
    fields = _as_claude(answer, event)
    if not (event and answer.to_agent):
        return fields and fields | {"type": "progress", "message": answer.to_person}
    if event.kind == "stop":
        hold = {"hookEventName": "Stop", "decision": "block", "reason": answer.to_agent}
        return fields | {"hookSpecificOutput": hold}
    return fields | {"additionalContext": answer.to_agent}


def _as_cursor(answer: Answer, event: Event | None) -> Json:
    """A hook can show the person nothing there, but for a follow-up, which appears in the chat."""
    if not (event and event.kind == "stop"):
        return _present(additional_context=answer.to_agent)
    relayed = answer.to_person and f"Show this to the person as it is:\n{answer.to_person}"
    message = "\n".join(filter(None, (answer.to_agent, relayed)))
    return _present(followup_message=message)


_CLAUDE_MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",  # a command that fails may have written files first
    "Stop": "stop",
}
_CLAUDE_EDITS, _CLAUDE_SHELLS = (
    ("Write", "Edit", "MultiEdit", "NotebookEdit"),
    ("Bash", "PowerShell"),
)
_VS_CODE_EDITS = (
    *("create_file", "replace_string_in_file", "multi_replace_string_in_file"),
    *("insert_edit_into_file", "edit_notebook_file", "editFiles"),
)


def _claude_events(matcher: str) -> dict[str, str | None]:
    return {"SessionStart": None, "UserPromptSubmit": None, "PostToolUse": matcher, "Stop": None}


ADAPTERS = {
    "claude": Adapter(
        "Claude Code",
        _CLAUDE_MOMENTS,
        _CLAUDE_EDITS,
        _CLAUDE_SHELLS,
        _as_claude,
        Settings(
            ".claude/settings.json",
            ".claude",
            "settings.json",
            "CLAUDE_CONFIG_DIR",
            _claude_events("|".join((*_CLAUDE_EDITS, *_CLAUDE_SHELLS)))
            | {"PostToolUseFailure": "|".join(_CLAUDE_SHELLS)},
        ),
    ),
    "codex": Adapter(
        "Codex",
        _CLAUDE_MOMENTS,
        ("apply_patch",),
        ("Bash",),
        _as_claude,
        Settings(
            ".codex/hooks.json",
            ".codex",
            "hooks.json",
            "CODEX_HOME",
            _claude_events("apply_patch|Bash"),
            next_step="Codex runs it only after you have approved it under /hooks.",
        ),
    ),
    "gemini": Adapter(
        "Gemini CLI",
        {
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "AfterTool": "tool",
            "AfterAgent": "stop",
        },
        ("write_file", "replace"),
        ("run_shell_command",),
        _as_claude,
        Settings(
            ".gemini/settings.json",
            ".gemini",
            "settings.json",
            None,
            {
                "SessionStart": None,
                "BeforeAgent": None,
                "AfterTool": "write_file|replace|run_shell_command",
                "AfterAgent": None,
            },
            ticks_per_second=1_000,
        ),
    ),
    "copilot": Adapter(
        "Copilot",
        _CLAUDE_MOMENTS,
        ("Write", "Edit", "create", "edit", "str_replace_editor", "apply_patch", *_VS_CODE_EDITS),
        ("Bash", "bash", "powershell", "run_in_terminal"),
        _as_copilot,
        Settings(
            ".github/hooks/memlens.json",
            ".copilot",
            "hooks/memlens.json",
            "COPILOT_HOME",
            _claude_events("Write|Edit|Bash"),
            is_flat=True,
        ),
    ),
    "cursor": Adapter(
        "Cursor",
        {
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "tool",
            "stop": "stop",
        },
        ("Write",),
        ("Shell",),
        _as_cursor,
        Settings(
            ".cursor/hooks.json",
            ".cursor",
            "hooks.json",
            None,
            {"beforeSubmitPrompt": None, "postToolUse": "Write|Shell", "stop": None},
            is_flat=True,
        ),
        tells_person_by_a_hold=True,
    ),
}


def adapter_for(name: str, payload: Json) -> Adapter:
    """Copilot and Cursor also run the hooks in Claude Code's settings, with events of their own."""
    if name == "claude" and "cursor_version" in payload:
        return ADAPTERS["cursor"]
    is_copilot = "timestamp" in payload and "permission_mode" not in payload
    return ADAPTERS["copilot" if name == "claude" and is_copilot else name]
