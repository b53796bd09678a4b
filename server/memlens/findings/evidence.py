"""The kinds of evidence that a finding can carry."""

from dataclasses import dataclass

from memlens.findings.regeneration import Attempt


@dataclass(frozen=True)
class HighScore:
    target: str
    p_value: float
    by_method: str  # such as " by zlib", or nothing for the default
    kind: str  # of unit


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
