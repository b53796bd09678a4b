"""What an audit is of: the project's name, its commit, and when it was audited."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.source.discovery import repository_root
from memlens.source.git import git, git_fields, remotes
from memlens.source.manifests import Manifest, is_manifest, read_manifest
from memlens.source.markup import is_own_report
from memlens.syntax.outline import is_code

# A URL, or ssh's `host:path`. A clone of a folder has that folder's path, which names nothing.
_ON_A_SERVER = re.compile(r"(?!file:)[^/\\]{2,}:")


@dataclass(frozen=True)
class Subject:
    """The project that a report is about."""

    folder: Path  # the repository's root, or with no git the folder that was audited
    stated_name: str | None  # by a manifest, or by the address that it was cloned from
    version: str | None  # that manifest's
    commit: str | None  # HEAD's whole id. None with no git, and before the first commit.
    has_uncommitted_code: bool
    time: datetime  # now, in UTC

    @property
    def name(self) -> str:
        return self.stated_name or self.folder.name or "project"

    @property
    def timestamp(self) -> str:
        return self.time.strftime("%Y-%m-%dT%H:%M:%SZ")


def subject_at(home: Path) -> Subject:
    """Describe the project that has a file or a folder."""
    home = Path(os.path.abspath(home if os.path.isdir(home) else home.parent))
    root = repository_root(home)
    around = (f for f in (home, *home.parents) if f.is_relative_to(root or home))
    manifest = next(filter(None, map(_naming_manifest, around)), Manifest())
    commit = _head(root) if root else None
    return Subject(
        root or home,
        manifest.name or (_cloned_name(root) if root else None),
        manifest.version,
        commit,
        bool(root and commit and _has_uncommitted_code(root)),
        datetime.now(UTC).replace(microsecond=0),
    )


def _naming_manifest(folder: Path) -> Manifest | None:
    with suppress(OSError):
        files = (folder / name for name in sorted(os.listdir(folder)) if is_manifest(name))
        for file in filter(os.path.isfile, files):
            if (manifest := read_manifest(file.name, file.read_bytes())).name:
                return manifest
    return None


def _cloned_name(root: Path) -> str | None:
    """Give only the last part of the address, since the rest may hold a password."""
    for address in filter(_ON_A_SERVER.match, remotes(root)):
        path = re.sub(r"[?#].*", "", address).rstrip("/").removesuffix(".git")
        if name := re.search(r"[/:]([\w.~-]+)$", path):
            return name[1]
    return None


def _head(root: Path) -> str | None:
    try:
        return git(root, "rev-parse", "--verify", "HEAD^{commit}").decode().strip()
    except MemlensError:
        return None


def _has_uncommitted_code(root: Path) -> bool:
    """Other files do not count, so that writing one report does not change the next."""
    try:
        changed = git_fields(root, "diff", "--name-only", "--ignore-submodules=dirty", "HEAD", "--")
        untracked = git_fields(root, "ls-files", "--others", "--exclude-standard")
    except MemlensError:
        return True
    files = (root / name for name in (*changed, *untracked))
    return any(is_code(file) and not is_own_report(file) for file in files)
