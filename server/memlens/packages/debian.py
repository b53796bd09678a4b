"""Where the upstream archive of a Debian or Ubuntu source package is."""

import re
from urllib.parse import unquote

from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url
from unearth.fetchers import PyPIClient

from memlens.base.errors import MemlensError


def find_archive(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    """Find the upstream archive of a source package."""
    if purl.namespace not in ("debian", "ubuntu"):
        raise MemlensError("It needs a distribution, as in pkg:deb/debian/zlib@1.2.13.dfsg-1.")
    described = purl._replace(qualifiers=given | {"arch": "source"})
    url = unquote(get_download_url(described.to_string()))  # type: ignore[no-untyped-call]
    url = re.sub(r"/l/(lib.)([^/]*/[^/]+)$", r"/\1/\1\2", url)  # the pool splits up "lib"
    name = given.get("file_name")
    if not name:
        listed = re.findall(
            r"^ \w+ \d+ (\S+\.tar\.\w+)$", client.get(url).raise_for_status().text, re.M
        )
        upstream = (file for file in listed if ".debian." not in file and ".orig-" not in file)
        if not (name := next(upstream, None)):
            raise MemlensError("Its description names no archive.")
    return purl.version or "", f"{url.rpartition('/')[0]}/{name}"
