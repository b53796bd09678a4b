"""Downloading the upstream archive of a Debian or Ubuntu source package, wherever it is kept now.

A distribution's pool drops a release once no suite has it. So these are tried in turn: the user's
own mirrors, the public pool, Debian's archive of old suites, and its snapshots of every upload.
"""

import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url

from memlens.base.errors import MemlensError
from memlens.packages.client import FAILURES, RegistryClient, cause_of
from memlens.packages.debian_names import without_epoch
from memlens.packages.upstreams import listed_upstream

# Debian's `archive` and `snapshot` services. No library or setting names them.
HISTORY_URL = "https://{service}.debian.org"
_APT_SECONDS = 30
# Revisions of one release share its archive, so the snapshots of a few are enough to look through.
_MAX_REVISIONS = 3
_BAD_ANSWER = (ValueError, LookupError, TypeError, AttributeError)

# Downloads a URL as a file of this name, which must have this checksum unless that is empty.
Download = Callable[[str, str, str], Path]


def download_archive(
    purl: PackageURL, given: dict[str, str], client: RegistryClient, download: Download
) -> Path:
    """Take the first archive that has the right checksum. A `repository_url` is asked alone."""
    if purl.namespace not in ("debian", "ubuntu"):
        raise MemlensError("It needs a distribution, as in pkg:deb/debian/zlib@1.2.13.dfsg-1.")
    causes = []
    for locate in _places(purl, given, client):
        try:
            url, name, checksum = locate()
            return download(url, name, given.get("checksum") or checksum)
        except MemlensError as error:
            causes.append(str(error))
        except FAILURES as error:
            causes.append(f"Cannot find it: {cause_of(error)}")
    # Each cause starts alike, and that need be said only once.
    later = (re.sub(r"^Cannot \w+ it: ", "", cause) for cause in causes[1:] if cause != causes[0])
    raise MemlensError(" ".join([causes[0], *dict.fromkeys(later)]))


def same_crates(purl: PackageURL, given: dict[str, str]) -> list[PackageURL]:
    """Give the crates that may be a listed archive. Debian keeps most of those byte for byte."""
    crate = listed_upstream(purl.name)
    if "repository_url" in given or "checksum" not in given or not crate or crate.type != "cargo":
        return []
    names = dict.fromkeys([crate.name, crate.name.replace("-", "_")])  # Debian's name hides which
    return [crate._replace(name=name, qualifiers={"checksum": given["checksum"]}) for name in names]


def _places(
    purl: PackageURL, given: dict[str, str], client: RegistryClient
) -> Iterator[Callable[[], tuple[str, str, str]]]:
    """Give ways to find the archive's URL, its name and any checksum that is stated there."""
    in_pool = partial(_in_pool, purl, given.get("file_name"), client)
    if "repository_url" in given:
        yield partial(in_pool, given["repository_url"])
        return
    public = public_mirror(purl.namespace or "")
    # apt checks signatures, so its own settings often name the public mirror on plain http.
    own = [url for url in user_mirrors(purl.namespace) if urlsplit(url)[1:] != urlsplit(public)[1:]]
    yield from (partial(in_pool, mirror) for mirror in [*own, public])
    if purl.namespace == "debian":
        yield partial(in_pool, HISTORY_URL.format(service="archive") + "/debian")
        yield partial(_in_snapshots, purl, given.get("file_name"), client)


def public_mirror(distribution: str) -> str:
    url: str = get_download_url(f"pkg:deb/{distribution}/a@1")  # type: ignore[no-untyped-call]
    return url.partition("/pool/")[0]


@cache
def user_mirrors(distribution: str) -> list[str]:
    """Ask apt for the user's mirrors of a distribution. Other repositories are told no names."""
    mirrors = _apt_repositories(f"Origin: {distribution.title()}")
    if not mirrors:
        # Without apt's lists, as in most containers, only a suite's name tells whose it is.
        with suppress(OSError, KeyError):
            system = platform.freedesktop_os_release()
            if system["ID"] == distribution:
                suite = system["VERSION_CODENAME"]
                mirrors = _apt_repositories("--no-release-info", f"Release: {suite}")
    return mirrors


def _apt_repositories(*filters: str) -> list[str]:
    if not (apt := shutil.which("apt-get")):
        return []
    command = apt, "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Component: main", *filters
    try:
        listing = subprocess.run(command, capture_output=True, timeout=_APT_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    # Debian's security updates have a pool of another layout.
    pattern = r"^(https?://\S+?)/* (?!\S+-security$)"
    return list(dict.fromkeys(re.findall(pattern, listing.decode(errors="replace"), re.MULTILINE)))


def _in_pool(
    purl: PackageURL, name: str | None, client: RegistryClient, mirror: str
) -> tuple[str, str, str]:
    shelf = purl.name[:4] if purl.name.startswith("lib") else purl.name[0]
    folder = f"{mirror.rstrip('/')}/pool/main/{shelf}/{purl.name}"
    if name:
        return f"{folder}/{name}", name, ""
    address = f"{folder}/{purl.name}_{without_epoch(purl.version or '')}.dsc"
    description = client.get(address).raise_for_status().text
    name = _upstream_archive(re.findall(r"^ \w+ \d+ (\S+)$", description, re.MULTILINE))
    if not name:
        raise MemlensError("Its description names no archive.")
    stated = re.search(rf"^ ([0-9a-f]{{64}}) \d+ {re.escape(name)}$", description, re.MULTILINE)
    return f"{folder}/{name}", name, f"sha256:{stated[1]}" if stated else ""


def _in_snapshots(
    purl: PackageURL, name: str | None, client: RegistryClient
) -> tuple[str, str, str]:
    """The service lists each version's files by their SHA-1, and serves a file by that."""
    service, wanted = HISTORY_URL.format(service="snapshot"), without_epoch(purl.version or "")
    package = f"{service}/mr/package/{quote(purl.name)}/"
    try:
        versions = [
            row["version"] for row in client.get(package).raise_for_status().json()["result"]
        ]
        revisions = [v for v in versions if f"{without_epoch(v)}-".startswith(f"{wanted}-")]
        for version in revisions[:_MAX_REVISIONS]:
            answer = client.get(f"{package}{quote(version)}/srcfiles?fileinfo=1").raise_for_status()
            files = answer.json()["fileinfo"]
            hashes = {place["name"]: sha1 for sha1, places in files.items() for place in places}
            if (archive := name or _upstream_archive([*hashes])) in hashes:
                sha1 = hashes[archive]
                return f"{service}/file/{quote(sha1, safe='')}", str(archive), f"sha1:{sha1}"
    except _BAD_ANSWER as error:
        raise MemlensError("Debian's snapshots gave an answer that cannot be read.") from error
    raise MemlensError("Debian's snapshots have no such release.")


def _upstream_archive(names: list[str]) -> str | None:
    """Pass over Debian's own files, and the further components of a source."""
    archives = (name for name in names if re.fullmatch(r"[^/]+\.tar\.\w+", name))
    return next((name for name in archives if not re.search(r"\.debian\.|\.orig-", name)), None)
