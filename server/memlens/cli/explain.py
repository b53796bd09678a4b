"""`memlens explain`"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from memlens.analysis.pipeline import Pipeline
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.verdicts import too_short
from memlens.base.errors import MemlensError
from memlens.base.wording import place, visible
from memlens.cli import options
from memlens.cli.examining import searching
from memlens.cli.terminal import console
from memlens.config.settings import NO_MODEL
from memlens.detectors.protocol import Resources
from memlens.detectors.regeneration.prompts import subject_of
from memlens.findings.baseline import Baselines
from memlens.findings.finding import Place
from memlens.findings.rules import COPIED, RULES
from memlens.inference.messages import Urgency
from memlens.report.explanation import explanation
from memlens.report.steps import leads
from memlens.syntax.blocks import Block
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document, Outline, read_outlines
from memlens.syntax.regions import Region
from memlens.syntax.units import Unit

_LOCATION = re.compile(r"(.+?)(?::cell(\d+))?:(\d+):?", re.DOTALL)


@click.command()
@click.argument("location", metavar="FILE:LINE")
@click.option("--all", "every_token", is_flag=True, help="List every token in the table.")
@click.option("--regenerate/--no-regenerate", default=True, help="Have the model write it back.")
@click.option("--rename/--no-rename", default=True, help="Score it under other local names.")
@options.regeneration_options
@options.index_option
@options.against_option
@options.method_option
@options.fpr_option
@options.model_options
@options.cache_option
def explain(location: str, every_token: bool, **flags: Any) -> None:
    """Show the evidence at one place: a copy beside its source, and a unit token by token.

    LINE is any line of the copy, function or block. For a notebook, write FILE:cell3:LINE.
    """
    match = _LOCATION.fullmatch(location)
    if match is None:
        raise MemlensError(f"{location!r} is not a place like src/app.py:12.")
    path, cell, line = Path(match[1]), int(match[2]) if match[2] else None, int(match[3])
    document, settings = Document(path, _outline_of(path, cell)), options.settings_for(path, flags)
    with searching(settings, flags) as library:
        resources = Resources(settings, options.announce_download, library=library)
        is_copy = _show_copies(Pipeline(resources), document, line)
        if settings.model == NO_MODEL:
            if not is_copy:
                console().print(
                    f"Line {line} is in no copy of an indexed source." if library else NO_INDEX
                )
            return
        if not is_copy or any(_has(unit, line) for unit in document.outline.units):
            for unit in _units_at(document, line):
                _show_unit(resources, document.only(unit), unit, every_token, flags)


def _has(region: Region, line: int) -> bool:
    return region.start_line <= line <= region.end_line


def _show_copies(pipeline: Pipeline, document: Document, line: int) -> bool:
    pipeline.examine([document])
    verdicts = pipeline.judge(document, Baselines().reasons)
    copies = [(v, v.copy) for v in verdicts if v.copy and _has(v.region, line)]
    for verdict, copy in copies:
        from memlens.report import side_by_side  # numpy is slow to import

        terminal, rule = console(), RULES[COPIED]
        terminal.print(visible(f"{verdict.region.name} at {verdict.place}"), style="bold")
        for sentence in (verdict.summary, *copy.details(), ""):
            terminal.print(visible(sentence), soft_wrap=True)
        terminal.print(side_by_side.table(verdict.region, copy))
        terminal.print(f"\n{side_by_side.LEGEND} {rule.caveat} {rule.decision}\n", style="dim")
    return bool(copies)


def _show_unit(
    resources: Resources,
    document: Document,
    unit: Unit,
    every_token: bool,
    flags: Mapping[str, Any],
) -> None:
    heading, terminal = visible(f"{unit.name} at {Place.of(document, unit)}"), console()
    regenerates = options.regenerates(flags)
    if (
        isinstance(unit, Function)
        and unit.is_too_short
        and (not regenerates or isinstance(subject_of(unit, document.outline.text), str))
    ):
        terminal.print(f"{heading}\n{too_short(unit)}")
        return
    with options.running(resources.settings, flags, Urgency.WAITING) as (tracer, progress):
        pipeline = Pipeline(replace(resources, tracer=tracer, regenerates=regenerates))
        membership = pipeline.membership
        assert membership
        tokens, test = membership.tokens(unit, progress), membership.test.of(unit.kind)
        pipeline.examine([document], progress)
        verdict = next(v for v in pipeline.judge(document, Baselines().reasons) if v.unit)
        verdict = pipeline.with_leads(replace(verdict, tokens=tokens))
        renames = flags["rename"] and verdict.score is not None
        levels = membership.scorer.rename(unit.snippet, test, progress) if renames else []
    terminal.print(heading, style="bold", soft_wrap=True)
    for part in explanation(test, verdict, levels, every_token=every_token):
        terminal.print(part)
    for step in (*leads(verdict), verdict.findings[0].rule.decision) if verdict.findings else ():
        terminal.print(visible(step), soft_wrap=True)


def _outline_of(path: Path, cell: int | None) -> Outline:
    outlines = read_outlines(path)
    outline = next((o for o in outlines if o.cell == cell or (o.problem and not o.cell)), None)
    if outline is None:
        cells = ", ".join(str(o.cell) for o in outlines if o.cell and o.units)
        hint = f"Write FILE:cellN:LINE; functions are in cells {cells}." if cells else ""
        raise MemlensError(f"{path} has no such code cell. {hint}")
    if outline.problem:
        raise MemlensError(f"{path} cannot be scored: {outline.problem}.")
    return outline


def _units_at(document: Document, line: int) -> list[Unit]:
    """A short function is followed by the block that it is scored in."""
    path, outline, cell = document.path, document.outline, document.outline.cell
    if not outline.units:
        raise MemlensError(f"{place(str(path), cell, None)} has no code long enough to score.")

    def distance(unit: Unit) -> tuple[int, bool]:
        return max(unit.start_line - line, line - unit.end_line, 0), isinstance(unit, Block)

    unit = min(outline.units, key=distance)
    if not _has(unit, line):
        raise MemlensError(
            f"Line {line} of {path} is not in a function or a block. "
            f"The nearest is {unit.name}, at line {unit.start_line}."
        )
    if unit.skip_reason:
        raise MemlensError(f"{unit.name} cannot be scored: it {unit.skip_reason}.")
    return [unit, *(b for b in outline.blocks if b is not unit and _has(b, line) and b.is_scorable)]
