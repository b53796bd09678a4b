"""When a file's lines were written, by git's history."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from memlens.source.decoding import normalize
from memlens.source.git import git

_BLAMED_LINE = re.compile(
    rb"^[0-9a-f]{40,} \d+ (\d+).*\n(?:[^\t].*\n)*?author-time (\d+)\n(?:[^\t].*\n)*\t(.*\n?)",
    re.MULTILINE,
)
_LONE_CR = re.compile(rb"\r(?!\n)")
_MAX_RANGES = 500  # a command line has a limit


def is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def times_written(text: str, first_line: int, times: Mapping[int, int]) -> list[int]:
    """Git often matches a blank line or a lone bracket to an older one, so those are left out."""
    lines = enumerate(text.split("\n"), start=first_line)
    return [times[n] for n, line in lines if n in times and any(map(str.isalnum, line))]


def line_times(
    root: Path, file: Path, *options: str, only: Sequence[tuple[int, int]] = ()
) -> dict[int, int]:
    """Give when each line was written, by its number. Re-indenting a line does not make it new.

    Following `only` a few lines through history is several times as fast as following a whole file.
    """
    # To git, lines that end in a lone CR are all one line.
    if len(only) <= _MAX_RANGES and not _LONE_CR.search(file.read_bytes()):
        options += tuple(f"-L{first},{last}" for first, last in only)
    blame = git(root, "blame", "--line-porcelain", "--no-textconv", "-w", *options, "--", str(file))
    times: dict[int, int] = {}
    extra = 0
    for number, when, line in _BLAMED_LINE.findall(blame):
        count = max(1, normalize(line.decode("latin-1")).count("\n"))
        times |= dict.fromkeys(range(int(number) + extra, int(number) + extra + count), int(when))
        extra += count - 1
    return times
