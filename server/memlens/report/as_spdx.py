"""A bill of materials in SPDX 2.3: a package for each source, and a snippet for each copy."""

import hashlib
import json
import re
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from memlens.analysis.audit import Audit
from memlens.base.errors import MemlensError
from memlens.base.version import __version__
from memlens.licences.licence import Licence
from memlens.report.components import Component, Occurrence, components, project_name, scope
from memlens.report.spdx_licences import NO_ASSERTION, References
from memlens.source.decoding import line_offsets

Object = dict[str, Any]

_DOCUMENT, _PROJECT = "SPDXRef-DOCUMENT", "SPDXRef-Project"
# SPDX's validator takes only an address with such a host as a home page.
_PUBLIC_URL = re.compile(r"https?://[a-z0-9]+(?:[-.][a-z0-9]+)*\.[a-z]{2,}", re.IGNORECASE)


class _File(NamedTuple):
    """One of the project's files that has a copy."""

    id: str
    checksums: dict[str, str]
    offsets: list[int]  # in bytes: where each line starts, and where the last one ends


def render_spdx(audit: Audit) -> str:
    found, references = components(audit), References()
    paths = {own.path: own.place.path for component in found for own in component.occurrences}
    files = {
        name: _read(audit, Path(paths[name] or name), f"SPDXRef-File-{number}")
        for number, name in enumerate(sorted(paths), start=1)
    }
    packages, snippets = [_project(audit)], list[Object]()
    relationships = [(_DOCUMENT, "DESCRIBES", _PROJECT)]
    for number, component in enumerate(found, start=1):
        source = f"SPDXRef-Source-{number}"
        packages.append({"SPDXID": source} | _package(component, references))
        relationships.append((_PROJECT, "CONTAINS", source))
        for own in component.occurrences:
            snippet = f"SPDXRef-Snippet-{len(snippets) + 1}"
            snippets.append({"SPDXID": snippet} | _snippet(own, files[own.path], references))
            relationships += (_PROJECT, "CONTAINS", snippet), (snippet, "GENERATED_FROM", source)
    name = project_name(audit)
    slug = re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-") or "project"
    document = {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": _DOCUMENT,
        "name": name,
        # The form that the specification gives to those who publish at no address of their own.
        "documentNamespace": f"https://spdx.org/spdxdocs/{slug}-{uuid.uuid4()}",
        "creationInfo": {
            "created": audit.subject.timestamp,
            "creators": [f"Tool: memlens-{__version__}"],
        },
        "comment": f"{scope(audit)} Only files that hold others' code are listed.",
        "packages": packages,
        "files": [_file(name, file) for name, file in files.items()],
        "snippets": snippets,
        "hasExtractedLicensingInfos": references.definitions,
        "relationships": [
            {"spdxElementId": one, "relationshipType": kind, "relatedSpdxElement": other}
            for one, kind, other in relationships
        ],
    }
    return json.dumps(_present(document), indent=2) + "\n"


def _project(audit: Audit) -> Object:
    subject = audit.subject
    changes = ", with uncommitted code" if subject.has_uncommitted_code else ""
    fields = {
        "SPDXID": _PROJECT,
        "name": project_name(audit),
        "versionInfo": subject.version or subject.commit,
        "sourceInfo": subject.commit and f"Commit {subject.commit}{changes}.",
        "downloadLocation": NO_ASSERTION,
        "licenseConcluded": NO_ASSERTION,
        "licenseDeclared": NO_ASSERTION,
        "copyrightText": NO_ASSERTION,
        "primaryPackagePurpose": "SOURCE",
    }
    # Or it would need a verification code, of every file that it has.
    return _present(fields) | {"filesAnalyzed": False}


def _package(component: Component, references: References) -> Object:
    found, purl = component.first, component.purl
    external = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
    fields = {
        "name": component.name,
        "versionInfo": found.source.version,
        "downloadLocation": NO_ASSERTION,
        "homepage": next(filter(_PUBLIC_URL.match, component.links), None),
        "sourceInfo": component.urls and f"Cited as {' and '.join(component.urls)}",
        "licenseConcluded": references.expression(found.licence),
        "licenseDeclared": NO_ASSERTION,
        "licenseComments": _licence_comment(found.licence),
        "copyrightText": "\n".join(component.copyrights) or NO_ASSERTION,
        "externalRefs": purl and [external | {"referenceLocator": purl}],
        "comment": "The project has only this source's snippets, and the licence is theirs.",
    }
    return _present(fields) | {"filesAnalyzed": False}


def _file(name: str, file: _File) -> Object:
    return {
        "SPDXID": file.id,
        "fileName": f"./{name}",
        "checksums": [
            {"algorithm": algorithm, "checksumValue": value}
            for algorithm, value in file.checksums.items()
        ],
        "licenseConcluded": NO_ASSERTION,
        "copyrightText": NO_ASSERTION,
    }


def _snippet(own: Occurrence, file: _File, references: References) -> Object:
    count = len(file.offsets) - 1
    first, last = (min(line, count) for line in own.found.lines)
    comment = own.sentence
    if own.place.cell:  # whose lines are not the file's
        first, last = 1, count
        comment += " The range is that of the whole notebook."

    def between(unit: str, start: int, end: int) -> Object:
        return {
            "startPointer": {"reference": file.id, unit: start},
            "endPointer": {"reference": file.id, unit: end},
        }

    return {
        "name": str(own),
        "snippetFromFile": file.id,
        "ranges": [
            between("offset", file.offsets[first - 1] + 1, file.offsets[last]),  # from 1
            between("lineNumber", first, last),
        ],
        "licenseConcluded": references.expression(own.found.licence),
        "licenseComments": _licence_comment(own.found.licence),
        "copyrightText": "\n".join(own.copyrights) or NO_ASSERTION,
        "comment": comment,
    }


def _licence_comment(licence: Licence) -> str:
    if licence.is_named:
        return f"{licence.expression}, from {licence.where}."
    return f"The licence is {licence.expression}: {licence.where}."


def _read(audit: Audit, path: Path, reference: str) -> _File:
    """Read a file as it was audited: from standard input, from what is staged, or from the disk."""
    audited = audit.change.later(path) if audit.change else path
    try:
        content = audited.read_bytes() if audit.content is None else audit.content
    except OSError as error:
        raise MemlensError(f"Cannot read {path} for its checksum: {error.strerror}.") from error
    checksums = {
        name: hashlib.new(name.lower(), content, usedforsecurity=False).hexdigest()
        for name in ("SHA1", "SHA256")
    }
    return _File(reference, checksums, line_offsets(content))


def _present(fields: Object) -> Object:
    return {name: value for name, value in fields.items() if value}
