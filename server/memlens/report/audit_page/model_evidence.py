"""What the page shows of a model: heat maps, the model's own versions, and the table of scores."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memlens.analysis.audit import Audit
from memlens.analysis.verdicts import Verdict
from memlens.base.progress import Progress
from memlens.base.wording import heat_level, percent, visible
from memlens.detectors.membership.calibration import threshold
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.findings.regeneration import PROMPTS, conclusion
from memlens.inference.tracer import Tracer
from memlens.inference.writing import Writer
from memlens.report.audit_page.entries import Entry
from memlens.report.audit_page.excerpts import Excerpt, Part, Row, excerpt, listed_rows, plain_rows
from memlens.report.extraction import extraction_rates
from memlens.report.plots import score_histogram
from memlens.source.secrets import masked

# The model takes seconds to write each.
_MAX_VERSIONS = 50
# Of the table of scores. The page says so where there are more.
_MAX_UNITS = 10_000


@dataclass(frozen=True)
class Version:
    """What stands beside the project's code: the model's version, or why there is none."""

    remark: str
    code: Excerpt | None = None


def heat_rows(verdict: Verdict, test: MembershipTest | None, *, has_tooltips: bool) -> list[Row]:
    """Give a place's code, with each token marked by how much surer the target is of it."""
    first = verdict.region.start_line
    if not (verdict.score.tokens and test):
        return plain_rows(masked(verdict.region.text), first)
    parts = (
        Part(token.text, _heat(token), _tooltip(test, token) if has_tooltips else "")
        for token in verdict.score.tokens
    )
    return listed_rows(parts, first)


def _heat(token: Token) -> str:
    if not token.reason.weight:
        return "faint"
    level = heat_level(token.advantage)
    return f"heat{level}" if level else ""


def _tooltip(test: MembershipTest, token: Token) -> str:
    pairs = zip(test.models.all, (token.log_prob, *token.reference_log_probs), strict=True)
    return visible(", ".join(f"{model.title} {percent(log_prob)}" for model, log_prob in pairs))


def version_of(entry: Entry, title: str, versions: Mapping[str, str], allowed: int) -> Version:
    verdict, words = entry.verdict, entry.finding.words
    function, regeneration = verdict.function, verdict.regeneration
    text = None
    if function is None and verdict.unit:
        remark = "A block has no signature to be written from."
    elif function is None:
        text, remark = words.listing, " ".join(words.details)
    elif regeneration and regeneration.best:
        text, remark = regeneration.best.text, conclusion(title, regeneration)
    elif function.key in versions:
        text, remark = versions[function.key], f"What {title} writes from the signature alone"
    elif isinstance(why := subject_of(function, ""), str):
        remark = f"The model's version was not written: {why}."
    else:
        remark = f"The model writes only the {_MAX_VERSIONS} strongest open findings."
    return Version(remark, excerpt(plain_rows(text, 1), allowed) if text else None)


def written_versions(audit: Audit, tracer: Tracer | None, progress: Progress) -> Mapping[str, str]:
    """Have the target write each function from its signature, to be shown and not judged."""
    if not (audit.test and tracer):
        return {}
    flagged = [verdict for verdict in audit.flagged if verdict.function][:_MAX_VERSIONS]
    functions = [v.function for v in flagged if v.function and not v.regeneration]
    subjects = [s for function in functions if isinstance(s := subject_of(function, ""), Subject)]
    prompts = [subject.prompt(with_context=False) for subject in subjects]
    written = Writer(tracer).write(audit.test.models.target, prompts, progress)
    return {
        subject.function.key: masked(
            subject.shown(answer.text, subject.version(answer.text, answer.is_cut)),
            subject.function.text,
        )
        for subject, answer in zip(subjects, written, strict=True)
    }


def unit_rows(audit: Audit, entries: Sequence[Entry]) -> list[tuple[Verdict, int | None]]:
    """List the units that have findings, with their numbers, and then the others by score."""
    numbers = {id(entry.verdict): entry.number for entry in reversed(entries)}

    def rank(verdict: Verdict) -> tuple[bool, bool, float]:
        return id(verdict) not in numbers, verdict.score.value is None, -(verdict.score.value or 0)

    units = sorted([*audit.scores.functions, *audit.scores.blocks], key=rank)
    return [(verdict, numbers.get(id(verdict))) for verdict in units[:_MAX_UNITS]]


def conclusions(audit: Audit) -> Iterator[str]:
    """Say what the scores and the regenerations show of the whole project."""
    if audit.test and audit.test.stored and not audit.change:
        project = audit.scores.project
        yield project.sentence
        if audit.flagged and project.verdict == "none_found":
            yield "It clears none of the findings."
    if audit.regenerations:
        for prompt, rate in extraction_rates(audit.regenerations).items():
            yield f"Written back {PROMPTS[prompt]}: {rate if rate.checked else 'none was tried'}."


def plot(audit: Audit) -> str | None:
    """Draw the scores beside those of unseen code, as SVG in base 64."""
    scores = [value for v in audit.scores.functions if (value := v.score.value) is not None]
    if not scores or not audit.test:
        return None
    stored = audit.test.stored
    unseen = stored.calibration.scores if stored else []
    line = threshold(unseen, audit.test.fpr) if stored else None
    return base64.b64encode(score_histogram(scores, unseen, line)).decode()
