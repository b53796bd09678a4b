"""The change that a workspace has had since a snapshot."""

import filecmp
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memlens.agents.changes.hidden import ignored, newly_hidden
from memlens.agents.changes.history import others_commits
from memlens.agents.changes.listing import Listing, TooManyFiles, is_in_packages, listing, walk
from memlens.agents.changes.snapshot import Snapshot, is_rule, matters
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

    def within(self, folder: Path) -> "Since":
        """Keep what lies in a folder, and the rules above it."""
        root = self.change.root

        def is_kept(path: Path) -> bool:
            governs = is_rule(path.relative_to(root).as_posix()) and path.parent in folder.parents
            return folder in path.parents or governs

        files = {file: versions for file, versions in self.change.files.items() if is_kept(file)}
        hidden = {file: source for file, source in self.hidden.items() if is_kept(file)}
        checkouts = [*filter(is_kept, self.checkouts)]
        return Since(replace(self.change, files=files), hidden, checkouts, self.is_partial)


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
    names = ignored(snapshot, only) if snapshot.commit else []
    hidden = newly_hidden(snapshot, names)
    # An audit obeys a settings file even if git ignores it.
    rules = [root / name for name in names if is_rule(name) and not snapshot.predates(root / name)]
    found.add_untracked([*hidden, *rules])
    _add_written(snapshot, found, written, {root / name for name in names})
    _compare_with_copies(snapshot, found, only)
    if snapshot.commit and found.files:
        for commit in others_commits(snapshot):
            _leave_out_others_work(commit, root, found)
    files = {f: versions for f, versions in sorted(found.files.items()) if _counts(snapshot, f)}
    _follow_moves(files, found.removed)
    base, removed = snapshot.commit or "", frozenset(found.removed)
    change = Change(root, "the agent began", base, files, removed, frozenset(), rules=snapshot)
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


def _add_written(
    snapshot: Snapshot, found: Listing, written: Collection[Path], ignored_paths: set[Path]
) -> None:
    """Add the files that the agent's tools named and git did not list, as under `skip-worktree`."""
    for file in written:
        is_ignored = not ignored_paths.isdisjoint((file, *file.parents))
        if file in found.files or is_ignored or not file.is_file() or snapshot.predates(file):
            continue
        if (content := snapshot.committed(file)) is None:
            if snapshot.commit is None or not is_in_packages(snapshot.root, file):
                found.add_untracked([file])
        elif content != file.read_bytes():
            found.files[file] = [Version(str(snapshot.commit), snapshot.name_of(file))]


def _compare_with_copies(snapshot: Snapshot, found: Listing, only: Sequence[Path] | None) -> None:
    """Compare with the snapshot's copies, where it has them, in place of its commit."""

    def as_it_was(version: Version) -> list[Version]:
        if version.name in snapshot.absent:
            return []
        return snapshot.versions_of(snapshot.root / version.name) or [version]

    for file, versions in [*found.files.items()]:
        found.files[file] = [kept for version in versions for kept in as_it_was(version)]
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
        found.files[file] = snapshot.versions_of(file)
        if stamp is None:
            found.removed.add(file)


def _may_lack_copy(snapshot: Snapshot, file: Path) -> bool:
    stamp = file_stamp(file)
    return (
        snapshot.is_partial or file.is_symlink() or bool(stamp and stamp.size > MAX_SEARCHED_BYTES)
    )


def _leave_out_others_work(commit: str, root: Path, found: Listing) -> None:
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
