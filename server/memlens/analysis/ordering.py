"""The order in which a model goes through files, so that a long audit finds most early on."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.storage import file_stamp
from memlens.source.discovery import Skipped
from memlens.source.vendoring import vendored
from memlens.syntax.languages import detect_language

if TYPE_CHECKING:
    from memlens.detectors.membership.significance import MembershipTest

_HEADER_BYTES = 2_000
_COPYRIGHT_YEAR = re.compile(rb"(?i)(?:copyright|\(c\))[^\n]{0,40}?\b((?:19|20)\d\d)\b")

Rank = Callable[[Path | Skipped], tuple[float, ...]]  # the highest goes first


def rank_for(test: "MembershipTest | None") -> Rank:
    """Put first what looks vendored, or old enough for the model's data.

    Then come the languages in which it finds most, and then what was changed last.
    """
    detection = test.stored.detection if test and test.stored else None
    cutoff = test.models.target.cutoff if test else None

    def rank(item: Path | Skipped) -> tuple[float, ...]:
        if not (isinstance(item, Path) and (stamp := file_stamp(item))):
            return ()
        if test is None:
            return (stamp.modified,)
        is_likely = bool(vendored(item.as_posix())) or _is_dated_before(item, cutoff)
        language = detect_language(item.name, "")
        rate = detection.languages.get(language.name, 0) if detection and language else 0
        return is_likely, rate, stamp.modified

    return rank


def _is_dated_before(file: Path, cutoff: str | None) -> bool:
    """Whether its header has a copyright year that the model's data covers."""
    with suppress(OSError):
        if cutoff and os.path.isfile(file):  # opening a pipe would wait for ever
            with file.open("rb") as stream:
                years = _COPYRIGHT_YEAR.findall(stream.read(_HEADER_BYTES))
            return any(year.decode() <= cutoff[:4] for year in years)
    return False
