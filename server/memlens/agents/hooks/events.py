"""What an agent reports, and what memlens answers, in no agent's own format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memlens.agents.hooks.edits import Edit

# A session opens; the person asks for something; a tool has edited files; a tool has run that may
# have written any file; the agent means to stop.
Kind = Literal["start", "prompt", "edit", "shell", "stop"]


@dataclass(frozen=True)
class Event:
    """One call of the hook."""

    kind: Kind
    name: str  # the agent's own for it
    session: str
    folders: Sequence[Path]  # the agent's current one, and any others of its workspace
    edits: Sequence[Edit] = ()
    tells_person_by_a_hold: bool = False  # the agent has no other way to show a message


@dataclass(frozen=True)
class Answer:
    """Either text may be empty. At a stop, a text for the agent holds it."""

    to_agent: str = ""
    to_person: str = ""
