"""Gathering the functions for a calibration, from a source list or from folders."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.history import newer_functions
from memlens.detectors.membership.samples.sampling import Specimen, collect, sample
from memlens.detectors.membership.samples.sources import checkout, read_sources, sample_sources


def first_unseen_day(cutoff: str | None) -> date | None:
    """The day after a cutoff such as 2020, 2023-09 or 2024-02-15."""
    if cutoff is None:
        return None
    if re.fullmatch(r"\d{4}", cutoff):
        return date(int(cutoff) + 1, 1, 1)
    try:
        if re.fullmatch(r"\d{4}-\d\d", cutoff):
            return (date.fromisoformat(f"{cutoff}-01") + timedelta(days=31)).replace(day=1)
        return date.fromisoformat(cutoff) + timedelta(days=1)
    except ValueError:
        raise MemlensError(f"The cutoff {cutoff!r} in models.toml is not like 2023-09.") from None


def from_sources(path: Path, limit: int, cutoff: str | None, progress: Progress) -> list[Specimen]:
    """Projects that began before the cutoff are left out."""
    earliest = first_unseen_day(cutoff) or date.min
    sources = [source for source in read_sources(path) if source.first_commit >= earliest]
    if not sources:
        raise MemlensError(
            f"{path} lists no project that began after the model's cutoff ({cutoff}). "
            "Give newer code: memlens calibrate PATH..."
        )
    for done, source in enumerate(sources):
        progress("Fetching projects", done / len(sources))
        checkout(source)
    progress("Drawing a sample", None)
    return sample_sources(sources, limit, blocks=True)


def from_folders(
    paths: Sequence[Path], limit: int, since: date | None, cutoff: str | None, progress: Progress
) -> list[Specimen]:
    """Each path is one project."""
    if since and since < (earliest := first_unseen_day(cutoff) or date.min):
        raise MemlensError(
            f"The model may have seen code from {since}: its cutoff is {cutoff}. "
            f"Use --since {earliest} or later."
        )
    known = DuplicateIndex()
    projects = []
    for path in paths:
        progress(f"Reading {path}", None)
        specimens = list(collect(path.resolve().name, [path], blocks=True))
        projects.append(newer_functions(path, specimens, since, known) if since else specimens)
    return [specimen for specimens in projects for specimen in sample(specimens, limit, known)]
