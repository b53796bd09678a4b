"""The agent's commits on branches that it has since left."""

from collections.abc import Iterator
from contextlib import suppress

from memlens.agents.changes.history import made_here, starting_points
from memlens.agents.changes.snapshot import Snapshot
from memlens.base.errors import MemlensError
from memlens.source.changes import Change, differences
from memlens.source.git import git
from memlens.source.staging import staged_files


def left_behind(snapshot: Snapshot) -> Iterator[tuple[str, Change]]:
    """Give each such branch's name, and a change that lasts until the next is given."""
    root, made = snapshot.root, None
    for tip, name in _new_branches(snapshot):
        made = made_here(snapshot) if made is None else made
        if tip in made:
            for base in starting_points(snapshot, [tip])[:1]:
                files, removed = differences(root, base, until=tip)
                for (
                    file,
                    versions,
                ) in files.items():  # what was uncommitted at the prompt is old too
                    versions += snapshot.versions_of(file)
                with staged_files(root, tip) as committed:
                    yield (
                        name,
                        Change(root, name, base, files, removed, frozenset(), committed, snapshot),
                    )


def _new_branches(snapshot: Snapshot) -> list[tuple[str, str]]:
    with suppress(MemlensError):  # there is no commit yet
        if snapshot.tips is not None:
            options = "--no-merged=HEAD", "--format=%(objectname) %(refname:short)"
            listing = git(snapshot.root, "for-each-ref", *options, "refs/heads")
            rows = (row.partition(" ") for row in listing.decode(errors="replace").splitlines())
            return [(tip, name) for tip, _, name in rows if tip not in snapshot.tips]
    return []
