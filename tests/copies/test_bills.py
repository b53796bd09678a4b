"""`--dependencies` with a bill of materials."""

import json
from urllib.parse import quote

import pytest

from memlens.base.errors import MemlensError
from memlens.packages.dependencies import read_dependencies
from memlens.packages.ecosystems.common import public_registry
from tests.copies.registry import ARCHIVE, Registry, indexed_locations
from tests.support import memlens, serving, write

pytestmark = pytest.mark.usefixtures("home")

OWN, PURLS = "pkg:npm/app@1.0.0", ["pkg:maven/g/a@2", "pkg:npm/%40clay/kiln@1.0.0"]
CORP = quote("https://corp.invalid/repo", safe="")


def cyclonedx(*components):
    listed = [{"name": "a", "purl": c} if isinstance(c, str) else c for c in components]
    metadata = {"component": {"name": "app", "purl": OWN}}
    return json.dumps({"bomFormat": "CycloneDX", "metadata": metadata, "components": listed})


def spdx_package(name, purl):
    references = [{"referenceType": "purl", "referenceLocator": purl}]
    return {"SPDXID": name, "downloadLocation": "NOASSERTION", "externalRefs": references}


DOCUMENTS = {
    "bom.cdx.json": cyclonedx({"name": "odd", "components": [{"purl": p} for p in PURLS]}),
    "bom.xml": f"""<?xml version="1.0"?><bom xmlns="http://cyclonedx.org/schema/bom/1.5"><metadata>
        <tools><components><component><purl>pkg:npm/tool@1.0.0</purl></component></components></tools>
        <component><purl>{OWN}</purl></component></metadata><components>
        <component><name>odd</name></component><component><purl>{PURLS[0]}?type=jar</purl>
        <pedigree><ancestors><component><purl>pkg:npm/old@1.0.0</purl></component></ancestors>
        </pedigree><components><component><purl>{PURLS[1]}</purl></component></components>
        </component></components></bom>""",
    "any-name.json": json.dumps(
        {
            "spdxVersion": "SPDX-2.3",
            "packages": [{"name": "odd"}, *map(spdx_package, "abc", [OWN, *PURLS])],
            "relationships": [{"relationshipType": "DESCRIBES", "relatedSpdxElement": "a"}],
        }
    ),
    "app.spdx": "SPDXVersion: SPDX-2.2\nRelationship: SPDXRef-DOCUMENT DESCRIBES a\n"
    "PackageName: odd\nPackageComment: <text>\nExternalRef: OTHER purl pkg:npm/no@1.0.0</text>\n"
    + "".join(
        f"PackageName: {name}\r\nSPDXID: {name}\r\nExternalRef: PACKAGE-MANAGER purl {purl}\r\n"
        for name, purl in zip("abc", [OWN, *PURLS], strict=True)
    ),
    "three.spdx.json": json.dumps(
        {
            "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
            "@graph": [
                {"type": "software_Sbom", "rootElement": [OWN]},
                {"type": "software_Package", "name": "odd"},
                *(
                    {"type": "software_Package", "spdxId": purl, "software_packageUrl": purl}
                    for purl in (OWN, *PURLS)
                ),
            ],
        }
    ),
}


def read(tmp_path, text, name="bom.json"):
    write(tmp_path, {name: text})
    return read_dependencies(tmp_path / name)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_format_gives_its_packages_and_names_the_rest(tmp_path, name):
    found = read(tmp_path, DOCUMENTS[name], name)
    assert found.purls == PURLS
    assert found.skipped == [f"Skipped odd in {tmp_path / name}: it has no usable package URL."]


def test_what_is_no_fetchable_package_is_counted_and_named(tmp_path):
    debian = [f"pkg:deb/debian/lib{n}@1?arch=amd64" for n in range(4)]
    others = ["pkg:github/actions/checkout@v4", "pkg:composer/a/b@1", "pkg:golang/stdlib@1.22"]
    module = {"name": "a.invalid/Team/b/v2", "purl": "pkg:golang/a.invalid/team/b@v2.0.0#v2"}
    loose = {"name": "c", "version": "^1.0", "purl": "pkg:npm/c"}
    files = [{"type": "file", "name": "a.c"}] * 2
    found = read(tmp_path, cyclonedx(*debian, *others, "pkg:pypi/bare", module, loose, *files))
    assert found.purls == ["pkg:golang/a.invalid/Team/b/v2@v2.0.0", "pkg:npm/c?range=%5E1.0"]
    said = "\n".join(found.skipped)
    for words in (
        "Skipped 4 in",
        "lib3",
        "actions/checkout",
        "composer",
        "stdlib",
        "bare",
        "2 files",
    ):
        assert words in said


@pytest.mark.parametrize(
    "private",
    [
        f"pkg:npm/%40corp/inner@1.0.0?repository_url={CORP}",
        "pkg:maven/g/inner@1?repository_url=corp.invalid/repo",
        f"pkg:golang/a.invalid/inner@v1.0.0?repository_url={CORP}",
        f"pkg:pypi/inner@1?download_url={CORP}",
        f"pkg:cargo/inner@1.0.0?vcs_url=git%2B{CORP}",
        {
            "purl": "pkg:npm/inner@1.0.0",
            "externalReferences": [{"type": "distribution", "url": "file:../inner"}],
        },
        {
            "purl": "pkg:npm/inner@1.0.0",
            "properties": [{"name": "cdx:npm:package:private", "value": "true"}],
        },
    ],
)
def test_a_name_that_the_document_shows_to_be_private_is_not_fetched(tmp_path, private):
    found = read(tmp_path, cyclonedx(private))
    assert not found.purls and "inner" in found.skipped[0]


def test_a_private_scope_stays_private_and_a_public_address_is_believed(tmp_path):
    write(tmp_path, {".npmrc": "@team:registry=https://corp.invalid"})
    public = {
        "purl": f"pkg:npm/kiln@1.0.0?vcs_url=git%2B{CORP}",
        "externalReferences": [{"type": "distribution", "url": f"{public_registry('npm')}/a.tgz"}],
    }
    scoped = [f"%40corp/a@1.0.0?repository_url={CORP}", "%40corp/b@1.0.0", "%40team/c@1.0.0"]
    found = read(tmp_path, cyclonedx(public, *(f"pkg:npm/{purl}" for purl in scoped)))
    assert found.purls == ["pkg:npm/kiln@1.0.0"]


def test_a_document_chooses_no_host_and_its_hashes_are_checked(tmp_path, loopback):
    loopback.files |= {f"/{name}/-/{name}-1.0.0.tgz": ARCHIVE for name in ("kiln", "bad", "ours")}
    other = Registry()
    with serving(other.handler()) as url:
        qualifiers = ("repository_url", "download_url", "vcs_url")
        document = cyclonedx(
            "pkg:npm/kiln@1.0.0",
            f"pkg:npm/ours@1.0.0?download_url={loopback.url}/anything",
            {"purl": "pkg:npm/bad@1.0.0", "hashes": [{"alg": "SHA-256", "content": "0" * 64}]},
            *(f"pkg:npm/inner@1.0.0?{qualifier}={url}" for qualifier in qualifiers),
        )
        write(tmp_path, {"bom.cdx.json": document})
        told = memlens("index", "add", "--dependencies", "bom.cdx.json", status=2).stderr
    assert "pkg:npm/bad@1.0.0. It does not match its checksum" in told
    assert indexed_locations() == ["pkg:npm/kiln@1.0.0", "pkg:npm/ours@1.0.0"]
    assert not other.asked and not any("inner" in path for path in loopback.asked)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1}', "is no CycloneDX document"),
        ('{"bomFormat": "CycloneDX", "components": [', "cannot be read"),
        ('{"bomFormat": "CycloneDX", "components": [1]}', "cannot be read"),
        ('<!DOCTYPE bom [<!ENTITY a "b">]><bom/>', "has no DOCTYPE"),
        (cyclonedx(), "no package but the project's own"),
    ],
)
def test_a_bad_document_names_the_cause(tmp_path, text, cause):
    with pytest.raises(MemlensError, match=cause):
        read(tmp_path, text)
