"""How slow work tells a front end what it is doing."""

import time
from collections import deque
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


class Pace:
    """Time left, from the recent rate: cached work passes in an instant and new work does not."""

    def __init__(self, window_seconds: float, least_seconds: float) -> None:
        self._window, self._least = window_seconds, least_seconds
        self._history: deque[tuple[float, float]] = deque()

    def seconds_left(self, share: float) -> float | None:
        """Note that this share is done. Give None until there is a rate to go by."""
        now = time.monotonic()
        self._history.append((now, share))
        while len(self._history) > 2 and now - self._history[0][0] > self._window:
            self._history.popleft()
        then, before = self._history[0]
        if now - then < self._least or share <= before:
            return None
        return (1 - share) * (now - then) / (share - before)
