"""How slow work tells a front end what it is doing."""

from collections.abc import Callable

# The activity in words, and the share of it that is done, where that is known.
Progress = Callable[[str, float | None], None]


def silent(_activity: str, _share: float | None) -> None:
    """For callers that show nothing."""


def part_of(progress: Progress, before: float, size: float) -> Progress:
    """For a step that makes up `size` of a whole, of which `before` is done."""
    return lambda activity, share: progress(
        activity, None if share is None else before + share * size
    )
