"""The sources that one run searches: the index, and any that are named for this run alone."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.base.wording import visible
from memlens.config.settings import Settings
from memlens.index.searcher import Searcher, open_searcher

_log = logging.getLogger("memlens")


@contextmanager
def searching(
    settings: Settings,
    against: Sequence[str],
    showing: Callable[[], AbstractContextManager[Progress]],
) -> Iterator[Searcher | None]:
    library = open_searcher(settings)
    if not against:
        yield library
        return
    # numpy and the HTTP client are slow to import
    from memlens.index.build.building import add_sources, workers
    from memlens.index.store.reader import Index
    from memlens.index.store.writer import writing

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        with showing() as progress, writing(folder) as writer, workers(settings.threads) as pool:
            for outcome in add_sources(writer, against, pool, progress):
                for omission in outcome.omissions:
                    _log.warning(visible(omission))
                if outcome.error:
                    raise MemlensError(f"--against {outcome.location}: {outcome.error}")
        yield Searcher([*(library.indexes if library else ()), Index(folder)])
