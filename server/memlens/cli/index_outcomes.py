"""What the commands that fill an index share: which folder, and telling how each source went."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.terminal import console, tell
from memlens.config.settings import Settings
from memlens.index.store import catalog

if TYPE_CHECKING:
    from memlens.index.build.building import Outcome


def chosen_settings(flags: dict[str, Any]) -> Settings:
    """--index may come before the subcommand or after it."""
    named = {"index": flags["index"] or click.get_current_context().obj}
    return options.settings_for(Path(), named)


def chosen_folder(flags: dict[str, Any], *, must_exist: bool = True) -> Path:
    """Give the index's folder. A server's URL is refused."""
    folder = catalog.index_folder(chosen_settings(flags))
    if must_exist and not (folder / catalog.FILENAME).exists():
        raise MemlensError(f"{folder} has no index. `memlens index add` makes one.")
    return folder


def told(outcomes: Iterable["Outcome"], verb: str = "Added") -> list["Outcome"]:
    """Tell of each outcome as it comes, and give them all."""
    seen = []
    for outcome in outcomes:
        seen.append(outcome)
        if (metadata := outcome.about) and not outcome.was_there:
            size = f"{counted(metadata.files, 'file')}, {counted(metadata.lines, 'line')}"
            if outcome.new_lines < metadata.lines:
                size += f" ({outcome.new_lines:,} new)"
            if outcome.left_out:
                size += f"; left out {outcome.left_out:,} binary, minified or too large"
            if outcome.skipped:
                size += f"; skipped {outcome.skipped:,} built or tests' data"
            tell(f"{verb} {metadata.title}: {size}.")
        for omission in outcome.omissions:
            tell(omission)
    return seen


def conclude(outcomes: list["Outcome"], folder: Path) -> None:
    failed = [outcome for outcome in outcomes if outcome.error]
    there = sum(outcome.was_there for outcome in outcomes)
    if len(failed) < len(outcomes) or not outcomes:
        added = counted(sum(bool(outcome.about) for outcome in outcomes) - there, "source")
        also = f" {there:,} had been added before." if there else ""
        console().print(visible(f"Added {added} to {folder}.{also}"), soft_wrap=True)
    for outcome in failed:
        tell(f"memlens: Cannot add {outcome.location}. {outcome.error}")
    if failed:
        sys.exit(2)
