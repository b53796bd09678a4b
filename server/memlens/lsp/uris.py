"""Editors spell one file in several ways: `file:///c%3A/a.py` is `file:///C:/a.py`."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from pygls.uris import to_fs_path


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    if path and "\ufffd" in path and os.name == "posix":  # its bytes are not UTF-8
        path = os.fsdecode(unquote_to_bytes(urlsplit(uri).path))
    return Path(path) if path else None


def uri_of(path: Path) -> str:
    return Path(os.path.abspath(path)).as_uri()


def canonical(uri: str) -> str:
    """Equal for every spelling of one document."""
    path = path_of(uri)
    return os.path.normcase(path) if path else uri


def file_key(uri: str) -> str:
    """Equal also for two documents that are one file through a link."""
    path = path_of(uri)
    return os.path.normcase(os.path.realpath(path)) if path else uri
