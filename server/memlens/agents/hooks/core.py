"""Answering an event, whichever agent it comes from."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from memlens.agents import checking, words
from memlens.agents.changes.phrases import Flow
from memlens.agents.changes.since import Since, since
from memlens.agents.changes.snapshot import Snapshot
from memlens.agents.hooks import leads, messages, workspaces
from memlens.agents.hooks.claims import Claim
from memlens.agents.hooks.events import Answer, Event
from memlens.agents.hooks.sessions import Session
from memlens.analysis.exemptions import Exemption, changed_settings
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.base.wording import counted
from memlens.config.settings import users_file
from memlens.findings.finding import Finding
from memlens.findings.provenance import listed
from memlens.index.searcher import place_of_index
from memlens.syntax.outline import is_code

# More than this after one tool is left for the stop, so that the agent is not kept waiting.
_MAX_BYTES_AFTER_A_TOOL = 1_000_000
# In a workspace that takes longer to list, what a shell wrote is left for the stop too.
_MAX_LISTING_SECONDS = 2


class Hook:
    """One event of one session. `name` is that of the agent in the hook's command."""

    def __init__(self, session: Session, event: Event, name: str) -> None:
        self._session, self._event, self._name = session, event, name
        self._here = event.folders[0]

    def answer(self) -> Answer:
        session, kind = self._session, self._event.kind
        answer = Answer()
        with self._telling_of_errors():
            if kind in ("start", "prompt"):
                self._begin()
            else:
                self._catch_up()
                answer = self._stop() if kind == "stop" else self._after_a_tool()
        # Not every agent can show one text to the person while it gives another to the model.
        if answer.to_agent or not self._event.can_tell_person:
            return answer
        to_person = "\n".join(filter(None, [answer.to_person, *session.take_notices()]))
        return Answer("", to_person, session.holds.get(self._name, 0) < messages.MAX_HOLDS)

    @contextmanager
    def _telling_of_errors(self) -> Iterator[None]:
        try:
            yield
        except (MemlensError, OSError) as error:
            cause = str(error)
            for snapshot in self._session.snapshots:  # an error about a copy names its original
                cause = cause.replace(snapshot.folder_name, snapshot.root_name)
            cause = cause.replace(str(workspaces.users_settings(self._session)), str(users_file()))
            self._session.notify(f"memlens cannot check the agent's code: {words.notice(cause)}")

    def _begin(self) -> None:
        """A prompt within a turn follows a hold or an interruption, and the turn goes on."""
        session, is_prompt = self._session, self._event.kind == "prompt"
        if not session.snapshots or (is_prompt and session.is_idle):
            session.is_idle = not is_prompt
            workspaces.begin(session, self._event.folders)
            session.save()  # opening the index may take long
            self._note_sources()

    def _catch_up(self) -> None:
        workspaces.catch_up(self._session, self._event)
        if self._session.is_idle and self._event.kind != "stop":
            self._session.is_idle, self._session.holds = False, {}

    def _note_sources(self) -> None:
        for snapshot in self._session.snapshots:
            self._session.sources[snapshot.root_name] = self._sources(snapshot)

    def _sources(self, snapshot: Snapshot) -> list[str]:
        environment = workspaces.environment_of(self._session, snapshot)
        searcher = environment.searcher(environment.settings_of(snapshot.root))
        if not searcher:
            self._session.notify(f"memlens cannot check the agent's code for copies. {NO_INDEX}")
        return [source.title for source in searcher.sources] if searcher else []

    def _after_a_tool(self) -> Answer:
        session, edits = self._session, self._event.edits
        edited = {e.file for e in edits if workspaces.snapshot_of(session, e.file)}
        session.written.update(map(str, edited))
        new = leads.take(session)
        for snapshot in [*session.snapshots]:
            files = [f for f in edited if workspaces.snapshot_of(session, f) is snapshot]
            if any(map(is_code, files)) or not (edits or session.is_slow):
                with self._telling_of_errors():
                    new += self._look(snapshot, files)
        return Answer(messages.after_a_tool(new, self._here))

    def _look(self, snapshot: Snapshot, edited: Sequence[Path]) -> list[Claim]:
        """Check what one tool wrote, and give the findings that are new to the agent."""
        session, started = self._session, time.monotonic()
        changed = self._since(snapshot, only_written=bool(edited))
        session.is_slow |= not edited and time.monotonic() - started > _MAX_LISTING_SECONDS
        stamps = {file: tuple(file_stamp(file) or ()) for file in changed.change.files}
        if edited:
            files = [file for file in edited if stamps.get(file)]
        else:
            files = [
                f for f, stamp in stamps.items() if stamp and stamp != session.seen.get(str(f))
            ]
        files = [*filter(is_code, files)]
        if not files or sum(map(checking.size_of, files)) > _MAX_BYTES_AFTER_A_TOOL:
            return []
        session.seen |= {str(file): stamps[file] for file in files}
        findings = self._check(snapshot, changed, files).findings
        if edited:
            findings = [*filter(self._was_just_written, findings)]
        leads.seek(session, snapshot, files)
        known = [*session.claims]
        return [c for c in self._claim(findings, is_by_edit=bool(edited)) if not c.among(known)]

    def _was_just_written(self, finding: Finding) -> bool:
        edits = (edit for edit in self._event.edits if edit.file == checking.path_of(finding))
        return any(edit.wrote_any_of(finding.place.region.text) for edit in edits)

    def _since(self, snapshot: Snapshot, *, only_written: bool = False) -> Since:
        session = self._session
        written = [Path(name) for name in session.written]
        written = [f for f in written if workspaces.snapshot_of(session, f) is snapshot]
        changed = since(snapshot, written, only_written=only_written)
        for root in changed.checkouts:
            workspaces.add_checkout(session, snapshot, root)
        return changed

    def _check(self, snapshot: Snapshot, changed: Since, files: Sequence[Path]) -> checking.Checked:
        environment = workspaces.environment_of(self._session, snapshot)
        checked = checking.check(changed.change, environment, files)
        searched = checked.audit.searched
        self._session.sources.setdefault(
            snapshot.root_name, [*searched.sources] if searched else []
        )
        if not searched:
            self._session.notify(f"memlens cannot check the agent's code for copies. {NO_INDEX}")
        return checked

    def _claim(self, findings: Sequence[Finding], *, is_by_edit: bool = False) -> list[Claim]:
        """Record findings as this agent's, and give them. Leave out those of another agent."""
        session, claims = self._session, []
        others = session.others_claims() if findings and not is_by_edit else []
        for finding in findings:
            claim = Claim.of(finding, is_by_edit=is_by_edit)
            ours, theirs = claim.among(session.claims), claim.among(others)
            if theirs and (not ours or (theirs.is_by_edit and not ours.is_by_edit)):
                session.claims = [known for known in session.claims if known is not ours]
            elif ours:
                ours.is_by_edit |= is_by_edit
                claims.append(replace(claim, is_released=ours.is_released))
            else:
                claims.append(claim)
        session.claims += [claim for claim in claims if not claim.among(session.claims)]
        return claims

    def _stop(self) -> Answer:
        session, claims = self._session, list[Claim]()
        copy = workspaces.users_settings(session)
        exemptions: list[Exemption] = []
        if copy.exists() or users_file().exists():
            exemptions += changed_settings(users_file(), [copy], users_file())
        for snapshot in session.snapshots:  # which grows, as checkouts are found
            with self._telling_of_errors():
                claims += self._check_all(snapshot, exemptions)
        claims = [claim for claim in claims if not claim.is_released]
        approvals = messages.approvals(exemptions, self._here)
        hold = session.holds.get(self._name, 0) + 1
        if any(claim.is_warning for claim in claims) and hold <= messages.MAX_HOLDS:
            session.holds[self._name], session.is_idle = hold, False
            reason = messages.holding(claims, self._here, hold, has_approvals=bool(approvals))
            return Answer(reason, approvals, may_hold=True)
        claims += leads.take_all(session)
        for known in session.claims:
            known.is_released |= any(map(known.overlaps, claims))
        if approvals:
            session.notify(approvals)
        session.is_idle = True
        return Answer("", "\n".join(messages.letting_go(claims, self._here)))

    def _check_all(self, snapshot: Snapshot, exemptions: list[Exemption]) -> list[Claim]:
        """Give the agent's open findings in one repository, and add to `exemptions`."""
        changed, claims = self._since(snapshot), list[Claim]()
        audit = None
        with self._telling_of_errors():
            if any(map(is_code, changed.change.files)):
                checked = self._check(snapshot, changed, [*filter(is_code, changed.change.files)])
                audit, claims = checked.audit, self._claim(checked.findings)
                self._tell_of_gaps(changed, checked)
            exemptions += self._index_changes(snapshot)
        exemptions += checking.approvals(changed, audit)
        return [*claims, *self._unreported(snapshot, Flow(changed.change), claims)]

    def _unreported(self, snapshot: Snapshot, flow: Flow, claims: list[Claim]) -> Iterator[Claim]:
        """Find earlier warnings whose code is still there, though the audit passes it now.

        Its source may have left the index, or it may have been touched up or stripped of a comment.
        """
        warnings = [claim for claim in claims if claim.is_warning]
        for known in self._session.claims:
            is_here = workspaces.snapshot_of(self._session, known.file) is snapshot
            if not (known.is_warning and is_here) or any(known.overlaps(c) for c in warnings):
                continue
            if file := flow.place_of(known.shapes):
                warnings.append(claim := replace(known, file_name=str(file), cell=None, lines=None))
                yield claim

    def _index_changes(self, snapshot: Snapshot) -> Iterator[Exemption]:
        """An added source can hide a copy too, by giving it another origin."""
        if (before := self._session.sources.get(snapshot.root_name)) is None:
            return
        now, environment = (
            self._sources(snapshot),
            workspaces.environment_of(self._session, snapshot),
        )
        index = place_of_index(environment.settings_of(snapshot.root))
        for names, what in ({*before} - {*now}, "removed from"), ({*now} - {*before}, "added to"):
            if names:
                titles = listed([f'"{words.as_name(name)}"' for name in sorted(names)])
                message = f"{counted(len(names), 'source')} {what} the index: {titles}"
                yield Exemption("setting", index, message)

    def _tell_of_gaps(self, changed: Since, checked: checking.Checked) -> None:
        audit = checked.audit
        gaps = [f"{self._shown(Path(s.path))} ({s.reason})" for s in audit.not_searched]
        if files := checked.unchecked:
            gaps.append(f"{counted(len(files), 'file')} of a very large change")
        if changed.is_partial:
            gaps.append(
                f"what shell commands wrote, since {changed.change.root} has too many files"
            )
        if gaps:
            notice = words.notice(listed(gaps))
            self._session.notify(f"memlens did not check {notice}. `memlens audit` says more.")

    def _shown(self, file: Path) -> str:
        return words.shown_path(file.absolute(), self._here)
