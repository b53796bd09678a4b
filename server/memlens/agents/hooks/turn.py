"""Checking a session's workspaces, and telling the person where that fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memlens.agents import checking, words
from memlens.agents.changes.history import unchanged_from_a_tip
from memlens.agents.changes.since import Since, since
from memlens.agents.changes.snapshot import Snapshot
from memlens.agents.hooks import workspaces
from memlens.agents.hooks.claims import Claim, claimed
from memlens.agents.hooks.events import Event
from memlens.agents.hooks.sessions import Session
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.findings.finding import Finding
from memlens.source.changes import Change
from memlens.syntax.outline import is_code


class Turn:
    """A session, at one of its events."""

    def __init__(self, session: Session, event: Event) -> None:
        self.session, self.event, self.here = session, event, event.folders[0]

    @contextmanager
    def telling_of_errors(self) -> Iterator[None]:
        session = self.session
        try:
            yield
        except (MemlensError, OSError) as error:
            cause = session.frozen.with_originals(str(error))
            for snapshot in session.snapshots:  # an error about a copy names its original
                cause = cause.replace(snapshot.folder_name, snapshot.root_name)
            session.notify(f"memlens cannot check the agent's code: {words.notice(cause)}")

    def changes(self, snapshot: Snapshot, *, only_written: bool = False) -> Since:
        """Find what differs from a snapshot. A checkout that comes to light gets one of its own."""
        written = workspaces.files_of(self.session, snapshot, map(Path, self.session.written))
        changed = since(snapshot, written, only_written=only_written)
        for root in changed.checkouts:
            workspaces.add_checkout(self.session, snapshot, root)
        return changed

    def check(self, snapshot: Snapshot, change: Change, files: Sequence[Path]) -> checking.Checked:
        environment = workspaces.environment_of(self.session, snapshot)
        checked = checking.check(change, environment, [*filter(is_code, files)])
        searched = checked.audit.searched
        self._note_sources(snapshot, searched.sources if searched else ())
        if checked.findings and not change.staged:
            old = unchanged_from_a_tip(snapshot, {*map(checking.path_of, checked.findings)})
            checked.findings[:] = [f for f in checked.findings if checking.path_of(f) not in old]
        return checked

    def sources(self, snapshot: Snapshot) -> list[str]:
        """List what a workspace's index has now."""
        environment = workspaces.environment_of(self.session, snapshot)
        searcher = environment.searcher(environment.settings_of(snapshot.root))
        titles = [source.title for source in searcher.sources] if searcher else []
        self._note_sources(snapshot, titles)
        return titles

    def claim(self, findings: Sequence[Finding], *, is_by_edit: bool = False) -> list[Claim]:
        """Record findings as this agent's, and give them. Leave out those of another agent."""
        others = self.session.others_claims() if findings and not is_by_edit else []
        found = [Claim.of(finding, is_by_edit=is_by_edit) for finding in findings]
        return claimed(found, self.session.claims, others)

    def _note_sources(self, snapshot: Snapshot, titles: Sequence[str]) -> None:
        self.session.sources.setdefault(snapshot.root_name, [*titles])
        if not titles:
            self.session.notify(f"memlens cannot check the agent's code for copies. {NO_INDEX}")
