"""A bill of materials in CycloneDX 1.6: each copied source, with its copies as evidence."""

import json
from typing import Any

from memlens.analysis.audit import Audit
from memlens.base.version import __version__
from memlens.findings.copies import Copy
from memlens.findings.provenance import Provenance
from memlens.report.components import Component, Occurrence, components, scope

Object = dict[str, Any]


def render_cyclonedx(audit: Audit) -> str:
    found = [_component(own, f"source-{n}") for n, own in enumerate(components(audit), start=1)]
    tool = {"type": "application", "name": "memlens", "version": __version__}
    bill = {
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [tool]},
            "component": {"type": "application", "bom-ref": "project", "name": audit.root.name},
            "properties": _properties(scope=scope(audit)),
        },
        "components": found,
        "dependencies": [{"ref": "project", "dependsOn": [own["bom-ref"] for own in found]}],
        # An index knows only what was put in it.
        "compositions": [{"aggregate": "incomplete", "assemblies": ["project"]}],
    }
    return json.dumps(bill, indent=2) + "\n"


def _component(component: Component, reference: str) -> Object:
    found = component.first
    source, expression = found.source, found.licence.expression
    licences = [{"expression": expression}] if found.licence.is_named else None
    fields = {
        "type": "data" if source.row else "library",
        "bom-ref": reference,
        "name": source.title if source.row or not source.name else source.name,
        "version": source.version,
        "purl": source.purl,
        "licenses": licences,
        "copyright": "\n".join(component.copyrights),
        "externalReferences": [{"type": "website", "url": url} for url in component.urls],
        "properties": _properties(
            licence=expression,
            licence_from=found.licence.where,
            allowed=str(found.ruling.is_allowed).lower(),
        ),
        "evidence": {
            "occurrences": [*map(_occurrence, component.occurrences)],
            "licenses": licences or [],
            "copyright": [{"text": line} for line in component.copyrights],
        },
    }
    return {name: value for name, value in fields.items() if value}


def _occurrence(own: Occurrence) -> Object:
    return {
        "location": own.path,
        **({} if own.place.cell else {"line": own.found.lines[0]}),
        "symbol": own.place.region.name,
        "additionalContext": f"{own} {_evidence(own.found)} ({own.status}).",
    }


def _evidence(found: Provenance) -> str:
    if not isinstance(found, Copy):
        return "is declared by a comment to come from this source"
    if not found.source.lines:
        return "comes from this source, by a reviewer's correction"
    place = f"{found.source.place}," if found.source.found_in else found.source.lines
    if found.kind != "copy":
        return f"is a {found.kind} of {place.rstrip(',')}"
    return f"matches {place} in {found.aligned:,} of {found.tokens:,} tokens"


def _properties(**values: str) -> list[Object]:
    return [{"name": f"memlens:{name}", "value": value} for name, value in values.items()]
