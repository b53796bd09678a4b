"""`memlens explain`"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from memlens.analysis.verdicts import too_short
from memlens.base.errors import MemlensError
from memlens.base.wording import place, visible
from memlens.cli import options
from memlens.cli.terminal import console
from memlens.detectors.regeneration.prompts import subject_of
from memlens.findings.baseline import Baselines
from memlens.findings.finding import Place
from memlens.inference.messages import Urgency
from memlens.report.explanation import explanation
from memlens.report.steps import leads
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document, Outline, read_outlines

_LOCATION = re.compile(r"(.+?)(?::cell(\d+))?:(\d+):?", re.DOTALL)


@click.command()
@click.argument("location", metavar="FILE:LINE")
@click.option("--all", "every_token", is_flag=True, help="List every token in the table.")
@click.option("--regenerate/--no-regenerate", default=True, help="Have the model write it back.")
@click.option("--rename/--no-rename", default=True, help="Score it under other local names.")
@options.regeneration_options
@options.method_option
@options.fpr_option
@options.model_options
@options.cache_option
def explain(location: str, every_token: bool, **flags: Any) -> None:
    """Show one function's evidence, token by token.

    LINE is any line of the function. For a notebook, write FILE:cell3:LINE.
    """
    match = _LOCATION.fullmatch(location)
    if match is None:
        raise MemlensError(f"{location!r} is not a place like src/app.py:12.")
    path, cell = Path(match[1]), int(match[2]) if match[2] else None
    function, outline = _function_at(path, cell, int(match[3]))
    document = Document(path, outline).only(function)
    heading, terminal = visible(f"{function.name} at {Place.of(document, function)}"), console()
    regenerates = flags["regenerate"] or flags["execute"] or flags["judge"]
    if function.is_too_short and (
        not regenerates or isinstance(subject_of(function, outline.text), str)
    ):
        terminal.print(f"{heading}\n{too_short(function)}")
        return
    settings = options.settings_for(path, flags)
    with options.running(settings, flags, Urgency.WAITING) as (tracer, progress):
        pipeline = options.pipeline(settings, tracer, flags)
        membership = pipeline.membership
        assert membership
        tokens, test = membership.tokens(function, progress), membership.test
        pipeline.examine([document], progress)
        verdict = next(v for v in pipeline.judge(document, Baselines().reasons) if v.function)
        verdict = pipeline.with_leads(replace(verdict, tokens=tokens))
        renames = flags["rename"] and verdict.score is not None
        levels = membership.scorer.rename(function.snippet, test, progress) if renames else []
    terminal.print(heading, style="bold", soft_wrap=True)
    for part in explanation(test, verdict, levels, every_token=every_token):
        terminal.print(part)
    for step in (*leads(verdict), verdict.findings[0].rule.decision) if verdict.findings else ():
        terminal.print(visible(step), soft_wrap=True)


def _function_at(path: Path, cell: int | None, line: int) -> tuple[Function, Outline]:
    outlines = read_outlines(path)
    outline = next((o for o in outlines if o.cell == cell or (o.problem and not o.cell)), None)
    if outline is None:
        cells = ", ".join(str(o.cell) for o in outlines if o.cell and o.functions)
        hint = f"Write FILE:cellN:LINE; functions are in cells {cells}." if cells else ""
        raise MemlensError(f"{path} has no such code cell. {hint}")
    if outline.problem:
        raise MemlensError(f"{path} cannot be scored: {outline.problem}.")
    if not outline.functions:
        raise MemlensError(f"{place(str(path), cell, None)} has no functions.")
    function = min(outline.functions, key=lambda f: max(f.start_line - line, line - f.end_line, 0))
    if not function.start_line <= line <= function.end_line:
        raise MemlensError(
            f"Line {line} of {path} is not in a function. "
            f"The nearest is {function.name}, at line {function.start_line}."
        )
    if function.skip_reason:
        raise MemlensError(f"{function.name} cannot be scored: it {function.skip_reason}.")
    return function, outline
