"""The pipeline that `audit` and `explain` run: the index, any --against, and the models."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memlens.analysis.pipeline import Pipeline
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.cli.terminal import showing_progress
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.protocol import Resources
from memlens.index.catalog import index_folder
from memlens.index.library import Library, open_library


class Examining(NamedTuple):
    pipeline: Pipeline
    progress: Progress
    failure: MemlensError | None  # of the models, which does not stop the search for copies


@contextmanager
def searching(settings: Settings, flags: Mapping[str, Any]) -> Iterator[Library | None]:
    if not flags["against"]:
        yield open_library(index_folder(settings))
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _index_for_now(flags["against"], Path(scratch), settings)
        yield open_library(index_folder(settings), Path(scratch))


@contextmanager
def examining(settings: Settings, flags: Mapping[str, Any]) -> Iterator[Examining]:
    with searching(settings, flags) as library, ExitStack() as stack:
        tracer, progress, failure = None, None, None
        try:
            if settings.model != NO_MODEL:
                tracer, progress = stack.enter_context(options.running(settings, flags))
        except MemlensError as error:
            if library is None:
                raise
            failure = error
        regenerates = options.regenerates(flags)
        resources = Resources(settings, options.announce_download, tracer, regenerates, library)
        progress = progress or stack.enter_context(showing_progress())
        yield Examining(Pipeline(resources), progress, failure)


def _index_for_now(sources: Sequence[str], folder: Path, settings: Settings) -> None:
    # numpy and the HTTP client are slow to import
    from memlens.index.building import add_sources, workers
    from memlens.index.writer import writing

    with (
        showing_progress() as progress,
        writing(folder) as writer,
        workers(settings.threads) as pool,
    ):
        for outcome in add_sources(writer, sources, pool, progress):
            if outcome.error:
                raise MemlensError(f"--against {outcome.location}: {outcome.error}")
