"""The report of `memlens leaks`, for programs: JSON, SARIF, and the list of records to drop."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memlens.base.version import __version__
from memlens.findings.finding import Finding
from memlens.report import as_sarif
from memlens.report.as_json import SCHEMA, finding_fields
from memlens.report.leaks import rates, summary
from memlens.source.records.unexamined import shown_column
from memlens.source.training import Address, Problem
from memlens.studies.leaks.leakage import Leakage


def leaks_json(leakage: Leakage) -> str:
    numbers = {id(f): n for n, own in enumerate(leakage.secrets.values(), start=1) for f in own}
    records = [
        _address(record.address)
        | {"score": record.score, "p_value": leakage.p_value(record)}
        | {"codes": sorted({finding.code for finding in leakage.findings_of(record)})}
        for record in leakage.ranked
    ]
    report = {
        "schema": SCHEMA,
        "memlens": __version__,
        **_overview(leakage),
        "findings": [_finding(finding, numbers.get(id(finding))) for finding in leakage.findings],
        "records": records,
        "drop": _to_drop(leakage),
        "skipped": [*map(_problem, leakage.skipped)],
        "unexamined": [
            {"column": shown_column(column), "reason": reason, "texts": count}
            for (column, reason), count in leakage.unexamined.most_common()
        ],
        "warnings": [*map(_problem, leakage.warnings)],
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def leaks_sarif(leakage: Leakage) -> str:
    root = Path.cwd()
    results = [as_sarif.result(finding, (), {}, root) for finding in leakage.findings]
    notes = [
        as_sarif.note(f"{address}: {reason}", str(address.path), None, root)
        for address, reason in (*leakage.skipped, *leakage.warnings)
    ]
    return as_sarif.log(results, notes, _overview(leakage), root)


def drop_list(leakage: Leakage) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in _to_drop(leakage))


def _to_drop(leakage: Leakage) -> list[dict[str, Any]]:
    return [
        _address(address) | {"index": address.row and address.row - 1, "codes": codes}
        for address, codes in leakage.to_drop
    ]


def _overview(leakage: Leakage) -> dict[str, Any]:
    models = leakage.models
    return {
        "model": {
            "target": models.target.name,
            "references": [reference.name for reference in models.references],
            "identities": models.identities,
            "method": leakage.method.name,
            "score_version": leakage.method.version,
        },
        "summary": {
            "records": leakage.total,
            "examined": len(leakage.records),
            "held_out": len(leakage.held_out or ()),
            "unexamined_texts": leakage.unexamined.total(),
            "fpr": leakage.fpr,
            "secrets": len(leakage.secrets),
            **{name: share and asdict(share) for name, share in rates(leakage).items()},
            "message": " ".join(summary(leakage)),
        },
    }


def _finding(finding: Finding, secret: int | None) -> dict[str, Any]:
    return finding_fields(finding) | ({"secret_id": secret} if secret else {})


def _address(address: Address) -> dict[str, Any]:
    return {"path": address.path.as_posix(), "row": address.row}


def _problem(problem: Problem) -> dict[str, Any]:
    return _address(problem.address) | {"reason": problem.reason}
