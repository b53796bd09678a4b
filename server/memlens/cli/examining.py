"""The projects that a command examines, with any --against, and their models."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from memlens.analysis.environment import Environment, opened_once
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.cli.terminal import showing_progress
from memlens.config.settings import Settings
from memlens.findings.baseline import Baselines
from memlens.index.searcher import Searcher, open_searcher, temporary_searcher
from memlens.source.changes import Change


def open_index(settings: Settings) -> Searcher | None:
    """Open an index, and show the progress of an upgrade."""
    with showing_progress() as progress:
        return open_searcher(settings, progress)


@contextmanager
def opened(
    paths: Sequence[Path],
    flags: Mapping[str, Any],
    change: Change | None = None,
    baselines: Baselines | None = None,
) -> Iterator[Projects]:
    """Open the projects at these paths. They have no models yet."""
    locate = change.later if change else Path
    environment = Environment(
        lambda folder: options.settings_for(folder, flags, locate),
        options.announce_download,
        baselines or Baselines(),
        regenerates=any(map(flags.get, ("regenerate", "execute", "judge"))),
        index_of=opened_once(open_index),
    )
    with ExitStack() as stack:
        if against := flags["against"]:
            threads = environment.settings_of(paths[0]).threads
            with showing_progress() as progress:
                searcher = temporary_searcher(against, threads, progress)
                environment.against = stack.enter_context(searcher)
        yield Projects(paths, environment, change)


@contextmanager
def with_models(
    projects: Projects, flags: Mapping[str, Any], *, is_awaited: bool = False
) -> Iterator[tuple[Projects, Progress]]:
    """Add the models. `is_awaited` puts their work before that of audits."""
    with options.running(projects.settings, flags, is_awaited=is_awaited) as (tracer, progress):
        yield projects.with_models(tracer), progress


def require_an_index(projects: Projects, why: str = "") -> None:
    if not projects.first.searcher:
        raise MemlensError(f"{why} {NO_INDEX}".strip())
