"""`memlens explain`"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from memlens.baseline import Baselines
from memlens.cli import options
from memlens.cli.terminal import console
from memlens.errors import MemlensError
from memlens.functional.prompts import subject_of
from memlens.model.frames import Urgency
from memlens.next_steps import DECISION, Ages, distinctive_lines
from memlens.report.explanation import explanation
from memlens.report.steps import leads
from memlens.report.wording import place, visible
from memlens.syntax.functions import Function
from memlens.syntax.outline import read_outlines
from memlens.verdicts import too_short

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
    function, source = _function_at(path, cell, int(match[3]))
    heading = visible(f"{function.name} at {place(str(path), cell, function.start_line)}")
    terminal = console()
    regenerates = flags["regenerate"] or flags["execute"] or flags["judge"]
    if function.is_too_short and (not regenerates or isinstance(subject_of(function, source), str)):
        terminal.print(f"{heading}\n{too_short(function).summary}")
        return
    settings, accepted = options.settings_for(path, flags), partial(Baselines().reasons, path)
    with options.analyzing(settings, flags, Urgency.WAITING) as (analyzer, progress):
        judge = analyzer.judge(settings.fpr, settings.method)
        (evidence,) = analyzer.examine([function.snippet], judge.method, progress)
        score, regeneration = None if function.is_too_short else evidence.score, None
        renames = flags["rename"] and score is not None
        levels = analyzer.rename(function.snippet, judge, progress) if renames else []
        if regenerates:
            regenerator = options.regenerator(analyzer, settings, progress)
            (regeneration,) = regenerator.check([(function, source)], progress)
    terminal.print(heading, style="bold", soft_wrap=True)
    verdict = judge.verdict(function, score, accepted, regeneration)
    for part in explanation(judge, verdict, evidence, levels, every_token=every_token):
        terminal.print(part)
    if verdict.findings:
        age = Ages(judge.pair.target.cutoff).of(path, cell, function)
        for step in (*leads(age, distinctive_lines(function, evidence.tokens)), DECISION):
            terminal.print(visible(step), soft_wrap=True)


def _function_at(path: Path, cell: int | None, line: int) -> tuple[Function, str]:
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
    return function, outline.text
