"""`memlens explain`"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.console import RenderableType
from rich.text import Text

from memlens.analysis.pipeline import Pipeline
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.sources import searching
from memlens.analysis.verdicts import Verdict, too_short
from memlens.base.errors import MemlensError
from memlens.base.wording import place, visible
from memlens.cli import options
from memlens.cli.places import has, located
from memlens.cli.terminal import console, deliver, showing_progress
from memlens.config.settings import NO_MODEL
from memlens.detectors.membership.scoring import Renamed
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.protocol import Resources
from memlens.detectors.regeneration.prompts import subject_of
from memlens.findings.baseline import Baselines
from memlens.findings.finding import Place
from memlens.findings.rules import COPIED, RULES
from memlens.inference.messages import Urgency
from memlens.report import as_json
from memlens.report.explanation import explanation
from memlens.report.steps import leads
from memlens.syntax.blocks import Block
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document
from memlens.syntax.units import Unit


class _Explained(NamedTuple):
    verdict: Verdict
    test: MembershipTest | None = None  # None where no model ran
    levels: Sequence[Renamed] = ()


@click.command()
@click.argument("location", metavar="FILE:LINE")
@options.report_options("text", "json")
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
def explain(location: str, form: str, output: Path | None, **flags: Any) -> None:
    """Show the evidence at one place: a copy beside its source, and a unit token by token.

    LINE is any line of the copy, function or block. For a notebook, write FILE:cell3:LINE.
    """
    path, document, line = located(location)
    problem = document.outline.problem
    if problem and not document.outline.is_searchable:
        raise MemlensError(f"{path} cannot be scored: {problem}.")
    options.require_outputs([path], output)
    settings = options.settings_for(path, flags)
    with searching(settings, flags["against"], showing_progress) as library:
        resources = Resources(settings, options.announce_download, library=library)
        found = _explained(resources, document, line, flags)
        if form == "json":
            explained = [as_json.explained(*one) for one in found]
            report = {"schema": as_json.SCHEMA, "explained": explained}
            return deliver(json.dumps(report, indent=2, allow_nan=False) + "\n", output)
        nothing = f"Line {line} is in no copy of an indexed source." if library else NO_INDEX
        parts = (part for one in found for part in _parts(one, flags["every_token"]))
        if output:
            return deliver([*parts] or [nothing], output)
        # A copy is shown before the model has loaded.
        for part in chain([next(parts, nothing)], parts):
            console().print(part, soft_wrap=isinstance(part, Text) and part.no_wrap)
        return None


def _explained(
    resources: Resources, document: Document, line: int, flags: Mapping[str, Any]
) -> Iterator[_Explained]:
    (pipeline := Pipeline(resources)).examine([document])
    verdicts = pipeline.judge(document, Baselines().reasons)
    copies = [_Explained(v) for v in verdicts if v.copy and has(v.region, line)]
    yield from copies
    if problem := document.outline.problem:
        if not copies:
            raise MemlensError(f"Line {line} is in no copy, and cannot be scored: {problem}.")
        return
    has_unit = not copies or any(has(unit, line) for unit in document.outline.units)
    for unit in (
        _units_at(document, line) if has_unit and resources.settings.model != NO_MODEL else ()
    ):
        yield _unit(resources, document.only(unit), unit, flags)


def _unit(
    resources: Resources, document: Document, unit: Unit, flags: Mapping[str, Any]
) -> _Explained:
    regenerates = options.regenerates(flags)
    if (
        isinstance(unit, Function)
        and unit.is_too_short
        and (not regenerates or isinstance(subject_of(unit, document.outline.text), str))
    ):
        return _Explained(Verdict(Place.of(document, unit), "too_short", too_short(unit)))
    with options.running(resources.settings, flags, Urgency.WAITING) as (tracer, progress):
        pipeline = Pipeline(replace(resources, tracer=tracer, regenerates=regenerates))
        membership = pipeline.membership
        assert membership
        tokens, test = membership.tokens(unit, progress), membership.test.of(unit.kind)
        pipeline.examine([document], progress)
        verdict = next(v for v in pipeline.judge(document, Baselines().reasons) if v.unit)
        (verdict,) = pipeline.dated([pipeline.with_leads(replace(verdict, tokens=tokens))])
        renames = flags["rename"] and verdict.score is not None
        levels = membership.scorer.rename(unit.snippet, test, progress) if renames else []
    return _Explained(verdict, test, levels)


def _parts(explained: _Explained, every_token: bool) -> Iterator[RenderableType]:
    def whole(text: str, style: str = "") -> Text:
        return Text(visible(text), style, no_wrap=True)

    verdict, test, levels = explained
    yield whole(f"{verdict.region.name} at {verdict.place}", "bold")
    if copy := verdict.copy:
        from memlens.report import side_by_side  # numpy is slow to import

        rule = RULES[COPIED]
        yield from map(whole, (verdict.summary, *copy.details(), ""))
        yield side_by_side.table(verdict.region, copy)
        yield Text(f"\n{side_by_side.LEGEND} {rule.caveat} {rule.decision}\n", "dim")
    elif test is None:
        yield Text(verdict.summary)
    else:
        yield from explanation(test, verdict, levels, every_token=every_token)
        for finding in verdict.findings[:1]:
            yield from map(whole, (*leads(verdict), finding.rule.decision))


def _units_at(document: Document, line: int) -> list[Unit]:
    """A short function is followed by the block that it is scored in."""
    path, outline, cell = document.path, document.outline, document.outline.cell
    if not outline.units:
        raise MemlensError(f"{place(str(path), cell, None)} has no code long enough to score.")

    def distance(unit: Unit) -> tuple[int, bool]:
        return max(unit.start_line - line, line - unit.end_line, 0), isinstance(unit, Block)

    unit = min(outline.units, key=distance)
    if not has(unit, line):
        raise MemlensError(
            f"Line {line} of {path} is not in a function or a block. "
            f"The nearest is {unit.name}, at line {unit.start_line}."
        )
    if unit.skip_reason:
        raise MemlensError(f"{unit.name} cannot be scored: it {unit.skip_reason}.")
    return [unit, *(b for b in outline.blocks if b is not unit and has(b, line) and b.is_scorable)]
