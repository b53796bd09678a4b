"""A workspace's files, read a slice ahead of the work on them."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from memlens.source.discovery import Skipped, discover
from memlens.storage import file_stamp
from memlens.syntax.outline import Outline, is_auditable, read_outlines

# Traces of this much source are held at once. Models that take turns in memory swap this often.
SLICE_BYTES = 1_500_000
_FIRST_SLICE_BYTES = 100_000  # so that the models start while the rest is parsed


@dataclass(frozen=True)
class Slice:
    outlines: Sequence[tuple[Path, Outline]]
    skipped: Sequence[Skipped]
    before: float  # the share of the workspace in earlier slices
    share: float


def read_slices(paths: Iterable[Path]) -> Iterator[Slice]:
    """While the caller waits for the models on one slice, a thread parses the next."""
    groups: list[list[Path | Skipped]] = [[]]
    sizes = [0]
    for item in discover(paths, is_auditable):
        if sizes[-1] > (SLICE_BYTES if len(sizes) > 1 else _FIRST_SLICE_BYTES):
            groups.append([])
            sizes.append(0)
        groups[-1].append(item)
        if isinstance(item, Path) and (stamp := file_stamp(item)):
            sizes[-1] += min(stamp.size, SLICE_BYTES)
    total = sum(sizes) or 1

    def read(number: int) -> Slice:
        outlines: list[tuple[Path, Outline]] = []
        skipped: list[Skipped] = []
        for item in groups[number]:
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            for outline in read_outlines(item):
                outlines.append((item, outline))
                skipped += skips(str(item), outline)
        return Slice(outlines, skipped, sum(sizes[:number]) / total, sizes[number] / total)

    current = read(0)
    with ThreadPoolExecutor(1) as reader:
        for number in range(1, len(groups)):
            coming = reader.submit(read, number)
            yield current
            current = coming.result()
    yield current


def skips(path: str, outline: Outline) -> list[Skipped]:
    if outline.problem:
        return [Skipped(path, outline.problem, cell=outline.cell)]
    return [
        Skipped(path, f"{function.name} {reason}", function.start_line, outline.cell)
        for function in outline.functions
        if (reason := function.skip_reason)
    ]
