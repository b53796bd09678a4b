"""What an audit lists as skipped, for the files that it has read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from memlens.findings.secrets import MAX_TRIED_CHARACTERS
from memlens.source.discovery import Skipped
from memlens.source.scope import PACKAGES
from memlens.syntax.outline import NOT_READ, Outline
from memlens.syntax.units import MAX_LINE_LENGTH


def skips(
    path: str, outline: Outline, *, is_named: bool = False, secrets: bool = False
) -> list[Skipped]:
    """List what is not examined in one text.

    Files in languages that no model reads are many, so they are counted, and listed only if named.
    """
    cell = outline.cell
    if secrets and len(outline.text) > MAX_TRIED_CHARACTERS:
        reason = f"not tried for secrets: it has over {MAX_TRIED_CHARACTERS:,} characters"
        return [Skipped(path, reason, cell=cell), *skips(path, outline)]
    if (secrets and outline.problem == NOT_READ) or outline.problem == PACKAGES:
        return []
    if outline.lacks_grammar and not (is_named or cell):
        return []
    if outline.problem and outline.is_searchable:
        return [Skipped(path, outline.problem, cell=cell, effect="not_scored")]
    if outline.problem and outline.is_lost and not _holds_nothing(Path(path)):
        return [Skipped(path, outline.problem, cell=cell, effect="not_searched")]
    if outline.problem:
        is_listed = is_named or cell or not outline.foreign
        return [Skipped(path, outline.problem, cell=cell)] if is_listed else []
    has_long_lines = any(len(line) > MAX_LINE_LENGTH for line in outline.text.split("\n"))
    return [
        Skipped(path, f"{unit.name} {why}", unit.start_line, cell, "not_scored")
        for unit in (outline.units if has_long_lines else ())
        if (why := unit.skip_reason)
    ]


def as_examined(
    skipped: Iterable[Skipped], *, has_index: bool, has_model: bool
) -> Iterator[Skipped]:
    """What only a model passes over is still searched for copies, where there is an index."""
    for item in skipped:
        if item.effect != "not_scored" or not has_index:
            yield item
        elif has_model:
            yield replace(item, reason=f"searched for copies, but not scored: {item.reason}")


def _holds_nothing(path: Path) -> bool:
    """Whether it is a pipe, or a link that leads to no file. No code can be hidden in those."""
    return path.is_fifo() or (path.is_symlink() and not os.path.isfile(path))
