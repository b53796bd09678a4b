"""Near-duplicate functions, by the runs of code tokens that they share."""

import re
from collections import Counter, defaultdict

_TOKEN = re.compile(r"\w+|[^\w\s]")
_RUN_LENGTH = 5
_SHARED_SHARE = 0.7


def _runs(text: str) -> set[int]:
    tokens = _TOKEN.findall(text)
    starts = range(max(1, len(tokens) - _RUN_LENGTH + 1))
    return {hash(tuple(tokens[start : start + _RUN_LENGTH])) for start in starts}


class DuplicateIndex:
    """A text is a near-duplicate when one indexed text holds 70% of its five-token runs."""

    def __init__(self) -> None:
        self._holders: defaultdict[int, list[int]] = defaultdict(list)
        self._count = 0

    def add(self, text: str) -> None:
        for run in _runs(text):
            self._holders[run].append(self._count)
        self._count += 1

    def has_near_duplicate(self, text: str) -> bool:
        runs = _runs(text)
        shared = Counter(holder for run in runs for holder in self._holders.get(run, ()))
        return max(shared.values(), default=0) >= _SHARED_SHARE * len(runs)
