"""Checking all of an agent's change when it means to stop, and holding it or letting it go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memlens.agents import checking, words
from memlens.agents.approvals import approvals, frozen_changes
from memlens.agents.changes.branches import left_behind
from memlens.agents.changes.phrases import Flow
from memlens.agents.changes.since import Since
from memlens.agents.changes.snapshot import Snapshot
from memlens.agents.hooks import leads, messages, workspaces
from memlens.agents.hooks.claims import Claim, still_there
from memlens.agents.hooks.events import Answer
from memlens.agents.hooks.turn import Turn
from memlens.analysis.exemptions import Exemption
from memlens.base.wording import counted
from memlens.findings.provenance import listed
from memlens.index.searcher import place_of_index
from memlens.syntax.outline import is_code


@dataclass
class _Outcome:
    """The agent's open findings, and what it did that could hide others."""

    claims: list[Claim] = field(default_factory=list)
    exemptions: list[Exemption] = field(default_factory=list)


def stop(turn: Turn, name: str) -> Answer:
    session, claims, exemptions = turn.session, list[Claim](), list[Exemption]()
    for snapshot in session.snapshots:  # which grows, as checkouts are found
        with turn.telling_of_errors():
            outcome = _outcome(turn, snapshot)
            claims += (claim for claim in outcome.claims if not claim.is_released)
            exemptions += outcome.exemptions
    with turn.telling_of_errors():
        exemptions[:0] = frozen_changes(session.frozen)
    shown = messages.approvals([*dict.fromkeys(exemptions)], turn.here)
    hold = session.holds.get(name, 0) + 1
    if any(claim.is_warning for claim in claims) and hold <= messages.MAX_HOLDS:
        session.holds[name], session.state = hold, "held"
        reason = messages.holding(claims, turn.here, hold, has_approvals=bool(shown))
        return Answer(reason, shown if hold == 1 else "")
    claims += leads.take_all(session)
    for known in session.claims:
        known.is_released |= any(map(known.overlaps, claims))
    for notice in filter(None, ("\n".join(messages.letting_go(claims, turn.here)), shown)):
        session.notify(notice, each_turn=True)
    session.state = "idle"
    return Answer()


def _outcome(turn: Turn, snapshot: Snapshot) -> _Outcome:
    changed, outcome, audit = turn.changes(snapshot), _Outcome(), None
    with turn.telling_of_errors():  # with a broken index, what was found before still stands
        if any(map(is_code, changed.change.files)):
            checked = turn.check(snapshot, changed.change, [*changed.change.files])
            audit, outcome.claims = checked.audit, turn.claim(checked.findings)
            _tell_of_gaps(turn, changed, checked)
        for branch, change in left_behind(snapshot):
            for claim in turn.claim(turn.check(snapshot, change, [*change.files]).findings):
                outcome.claims.append(claim.on_branch(branch))
        outcome.exemptions += _index_changes(turn, snapshot)
    outcome.exemptions += approvals(changed, audit)
    session = turn.session
    known = [c for c in session.claims if workspaces.snapshot_of(session, c.file) is snapshot]
    outcome.claims += still_there(known, outcome.claims, Flow(changed.change))
    return outcome


def _index_changes(turn: Turn, snapshot: Snapshot) -> Iterator[Exemption]:
    """An added source can hide a copy too, by giving it another origin."""
    now = set(turn.sources(snapshot))
    before = set(turn.session.sources[snapshot.root_name])
    settings = workspaces.environment_of(turn.session, snapshot).settings_of(snapshot.root)
    removal = "removed from the index, so code written since was not compared with it"
    for names, what in (before - now, removal), (now - before, "added to the index"):
        if names:
            titles = listed([f'"{words.as_name(name)}"' for name in sorted(names)])
            message = f"{counted(len(names), 'source')} {what}: {titles}"
            yield Exemption("setting", place_of_index(settings), message)


def _tell_of_gaps(turn: Turn, changed: Since, checked: checking.Checked) -> None:
    gaps = [
        f"{words.shown_path(Path(skipped.path).absolute(), turn.here)} ({skipped.reason})"
        for skipped in checked.audit.not_searched
    ]
    if checked.unchecked:
        gaps.append(f"{counted(len(checked.unchecked), 'file')} of a very large change")
    if changed.is_partial:
        gaps.append(f"what commands wrote, since {changed.change.root} has too many files")
    if gaps:
        notice = f"memlens did not check {words.notice(listed(gaps))}. `memlens audit` says more."
        turn.session.notify(notice, each_turn=not changed.is_partial)
