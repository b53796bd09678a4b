"""What a front end provides once, and all its projects share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.config.settings import Settings
from memlens.detectors.protocol import new_results
from memlens.findings.baseline import Baselines
from memlens.index.searcher import Searcher, open_searcher, together

if TYPE_CHECKING:
    from memlens.models.resolve import Consent


def _raise(error: MemlensError) -> None:
    raise error


def opened_once(
    open_index: Callable[[Settings], Searcher | None] = open_searcher,
) -> Callable[[Settings], Searcher | None]:
    """Keep each index as it was first opened, so that all of a run searches one state of it."""
    opened: dict[str, Searcher | None] = {}

    def index_of(settings: Settings) -> Searcher | None:
        if settings.index not in opened:
            opened[settings.index] = open_index(settings)
        return opened[settings.index]

    return index_of


@dataclass
class Environment:
    """It outlives any change of settings, and so do the open indexes and the detectors' results."""

    settings_of: Callable[[Path], Settings]  # of the project at a folder, with the user's overrides
    consent: "Consent"  # to a download
    baselines: Baselines = field(default_factory=Baselines)
    regenerates: bool = False
    reads_little: bool = False  # one text, which may be new only after a unit's opening
    honours_ignores: bool = True  # False for an agent's code, whose comments are the agent's too
    against: Searcher | None = None  # the sources that were named for this run alone
    # An editor tells of a broken index or baseline and goes on. Other front ends stop.
    on_error: Callable[[MemlensError], None] = _raise
    # An editor follows its indexes as they change, and opens them in the background.
    index_of: Callable[[Settings], Searcher | None] = field(default_factory=opened_once)

    def __post_init__(self) -> None:
        self.results = new_results()
        self.model_results = new_results()  # which are void once the models change
        self._joined: dict[Searcher | None, Searcher | None] = {}  # each index, with `against`

    def searcher(self, settings: Settings) -> Searcher | None:
        """Give the index that the settings choose, with the sources of this run."""
        index = self.index_of(settings)
        if not self.against:
            return index
        return self._joined.setdefault(index, together(index, self.against))
