"""The releases of one project that hold some code. A finding cites one, and lists the rest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memlens.index.search.matches import Holder
from memlens.index.store.store import File
from memlens.index.store.versions import label
from memlens.source.vendoring import is_derived, vendored

# Releases that differ by fewer bits have the same code. Less than any one token is worth.
_SAME_BITS = 0.5
# A shorter line is in any release by chance.
_MIN_LINE_CHARACTERS = 20
# Words that put a version before the one that lacks them.
_PRERELEASE = re.compile(r"(?i)a|b|rc|alpha|beta|pre|preview|dev|snapshot|m|next|canary|~")


class Releases(NamedTuple):
    """One project's holders of some code."""

    cited: Holder
    alike: list[Holder]  # those that are as close as the cited one, which is among them; in order
    date: str  # of the earliest release that holds the code at all


def by_project(holders: Sequence[Holder], examined: str) -> list[Releases]:
    """Group holders, which come closest first. `examined` is the whole text that has the copy."""
    projects: dict[object, list[Holder]] = defaultdict(list)
    for holder in _one_of_each_source(holders):
        projects[_project_of(holder.file)].append(holder)
    return [_releases(of_project, examined) for of_project in projects.values()]


def _one_of_each_source(holders: Sequence[Holder]) -> list[Holder]:
    """Keep the closest file that was not built. A record or a vendored project is a source too."""
    chosen: dict[tuple[object, ...], Holder] = {}
    for holder in holders:
        file, inner = holder.file, vendored(holder.file.path)
        record = file.row and (file.path, file.row)  # a folder may have several files of them
        key = label(file.about), record, inner and inner.folder
        if key not in chosen or (is_derived(chosen[key].file.path) and not is_derived(file.path)):
            chosen[key] = holder
    return list(chosen.values())


def _project_of(file: File) -> object:
    """Give what is equal for the releases of one project, and differs for its forks."""
    metadata, inner = file.about, vendored(file.path)
    if file.row or not metadata.version:
        return file
    if metadata.kind in ("package", "git"):
        project = re.sub(r"@[^@:]*$", "", metadata.location)
    else:
        project = metadata.name
    return project, inner and inner.name


def _releases(holders: Sequence[Holder], examined: str) -> Releases:
    """Cite the closest. Of several, cite the one most like the rest of the text, or the first."""
    most_bits = max(holder.bits for holder in holders)
    alike = [holder for holder in holders if holder.bits > most_bits - _SAME_BITS]
    alike.sort(key=lambda holder: _release_order(holder.file))
    cited = alike[0]
    if len(alike) > 1:
        ours = _long_lines(examined)
        cited = max(alike, key=lambda holder: len(ours & _long_lines(holder.file.read())))
    # "unknown" sorts after any date.
    return Releases(cited, alike, min(holder.file.about.date or "unknown" for holder in holders))


def _long_lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.split("\n")) if len(line) >= _MIN_LINE_CHARACTERS}


def _release_order(file: File) -> tuple[object, ...]:
    version = file.about.version or ""
    is_commit = bool(re.fullmatch("[0-9a-f]{12,}", version))
    return is_commit, [] if is_commit else _parts(version), file.about.date or "", file.order


def _parts(version: str) -> list[tuple[int, int, str]]:
    """Split a version so that 1.9 < 1.10rc1 < 1.10 < 1.10.post1 < 1.10.1, in any ecosystem."""
    parts = []
    for part in re.findall(r"[0-9]{1,30}|[A-Za-z]+|~", re.sub(r"^\D*", "", version)):
        if part.isdigit():
            parts.append((3, int(part), ""))
        else:
            parts.append((0 if _PRERELEASE.fullmatch(part) else 2, 0, part))
    return [*parts, (1, 0, "")]
