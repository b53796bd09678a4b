"""Answering an event, whichever agent it comes from."""

import time
from collections.abc import Sequence
from pathlib import Path

from memlens.agents import checking
from memlens.agents.changes.snapshot import Snapshot, is_rule
from memlens.agents.hooks import leads, messages, workspaces
from memlens.agents.hooks.claims import Claim
from memlens.agents.hooks.events import Answer, Event
from memlens.agents.hooks.sessions import Session
from memlens.agents.hooks.turn import Turn
from memlens.base.storage import file_stamp
from memlens.findings.finding import Finding
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.syntax.outline import is_code

# More than this after one tool is left for the stop, so that the agent is not kept waiting.
_MAX_BYTES_AFTER_A_TOOL = 1_000_000
# In a workspace that takes longer to list, what a shell wrote is left for the stop too.
_MAX_LISTING_SECONDS = 2


def respond(session: Session, event: Event, name: str) -> Answer:
    """`name` is that of the agent in the hook's command."""
    turn, answer = Turn(session, event), Answer()
    with turn.telling_of_errors():
        if event.kind in ("start", "prompt"):
            _begin(turn)
        elif event.kind == "stop":
            from memlens.agents.hooks.stopping import stop  # an edit need not wait for its imports

            workspaces.catch_up(session, event)
            answer = stop(turn, name)
        else:
            workspaces.catch_up(session, event)
            answer = _after_a_tool(turn)
    may_hold = event.kind == "stop" and session.holds.get(name, 0) < messages.MAX_HOLDS
    # Not every agent can show one text to the person while it gives another to the model.
    if answer.to_agent or (event.tells_person_by_a_hold and not may_hold):
        return answer
    return Answer("", "\n".join(session.take_notices()))


def _begin(turn: Turn) -> None:
    session, is_prompt = turn.session, turn.event.kind == "prompt"
    if not session.snapshots or (is_prompt and session.state == "idle"):
        session.state = "prompted" if is_prompt else "idle"
        workspaces.begin(session, turn.event.folders)
        session.save()  # opening the index may take long
        for snapshot in session.snapshots:
            turn.sources(snapshot)
    elif is_prompt and session.state == "working":
        for snapshot in session.snapshots:
            _after_an_interruption(turn, snapshot)


def _after_an_interruption(turn: Turn, snapshot: Snapshot) -> None:
    """Take what changed after the agent's last tool for the person's work, and go on with the turn.

    It may also be that of a command which was cut short, so the person is told what is in it.
    """
    session, change = turn.session, turn.changes(snapshot).change
    files = [f for f in _unseen(session, [*change.files]) if str(f) not in session.written]
    if not files:
        return
    found = [*map(Claim.of, turn.check(snapshot, change, files).findings)]
    rules = [file for file in files if is_rule(snapshot.name_of(file))]
    if notice := messages.since_an_interruption(found, rules, turn.here):
        session.notify(notice, each_turn=True)
    claimed = {claim.file for claim in session.claims}
    for file in files:
        if file not in claimed and checking.size_of(file) <= MAX_SEARCHED_BYTES:
            snapshot.rewind(file, file.read_bytes() if file.is_file() else None)
    if rules:  # they may settle a claim, and the stop finds the others again
        session.claims = []
        session.frozen.keep_extended(snapshot)


def _after_a_tool(turn: Turn) -> Answer:
    session, edits = turn.session, turn.event.edits
    if session.state == "idle":  # with no prompt, the last turn goes on
        session.holds = {}
    session.state = "working"
    new = leads.take(session)
    for snapshot in [*session.snapshots]:
        edited = workspaces.files_of(session, snapshot, {edit.file for edit in edits})
        session.written.update(map(str, edited))
        if any(map(is_code, edited)) or not (edits or session.is_slow):
            with turn.telling_of_errors():
                new += _new_findings(turn, snapshot, edited)
    return Answer(messages.after_a_tool(new, turn.here))


def _new_findings(turn: Turn, snapshot: Snapshot, edited: Sequence[Path]) -> list[Claim]:
    """Check what one tool wrote, and give the findings that the agent has not been told of."""
    session, started = turn.session, time.monotonic()
    change = turn.changes(snapshot, only_written=bool(edited)).change
    session.is_slow |= not edited and time.monotonic() - started > _MAX_LISTING_SECONDS
    files = (
        [f for f in edited if f in change.files] if edited else _unseen(session, [*change.files])
    )
    session.seen |= {str(file): _stamp(file) for file in files}
    files = [file for file in files if file.is_file() and is_code(file)]
    if not files or sum(map(checking.size_of, files)) > _MAX_BYTES_AFTER_A_TOOL:
        return []
    findings = turn.check(snapshot, change, files).findings
    if edited:
        findings = [finding for finding in findings if _was_written_in(turn.event, finding)]
    leads.seek(session, snapshot, files)
    known = [*session.claims]
    return [c for c in turn.claim(findings, is_by_edit=bool(edited)) if not c.among(known)]


def _was_written_in(event: Event, finding: Finding) -> bool:
    edits = (edit for edit in event.edits if edit.file == checking.path_of(finding))
    return any(edit.wrote_any_of(finding.place.region.text) for edit in edits)


def _unseen(session: Session, files: Sequence[Path]) -> list[Path]:
    """Give those that have changed since a tool's event last saw them."""
    return [file for file in files if _stamp(file) != session.seen.get(str(file))]


def _stamp(file: Path) -> tuple[int, ...]:
    return tuple(file_stamp(file) or ())
