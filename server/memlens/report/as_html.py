"""One page that holds all it needs. The template escapes every value, and a policy backs that."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from memlens import __version__
from memlens.auditing import Audit, Entry
from memlens.functional.prompts import subject_of
from memlens.membership.tokens import Token
from memlens.next_steps import DECISION
from memlens.report import steps
from memlens.report.as_text import describe_models, headlines
from memlens.report.plots import score_histogram
from memlens.report.regeneration import conclusion
from memlens.report.wording import heat_level, percent, place, visible
from memlens.verdicts import CAVEAT, Judge

# The model takes seconds to write a function, and a browser chokes on an endless table.
MAX_VERSIONS, _MAX_ROWS = 50, 10_000
_FOLDER = Path(__file__).with_name("html")


def render_html(audit: Audit, versions: Mapping[str, str]) -> str:
    judge, script = audit.judge, (_FOLDER / "report.js").read_text(encoding="utf-8")
    findings = [_finding(judge, entry, versions) for entry in audit.flagged]
    numbers = {id(entry): number for number, entry in enumerate(audit.flagged, start=1)}

    def rank(entry: Entry) -> tuple[bool, bool, float]:
        return id(entry) not in numbers, entry.verdict.score is None, -(entry.verdict.score or 0)

    languages = {entry.verdict.function.language.name for entry in audit.entries}
    templates = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["visible"] = visible
    page = templates.get_template("report.html").render(
        audit=audit,
        judge=judge,
        version=__version__,
        headlines=list(headlines(audit)),
        models=describe_models(judge),
        limits=[CAVEAT, judge.blind_spots(languages)]
        if judge.stored
        else [judge.uncalibrated_notice],
        plot=_plot(audit),
        findings=findings,
        decision=DECISION,
        rows=[(e, numbers.get(id(e))) for e in sorted(audit.entries, key=rank)[:_MAX_ROWS]],
        place=place,
        place_of=steps.place_of,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page + "\n"


def _plot(audit: Audit) -> str | None:
    scores = [e.verdict.score for e in audit.entries if e.verdict.score is not None]
    if not scores:
        return None
    stored = audit.judge.stored
    unseen = stored.calibration.scores if stored else []
    threshold = stored.calibration.threshold(audit.judge.fpr) if stored else None
    return base64.b64encode(score_histogram(scores, unseen, threshold)).decode()


def _finding(judge: Judge, entry: Entry, versions: Mapping[str, str]) -> dict[str, Any]:
    function, regeneration = entry.verdict.function, entry.verdict.regeneration
    title, version = judge.pair.target.title, versions.get(function.key)
    if regeneration and regeneration.best:
        version, remark = regeneration.best.text, conclusion(title, regeneration)
    elif version is not None:
        remark = f"What {title} writes from the signature alone."
    elif isinstance(why := subject_of(function, ""), str):
        remark = f"Not written: {why}."
    else:
        remark = f"Written only for the {MAX_VERSIONS} strongest findings."
    return {
        "entry": entry,
        "pieces": list(_pieces(judge, entry)),
        "version": version and _code(version),
        "remark": remark,
        "command": steps.explain_command(entry),
    }


def _pieces(judge: Judge, entry: Entry) -> Iterator[tuple[str, str, str]]:
    """Each token's text, style and tooltip."""
    if not entry.tokens:
        yield _code(entry.verdict.function.text), "", ""
    for token in entry.tokens:
        style = f"heat{heat_level(token.advantage)}" if token.reason.weight else "faint"
        yield _code(token.text), style, _tooltip(judge, token)


def _tooltip(judge: Judge, token: Token) -> str:
    pairs = zip(judge.pair.models, (token.log_prob, *token.reference_log_probs), strict=True)
    return visible(", ".join(f"{model.title} {percent(log_prob)}" for model, log_prob in pairs))


def _code(text: str) -> str:
    return "\n".join(visible(line.replace("\t", "    ")) for line in text.split("\n"))
