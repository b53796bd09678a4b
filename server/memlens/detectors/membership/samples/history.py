"""Telling a repository's newer functions from its older ones."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from itertools import groupby
from pathlib import Path

from memlens.base.errors import MemlensError, Unscorable
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.sampling import Specimen, scorable_units
from memlens.source.blame import is_shallow, line_times, times_written
from memlens.source.decoding import decode
from memlens.source.discovery import repository_root
from memlens.source.git import git
from memlens.syntax.languages import has_grammar

_BLOBS_AT_ONCE = 200


def newer_functions(
    path: Path, specimens: Sequence[Specimen], since: date, older: DuplicateIndex
) -> list[Specimen]:
    """The specimens written on or after `since`. All older code is added to `older`."""
    root = repository_root(path.resolve())
    if root is None:
        raise MemlensError(f"--since reads git history, and {path} is not in a git repository.")
    if is_shallow(root):
        raise MemlensError(
            f"{root} is a shallow clone, in which old code looks new. "
            "Run `git fetch --unshallow` there first."
        )
    moment = datetime.combine(since, time(), UTC)
    for text in _functions_before(root, moment):
        older.add(text)
    tracked = set(git(root, "ls-tree", "-r", "-z", "--name-only", "HEAD").split(b"\0"))
    newer = []
    for file, group in groupby(specimens, key=lambda specimen: specimen.path.resolve()):
        # Git knows no age for a file that is untracked, or in a submodule.
        if (
            not file.is_relative_to(root)
            or bytes(file.relative_to(root)).replace(b"\\", b"/") not in tracked
        ):
            continue
        times = line_times(root, file)
        for specimen in group:
            function = specimen.unit
            if (
                min(times_written(function.text, function.start_line, times), default=0)
                >= moment.timestamp()
            ):
                newer.append(specimen)
            else:
                older.add(function.text)
    return newer


def _functions_before(root: Path, moment: datetime) -> Iterator[str]:
    """The last tree before `moment` also holds what has been moved or deleted since."""
    commit = git(root, "rev-list", "-1", f"--before={moment.isoformat()}", "HEAD").decode().strip()
    listing = git(root, "ls-tree", "-r", "-z", commit).decode(errors="replace") if commit else ""
    entries = re.findall(r"100\d+ blob (\w+)\t([^\0]*)\0", listing)
    blobs = [(blob, name) for blob, name in entries if has_grammar(name)]
    for first in range(0, len(blobs), _BLOBS_AT_ONCE):
        batch = blobs[first : first + _BLOBS_AT_ONCE]
        request = "".join(f"{blob}\n" for blob, _ in batch).encode()
        output, position = git(root, "cat-file", "--batch=%(objectsize)", stdin=request), 0
        for _, name in batch:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            position = end + 1
            try:
                yield from (
                    u.text for u in scorable_units(name, decode(output[start:end]), blocks=True)
                )
            except Unscorable:
                continue
