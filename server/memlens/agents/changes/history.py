"""Telling the commits that an agent made from those that it only checked out, merged or pulled."""

import os
from contextlib import suppress

from memlens.agents.changes.snapshot import Snapshot
from memlens.base.errors import MemlensError
from memlens.source.changes import bases
from memlens.source.git import git

# Each costs one more comparison. Past this, the other merged branches count as the agent's.
_MAX_COMMITS = 4
_MAKING = ("commit", "rebase", "cherry-pick", "revert", "am")  # as the reflog calls them
_REFLOG_ENTRIES = 1_000


def others_commits(snapshot: Snapshot) -> list[str]:
    """List the newest commits under HEAD that are not the agent's, besides the snapshot's own."""
    heads = [head for head in bases(snapshot.root, "HEAD") if head != snapshot.commit]
    if not heads or snapshot.tips is None:
        return []
    known = [*snapshot.tips, str(snapshot.commit)]
    rows = _reachable(snapshot, heads, [*known, *_fetched(snapshot, known)])
    boundary = [row[1:] for row in rows if row.startswith("-")]
    found = dict.fromkeys([*(head for head in heads if head not in rows), *boundary])
    return [commit for commit in found if commit != snapshot.commit][:_MAX_COMMITS]


def _fetched(snapshot: Snapshot, known: list[str]) -> list[str]:
    """List the tips of the last fetch, but none that brings back a commit that was made here."""
    with suppress(MemlensError, OSError):
        name = os.fsdecode(git(snapshot.root, "rev-parse", "--git-path", "FETCH_HEAD")).strip()
        rows = (snapshot.root / name).read_text(errors="replace").splitlines()
        tips = [row.split("\t")[0] for row in rows if "\tnot-for-merge\t" not in row]
        log = git(snapshot.root, "reflog", f"-{_REFLOG_ENTRIES}", "--format=%H %gs")
        entries = (row.partition(" ") for row in log.decode(errors="replace").splitlines())
        made = {commit for commit, _, action in entries if action.startswith(_MAKING)}
        return [tip for tip in tips if made.isdisjoint(_reachable(snapshot, [tip], known))]
    return []


def _reachable(snapshot: Snapshot, heads: list[str], known: list[str]) -> list[str]:
    """List the commits under `heads` and not under `known`, and after a `-` each at their edge."""
    request = "".join([*(f"{head}\n" for head in heads), *(f"^{tip}\n" for tip in known)])
    options = "--boundary", "--ignore-missing", "--stdin"
    return git(snapshot.root, "rev-list", *options, stdin=request.encode()).decode().split()
