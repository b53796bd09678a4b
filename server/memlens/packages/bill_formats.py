"""The components of a bill of materials: CycloneDX 1 in JSON or XML, and SPDX 2 or 3."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

# CycloneDX's property for an npm package that must never be published.
_PRIVATE_PROPERTY = "cdx:npm:package:private"


@dataclass
class Component:
    """What any of the formats says of one thing in a product."""

    name: str
    version: str = ""
    purl: str = ""
    kind: str = ""  # such as "library" or "file"
    is_own: bool = False  # it is what the document describes, or a part of that
    is_private: bool = False
    downloads: list[str] = field(default_factory=list)  # the addresses that it was taken from
    checksums: list[str] = field(default_factory=list)  # as in `SHA-256:HEX`


def components_in(text: str) -> list[Component] | None:
    """Give None for a text in none of the formats."""
    text = text.lstrip()
    if text.startswith("<"):
        if "<!DOCTYPE" in text:  # its entities could expand without end
            raise ValueError("a bill of materials has no DOCTYPE")
        root = ElementTree.fromstring(text)
        return [*_cyclonedx(_as_json(root))] if "cyclonedx.org/schema/bom" in root.tag else None
    if not text.startswith("{"):
        is_spdx = re.search(r"^SPDXVersion:", text, re.MULTILINE)
        return [*_spdx_2(_from_tags(text))] if is_spdx else None
    document = json.loads(text)
    # An attestation wraps the document, and so does GitHub's interface.
    document = document.get("predicate") or document.get("sbom") or document
    if document.get("bomFormat") == "CycloneDX":
        return [*_cyclonedx(document)]
    if "spdxVersion" in document:
        return [*_spdx_2(document)]
    if "spdx" in str(document.get("@context")) and "@graph" in document:
        return [*_spdx_3(document["@graph"])]
    return None


def _cyclonedx(document: dict[str, Any]) -> Iterator[Component]:
    """The tools in its metadata, and a component's ancestors, are not in the product."""
    own = (document.get("metadata") or {}).get("component")
    pending = [*(document.get("components") or []), *([own] if own else [])]
    while pending:
        entry = pending.pop()
        pending += entry.get("components") or []
        references = entry.get("externalReferences") or []
        downloads = [item for item in references if item.get("type") == "distribution"]
        hashes = [item for part in (entry, *downloads) for item in part.get("hashes") or []]
        properties = {item.get("name"): item.get("value") for item in entry.get("properties") or []}
        yield Component(
            "/".join(filter(None, (entry.get("group"), entry.get("name")))),
            str(entry.get("version") or ""),
            entry.get("purl") or "",
            entry.get("type") or "",
            is_own=entry is own,
            is_private=properties.get(_PRIVATE_PROPERTY) == "true",
            downloads=[item.get("url") or "" for item in downloads],
            checksums=[f"{item.get('alg')}:{item.get('content')}" for item in hashes],
        )


def _as_json(element: ElementTree.Element) -> dict[str, Any]:
    """Give the parts of CycloneDX's XML that are read, as its JSON has them."""
    entry: dict[str, Any] = dict(element.attrib)
    entry["value"] = entry["content"] = (element.text or "").strip()
    for child in element:
        tag = child.tag.rpartition("}")[2]
        if tag in ("components", "externalReferences", "hashes", "properties"):
            entry[tag] = [*map(_as_json, child)]
        elif tag in ("metadata", "component"):
            entry[tag] = _as_json(child)
        else:
            entry[tag] = (child.text or "").strip()
    return entry


def _spdx_2(document: dict[str, Any]) -> Iterator[Component]:
    packages = document.get("packages") or []
    described = set(document.get("documentDescribes") or [])
    for relationship in document.get("relationships") or []:
        if relationship.get("relationshipType") == "DESCRIBES":
            described.add(relationship.get("relatedSpdxElement"))
        elif relationship.get("relationshipType") == "DESCRIBED_BY":
            described.add(relationship.get("spdxElementId"))
    own = _own(described, [package.get("SPDXID") for package in packages])
    for package in packages:
        references = package.get("externalRefs") or []
        purls = (r.get("referenceLocator") for r in references if r.get("referenceType") == "purl")
        checksums = package.get("checksums") or []
        yield Component(
            package.get("name") or "",
            str(package.get("versionInfo") or ""),
            next(purls, None) or "",
            (package.get("primaryPackagePurpose") or "").lower(),
            is_own=package.get("SPDXID") in own,
            downloads=[package.get("downloadLocation") or ""],
            checksums=[f"{c.get('algorithm')}:{c.get('checksumValue')}" for c in checksums],
        )


def _own(described: set[Any], packages: list[Any]) -> set[Any]:
    """Some tools say that a document describes every package in it, which singles out none."""
    return set() if len(packages) > 1 and described.issuperset(packages) else described - {None}


def _from_tags(text: str) -> dict[str, Any]:
    """Give the parts of SPDX's tag-value form that are read, as its JSON has them."""
    names = {
        "PackageVersion": "versionInfo",
        "PackageDownloadLocation": "downloadLocation",
        "PrimaryPackagePurpose": "primaryPackagePurpose",
    }
    packages, relationships = [], []
    package: dict[str, Any] = {}
    text = re.sub(r"<text>.*?(?:</text>|\Z)", "", text, flags=re.DOTALL)  # it may look like tags
    for tag, rest in re.findall(r"^[ \t]*(\w+):(.*)", text, re.MULTILINE):
        value, words = rest.strip(), rest.split()
        if tag == "PackageName":
            packages.append(package := {"name": value})
        elif tag in ("FileName", "SnippetSPDXID"):
            package = {}
        elif tag in names or tag == "SPDXID":
            package[names.get(tag, tag)] = value
        elif tag == "ExternalRef" and len(words) == 3:
            reference = {"referenceType": words[1], "referenceLocator": words[2]}
            package.setdefault("externalRefs", []).append(reference)
        elif tag == "PackageChecksum":
            algorithm, _, digest = value.partition(":")
            checksum = {"algorithm": algorithm, "checksumValue": digest.strip()}
            package.setdefault("checksums", []).append(checksum)
        elif tag == "Relationship" and len(words) == 3:
            keys = ("spdxElementId", "relationshipType", "relatedSpdxElement")
            relationships.append(dict(zip(keys, words, strict=True)))
    return {"packages": packages, "relationships": relationships}


def _spdx_3(graph: list[dict[str, Any]]) -> Iterator[Component]:
    packages = [node for node in graph if node.get("type") == "software_Package"]
    roots = {root for node in graph for root in node.get("rootElement") or []}
    own = _own(roots, [package.get("spdxId") for package in packages])
    for package in packages:
        identifiers = package.get("externalIdentifier") or []
        purls = (
            i["identifier"] for i in identifiers if i["externalIdentifierType"] == "packageUrl"
        )
        hashes = (item for item in package.get("verifiedUsing") or [] if item["type"] == "Hash")
        yield Component(
            package.get("name") or "",
            str(package.get("software_packageVersion") or ""),
            package.get("software_packageUrl") or next(purls, ""),
            package.get("software_primaryPurpose") or "",
            is_own=package.get("spdxId") in own,
            downloads=[package.get("software_downloadLocation") or ""],
            checksums=[f"{item['algorithm']}:{item['hashValue']}" for item in hashes],
        )
