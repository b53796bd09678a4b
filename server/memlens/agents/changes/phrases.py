"""Following code through a change by its phrases: runs of tokens, without names or comments."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from memlens.source.changes import Change
from memlens.syntax.outline import is_code, read_outlines

# So long that code which was written afresh shares few with the copy that it replaces.
_PHRASE_TOKENS = 12
# Code was moved if the change took this share of its phrases out of other files.
_MOVED_SHARE = 0.9
# Code is still there, however it was touched up, while this share of its phrases is.
_STAYING_SHARE = 0.6

Phrases = Counter[str]


def shapes_of(code: str, language: str) -> str:
    """Give a character for each token. The code itself cannot be read from them."""
    from memlens.syntax.tokens import shape_string, tokenize  # numpy is slow to import

    return shape_string(tokenize(code, language).codes)


def phrases_of(shapes: str) -> Phrases:
    starts = range(len(shapes) - _PHRASE_TOKENS + 1)
    return Counter(shapes[start : start + _PHRASE_TOKENS] for start in starts)


def share_in(shapes: str, others: Phrases) -> float:
    """Give the share of some code's phrases that are among the others."""
    phrases = phrases_of(shapes)
    return (phrases & others).total() / phrases.total() if phrases else 0


class Flow:
    """The phrases that each file of a change has gained and lost."""

    def __init__(
        self, change: Change, is_excluded: Callable[[Path], bool] = lambda _: False
    ) -> None:
        """What an excluded file had was never audited, so it is new wherever it goes."""
        self._change, self._is_excluded = change, is_excluded
        self._used: Phrases = Counter()  # of the lost ones, to excuse a paste

    def was_moved(self, shapes: str, file: Path) -> bool:
        """Whether code in a file came out of others. What they lost excuses one paste of it."""
        lost = _sum(lost for other, lost in self._lost.items() if other != file) - self._used
        if share_in(shapes, lost) < _MOVED_SHARE:
            return False
        self._used.update(phrases_of(shapes))
        return True

    def place_of(self, shapes: str) -> Path | None:
        """Find the file that has gained some code, unless another file has lost it."""
        gained = self._gained
        if share_in(shapes, _sum(gained.values()) - _sum(self._lost.values())) < _STAYING_SHARE:
            return None
        return max(gained, key=lambda file: share_in(shapes, gained[file]))

    @cached_property
    def _before(self) -> dict[Path, Phrases]:
        """The phrases that each file had. A renamed file's are under its new name alone."""
        change = self._change
        stays = change.files.keys() - change.removed
        continued = {change.root / v.name for file in stays for v in change.files[file]}
        before: dict[Path, Phrases] = defaultdict(Counter)
        for file in change.files.keys() - (continued - stays):
            for path, copy in change.earlier(file):
                if not self._is_excluded(path):
                    before[file] |= _phrases_of_file(copy)
        return before

    @cached_property
    def _lost(self) -> dict[Path, Phrases]:
        return {file: before - self._now(file) for file, before in self._before.items()}

    @cached_property
    def _gained(self) -> dict[Path, Phrases]:
        before = self._before
        return {f: self._now(f) - before.get(f, Counter()) for f in self._change.files}

    def _now(self, file: Path) -> Phrases:
        return _phrases_of_file(self._change.later(file))


def _phrases_of_file(file: Path) -> Phrases:
    outlines = read_outlines(file) if is_code(file) else []
    return _sum(phrases_of(shapes_of(o.code, o.language.name)) for o in outlines if o.language)


def _sum(parts: Iterable[Phrases]) -> Phrases:
    total: Phrases = Counter()
    for part in parts:
        total.update(part)
    return total
