"""The kinds of evidence that a finding can carry."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memlens.findings.regeneration import Attempt


@dataclass(frozen=True)
class HighScore:
    target: str
    p_value: float
    by_method: str  # such as " by zlib", or nothing for the default
    kind: str  # of unit
    # The names that the target expects, if it scores highest under those.
    restored_names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class WrittenBack:
    target: str
    references: tuple[str, ...]
    is_fine_tune: bool
    best: Attempt


@dataclass(frozen=True)
class Recited:
    """A stretch of a training record that the target writes from the text before it."""

    target: str
    tokens: int
    share: float  # of the record's tokens
