"""SARIF 2.1.0, as GitHub code scanning takes it."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memlens.analysis.audit import Audit
from memlens.base.version import __version__
from memlens.base.wording import visible
from memlens.findings.finding import Finding
from memlens.findings.provenance import Provenance
from memlens.findings.rules import ACCEPTING, RULES, Rule
from memlens.report import steps
from memlens.report.as_json import overview
from memlens.report.sarif_limits import within_limits
from memlens.source.discovery import Skipped
from memlens.syntax.functions import Function

Object = dict[str, Any]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"


def render_sarif(audit: Audit) -> str:
    # GitHub would show accepted findings as open, suppressed or not.
    results = [
        result(
            finding,
            [*_provenance(finding), *steps.checks(audit, verdict)],
            {"score": verdict.score.value, "pValue": verdict.score.p_value},
            audit.root,
        )
        for verdict in audit.flagged
        for finding in verdict.findings
    ]
    notes = [_skipped(item, audit.root) for item in audit.skipped]
    notes += [
        note(f"This change: {e.message}", e.path, None if e.cell else e.line, audit.root)
        for e in audit.exemptions
    ]
    return log(results, notes, overview(audit), audit.root)


def _provenance(finding: Finding) -> list[str]:
    """Give the details of a copy or a declaration that its message does not."""
    details = finding.words.details if isinstance(finding.evidence, Provenance) else ()
    return [line for line in details if line not in finding.words.message]


def _skipped(item: Skipped, root: Path) -> Object:
    line = None if item.cell else item.line
    if item.effect == "not_searched":
        return note(f"Not searched: {item.reason}", item.path, line, root) | {"level": "error"}
    return note(f"Skipped: {item.reason}", item.path, line, root)


def log(found: list[Object], notes: list[Object], properties: Object, root: Path) -> str:
    """Write one run, with its results strongest first."""
    rules = [_rule(code, rule) for code, rule in RULES.items()]

    def write(results: list[Object], told: list[Object]) -> str:
        run = {
            "tool": {"driver": {"name": "memlens", "semanticVersion": __version__, "rules": rules}},
            "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
            "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": told}],
            "results": results,
            "properties": properties | {"results_left_out": len(found) - len(results)},
        }
        return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"

    return within_limits(found, notes, write)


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


def result(finding: Finding, more: Sequence[str], properties: Object, root: Path) -> Object:
    """Describe a finding, with more lines for its message, and more properties."""
    place, region = finding.place, finding.place.region
    within = f" (cell {place.cell})" if place.cell else f" (row {place.row})" * bool(place.row)
    lines = (region.start_line, region.end_line) if not within else (1, 1)
    if place.row and place.path and place.path.suffix in (".jsonl", ".ndjson"):
        lines = place.row, place.row
    kind = "function" if isinstance(region, Function) else "declaration"
    location = _location(str(place.path), lines, root)
    first = f"{region.name}{within}: {finding.words.message}"
    return {
        "ruleId": finding.code,
        "ruleIndex": list(RULES).index(finding.code),
        "level": finding.severity,
        "message": _message(first, *more, finding.rule.decision),
        "locations": [location | {"logicalLocations": [{"name": region.name, "kind": kind}]}],
        "properties": {**properties, **finding.words.fields},
        # GitHub's action adds a primaryLocationLineHash of its own, and warns of any other.
        "partialFingerprints": {"function/v1": f"{region.fingerprint}-{finding.code}"},
    }


def note(text: str, path: str, line: int | None, root: Path) -> Object:
    location = _location(path, (line, line) if line else None, root)
    return {"level": "note", "message": _message(text), "locations": [location]}


def _location(path: str, lines: tuple[int, int] | None, root: Path) -> dict[str, Any]:
    file = Path(os.path.abspath(path))
    if file.is_symlink():  # GitHub shows no result in a link
        target, top = Path(os.path.realpath(file)), root.resolve()
        file = root / target.relative_to(top) if top in target.parents else file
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
