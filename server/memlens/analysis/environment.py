"""What a front end provides once, and all its projects share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.config.settings import Settings
from memlens.detectors.protocol import new_results
from memlens.findings.baseline import Baselines
from memlens.index.searcher import Searcher, open_searcher, together
from memlens.index.store import catalog

if TYPE_CHECKING:
    from memlens.models.resolve import Consent


def _raise(error: MemlensError) -> None:
    raise error


@dataclass
class Environment:
    """It outlives any change of settings, and so do the open indexes and the detectors' results."""

    settings_of: Callable[[Path], Settings]  # of the project at a folder, with the user's overrides
    consent: "Consent"  # to a download
    baselines: Baselines = field(default_factory=Baselines)
    regenerates: bool = False
    against: Searcher | None = None  # the sources that were named for this run alone
    # An editor tells of a broken index or baseline and goes on. Other front ends stop.
    on_error: Callable[[MemlensError], None] = _raise

    def __post_init__(self) -> None:
        self.results = new_results()
        self.model_results = new_results()  # which are void once the models change
        self._opened: dict[str, tuple[object, Searcher | None]] = {}  # by the `index` setting

    def searcher(self, settings: Settings) -> Searcher | None:
        """Open the index that the settings choose, or again if it has changed."""
        stamp = file_stamp(catalog.index_folder(settings) / catalog.FILENAME)
        earlier_stamp, searcher = self._opened.pop(settings.index, ("never opened", None))
        if stamp != earlier_stamp:
            opened = together(open_searcher(settings), self.against)
            # A long `add` writes often, and only a finished source changes a result.
            if not (opened and searcher and opened.state == searcher.state):
                searcher = opened
        self._opened[settings.index] = stamp, searcher
        return searcher
