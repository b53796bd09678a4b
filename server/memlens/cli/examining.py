"""The pipeline that `audit` and `explain` run: the index, any --against, and the models."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from memlens.analysis.pipeline import Pipeline
from memlens.analysis.sources import searching
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.cli.terminal import showing_progress
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.protocol import Resources


class Examining(NamedTuple):
    pipeline: Pipeline
    progress: Progress
    failure: MemlensError | None  # of the models, which does not stop the search for copies


@contextmanager
def examining(settings: Settings, flags: Mapping[str, Any]) -> Iterator[Examining]:
    with searching(settings, flags["against"], showing_progress) as library, ExitStack() as stack:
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
