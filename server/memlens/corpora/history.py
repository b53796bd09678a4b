"""Telling a repository's newer functions from its older ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from itertools import groupby
from pathlib import Path

from memlens.base.errors import MemlensError, Unscorable
from memlens.corpora.duplicates import DuplicateIndex
from memlens.corpora.sampling import Specimen, scorable_units
from memlens.source.decoding import decode, normalize
from memlens.source.discovery import repository_root
from memlens.source.git import git
from memlens.syntax.languages import is_source
from memlens.syntax.regions import Region

_BLAMED_LINE = re.compile(
    rb"^[0-9a-f]{40,} \d+ (\d+).*\n(?:[^\t].*\n)*?author-time (\d+)\n(?:[^\t].*\n)*\t(.*\n?)",
    re.MULTILINE,
)
_LONE_CR = re.compile(rb"\r(?!\n)")
_MOST_RANGES = 500  # a command line has a limit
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
            if min(times_written(function, times), default=0) >= moment.timestamp():
                newer.append(specimen)
            else:
                older.add(function.text)
    return newer


def is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def times_written(function: Region, times: Mapping[int, int]) -> list[int]:
    """Git often matches a blank line or a lone bracket to an older one, so those are left out."""
    lines = enumerate(function.text.split("\n"), start=function.start_line)
    return [times[n] for n, line in lines if n in times and any(map(str.isalnum, line))]


def line_times(
    root: Path, file: Path, *options: str, only: Sequence[Region] = ()
) -> dict[int, int]:
    """Give when each line was written, by its number. Re-indenting a line does not make it new.

    Following a few regions through history is several times as fast as following a whole file.
    """
    # To git, lines that end in a lone CR are all one line.
    if len(only) <= _MOST_RANGES and not _LONE_CR.search(file.read_bytes()):
        options += tuple(f"-L{region.start_line},{region.end_line}" for region in only)
    blame = git(root, "blame", "--line-porcelain", "--no-textconv", "-w", *options, "--", str(file))
    times: dict[int, int] = {}
    extra = 0
    for number, when, line in _BLAMED_LINE.findall(blame):
        count = max(1, normalize(line.decode("latin-1")).count("\n"))
        times |= dict.fromkeys(range(int(number) + extra, int(number) + extra + count), int(when))
        extra += count - 1
    return times


def _functions_before(root: Path, moment: datetime) -> Iterator[str]:
    """The last tree before `moment` also holds what has been moved or deleted since."""
    commit = git(root, "rev-list", "-1", f"--before={moment.isoformat()}", "HEAD").decode().strip()
    listing = git(root, "ls-tree", "-r", "-z", commit).decode(errors="replace") if commit else ""
    entries = re.findall(r"100\d+ blob (\w+)\t([^\0]*)\0", listing)
    blobs = [(blob, name) for blob, name in entries if is_source(name)]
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
