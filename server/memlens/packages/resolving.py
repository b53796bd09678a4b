"""From a range of versions to one release, by asking the registry what it has.

A manifest's range travels as a package URL with no version and a `range` qualifier.
"""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from packageurl import PackageURL

from memlens.base.errors import MemlensError
from memlens.packages import ranges, registries
from memlens.packages.client import FAILURES, RegistryClient, cause_of
from memlens.packages.ecosystems import cargo, nuget
from memlens.packages.ecosystems.common import BAD_SETTINGS

RANGE = "range"
# Enough to hide a registry's delay, and few enough to be polite to it.
_REQUESTS_AT_ONCE = 4


class Resolved(NamedTuple):
    """A source that can be fetched, or else what it was and why it cannot."""

    source: str
    error: str | None = None


def resolve_ranges(sources: Iterable[str]) -> list[Resolved]:
    """Give each package URL that has a range its version. Any other source stays as it is."""
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return list(pool.map(_resolved, sources))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _resolved(source: str) -> Resolved:
    if not source.startswith("pkg:"):
        return Resolved(source)
    purl = PackageURL.from_string(source)
    given = registries.qualifiers_of(purl)
    if not (wanted := given.pop(RANGE, None)):
        return Resolved(source)
    name = purl._replace(qualifiers={}).to_string()
    try:
        with RegistryClient() as client:
            version = _CHOOSERS[purl.type](purl, wanted, given, client)
    except MemlensError as error:
        return Resolved(name, str(error))
    except (*FAILURES, *BAD_SETTINGS, TypeError, AttributeError) as error:
        return Resolved(name, f"Cannot list its versions: {cause_of(error)}")
    if not version:
        return Resolved(name, f"The registry has no release in the range {wanted}.")
    return Resolved(purl._replace(version=version, qualifiers=given).to_string())


def _pypi(purl: PackageURL, wanted: str, given: dict[str, str], via: RegistryClient) -> str | None:
    for finder in registries.python_finders(given, via):
        versions = {package.version or "" for package in finder.find_all_packages(purl.name)}
        if version := ranges.chosen("pypi", wanted, versions):
            return version
    return None


def _npm(purl: PackageURL, wanted: str, given: dict[str, str], via: RegistryClient) -> str | None:
    listing = registries.npm_listing(purl, given, via)
    if not ranges.is_range("npm", wanted):
        return str(listing.get("dist-tags", {}).get(wanted, ""))
    return ranges.chosen("npm", wanted, listing["versions"])


def _cargo(purl: PackageURL, wanted: str, given: dict[str, str], via: RegistryClient) -> str | None:
    index = given.get("repository_url") or cargo.user_mirror() or cargo.public_index()
    name = purl.name.lower()
    url = f"{index.removeprefix(cargo.SPARSE).rstrip('/')}/{cargo.prefix(name)}/{name}"
    rows = map(json.loads, filter(None, via.get(url).raise_for_status().text.split("\n")))
    return ranges.chosen("cargo", wanted, (row["vers"] for row in rows if not row.get("yanked")))


def _nuget(purl: PackageURL, wanted: str, given: dict[str, str], via: RegistryClient) -> str | None:
    base = registries.nuget_files(given.get("repository_url") or nuget.public_feed(), via)
    listing = via.get(f"{base}/{purl.name.lower()}/index.json").raise_for_status().json()
    return ranges.chosen("nuget", wanted, listing["versions"])


_CHOOSERS = {"pypi": _pypi, "npm": _npm, "cargo": _cargo, "nuget": _nuget}
