"""What the search for copies covered."""

from collections.abc import Sequence
from dataclasses import dataclass

from memlens.analysis.analysis import Analysis
from memlens.base.wording import counted
from memlens.index.searcher import together

NO_INDEX = (
    "There is no index, so no source or licence was looked for. "
    "`memlens index add --starter` makes one."
)
# The error rate on whole real projects, against the starter index: see docs/benchmarks.md.
_REAL_COPIES_IN_100 = 91
_LINES_TO_AN_IDIOM = 130_000
ERROR_RATE = (
    f"On real projects, {_REAL_COPIES_IN_100} in 100 of the copies that memlens reports are real, "
    f"and it reports an idiom about once in {_LINES_TO_AN_IDIOM:,} lines. "
    "That is with the starter index: a larger one gives more idioms."
)
_LISTED = 8


@dataclass(frozen=True)
class Searched:
    """The sources that an audit compared its code with."""

    sources: Sequence[str]
    lines: int  # of the sources
    functions: int  # of the audited code
    own_sources: Sequence[str] = ()
    outdated: Sequence[str] = ()  # sources without the files that licence reading needs
    # Sources indexed without the languages that have no grammar, if such code was audited.
    lacking_languages: Sequence[str] = ()

    def headline(self, copies: int, *, has_settled: bool) -> str:
        """Count the open copies. Beside settled ones, "0 copies" would be untrue."""
        functions, kind = counted(self.functions, "function"), "open " if has_settled else ""
        found = counted(copies, f"{kind}copy", f"{kind}copies")
        return f"{found} found in {functions} and the code around."

    @property
    def limits(self) -> str:
        sources = counted(len(self.sources), "indexed source")
        sources = " and ".join(self.sources) if len(self.sources) <= 3 else sources
        own = ", ".join(self.own_sources)
        sentences = [
            f"Searched {sources} ({self.lines:,} lines). Copies of other code cannot be found."
        ]
        if own:
            sentences.append(f"Left out, as this project's own code: {own}.")
        return " ".join([*sentences, self.outdated_notice]).strip()

    @property
    def outdated_notice(self) -> str:
        sentences = []
        if self.outdated:
            sentences.append(
                "Indexed without manifests and REUSE files, so their licences may be wrong: "
                f"{_named(self.outdated)}."
            )
        if self.lacking_languages:
            sentences.append(
                "Indexed without files in PHP, shell and the other languages that have no grammar, "
                f"so copies of those cannot be found: {_named(self.lacking_languages)}."
            )
        return " ".join([*sentences, "`memlens index add` refreshes them."]) if sentences else ""


def _named(sources: Sequence[str]) -> str:
    names = ", ".join(sources[:_LISTED])
    if len(sources) > _LISTED:
        names += f" and {len(sources) - _LISTED:,} more (see `memlens index list`)"
    return names


def expected_idioms(lines: int) -> float:
    """Give how many idioms would be reported as copies in this many lines of code."""
    return lines / _LINES_TO_AN_IDIOM


def searched_by(
    analyses: Sequence[Analysis], functions: int, *, has_grammarless_code: bool
) -> Searched | None:
    """Describe what these projects' indexes hold together. Give None if they have none."""
    searchers = dict.fromkeys(analysis.searcher for analysis in analyses)
    if not (searcher := together(*searchers)):
        return None
    sources = searcher.sources
    left_out = {name for a in analyses for detector in a.detectors for name in detector.left_out()}
    return Searched(
        [source.title for source in sources],
        sum(source.lines for source in sources),
        functions,
        sorted(left_out),
        [source.title for source in sources if not source.has_current_notices],
        [s.title for s in sources if has_grammarless_code and not s.has_all_languages],
    )
