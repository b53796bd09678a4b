"""A bill of materials in CycloneDX 1.6: each copied source, with its copies as evidence."""

import hashlib
import json
import uuid
from typing import Any

from memlens.analysis.audit import Audit
from memlens.base.version import __version__
from memlens.report.components import Component, Occurrence, components, project_name, scope

Object = dict[str, Any]


def render_cyclonedx(audit: Audit) -> str:
    project = _project(audit)
    top = project["bom-ref"]
    found = [_component(own, f"{top}-source-{n}") for n, own in enumerate(components(audit), 1)]
    tool = {"type": "application", "name": "memlens", "version": __version__}
    bill = {
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": audit.subject.timestamp,
            "tools": {"components": [tool]},
            "component": project,
            "properties": _properties(scope=scope(audit)),
        },
        "components": found,
        "dependencies": [{"ref": top, "dependsOn": [own["bom-ref"] for own in found]}],
        # An index knows only what was put in it.
        "compositions": [{"aggregate": "incomplete", "assemblies": [top]}],
    }
    return json.dumps(bill, indent=2) + "\n"


def _project(audit: Audit) -> Object:
    subject, name = audit.subject, project_name(audit)
    # References are the project's own, so that they stay distinct when two bills are merged.
    digest = hashlib.sha256(ascii((name, subject.commit)).encode()).hexdigest()[:12]
    fields: Object = {"type": "application", "bom-ref": f"project-{digest}", "name": name}
    if version := subject.version or subject.commit:
        fields["version"] = version
    if subject.commit:
        is_changed = str(subject.has_uncommitted_code).lower()
        fields["properties"] = _properties(commit=subject.commit, uncommitted_code=is_changed)
    return fields


def _component(component: Component, reference: str) -> Object:
    found = component.first
    source, expression = found.source, found.licence.expression
    licences = [{"expression": expression}] if found.licence.is_named else None
    fields = {
        "type": "data" if source.row else "library",
        "bom-ref": reference,
        "name": component.name,
        "version": source.version,
        "purl": component.purl,
        "licenses": licences,
        "copyright": "\n".join(component.copyrights),
        "externalReferences": [{"type": "website", "url": url} for url in component.links],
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
        "additionalContext": own.sentence,
    }


def _properties(**values: str) -> list[Object]:
    return [{"name": f"memlens:{name}", "value": value} for name, value in values.items()]
