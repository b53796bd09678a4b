"""The JSON report. Fields may be added within a schema version, and none is changed."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from memlens.analysis.audit import Audit
from memlens.analysis.searched import ERROR_RATE, expected_idioms
from memlens.analysis.verdicts import Verdict
from memlens.base.version import __version__
from memlens.config.settings import NO_MODEL
from memlens.findings.finding import Finding, Place
from memlens.report.extraction import extraction_rates
from memlens.report.steps import explain_command
from memlens.source.secrets import masked

if TYPE_CHECKING:
    from memlens.detectors.membership.scoring import Renamed
    from memlens.detectors.membership.significance import MembershipTest

SCHEMA = 1


def render_json(audit: Audit) -> str:
    report = {
        "schema": SCHEMA,
        "memlens": __version__,
        **overview(audit),
        "findings": [*map(finding_fields, (*audit.findings, *audit.settled))],
        "similar": [*map(finding_fields, audit.similar)],
        "functions": [_unit(audit, verdict) for verdict in audit.scores.functions],
        "blocks": [_unit(audit, verdict) for verdict in audit.scores.blocks],
        "skipped": [_present(asdict(skipped)) for skipped in audit.skipped],
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def finding_fields(finding: Finding) -> dict[str, Any]:
    status = "open" if finding.reason is None else "accepted"
    return _place(finding.place) | _finding(finding) | {"status": status}


def overview(audit: Audit) -> dict[str, Any]:
    return {
        "model": _model(audit.test),
        "index": _index(audit),
        "summary": {
            "scored": audit.scores.scored,
            "flagged": audit.scores.count("flagged"),
            "expected_by_chance": round(audit.scores.expected_by_chance, 6),
            "fpr": audit.test.fpr if audit.test else 0,
            "blocks": audit.scores.block_counts,
            "copies": audit.copies,
            "declared": sum(len(origin.findings) for origin in audit.declared_origins),
            "declared_origins": [origin.fields for origin in audit.declared_origins],
            "similar": len(audit.similar),
            "similar_denied": audit.denied_similar,
            "accepted": audit.accepted,
            "too_short": audit.scores.count("too_short"),
            "partial": audit.scores.partial,
            "screened": audit.scores.screened,
            "skipped": len(audit.skipped),
            **_present({"extraction": _extraction(audit)}),
        },
        "coverage": audit.coverage.fields,
        "workspace": asdict(audit.scores.project),
        **_present({"gate": audit.gate and asdict(audit.gate), "diff": _diff(audit)}),
    }


def _model(test: "MembershipTest | None") -> dict[str, Any]:
    stored, models = test and test.stored, test and test.models
    return {
        "target": models.target.name if models else NO_MODEL,
        "references": [reference.name for reference in models.references] if models else [],
        "identities": models.identities if models else [],
        "cutoff": models and models.target.cutoff,
        "method": test.method.name if test else NO_MODEL,
        "score_version": test.method.version if test else 0,
        "calibration": stored.origin if stored else "none",
        "calibration_size": stored.calibration.size if stored else 0,
        "calibration_blocks": len(stored.calibration.blocks) if stored else 0,
        "detection": asdict(stored.detection) if stored and stored.detection else None,
    }


def _index(audit: Audit) -> dict[str, Any] | None:
    if not (searched := audit.searched):
        return None
    idioms = expected_idioms(audit.coverage.by_detector["copies"])
    return asdict(searched) | {"expected_by_chance": round(idioms, 6), "error_rate": ERROR_RATE}


def _diff(audit: Audit) -> dict[str, Any] | None:
    if audit.change is None:
        return None
    exemptions = [_present(asdict(exemption)) for exemption in audit.exemptions]
    return {"revision": audit.change.revision, "base": audit.change.base, "exemptions": exemptions}


def _extraction(audit: Audit) -> dict[str, Any] | None:
    rates = extraction_rates(audit.regenerations)
    return {prompt: asdict(rate) for prompt, rate in rates.items()} if audit.regenerations else None


def _place(place: Place) -> dict[str, Any]:
    return {
        **_present({"path": place.path and place.path.as_posix(), "cell": place.cell}),
        **_present({"row": place.row}),
        "name": place.region.name,
        "language": place.region.language.name,
        "start_line": place.region.start_line,
        "end_line": place.region.end_line,
        "fingerprint": place.region.fingerprint,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    fields = {"code": finding.code, "severity": finding.severity, "message": finding.words.message}
    settled = _present({"reason": finding.reason, "settled_by": finding.settled_by})
    return {**fields, **finding.words.fields, **settled}


def explained(
    verdict: Verdict, test: "MembershipTest | None", levels: Sequence["Renamed"]
) -> dict[str, Any]:
    """Give all that `memlens explain` shows of one place."""
    region, scored = verdict.as_scored
    names = "text", "log_prob", "reference_log_probs", "expected", "expected_log_prob"
    tokens = [
        {name: getattr(token, name) for name in names}
        | {"line": region.line_at(token.start), "weight": token.reason.weight}
        for token in scored
    ]
    by_model = {"model": _model(test), "tokens": tokens, "renamed": [*map(asdict, levels)]}
    source = verdict.copy and masked(verdict.copy.text, verdict.region.text)
    return _verdict(verdict) | (by_model if test else _present({"source_text": source}))


def _unit(audit: Audit, verdict: Verdict) -> dict[str, Any]:
    steps = {"next_steps": _next_steps(audit, verdict)} if verdict.findings else {}
    return _verdict(verdict) | steps


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        **_place(verdict.place),
        "status": verdict.status,
        "summary": verdict.summary,
        "score": verdict.score.value,
        "p_value": verdict.score.p_value,
        **_present({"partial_to_line": verdict.score.read_to}),
        **_present({"references_read": verdict.score.references_read}),
        **({"restored_names": dict(verdict.restored_names)} if verdict.score.restored else {}),
        "findings": list(map(_finding, verdict.findings)),
        "accepted": list(map(_finding, verdict.accepted)),
        **({"similar": list(map(_finding, verdict.similar))} if verdict.similar else {}),
        **({"regeneration": asdict(verdict.regeneration)} if verdict.regeneration else {}),
    }


def _next_steps(audit: Audit, verdict: Verdict) -> dict[str, Any]:
    return {
        "age": verdict.age and asdict(verdict.age),
        "regenerate": explain_command(audit, verdict) or "",
        "search": [asdict(line) for line in verdict.lines_to_search],
        "decide": verdict.findings[0].rule.decision,
    }


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
