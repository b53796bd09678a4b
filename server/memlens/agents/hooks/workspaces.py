"""The repositories and folders that a session works in, and their snapshots."""

import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from memlens.agents.changes.frozen import Frozen
from memlens.agents.changes.since import is_checkout
from memlens.agents.changes.snapshot import Snapshot, of_commit, of_disk
from memlens.agents.checking import environment_for
from memlens.agents.hooks.edits import Edit
from memlens.agents.hooks.events import Event
from memlens.agents.hooks.sessions import Session, folder_name_for
from memlens.analysis.environment import Environment
from memlens.base.errors import MemlensError, Unscorable
from memlens.source.decoding import MAX_SEARCHED_BYTES, read_source
from memlens.source.discovery import repository_root
from memlens.source.git import git

# A folder of many checkouts gets a snapshot of so many. Each other gets one when it is edited.
_MAX_SNAPSHOTS = 20


def begin(session: Session, folders: Sequence[Path]) -> None:
    """Take the whole workspace as it is now, and forget the last turn."""
    previous = {snapshot.root: snapshot for snapshot in session.snapshots}
    roots = [root for root in previous if root.is_dir()]
    roots += [_root_of(f) for f in folders if not any(map(f.is_relative_to, roots))]
    session.forget_turn()
    _keep_users_settings(session)
    while roots and len(session.snapshots) < _MAX_SNAPSHOTS:
        root = roots.pop(0)
        if all(snapshot.root != root for snapshot in session.snapshots):
            snapshot = of_disk(root, _copies_of(session, root), previous.get(root))
            session.snapshots.append(snapshot)
            session.frozen.keep_extended(snapshot)
            roots += [root / name for name in snapshot.repositories]


def catch_up(session: Session, event: Event) -> None:
    """Take snapshots that a prompt did not: the hook is new, or the agent has entered a worktree.

    An edit can be undone to tell what was there. After anything else, all that is uncommitted may
    be the agent's.
    """
    places = [*event.folders[:1], *(edit.file.parent for edit in event.edits)]
    if not session.snapshots:
        _keep_users_settings(session)
    for place in places:
        if root := _new_root(session, place):
            copies = _copies_of(session, root)
            snapshot = of_disk(root, copies) if event.edits else of_commit(root, copies)
            session.snapshots.append(snapshot)
            _undo(snapshot, [e for e in event.edits if snapshot_of(session, e.file) is snapshot])
            session.frozen.keep_extended(snapshot, is_of_commit=not event.edits)
    for edit in event.edits:
        around = snapshot_of(session, edit.file)
        if around and around.is_partial and str(edit.file) not in session.written:
            _undo(around, [] if around.name_of(edit.file) in around.kept else [edit])


def add_checkout(session: Session, outer: Snapshot, root: Path) -> None:
    """Take a submodule as the outer snapshot's commit had it, or a new worktree as that commit."""
    if any(snapshot.root == root for snapshot in session.snapshots):
        return
    revisions = [outer.commit, "HEAD"]
    with suppress(MemlensError):
        pinned = git(outer.root, "rev-parse", "--verify", f"{outer.commit}:{outer.name_of(root)}")
        revisions.insert(0, pinned.decode().strip())
    for revision in filter(None, revisions):
        with suppress(MemlensError):
            session.snapshots.append(of_commit(root, _copies_of(session, root), revision))
            session.frozen.keep_extended(session.snapshots[-1], is_of_commit=True)
            break


def snapshot_of(session: Session, path: Path) -> Snapshot | None:
    """Find the innermost snapshot that a path lies in."""
    around = (snapshot for snapshot in session.snapshots if path.is_relative_to(snapshot.root))
    return max(around, key=lambda snapshot: len(snapshot.root.parts), default=None)


def files_of(session: Session, snapshot: Snapshot, files: Iterable[Path]) -> list[Path]:
    return [file for file in files if snapshot_of(session, file) is snapshot]


def environment_of(session: Session, snapshot: Snapshot) -> Environment:
    return environment_for(snapshot.locate, session.frozen.locate)


def _keep_users_settings(session: Session) -> None:
    shutil.rmtree(folder := session.folder / "settings", ignore_errors=True)
    session.frozen = Frozen(str(folder), time.time_ns())
    session.frozen.keep_users()


def _copies_of(session: Session, root: Path) -> Path:
    return session.folder / folder_name_for(str(root))


def _root_of(folder: Path) -> Path:
    """A folder that its repository ignores, as one of dotfiles may, stands alone."""
    root = repository_root(folder) or folder
    if root != folder:
        with suppress(MemlensError):  # git fails if it is not ignored
            git(root, "check-ignore", "--quiet", "--", os.fspath(folder))
            return folder
    return root


def _new_root(session: Session, place: Path) -> Path | None:
    """Give the root of a place that needs a snapshot of its own, and has none."""
    if not session.snapshots:
        return _root_of(place)
    known, root = snapshot_of(session, place), repository_root(place)
    if root is None or (known and known.root.is_relative_to(root)):
        return None
    if known is None:  # nothing outside the workspace is read, but for its own worktrees
        ours = (snapshot.root for snapshot in session.snapshots if snapshot.commit)
        return root if is_checkout(root) and _history_of(root) in map(_history_of, ours) else None
    was_there = known.is_partial or known.name_of(root) in known.repositories
    return root if was_there or is_checkout(root) else None


def _history_of(root: Path) -> Path:
    """Find the folder that a repository shares with its worktrees."""
    return (root / os.fsdecode(git(root, "rev-parse", "--git-common-dir")).strip()).resolve()


def _undo(snapshot: Snapshot, edits: Sequence[Edit]) -> None:
    for edit in edits:
        before = None
        with suppress(Unscorable):
            before = edit.undone(read_source(edit.file, MAX_SEARCHED_BYTES))
        content = (
            snapshot.committed(edit.file) if before is None else before.encode(errors="replace")
        )
        snapshot.rewind(edit.file, content)
