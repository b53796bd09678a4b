"""A bill of materials in CycloneDX 1.6: each copied source, with its copies as evidence."""

import json
from typing import Any

from memlens.analysis.audit import Audit
from memlens.base.version import __version__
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
    copy = component.first
    source, expression = copy.source, copy.licence.expression
    licences = [{"expression": expression}] if copy.licence.is_named else None
    fields = {
        "type": "data" if source.row else "library",
        "bom-ref": reference,
        "name": source.title if source.row else source.name,
        "version": source.version,
        "purl": source.purl,
        "licenses": licences,
        "copyright": "\n".join(component.copyrights),
        "properties": _properties(
            licence=expression,
            licence_from=copy.licence.where,
            allowed=str(copy.ruling.is_allowed).lower(),
        ),
        "evidence": {
            "occurrences": [*map(_occurrence, component.occurrences)],
            "licenses": licences or [],
            "copyright": [{"text": line} for line in component.copyrights],
        },
    }
    return {name: value for name, value in fields.items() if value}


def _occurrence(own: Occurrence) -> Object:
    copy = own.copy
    amount = f"{copy.aligned:,} of {copy.tokens:,} tokens"
    return {
        "location": own.path,
        **({} if own.finding.place.cell else {"line": copy.lines[0]}),
        "symbol": own.finding.place.region.name,
        "additionalContext": f"{own} matches {copy.source.lines} in {amount} ({own.status}).",
    }


def _properties(**values: str) -> list[Object]:
    return [{"name": f"memlens:{name}", "value": value} for name, value in values.items()]
