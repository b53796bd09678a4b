"""From the bytes of an agent's event to the JSON of the answer. Nothing here may fail the agent."""

import json
import logging
from typing import BinaryIO

from memlens.agents.hooks.adapters import ADAPTERS, Json, adapter_for
from memlens.agents.hooks.events import Answer, Event
from memlens.base.wording import visible

# An event holds what a tool wrote, often twice over. A file of this size is left for the stop.
MAX_EVENT_BYTES = 32_000_000
_MAX_CAUSE_CHARACTERS = 200
_log = logging.getLogger(__name__)


def answer(name: str, stream: BinaryIO) -> Json:
    """Answer the event of the agent with this name. An empty answer need not be printed."""
    adapter = ADAPTERS[name]
    try:
        payload = _read(stream)
        adapter = adapter_for(name, payload)
        event = adapter.event(payload)
    except (ValueError, OSError, RecursionError) as error:  # as for a path that no file can have
        cause = visible(str(error))[:_MAX_CAUSE_CHARACTERS]
        return adapter.render(Answer("", f"memlens cannot read an event: {cause}."), None)
    return adapter.render(_answer(name, event), event) if event else {}


def _read(stream: BinaryIO) -> Json:
    content = stream.read(MAX_EVENT_BYTES + 1)
    if len(content) > MAX_EVENT_BYTES:
        while stream.read(2**20):  # or the agent would meet a broken pipe
            pass
        raise ValueError(f"it has over {MAX_EVENT_BYTES:,} bytes")
    try:
        payload = json.loads(content.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def _answer(name: str, event: Event) -> Answer:
    from memlens.agents import words  # most of a hook's time goes on these imports
    from memlens.agents.hooks import sessions
    from memlens.agents.hooks.core import respond

    try:
        with sessions.opened(event.session) as session:
            return respond(session, event, name)
    except Exception as error:
        _log.debug("The hook failed.", exc_info=True)
        # With no session there is no count of holds or of notices. So it speaks only at a stop.
        if event.kind != "stop" or event.tells_person_by_a_hold:
            return Answer()
        cause = words.notice(f"{type(error).__name__}: {error}")
        return Answer("", f"memlens could not check the agent's code: {cause}")
