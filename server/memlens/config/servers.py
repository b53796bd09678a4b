"""Telling the URL of a served index from a folder, in the `index` setting."""

import ipaddress
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from memlens.base.errors import MemlensError

# Broad, so that a misspelt URL gets a message about URLs. A drive's one letter is no scheme.
_SERVER = re.compile(r"\s*(?:https?:|[a-z][a-z0-9+.-]+://)", re.IGNORECASE)


def names_a_server(index: object) -> bool:
    return isinstance(index, str) and bool(_SERVER.match(index))


def anchored_index(index: str | os.PathLike[str], folder: Path | None = None) -> str:
    """Make a folder absolute, from `folder` or the current one. A URL stays as it is."""
    if names_a_server(index := os.fspath(index)):
        return index
    return os.path.abspath((folder or Path()) / os.path.expanduser(index))


def server_url(written: str, origin: str) -> str:
    """Check a server's URL, and spell it in one way. No message quotes it: it may hold a secret."""
    try:
        parts = urlsplit(written.strip())
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or re.search(r"[\x00-\x20\x7f\\]", written.strip()):
        raise MemlensError(
            f"{origin}: `index` must be a folder, or a URL such as https://index.example.com:8443."
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise MemlensError(
            f"{origin}: the URL of an index can have no login, query or fragment. "
            "Its token goes in MEMLENS_INDEX_TOKEN."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
