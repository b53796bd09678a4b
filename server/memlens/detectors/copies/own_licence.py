"""The audited project's own licence."""

import os
from contextlib import suppress
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.corpora.manifests import is_manifest, read_manifest
from memlens.index import notices
from memlens.index.licences import PLAIN_NAME
from memlens.source.decoding import read_source


def own_licence(root: Path) -> str | None:
    """Take its manifests' word, or else its licence file's. If they name several, none."""
    files = [root / name for name in os.listdir(root)] if os.access(root, os.R_OK) else []
    named = {file: own for file in files if file.is_file() and (own := licence_in(file))}
    found = {own for file, own in named.items() if is_manifest(file.name)} or set(named.values())
    return found.pop() if len(found) == 1 else None


def licence_in(file: Path) -> str | None:
    with suppress(OSError, Unscorable):
        if is_manifest(file.name):
            return notices.declared(read_manifest(file.name, file.read_bytes()).licence or "")
        if PLAIN_NAME.fullmatch(file.name):
            return notices.licence_text(read_source(file))
    return None
