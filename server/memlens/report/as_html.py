"""One page that holds all it needs. The template escapes every value, and a policy backs that."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from memlens.analysis.audit import Audit
from memlens.analysis.verdicts import Verdict
from memlens.base.progress import Progress
from memlens.base.version import __version__
from memlens.base.wording import heat_level, percent, place, visible
from memlens.detectors.membership.calibration import threshold
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.findings.provenance import Provenance
from memlens.findings.regeneration import conclusion
from memlens.findings.rules import CAVEAT
from memlens.inference.tracer import Tracer
from memlens.inference.writing import Writer
from memlens.report import side_by_side, steps
from memlens.report.as_text import describe_models, headlines
from memlens.report.pages import FOLDER, render_page
from memlens.report.plots import score_histogram
from memlens.source.decoding import normalize
from memlens.source.secrets import masked

# The model takes seconds to write a function, and a browser chokes on an endless table.
_MAX_VERSIONS, _MAX_SHOWN, _MAX_ROWS = 50, 150, 10_000
_MAX_LINES = 1_000  # of one finding


def render_html(audit: Audit, tracer: Tracer | None, progress: Progress) -> str:
    test, script = audit.test, (FOLDER / "report.js").read_text(encoding="utf-8")
    versions = _versions(audit, test, Writer(tracer), progress) if test and tracer else {}
    listed = [*audit.flagged, *(v for v in audit.verdicts if v.accepted and not v.findings)]
    findings = [
        _heading(audit, v) | (_evidence(test, v, versions) if n < _MAX_SHOWN else {})
        for n, v in enumerate(listed)
    ]
    units = [*audit.scores.functions, *audit.scores.blocks]
    numbers = {id(verdict): number for number, verdict in enumerate(listed, start=1)}

    def rank(verdict: Verdict) -> tuple[bool, bool, float]:
        return id(verdict) not in numbers, verdict.score.value is None, -(verdict.score.value or 0)

    return render_page(
        "report.html",
        audit=audit,
        test=test,
        version=__version__,
        headlines=list(headlines(audit)),
        models=describe_models(test) if test else "None.",
        limits=[audit.search_limits, *_model_limits(audit), audit.last_word],
        plot=_plot(audit),
        findings=findings,
        rows=[(e, numbers.get(id(e))) for e in sorted(units, key=rank)[:_MAX_ROWS]],
        units=len(units),
        most_shown=_MAX_SHOWN,
        place=place,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _model_limits(audit: Audit) -> list[str]:
    if audit.test is None:
        return [audit.blind_spots]
    return [CAVEAT, audit.blind_spots] if audit.test.stored else [audit.test.uncalibrated_notice]


def _plot(audit: Audit) -> str | None:
    scores = [value for v in audit.scores.functions if (value := v.score.value) is not None]
    if not scores or not audit.test:
        return None
    stored = audit.test.stored
    unseen = stored.calibration.scores if stored else []
    line = threshold(unseen, audit.test.fpr) if stored else None
    return base64.b64encode(score_histogram(scores, unseen, line)).decode()


def _heading(audit: Audit, verdict: Verdict) -> dict[str, Any]:
    every, found = (*verdict.findings, *verdict.accepted), verdict.evidence_of(Provenance)
    return {
        "verdict": verdict,
        "every": every,
        "status": "open" if verdict.findings else (every[0].outcome or "").replace("_", " "),
        "is_sourced": found is not None,
        "source": found.source.title if found else "No source named",
        "licence": found.licence.expression if found else "No source named",
        "command": steps.explain_command(audit, verdict),
    }


def _evidence(
    test: MembershipTest | None, verdict: Verdict, versions: Mapping[str, str]
) -> dict[str, Any]:
    if verdict.copy:
        return {"rows": [*islice(side_by_side.rows(verdict.region, verdict.copy), _MAX_LINES)]}
    if not verdict.findings or verdict.evidence_of(Provenance) is not None:
        return {}
    function, regeneration = verdict.function, verdict.regeneration
    title, version = (
        test.models.target.title if test else "",
        versions.get(function.key) if function else None,
    )
    if function is None:
        words = verdict.findings[0].words
        version, remark = words.listing, " ".join(words.details)
        remark = "A block has no signature to be written from." if verdict.unit else remark
    elif regeneration and regeneration.best:
        version, remark = regeneration.best.text, conclusion(title, regeneration)
    elif version is not None:
        remark = f"What {title} writes from the signature alone."
    elif isinstance(why := subject_of(function, ""), str):
        remark = f"Not written: {why}."
    else:
        remark = f"Written only for the {_MAX_VERSIONS} strongest findings."
    return {
        "pieces": [*islice(_pieces(test, verdict), 10 * _MAX_LINES)],
        "version": version and _code(version),
        "remark": remark,
    }


def _pieces(test: MembershipTest | None, verdict: Verdict) -> Iterator[tuple[str, str, str]]:
    """Each token's text, style and tooltip."""
    if not verdict.score.tokens or not test:
        yield _code(masked(verdict.region.text)), "", ""
        return
    for token in verdict.score.tokens:
        style = f"heat{heat_level(token.advantage)}" if token.reason.weight else "faint"
        yield _code(token.text), style, _tooltip(test, token)


def _tooltip(test: MembershipTest, token: Token) -> str:
    pairs = zip(test.models.all, (token.log_prob, *token.reference_log_probs), strict=True)
    return visible(", ".join(f"{model.title} {percent(log_prob)}" for model, log_prob in pairs))


def _code(text: str) -> str:
    return "\n".join(visible(line.replace("\t", "    ")) for line in normalize(text).split("\n"))


def _versions(
    audit: Audit, test: MembershipTest, writer: Writer, progress: Progress
) -> Mapping[str, str]:
    """Have the target write each function from its signature, to be shown and not judged."""
    flagged = [verdict for verdict in audit.flagged if verdict.function][:_MAX_VERSIONS]
    functions = [v.function for v in flagged if v.function and not v.regeneration]
    subjects = [s for function in functions if isinstance(s := subject_of(function, ""), Subject)]
    prompts = [subject.prompt(with_context=False) for subject in subjects]
    written = writer.write(test.models.target, prompts, progress)
    return {
        subject.function.key: masked(
            subject.shown(answer.text, subject.version(answer.text, answer.is_cut)),
            subject.function.text,
        )
        for subject, answer in zip(subjects, written, strict=True)
    }
