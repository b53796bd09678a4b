"""SARIF 2.1.0, as GitHub code scanning takes it."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memlens import __version__
from memlens.analysis.audit import Audit
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import visible
from memlens.findings.finding import Finding
from memlens.findings.rules import ACCEPTING, RULES, Rule
from memlens.report import steps
from memlens.report.as_json import overview

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"


def render_sarif(audit: Audit) -> str:
    root = audit.root
    copies: Counter[str] = Counter()
    results = []
    for verdict in audit.flagged:  # GitHub would show accepted ones as open, suppressed or not
        for finding in verdict.findings:
            copies[mark := f"{verdict.region.fingerprint}-{finding.code}"] += 1
            results.append(_result(verdict, finding, mark, copies[mark], root))
    notes = [
        *(
            _note(f"Skipped: {s.reason}", s.path, None if s.cell else s.line, root)
            for s in audit.skipped
        ),
        *(
            _note(f"This change: {e.message}", e.path, None if e.cell else e.line, root)
            for e in audit.exemptions
        ),
    ]
    rules = [_rule(code, rule) for code, rule in RULES.items()]
    run = {
        "tool": {"driver": {"name": "memlens", "semanticVersion": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
        "properties": overview(audit),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(code: str, rule: Rule) -> dict[str, Any]:
    advice = "\n\n".join(
        [rule.meaning, rule.caveat, rule.decision, ACCEPTING.replace("CODE", code)]
    )
    return {
        "id": code,
        "name": rule.name,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.meaning},
        "help": {"text": advice, "markdown": advice},
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["provenance"], "precision": "medium"},
    }


def _result(verdict: Verdict, finding: Finding, mark: str, copy: int, root: Path) -> dict[str, Any]:
    place, region = finding.place, finding.place.region
    cell = f" (cell {place.cell})" if place.cell else ""
    lines = (1, 1) if place.cell else (region.start_line, region.end_line)
    kind = "function" if verdict.function else "declaration"
    location = _location(str(place.path), lines, root)
    return {
        "ruleId": finding.code,
        "ruleIndex": list(RULES).index(finding.code),
        "level": finding.severity,
        "message": _message(
            f"{region.name}{cell}: {finding.words.message}",
            *(verdict.copy.details() if verdict.copy else ()),
            *steps.checks(verdict),
            finding.rule.decision,
        ),
        "locations": [location | {"logicalLocations": [{"name": region.name, "kind": kind}]}],
        # GitHub reads only the first, and would otherwise make its own from the lines around.
        "partialFingerprints": {"primaryLocationLineHash": f"{mark}:{copy}", "function/v1": mark},
        "properties": {"score": verdict.score, "pValue": verdict.p_value, **finding.words.fields},
    }


def _note(text: str, path: str, line: int | None, root: Path) -> dict[str, Any]:
    location = _location(path, (line, line) if line else None, root)
    return {"level": "note", "message": _message(text), "locations": [location]}


def _location(path: str, lines: tuple[int, int] | None, root: Path) -> dict[str, Any]:
    file = Path(os.path.abspath(path))
    artifact = {"uri": file.as_uri()}
    if root in file.parents:
        artifact = {
            "uri": quote(os.fsencode(file.relative_to(root).as_posix())),
            "uriBaseId": _ROOT,
        }
    region = {"region": {"startLine": lines[0], "endLine": lines[1]}} if lines else {}
    return {"physicalLocation": {"artifactLocation": artifact, **region}}


def _message(*lines: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    escaped = (re.sub(r"[\\\[\]]", r"\\\g<0>", visible(line)) for line in lines)
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", "\n".join(escaped))}
