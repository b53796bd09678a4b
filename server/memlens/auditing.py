"""An audit: a verdict on every function of a workspace, and evidence for each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from memlens.analysis import Analyzer
from memlens.baseline import Baselines
from memlens.exemptions import Exemption
from memlens.functional.prompts import Subject, subject_of
from memlens.functional.records import Regeneration
from memlens.gate import Gate, hold
from memlens.membership.projects import ProjectVerdict
from memlens.membership.tokens import Token
from memlens.next_steps import Age, Ages, Line, distinctive_lines
from memlens.progress import Progress, part_of, silent
from memlens.regeneration import Regenerator
from memlens.source.changes import Change
from memlens.source.discovery import Skipped, repository_root
from memlens.syntax.functions import Function
from memlens.syntax.ignores import ANY_CODE
from memlens.verdicts import Judge, Verdict
from memlens.workspace import Workspace


@dataclass(frozen=True)
class Entry:
    """Only a flagged function has tokens and an age."""

    path: Path
    cell: int | None
    verdict: Verdict
    tokens: Sequence[Token] = ()
    age: Age | None = None

    @property
    def lines_to_search(self) -> list[Line]:
        return distinctive_lines(self.verdict.function, self.tokens)


@dataclass(frozen=True)
class Audit:
    judge: Judge
    entries: Sequence[Entry]
    skipped: Sequence[Skipped]
    root: Path  # of the repository, or else the current folder
    change: Change | None = None
    exemptions: Sequence[Exemption] = ()
    fail_on: str = "never"

    @property
    def scored(self) -> int:
        return sum(entry.verdict.score is not None for entry in self.entries)

    @property
    def flagged(self) -> list[Entry]:
        """The strongest first."""
        flagged = (entry for entry in self.entries if entry.verdict.findings)
        return sorted(flagged, key=lambda entry: entry.verdict.strength, reverse=True)

    @property
    def regenerations(self) -> list[Regeneration]:
        return [entry.verdict.regeneration for entry in self.entries if entry.verdict.regeneration]

    @cached_property
    def project(self) -> ProjectVerdict:
        verdict = self.judge.project(entry.verdict for entry in self.entries)
        if self.change is None:
            return verdict
        reason = "Only changed functions were scored."
        return ProjectVerdict("inconclusive", reason, verdict.functions, verdict.unseen_projects)

    @cached_property
    def gate(self) -> Gate | None:
        if self.fail_on == "never":
            return None
        verdicts = (entry.verdict for entry in self.entries)
        return hold(self.fail_on, self.judge, verdicts, is_change=self.change is not None)

    def count(self, status: str) -> int:
        return sum(entry.verdict.status == status for entry in self.entries)

    def accepting_all(self, reason: str) -> "Audit":
        entries = [
            replace(e, verdict=e.verdict.accepting({ANY_CODE: reason})) for e in self.entries
        ]
        return replace(self, entries=entries)


def run_audit(
    analyzer: Analyzer,
    judge: Judge,
    workspace: Workspace,
    baselines: Baselines,
    regenerator: Regenerator | None = None,
    progress: Progress = silent,
) -> Audit:
    progress("Reading files", None)
    entries: list[Entry] = []
    skipped: list[Skipped] = []
    scores: dict[str, float | None] = {}
    tokens: dict[str, Sequence[Token]] = {}
    ages = Ages(judge.pair.target.cutoff)
    for part in workspace.slices():
        skipped += part.skipped
        report = part_of(progress, part.before, part.share)
        found = [(p, o, f) for p, o in part.outlines for f in o.functions if not f.skip_reason]
        jobs = [(function, outline.text) for _, outline, function in found]
        checks = regenerator.check(jobs, report) if regenerator else [None] * len(jobs)
        pairs = zip(jobs, checks, strict=True)
        written_back = {f.key for (f, _), c in pairs if c and c.best and c.best.outcome != "none"}
        new = {f.key: f.snippet for f, _ in jobs if f.is_scorable and f.key not in scores}
        examined = analyzer.examine(list(new.values()), judge.method, report)
        for (key, snippet), evidence in zip(new.items(), examined, strict=True):
            scores[key] = evidence.score
            p_value = judge.p_value(judge.standardize(evidence.score, snippet.language.name))
            if key in written_back or (p_value and p_value <= judge.fpr):
                tokens[key] = evidence.tokens
        for (path, outline, function), check in zip(found, checks, strict=True):
            accepted = partial(baselines.reasons, path)
            verdict = judge.verdict(function, scores.get(function.key), accepted, check)
            entry = Entry(path, outline.cell, verdict)
            if verdict.findings:
                age = ages.of(path, outline.cell, function)
                entry = replace(entry, tokens=tokens.get(function.key, ()), age=age)
            entries.append(entry)
    return Audit(
        judge, entries, skipped, repository_root(workspace.home) or Path.cwd(), workspace.change
    )


def models_versions(
    analyzer: Analyzer, functions: Sequence[Function], progress: Progress
) -> Mapping[str, str]:
    """By key, what the target writes from each signature. It is shown, and judged by nobody."""
    subjects = [s for function in functions if isinstance(s := subject_of(function, ""), Subject)]
    prompts = [subject.prompt(with_context=False) for subject in subjects]
    written = analyzer.writer.write(analyzer.pair.target, prompts, progress)
    return {
        subject.function.key: subject.shown(
            answer.text, subject.version(answer.text, answer.is_cut)
        )
        for subject, answer in zip(subjects, written, strict=True)
    }
