"""Results on stdout; progress and errors on stderr."""

import io
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO, cast

import click
from rich.console import Console, RenderableType

from memlens.base.progress import Pace, Progress
from memlens.base.storage import write_atomically
from memlens.base.wording import counted, log_safe, visible

_LOG_SECONDS, _ESTIMATE_SECONDS = 20, 120
_WHOLE_LINES = 100_000
_LITERAL: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means "findings"


class _LogSafeStream:
    """A standard stream on which users' text cannot become a command to a CI service."""

    def __init__(self, stream: TextIO) -> None:
        # rich puts a proxy in place of the stream while it shows a progress bar.
        self._stream = getattr(stream, "rich_proxied_file", stream)

    def write(self, text: str) -> int:
        return int(self._stream.write(log_safe(text)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    # A program that was started with a stream closed has None for it, which rich allows for.
    file = cast(IO[str], _LogSafeStream(stream)) if stream else None
    plain = _Console(file=file, stderr=stderr, **_LITERAL)
    if not plain.is_terminal:
        plain.width = _WHOLE_LINES  # a pipe's reader wants whole lines
    return plain


def tell(message: str) -> None:
    with suppress(OSError):  # a full disk under the log must not change the exit status
        console(stderr=True).print(visible(message), soft_wrap=True)


def deliver(report: str | Iterable[RenderableType], output: Path | None) -> None:
    """Print a report, or write it to a file in one step."""
    if output and isinstance(report, str):
        write_atomically(output, report.encode(errors="backslashreplace"))
    elif output:
        text = io.StringIO()
        _Console(file=text, width=_WHOLE_LINES, **_LITERAL).print(*report, sep="\n")
        write_atomically(output, re.sub(r" +\n", "\n", text.getvalue()).encode())
    elif isinstance(report, str):
        is_html = report.startswith("<!doctype html>")
        safe = log_safe(report, "&#{};") if is_html else log_safe(report)
        click.echo(safe.encode(errors="backslashreplace"), nl=False)
    else:
        console().print(*report, sep="\n")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and an occasional line in a log."""
    errors = console(stderr=True)
    if not errors.is_terminal:
        yield _Log().report
        return
    from rich import progress as bars  # slow to import, and a hook or a pipeline draws no bar

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns, console=errors, transient=True, speed_estimate_period=_ESTIMATE_SECONDS
    ) as bar:

        def report(activity: str, share: float | None) -> None:
            if not bar.tasks or bar.tasks[0].description != visible(activity):
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(visible(activity), total=None if share is None else 1)
            bar.update(bar.task_ids[0], completed=share)

        yield report


class _Log:
    def __init__(self) -> None:
        self._activity, self._time, self._pace = "", 0.0, _new_pace()

    def report(self, activity: str, share: float | None) -> None:
        now, is_new = time.monotonic(), activity != self._activity
        if is_new:
            self._pace = _new_pace()
        if is_new or now - self._time > _LOG_SECONDS:
            self._activity, self._time = activity, now
            tell(activity if share is None else f"{activity}: {share:.0%}{self._left(share)}")

    def _left(self, share: float) -> str:
        if (seconds := self._pace.seconds_left(share)) is None:
            return ""
        return f", about {counted(math.ceil(seconds / 60), 'minute')} left"


def _new_pace() -> Pace:
    return Pace(_ESTIMATE_SECONDS, least_seconds=_LOG_SECONDS)
