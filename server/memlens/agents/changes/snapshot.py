"""A workspace as it was at one moment: a commit, and copies of the files that it does not cover."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from memlens.agents.changes.listing import Listing, TooManyFiles, listing
from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.config import settings
from memlens.detectors.declared.top_files import names_owners
from memlens.findings import baseline
from memlens.licences.filenames import is_notice
from memlens.source.changes import Version, bases
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.git import git, git_fields
from memlens.syntax.outline import is_code

IGNORE_FILE = ".gitignore"
# Past this much uncommitted code, no more is copied, and the snapshot is partial.
_MAX_KEPT_BYTES = 200_000_000
SETTINGS_FILES = (*settings.FILENAMES, baseline.FILENAME)


class Snapshot(Struct):
    """It is also the `Rules` of a later change. Files are named from the root, as git does."""

    root_name: str
    folder_name: str  # holds the copies, laid out as in the workspace
    commit: str | None  # None in a folder with no git
    time_ns: int
    kept: dict[str, tuple[int, ...]] = {}  # each copied file's stamp; empty if git gave the copy
    absent: set[str] = set()  # files that were not there, though the commit may have them
    tips: list[str] | None = None  # of branches, tags and stashes. If None, any commit counts.
    repositories: list[str] = []  # inner ones that were untracked or had changes
    is_partial: bool = False  # some uncommitted files have no copy

    @property
    def root(self) -> Path:
        return Path(self.root_name)

    @property
    def top_folder(self) -> Path:
        return Path(self.folder_name)

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def locate(self, file: Path) -> Path:
        """Give the path from which to read a settings file or a baseline as it was."""
        file = file.parent.resolve() / file.name
        if self.root not in file.parents:
            return file
        name = self.name_of(file)
        # git lists no ignored file, so a personal one in a subfolder has no copy.
        is_unlisted = name not in self.kept and name not in self.absent
        return file if is_unlisted and self.predates(file) else self.top_folder / name

    def predates(self, file: Path) -> bool:
        """Whether a file is there, and was last written before this snapshot."""
        stamp = file_stamp(file)
        return stamp is not None and max(stamp.modified, stamp.changed) < self.time_ns

    def rewind(self, file: Path, content: bytes | None) -> None:
        """Say what a file held before the agent edited it. None means that it was not there."""
        name = self.name_of(file)
        copy = self.top_folder / name
        if content is None:
            self.kept.pop(name, None)
            self.absent.add(name)
            copy.unlink(missing_ok=True)
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            self.kept[name] = ()
            self.absent.discard(name)

    def versions_of(self, file: Path) -> list[Version]:
        """Give the copy of a file, if one was kept."""
        name = self.name_of(file)
        return [Version("", name, self.top_folder / name)] if name in self.kept else []

    def committed(self, file: Path) -> bytes | None:
        """Give a file's content in the commit, if it has any."""
        with suppress(MemlensError):
            if self.commit:
                return git(self.root, "cat-file", "blob", f"{self.commit}:{self.name_of(file)}")
        return None


def of_disk(root: Path, folder: Path, previous: Snapshot | None = None) -> Snapshot:
    """Take a workspace as it is now. The copies that `previous` left in `folder` are used again."""
    snapshot = _empty(root, folder, "HEAD")
    try:
        found = listing(root, snapshot.commit)
    except TooManyFiles:
        found, snapshot.is_partial = Listing(), True
    snapshot.repositories = [*map(snapshot.name_of, found.repositories)]
    snapshot.absent = {snapshot.name_of(f) for f in found.removed if not os.path.lexists(f)}
    tracked = git_fields(root, "ls-files") if snapshot.commit else []
    names = [*os.listdir(root), *tracked, *map(snapshot.name_of, found.files)]
    rules = (root / name for name in names if is_rule(name))
    # A link that leads out of the workspace is no code of its own.
    code = (f for f in found.files if not f.is_symlink() and matters(snapshot, f))
    _keep(snapshot, dict.fromkeys([*rules, *code]), previous.kept if previous else {})
    return snapshot


def of_commit(root: Path, folder: Path, revision: str = "HEAD") -> Snapshot:
    """Take a workspace as a commit has it. With no git, that is empty but for its rules."""
    snapshot = _empty(root, folder, revision)
    if snapshot.commit is None:
        _keep(snapshot, (root / name for name in os.listdir(root) if is_rule(name)), {})
        return snapshot
    for name in filter(is_rule, git_fields(root, "ls-tree", "-r", "--name-only", snapshot.commit)):
        snapshot.rewind(root / name, snapshot.committed(root / name))
    for name in git_fields(root, "ls-files", "--others", "--cached", "--exclude-standard"):
        if is_rule(name) and name not in snapshot.kept:
            snapshot.absent.add(name)
    return snapshot


def is_rule(name: str) -> bool:
    """Whether a file, named from the root, has a say in how the project's code is judged."""
    if name.endswith(SETTINGS_FILES):
        return name.rpartition("/")[2] in SETTINGS_FILES
    return "/" not in name and (is_notice(name) or names_owners(name))


def matters(snapshot: Snapshot, file: Path) -> bool:
    """Whether a change to a file can add a finding, or take one away."""
    name = snapshot.name_of(file)
    return file.name == IGNORE_FILE or is_rule(name) or is_notice(name) or is_code(file)


def _empty(root: Path, folder: Path, revision: str) -> Snapshot:
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = Snapshot(str(root), str(folder), None, time.time_ns())
    if os.path.exists(root / ".git"):
        snapshot.commit = bases(root, revision)[0]
    if snapshot.commit and revision == "HEAD":  # else the tips are younger than the snapshot
        tips = git(root, "rev-parse", "--branches", "--remotes", "--tags").decode().split()
        # A stash's parents hold what was staged and untracked.
        stashes = git(root, "stash", "list", "--format=%H %P").decode().split()
        snapshot.tips = [*dict.fromkeys([*stashes, *tips])]
    return snapshot


def _keep(snapshot: Snapshot, files: Iterable[Path], before: dict[str, tuple[int, ...]]) -> None:
    """Copy files, but not those whose stamps are as `before`. Delete the other copies."""
    copies, room = [], _MAX_KEPT_BYTES
    for file in filter(os.path.isfile, files):
        if not (stamp := file_stamp(file)):
            continue
        if stamp.size > min(room, MAX_SEARCHED_BYTES):
            snapshot.is_partial |= stamp.size <= MAX_SEARCHED_BYTES
            continue
        room -= stamp.size
        snapshot.kept[name := snapshot.name_of(file)] = tuple(stamp)
        if before.get(name) != stamp:
            copies.append(name)
    for name in before.keys() - snapshot.kept.keys():
        (snapshot.top_folder / name).unlink(missing_ok=True)
    for name in copies:
        copy = snapshot.top_folder / name
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(snapshot.root / name, copy)
        except (FileNotFoundError, PermissionError):  # the audit names one that stays unreadable
            del snapshot.kept[name]
