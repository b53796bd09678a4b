"""The change that a workspace has had since a snapshot."""

import filecmp
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from memlens.agents.changes.hidden import newly_hidden
from memlens.agents.changes.history import others_commits
from memlens.agents.changes.listing import Listing, TooManyFiles, listing, walk
from memlens.agents.changes.snapshot import Snapshot, matters
from memlens.base.storage import file_stamp
from memlens.source.changes import Change, Version, differences
from memlens.source.decoding import MAX_SEARCHED_BYTES

# More paths than this may not fit on git's command line, so then the whole workspace is listed.
_MAX_NAMED_FILES = 100


@dataclass(frozen=True)
class Since:
    """A change, and what else came to light while it was listed."""

    change: Change
    hidden: dict[Path, Path]  # files of the change that git ignores, each by a new rule in a file
    checkouts: list[Path]  # submodules and worktrees that have changed, and have no snapshot
    is_partial: bool  # the workspace is too large to list, so only `written` files are in it


def since(
    snapshot: Snapshot, written: Collection[Path] = (), *, only_written: bool = False
) -> Since:
    """Find what differs from a snapshot. `written` are the files that the agent's tools named."""
    root, is_partial = snapshot.root, False
    only = [*written] if only_written and 0 < len(written) <= _MAX_NAMED_FILES else None
    try:
        found = listing(root, snapshot.commit, only)
        checkouts = _enter_new_repositories(snapshot, found)
    except TooManyFiles:
        found, checkouts, is_partial = listing(root, None, [*written]), [], True
    hidden = newly_hidden(snapshot, only) if snapshot.commit else {}
    if snapshot.commit is None:
        found.add_untracked([*written])
    found.add_untracked([*hidden])
    _apply(snapshot, found, only)
    if snapshot.commit:
        for commit in others_commits(snapshot):
            _drop_what_it_has(commit, root, found)
    files = {f: versions for f, versions in sorted(found.files.items()) if _counts(snapshot, f)}
    _follow_moves(files, found.removed)
    # An untracked file among installed packages is not audited, unless the agent wrote it there.
    untracked = frozenset(found.untracked - {*written})
    removed, base = frozenset(found.removed), snapshot.commit or ""
    change = Change(root, "the agent began", base, files, removed, untracked, rules=snapshot)
    return Since(change, hidden, checkouts, is_partial)


def _enter_new_repositories(snapshot: Snapshot, found: Listing) -> list[Path]:
    """Take a repository that was made or cloned here for a folder of new files."""
    new = [
        path for path in found.repositories if snapshot.name_of(path) not in snapshot.repositories
    ]
    for path in new:
        if not is_checkout(path):
            found.add_untracked([*walk(path, enters_repositories=True)])
    return [*filter(is_checkout, new)]


def is_checkout(repository: Path) -> bool:
    """Whether it is a submodule or a worktree, whose history is kept elsewhere."""
    return os.path.isfile(repository / ".git")


def _apply(snapshot: Snapshot, found: Listing, only: Sequence[Path] | None) -> None:
    """Compare with the snapshot's copies, where it has them, in place of its commit."""

    def as_kept(version: Version) -> Version:
        is_kept = version.name in snapshot.kept
        return Version("", version.name, snapshot.top_folder / version.name) if is_kept else version

    for file, versions in [*found.files.items()]:
        found.files[file] = [as_kept(v) for v in versions if v.name not in snapshot.absent]
        is_gone_still = snapshot.name_of(file) in snapshot.absent and not os.path.lexists(file)
        # Too large a file, or one too many, has no copy.
        is_uncopied = snapshot.name_of(file) not in snapshot.kept and _may_lack_copy(snapshot, file)
        if is_gone_still or (is_uncopied and snapshot.predates(file)):
            del found.files[file]
    named = None if only is None else {*map(snapshot.name_of, only)}
    for name in snapshot.kept if named is None else snapshot.kept.keys() & named:
        file, copy = snapshot.root / name, snapshot.top_folder / name
        stamp = file_stamp(file)
        if stamp == snapshot.kept[name] or (stamp and filecmp.cmp(file, copy, shallow=False)):
            found.files.pop(file, None)
            continue
        found.files[file] = [Version("", name, copy)]
        if stamp is None:
            found.removed.add(file)


def _may_lack_copy(snapshot: Snapshot, file: Path) -> bool:
    stamp = file_stamp(file)
    return (
        snapshot.is_partial or file.is_symlink() or bool(stamp and stamp.size > MAX_SEARCHED_BYTES)
    )


def _drop_what_it_has(commit: str, root: Path, found: Listing) -> None:
    """Leave out the files that are as someone else's commit has them. It excuses old code too."""
    theirs, _ = differences(root, commit)
    for file in [*found.files]:
        if file in theirs:
            found.files[file] += theirs[file]
        elif file not in found.untracked:
            del found.files[file]


def _counts(snapshot: Snapshot, file: Path) -> bool:
    is_inside = not file.is_symlink() or Path(os.path.realpath(file)).is_relative_to(snapshot.root)
    return is_inside and matters(snapshot, file)


def _follow_moves(files: dict[Path, list[Version]], removed: set[Path]) -> None:
    """git sees no move to an untracked name, so a new file takes over from a removed namesake."""
    gone = {file.name: files[file] for file in removed if file in files}
    for file in files.keys() - removed:
        files[file] = files[file] or gone.get(file.name, [])
