"""SARIF 2.1.0, as GitHub code scanning takes it."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memlens import __version__
from memlens.auditing import Audit, Entry
from memlens.next_steps import ACCEPTING, DECISION
from memlens.report import steps
from memlens.report.as_json import overview
from memlens.report.wording import visible
from memlens.verdicts import CAVEAT, FUNCTIONAL, MEMBERSHIP, VERBATIM, Finding

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"
# Each code's name, usual level, title and meaning.
_RULES = {
    MEMBERSHIP: (
        "PossiblyMemorized",
        "note",
        "A model may have memorized this function",
        "The model predicts this function better than its references do, by a margin that is rare "
        "in code that it cannot have seen. Some findings of this kind come by chance.",
    ),
    VERBATIM: (
        "WrittenBack",
        "warning",
        "A model writes this function back",
        "From the signature, the model writes this function word for word or nearly, and its "
        "references do not.",
    ),
    FUNCTIONAL: (
        "LogicWrittenBack",
        "note",
        "A model writes this function's logic back in other words",
        "From the signature, the model writes other text with the same logic, and its references "
        "do not. It is a warning if running both versions confirmed that.",
    ),
}


def render_sarif(audit: Audit) -> str:
    root = audit.root
    copies: Counter[str] = Counter()
    results = []
    for entry in audit.flagged:  # GitHub would show accepted ones as open, suppressed or not
        for finding in entry.verdict.findings:
            copies[mark := f"{entry.verdict.function.fingerprint}-{finding.code}"] += 1
            results.append(_result(entry, finding, mark, copies[mark], root))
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
    rules = [_rule(code, *row) for code, row in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "memlens", "semanticVersion": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
        "properties": overview(audit),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(code: str, name: str, level: str, title: str, meaning: str) -> dict[str, Any]:
    advice = "\n\n".join([meaning, CAVEAT, DECISION, ACCEPTING.replace("CODE", code)])
    return {
        "id": code,
        "name": name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": meaning},
        "help": {"text": advice, "markdown": advice},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["provenance"], "precision": "medium"},
    }


def _result(entry: Entry, finding: Finding, mark: str, copy: int, root: Path) -> dict[str, Any]:
    verdict, function = entry.verdict, entry.verdict.function
    cell = f" (cell {entry.cell})" if entry.cell else ""
    lines = (1, 1) if entry.cell else (function.start_line, function.end_line)
    location = _location(str(entry.path), lines, root)
    return {
        "ruleId": finding.code,
        "ruleIndex": list(_RULES).index(finding.code),
        "level": finding.severity,
        "message": _message(
            f"{function.name}{cell}: {finding.message}", *steps.checks(entry), DECISION
        ),
        "locations": [
            location | {"logicalLocations": [{"name": function.name, "kind": "function"}]}
        ],
        # GitHub reads only the first, and would otherwise make its own from the lines around.
        "partialFingerprints": {"primaryLocationLineHash": f"{mark}:{copy}", "function/v1": mark},
        "properties": {"score": verdict.score, "pValue": verdict.p_value},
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
