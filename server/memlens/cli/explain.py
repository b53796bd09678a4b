"""`memlens explain`"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.console import RenderableType
from rich.text import Text

from memlens.analysis.places import has, located
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.verdicts import Verdict
from memlens.base.errors import MemlensError
from memlens.base.wording import place, visible
from memlens.cli import options
from memlens.cli.examining import opened, with_models
from memlens.cli.terminal import console, deliver
from memlens.detectors.membership.detector import too_short
from memlens.detectors.membership.score import Score
from memlens.detectors.membership.scoring import Renamed
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.regeneration.prompts import subject_of
from memlens.findings.copies import Closest
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Place
from memlens.findings.provenance import Provenance
from memlens.findings.rules import DECLARED, RULES
from memlens.report import as_json
from memlens.report.explanation import explanation
from memlens.report.steps import leads
from memlens.syntax.blocks import Block
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document
from memlens.syntax.units import Unit


class _Explained(NamedTuple):
    """One place, with all that is shown of it."""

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
@options.restore_option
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
    with opened([path], flags) as projects:
        found = _explained(projects, document, line, flags)
        closest = projects.first.closest(document, line)
        if form == "json":
            explained = [as_json.explained(*one) for one in found]
            report: dict[str, Any] = {"schema": as_json.SCHEMA, "explained": explained}
            report["closest"] = [one.fields for one in closest]
            return deliver(json.dumps(report, indent=2, allow_nan=False) + "\n", output)
        has_index = projects.first.searcher is not None
        nothing = f"Line {line} is in no copy of an indexed source." if has_index else NO_INDEX
        nothing = f"{nothing} {projects.missing_model}".strip()
        parts = (part for one in found for part in _parts(one, flags["every_token"]))
        if output:
            return deliver([*([*parts] or [nothing]), *_closest(closest)], output)
        # A copy is shown before the model has loaded.
        for part in chain([next(parts, nothing)], parts, _closest(closest)):
            console().print(part, soft_wrap=isinstance(part, Text) and part.no_wrap)
        return None


def _explained(
    projects: Projects, document: Document, line: int, flags: Mapping[str, Any]
) -> Iterator[_Explained]:
    copies = _sourced(projects, document, line)
    yield from copies
    if problem := document.outline.problem:
        if not copies:
            raise MemlensError(f"Line {line} is in no copy, and cannot be scored: {problem}.")
        return
    has_unit = not copies or any(has(unit, line) for unit in document.outline.units)
    # `explain` writes a function back unless it is told not to, which is no demand for a model.
    if has_unit and not projects.missing_model and projects.wants_models:
        yield from (_unit(projects, document, unit, flags) for unit in _units_at(document, line))
        if not copies:  # the names that the model expects may have found one
            yield from _sourced(projects, document, line)


def _sourced(projects: Projects, document: Document, line: int) -> list[_Explained]:
    verdicts = projects.first.check(document)
    return [_Explained(v) for v in verdicts if _is_sourced(v) and has(v.region, line)]


def _closest(closest: Sequence[Closest]) -> Iterator[Text]:
    if closest:
        yield Text("\nThe closest sources, by rare words", "bold")
    for source, grounds in closest:
        yield Text(visible(f"{source}: {grounds}"), no_wrap=True)


def _is_sourced(verdict: Verdict) -> bool:
    """Whether it has a copy, a similar match or a declaration."""
    every = *verdict.findings, *verdict.accepted, *verdict.similar
    return any(isinstance(finding.evidence, Provenance) for finding in every)


def _unit(
    projects: Projects, document: Document, unit: Unit, flags: Mapping[str, Any]
) -> _Explained:
    if isinstance(unit, Function) and unit.is_too_short:
        regenerates = projects.environment.regenerates
        if not regenerates or isinstance(subject_of(unit, document.outline.text), str):
            score = Score("too_short", too_short(unit))
            return _Explained(Verdict(Place.of(document, unit), evidence=(score,)))
    with with_models(projects, flags, is_awaited=True) as (projects, progress):
        assert projects.models
        verdict, renamed = projects.first.explain(document, unit, progress, renames=flags["rename"])
        return _Explained(verdict, projects.models.test.of(unit.kind), renamed)


def _parts(explained: _Explained, every_token: bool) -> Iterator[RenderableType]:
    def whole(text: str, style: str = "") -> Text:
        return Text(visible(text), style, no_wrap=True)

    verdict, test, levels = explained
    yield whole(f"{verdict.region.name} at {verdict.place}", "bold")
    if copy := verdict.copy:
        from memlens.report import side_by_side  # numpy is slow to import

        rule = (*verdict.findings, *verdict.accepted, *verdict.similar)[0].rule
        details = (line for line in copy.details() if line not in verdict.summary)
        yield from map(whole, (verdict.summary, *details, ""))
        yield side_by_side.table(verdict.region, copy)
        yield Text(f"\n{side_by_side.legend(copy)} {rule.caveat} {rule.decision}\n", "dim")
    elif declaration := verdict.evidence_of(Declaration):
        rule = RULES[DECLARED]
        yield from map(whole, (verdict.summary, *declaration.licence_details()))
        yield Text(f"\n{rule.caveat} {rule.decision}\n", "dim")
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
