"""How many lines of code were examined, by which detector, and why the rest were not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memlens.base.wording import counted
from memlens.detectors.protocol import Judged
from memlens.syntax.outline import Document

OTHER_LANGUAGE = "a language that memlens does not read"
NO_SEARCH = "there is no index, and no model reads the language"
# What each detector does to a line, in the order in which reports list them.
_DOINGS = {
    "copies": "searched for copies",
    "secrets": "tried for secrets",
    "membership": "judged by the model's score",
    "regeneration": "tried by regeneration",
}
_NO_INDEX = "there is no index and no model reads them"
_LISTED = 6
_Why = tuple[str, str]  # a reason, and a language


@dataclass
class Coverage:
    """Counts of lines. Those that no detector judged are counted by reason and language."""

    code_lines: int = 0
    examined_lines: int = 0
    by_detector: Counter[str] = field(default_factory=Counter)
    unexamined: Counter[_Why] = field(default_factory=Counter)
    files: dict[_Why, set[object]] = field(default_factory=dict)
    # Where a model ran: the lines of each language that it does not read.
    unread_by_model: Counter[str] = field(default_factory=Counter)
    has_grammarless_code: bool = False

    @classmethod
    def total(cls, parts: Iterable["Coverage"]) -> "Coverage":
        whole = cls()
        for part in parts:
            whole.code_lines += part.code_lines
            whole.examined_lines += part.examined_lines
            whole.by_detector.update(part.by_detector)
            whole.unexamined.update(part.unexamined)
            whole.unread_by_model.update(part.unread_by_model)
            whole.has_grammarless_code |= part.has_grammarless_code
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
            **({"not_read_by_model": dict(self.unread_by_model)} if self.unread_by_model else {}),
        }

    def lines_for(self, wanted: str) -> str:
        """Count each language's lines that were not examined for this reason, in words."""
        lines = {title: n for (reason, title), n in self.unexamined.items() if reason == wanted}
        return _listed(Counter(lines))

    @property
    def other_languages(self) -> str:
        """Sentences that count the lines that their language has kept from being examined."""
        sentences = []
        for wanted, why in (OTHER_LANGUAGE, "memlens does not read them"), (NO_SEARCH, _NO_INDEX):
            if listed := self.lines_for(wanted):
                sentences.append(f"Not examined, as {why}: {listed}.")
        return " ".join(sentences)

    @property
    def sentence(self) -> str:
        parts = [f"{n:,} {_DOINGS.get(name, name)}" for name, n in self.by_detector.items() if n]
        examined = f"Examined {self.examined_lines:,} of {counted(self.code_lines, 'line')} of code"
        rest, unread = list(self._rest()), _listed(self.unread_by_model)
        more = [f"{len(rest) - _LISTED} more kinds"] * (len(rest) > _LISTED)
        return (
            f"{examined}{': ' * bool(parts)}{', '.join(parts)}."
            + f" Not examined: {'; '.join(rest[:_LISTED] + more)}." * bool(rest)
            + (f" No model scored or regenerated {unread}." if unread else "")
        )

    def _rest(self) -> Iterator[str]:
        """Only the languages that are not read are named."""
        lines: Counter[str] = Counter()
        files: dict[str, set[object]] = defaultdict(set)
        for (reason, language), count in self.unexamined.items():
            label = {
                OTHER_LANGUAGE: f"{language}, which memlens does not read",
                NO_SEARCH: f"{language}, which needs an index",
            }.get(reason, reason)
            lines[label] += count
            files[label] |= self.files[reason, language]
        for label, count in lines.most_common():
            where = counted(len(files[label]), "file")
            yield (
                f"{counted(count, 'line')} in {where} ({label})" if count else f"{where} ({label})"
            )


def _listed(lines: Counter[str]) -> str:
    """Count the lines of each language, the largest first."""
    counts = [f"{counted(n, 'line')} of {language}" for language, n in lines.most_common() if n]
    if len(counts) > _LISTED:
        counts[_LISTED:] = [counted(len(counts) - _LISTED, "more language")]
    return ", ".join(counts)


def coverage_of(document: Document, by_name: Mapping[str, Judged | None]) -> Coverage:
    """Count one document's lines, from what each detector says that it has judged."""
    outline = document.outline
    code, language = set(outline.code_lines), outline.foreign or outline.language
    answers = {name: judged for name in (*_DOINGS, *by_name) if (judged := by_name.get(name))}
    examined = {name: code.intersection(judged.lines) for name, judged in answers.items()}
    some = set[int]().union(*examined.values())
    if outline.lacks_grammar and not answers:
        rest = {NO_SEARCH: len(code)} if code else {}
    elif outline.problem and not answers:
        # What follows the colon differs from file to file. An unread file's lines are not known.
        reason = OTHER_LANGUAGE if outline.foreign else outline.problem.partition(":")[0]
        rest = {reason: len(code)} if code or not outline.text else {}
    else:
        rest = Counter(_why_not_judged(line, answers.values()) for line in code - some)
    title = language.title if language else "unknown"
    unexamined = Counter({(reason, title): count for reason, count in rest.items()})
    # A detector that says why it judged nothing here is not listed as having run.
    ran = (name for name in answers if examined[name] or not answers[name].other_reason)
    by_detector = Counter({name: len(examined[name]) for name in ran})
    files: dict[_Why, set[object]] = {why: {document.path} for why in unexamined}
    is_grammarless = outline.lacks_grammar and bool(some)
    unread = Counter({title: len(some)} if is_grammarless and "membership" in by_name else {})
    return Coverage(len(code), len(some), by_detector, unexamined, files, unread, is_grammarless)


def _why_not_judged(line: int, answers: Iterable[Judged]) -> str:
    reasons = (judged.reasons.get(line, judged.other_reason) for judged in answers)
    return next(filter(None, reasons), "no model and no index")
