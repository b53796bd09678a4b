"""Chats in any vendor's spelling, as the messages that a chat template takes."""

import json
from collections.abc import Iterator
from typing import Any

from memlens.source.decoding import normalize
from memlens.source.records.values import opened

Message = dict[str, Any]

ROLE_KEYS = ("role", "from", "speaker")
_CONTENT_KEYS = ("content", "text", "value", "parts")
_ARGUMENT_KEYS = ("arguments", "input", "args")
_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "model", "bot", "ai", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
}


def role_of(fields: dict[str, Any]) -> str | None:
    """Give the role of an object that is a turn of a chat."""
    role = _given_role(fields)
    if role is None or fields.keys().isdisjoint((*_CONTENT_KEYS, "tool_calls", "function_call")):
        return None
    return _ROLES.get(role.lower(), role.lower())


def _given_role(fields: dict[str, Any]) -> str | None:
    return next((fields[key] for key in ROLE_KEYS if isinstance(fields.get(key), str)), None)


def chats_in(value: Any) -> Iterator[list[Message]]:
    """Find each list of turns, at any depth. A turn by itself is a chat of one."""
    items = [value] if isinstance(value, dict) else value
    if not isinstance(items, list):
        return
    objects = [item for item in items if isinstance(item, dict)]
    if any(map(role_of, objects)):
        yield [*map(message_of, objects)]
    else:
        for item in value.values() if isinstance(value, dict) else value:
            yield from chats_in(item)


def message_of(turn: dict[str, Any]) -> Message:
    """Keep every field, since a template may use any, such as the one with the reasoning."""
    content, calls = "".join(contents(turn)), _calls(turn)
    if _given_role(turn) == "function_call" and (spelled := _calls(opened(content))):
        content, calls = "", [*calls, *spelled]
    known = (*ROLE_KEYS, *_CONTENT_KEYS)
    message = {key: value for key, value in turn.items() if value is not None and key not in known}
    role = role_of(turn) or ("assistant" if calls else _given_role(turn) or "user")
    message |= {"role": role, "content": normalize(content)}
    if not message.get("tool_calls") or not isinstance(message["tool_calls"], list):
        message.pop("tool_calls", None)  # some templates ask only whether it is there
        if calls:
            message["tool_calls"] = [{"type": "function", "function": call} for call in calls]
    return message


def contents(value: Any) -> Iterator[str]:
    """Give what is said in a turn, a chat or a list of parts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in contents(item))
    elif isinstance(value, dict):
        yield from contents([value.get(key) for key in _CONTENT_KEYS])


def _calls(value: Any) -> list[dict[str, Any]]:
    """Find the tool calls in a turn: each object that has a name and arguments."""
    if isinstance(value, list):
        return [call for item in value for call in _calls(item)]
    if not isinstance(value, dict):
        return []
    if arguments := _arguments_key(value):
        return [{"name": value["name"], "arguments": value[arguments]}]
    return _calls([opened(item) if key == "tool_calls" else item for key, item in value.items()])


def _arguments_key(fields: dict[str, Any]) -> str | None:
    if not isinstance(fields.get("name"), str):
        return None
    return next((key for key in _ARGUMENT_KEYS if fields.get(key) is not None), None)


def with_parsed_arguments(value: Any) -> Any:
    """Give a chat whose calls have objects as their arguments, where they had JSON strings."""
    if isinstance(value, list):
        return [*map(with_parsed_arguments, value)]
    if not isinstance(value, dict):
        return value
    if key := _arguments_key(value):
        return value | {key: opened(value[key])}
    return {key: with_parsed_arguments(item) for key, item in value.items()}


def calls_as_text(message: Message) -> list[str]:
    """Spell each call as most templates do."""
    calls = with_parsed_arguments(_calls(message.get("tool_calls")))
    return [json.dumps(call, ensure_ascii=False) for call in calls]
