"""How many lines of code were examined, by which detector, and why the rest were not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import counted
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region
from memlens.syntax.units import Unit

TOO_SHORT, OTHER_LANGUAGE = "too short to score", "a language that memlens does not read"
_DOINGS = {"copies": "searched for copies", "membership": "judged by the model's score"}
_DOINGS |= {"regeneration": "tried by regeneration", "secrets": "tried for secrets"}
_LISTED = 6
_Why = tuple[str, str]  # a reason, and a language


@dataclass
class Coverage:
    code_lines: int = 0
    examined_lines: int = 0
    by_detector: Counter[str] = field(default_factory=Counter)
    unexamined: Counter[_Why] = field(default_factory=Counter)
    files: dict[_Why, set[object]] = field(default_factory=dict)

    @classmethod
    def total(cls, parts: Iterable["Coverage"]) -> "Coverage":
        whole = cls()
        for part in parts:
            whole.code_lines += part.code_lines
            whole.examined_lines += part.examined_lines
            whole.by_detector.update(part.by_detector)
            whole.unexamined.update(part.unexamined)
            for why, files in part.files.items():
                whole.files.setdefault(why, set()).update(files)
        return whole

    @property
    def not_examined(self) -> list[dict[str, Any]]:
        return [
            {"reason": why[0], "language": why[1], "lines": lines, "files": len(self.files[why])}
            for why, lines in self.unexamined.most_common()
        ]

    @property
    def fields(self) -> dict[str, Any]:
        return {
            "code_lines": self.code_lines,
            "examined_lines": self.examined_lines,
            "by_detector": dict(self.by_detector),
            "not_examined": self.not_examined,
        }

    @property
    def other_languages(self) -> str:
        """A sentence that counts the lines in languages that memlens does not read, if any."""
        counts = [
            f"{counted(lines, 'line')} of {language}"
            for (reason, language), lines in self.unexamined.most_common()
            if reason == OTHER_LANGUAGE and lines
        ]
        if len(counts) > _LISTED:
            counts[_LISTED:] = [counted(len(counts) - _LISTED, "more language")]
        return (
            f"Not examined, as memlens does not read them: {', '.join(counts)}." if counts else ""
        )

    @property
    def sentence(self) -> str:
        parts = [f"{n:,} {_DOINGS.get(name, name)}" for name, n in self.by_detector.items() if n]
        examined = f"Examined {self.examined_lines:,} of {counted(self.code_lines, 'line')} of code"
        rest = list(self._rest())
        more = [f"{len(rest) - _LISTED} more kinds"] * (len(rest) > _LISTED)
        return (
            f"{examined}{': ' * bool(parts)}{', '.join(parts)}."
            + f" Not examined: {'; '.join(rest[:_LISTED] + more)}." * bool(rest)
        )

    def _rest(self) -> Iterator[str]:
        """Only the languages that are not read are named."""
        lines: Counter[str] = Counter()
        files: dict[str, set[object]] = defaultdict(set)
        for (reason, language), count in self.unexamined.items():
            label = (
                f"{language}, which memlens does not read" if reason == OTHER_LANGUAGE else reason
            )
            lines[label] += count
            files[label] |= self.files[reason, language]
        for label, count in lines.most_common():
            where = counted(len(files[label]), "file")
            yield (
                f"{counted(count, 'line')} in {where} ({label})" if count else f"{where} ({label})"
            )


def coverage_of(
    document: Document, verdicts: Sequence[Verdict], searching: Sequence[str], *, has_model: bool
) -> Coverage:
    """`searching` names the detectors that take a whole document."""
    outline = document.outline
    code, language = set(outline.code_lines), outline.foreign or outline.language
    examined = dict.fromkeys(searching, code)
    for verdict in verdicts:
        has_tried = verdict.regeneration and verdict.regeneration.attempts
        for name, has_judged, last in (
            ("membership", verdict.p_value, verdict.read_to),
            ("regeneration", has_tried, None),
        ):
            if has_judged:
                lines = _lines(verdict.region, last)
                examined.setdefault(name, set()).update(code.intersection(lines))
    some = set[int]().union(*examined.values())
    if outline.problem and not searching:
        # What follows the colon differs from file to file. An unread file's lines are not known.
        reason = OTHER_LANGUAGE if outline.foreign else outline.problem.partition(":")[0]
        rest = {reason: len(code)} if code or not outline.text else {}
    elif has_model:
        reasons = dict(_reasons(outline.units, verdicts)) if code - some else {}
        rest = Counter(reasons.get(line, TOO_SHORT) for line in code - some)
    else:
        rest = Counter("no model and no index" for _ in code - some)
    unexamined = Counter(
        {(why, language.title if language else "unknown"): n for why, n in rest.items()}
    )
    by_detector = Counter({name: len(lines) for name, lines in examined.items()})
    return Coverage(
        len(code), len(some), by_detector, unexamined, {why: {document.path} for why in unexamined}
    )


def _lines(region: Region, last: int | None = None) -> range:
    return range(region.start_line, (last or region.end_line) + 1)


def _reasons(units: Sequence[Unit], verdicts: Sequence[Verdict]) -> Iterator[tuple[int, str]]:
    """Say why a line of a long enough unit would have no judgement."""
    scores = {id(verdict.region): verdict.score for verdict in verdicts}
    partial = {id(verdict.region) for verdict in verdicts if verdict.read_to}
    for unit in (unit for unit in units if not unit.is_too_short):
        if unit.skip_reason:
            reason = "a very long line"
        elif id(unit) not in scores:
            reason = "not scored yet"
        elif id(unit) in partial:
            reason = "after an ordinary opening"
        elif scores[id(unit)] is None:
            reason = "too repetitive to score"
        else:
            reason = f"no calibration for {unit.kind}s"
        yield from ((line, reason) for line in _lines(unit))
