"""Telling an agent's commits from what it only checked out, merged, pulled or took from a stash."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from memlens.agents.changes.snapshot import Snapshot
from memlens.base.errors import MemlensError
from memlens.source.changes import bases
from memlens.source.git import git

# Each costs one more comparison. Past this, the other merged branches count as the agent's.
_MAX_COMMITS = 4
_MAX_FETCHED = 20  # tips, each of which costs a walk
_MAX_LOOKUPS = 20_000  # of a file in a tip
_REFLOG_ENTRIES = 1_000
# What the reflog says where a commit is made, by itself or in a rebase.
_MAKING = re.compile(
    r"(?:commit|cherry-pick|revert|am)\b|[^:]*\((?:pick|reword|edit|squash|fixup|continue)\)"
)


def others_commits(snapshot: Snapshot) -> list[str]:
    """List the newest commits under HEAD that are not the agent's, besides the snapshot's own."""
    heads = [head for head in bases(snapshot.root, "HEAD") if head != snapshot.commit]
    if not heads or snapshot.tips is None:
        return []
    return [commit for commit in starting_points(snapshot, heads) if commit != snapshot.commit]


def starting_points(snapshot: Snapshot, heads: list[str]) -> list[str]:
    """List the newest commits at or under some heads that the agent did not make."""
    known = [*(snapshot.tips or ()), str(snapshot.commit)]
    rows = _reachable(snapshot, heads, [*known, *_fetched(snapshot, known)])
    boundary = [row[1:] for row in rows if row.startswith("-")]
    return [*dict.fromkeys([*(head for head in heads if head not in rows), *boundary])][
        :_MAX_COMMITS
    ]


def made_here(snapshot: Snapshot) -> set[str]:
    """List the latest commits that were made in this working tree."""
    with suppress(MemlensError):  # there is no commit yet
        log = git(snapshot.root, "reflog", f"-{_REFLOG_ENTRIES}", "--format=%H %gs")
        entries = (row.partition(" ") for row in log.decode(errors="replace").splitlines())
        return {commit for commit, _, action in entries if _MAKING.match(action)}
    return set()


def unchanged_from_a_tip(snapshot: Snapshot, files: Collection[Path]) -> set[Path]:
    """Find the files that a branch, a tag or a stash had already, just as they are now."""
    names = [snapshot.name_of(file) for file in files if file.is_file() and file.name.isprintable()]
    if not (snapshot.tips and names):
        return set()
    tips = [tip for tip in snapshot.tips if tip != snapshot.commit][: _MAX_LOOKUPS // len(names)]
    blobs = git(snapshot.root, "hash-object", "--no-filters", "--", *names).split()
    request = b"".join(os.fsencode(f"{tip}:{name}\n") for name in names for tip in tips)
    rows = git(snapshot.root, "cat-file", "--batch-check=%(objectname)", stdin=request).splitlines()
    return {
        snapshot.root / name
        for number, (name, blob) in enumerate(zip(names, blobs, strict=True))
        if blob in rows[number * len(tips) : (number + 1) * len(tips)]
    }


def _fetched(snapshot: Snapshot, known: list[str]) -> list[str]:
    """List the tips that have been fetched, but none that brings back a commit made here."""
    root = snapshot.root
    listing = git(
        root, "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", "refs/remotes"
    )
    tips = listing.decode().split()
    with suppress(OSError):  # a pull from a URL leaves no other trace
        path = root / os.fsdecode(git(root, "rev-parse", "--git-path", "FETCH_HEAD")).strip()
        rows = path.read_text(errors="replace").splitlines()
        tips[:0] = [row.split("\t")[0] for row in rows if "\tnot-for-merge\t" not in row]
    new = [tip for tip in dict.fromkeys(tips) if tip not in known][:_MAX_FETCHED]
    made = made_here(snapshot) if new else set()
    return [tip for tip in new if made.isdisjoint(_reachable(snapshot, [tip], known))]


def _reachable(snapshot: Snapshot, heads: list[str], known: list[str]) -> list[str]:
    """List the commits under `heads` and not under `known`, and after a `-` each at their edge."""
    request = "".join([*(f"{head}\n" for head in heads), *(f"^{tip}\n" for tip in known)])
    options = "--boundary", "--ignore-missing", "--stdin"
    return git(snapshot.root, "rev-list", *options, stdin=request.encode()).decode().split()
