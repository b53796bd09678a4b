"""The JSON report. Fields may be added within a schema version, and none is changed."""

import json
from dataclasses import asdict
from typing import Any

from memlens import __version__
from memlens.auditing import Audit, Entry
from memlens.next_steps import DECISION
from memlens.report.regeneration import extraction_rates
from memlens.report.steps import explain_command

SCHEMA = 1


def render_json(audit: Audit) -> str:
    report = {
        "schema": SCHEMA,
        "memlens": __version__,
        **overview(audit),
        "functions": [_function(entry) for entry in audit.entries],
        "skipped": [_present(asdict(skipped)) for skipped in audit.skipped],
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def overview(audit: Audit) -> dict[str, Any]:
    judge = audit.judge
    stored, pair = judge.stored, judge.pair
    return {
        "model": {
            "target": pair.target.name,
            "references": [reference.name for reference in pair.references],
            "identities": pair.identities,
            "cutoff": pair.target.cutoff,
            "method": judge.method.name,
            "score_version": judge.method.version,
            "calibration": stored.origin if stored else "none",
            "calibration_size": stored.calibration.size if stored else 0,
            "detection": asdict(stored.detection) if stored and stored.detection else None,
        },
        "summary": {
            "scored": audit.scored,
            "flagged": audit.count("flagged"),
            "expected_by_chance": round(judge.expected_by_chance(audit.scored), 6),
            "fpr": judge.fpr,
            "accepted": audit.count("accepted"),
            "too_short": audit.count("too_short"),
            "skipped": len(audit.skipped),
            **_present({"extraction": _extraction(audit)}),
        },
        "workspace": asdict(audit.project),
        **_present({"gate": audit.gate and asdict(audit.gate), "diff": _diff(audit)}),
    }


def _diff(audit: Audit) -> dict[str, Any] | None:
    if audit.change is None:
        return None
    exemptions = [_present(asdict(exemption)) for exemption in audit.exemptions]
    return {"revision": audit.change.revision, "base": audit.change.base, "exemptions": exemptions}


def _extraction(audit: Audit) -> dict[str, Any] | None:
    rates = extraction_rates(audit.regenerations)
    return {prompt: asdict(rate) for prompt, rate in rates.items()} if audit.regenerations else None


def _function(entry: Entry) -> dict[str, Any]:
    verdict, function = entry.verdict, entry.verdict.function
    return {
        **_present({"path": entry.path.as_posix(), "cell": entry.cell}),
        "name": function.name,
        "language": function.language.name,
        "start_line": function.start_line,
        "end_line": function.end_line,
        "fingerprint": function.fingerprint,
        "status": verdict.status,
        "summary": verdict.summary,
        "score": verdict.score,
        "p_value": verdict.p_value,
        "findings": [_present(asdict(finding)) for finding in verdict.findings],
        "accepted": [_present(asdict(finding)) for finding in verdict.accepted],
        **({"regeneration": asdict(verdict.regeneration)} if verdict.regeneration else {}),
        **({"next_steps": _next_steps(entry)} if verdict.findings else {}),
    }


def _next_steps(entry: Entry) -> dict[str, Any]:
    return {
        "age": entry.age and asdict(entry.age),
        "regenerate": explain_command(entry),
        "search": [asdict(line) for line in entry.lines_to_search],
        "decide": DECISION,
    }


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
