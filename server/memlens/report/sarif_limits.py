"""Keeping a SARIF log within what GitHub's code scanning takes."""

import gzip
import logging
from collections.abc import Callable
from typing import Any

Object = dict[str, Any]

# GitHub keeps no more of a run's results, and refuses a run with five times as many. More runs
# would each need a category, whose alerts stay open once a later upload has no such run.
MAX_RESULTS = 5_000
# It refuses a larger upload.
MAX_GZIPPED_BYTES = 10_000_000
_LEVELS = ("error", "warning", "note")
_log = logging.getLogger(__name__)


def within_limits(
    results: list[Object], notes: list[Object], write: Callable[[list[Object], list[Object]], str]
) -> str:
    """Write a log of as many results and notifications as fit. It and the user are told of a cut.

    The results must be given strongest first.
    """
    most = MAX_RESULTS
    while True:
        cuts = [
            f"GitHub takes no more, so this SARIF has only the {most:,} {which} of {len(items):,} "
            f"{what}. --format json has them all."
            for items, which, what in (
                (results, "strongest", "findings"),
                (notes, "gravest", "notifications"),
            )
            if len(items) > most
        ]
        told = [{"level": "warning", "message": {"text": cut}} for cut in cuts]
        text = write(_gravest(results, most), [*told, *_gravest(notes, most)])
        if not most or _fits(text):
            break
        most = min(most, max(len(results), len(notes))) * 3 // 4
    for cut in cuts:
        _log.warning(cut)
    return text


def _gravest(items: list[Object], most: int) -> list[Object]:
    """Keep their order, and no note in the place of a warning."""
    ranked = sorted(range(len(items)), key=lambda number: _LEVELS.index(items[number]["level"]))
    return [items[number] for number in sorted(ranked[:most])]


def _fits(text: str) -> bool:
    """The quickest compression leaves room for the fingerprints that GitHub's action adds."""
    if len(text) <= MAX_GZIPPED_BYTES:
        return True
    return len(gzip.compress(text.encode(), compresslevel=1)) <= MAX_GZIPPED_BYTES
