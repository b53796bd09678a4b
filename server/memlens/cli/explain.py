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
from memlens.report.explanation import explanation
from memlens.report.wording import place, visible
from memlens.syntax.functions import Function
from memlens.syntax.outline import read_outlines
from memlens.verdicts import too_short

_LOCATION = re.compile(r"(.+?)(?::cell(\d+))?:(\d+):?", re.DOTALL)


@click.command()
@click.argument("location", metavar="FILE:LINE")
@click.option("--all", "every_token", is_flag=True, help="List every token in the table.")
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
    function = _function_at(path, cell, int(match[3]))
    heading = visible(f"{function.name} at {place(str(path), cell, function.start_line)}")
    terminal = console()
    if function.is_too_short:
        terminal.print(f"{heading}\n{too_short(function).summary}")
        return
    settings = options.settings_for(path, flags)
    with options.analyzing(settings, flags) as (analyzer, progress):
        judge = analyzer.judge(settings.fpr)
        (evidence,) = analyzer.examine([function.text], progress)
    verdict = judge.verdict(function, evidence.score, partial(Baselines().reasons, path))
    terminal.print(heading, style="bold", soft_wrap=True)
    for part in explanation(judge, verdict, evidence, every_token=every_token):
        terminal.print(part)


def _function_at(path: Path, cell: int | None, line: int) -> Function:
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
    return function
