"""The files in a folder that say whose it is. This module is quick to import."""

import os
import re
from contextlib import suppress
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.source.decoding import read_source

# Under other names, such as LICENSE.fonts, a licence file may be for only a part of its folder.
_FOLDER_LICENCE = re.compile(
    r"(?i)(?:mit-|un)?(?:licen[cs]e|copying)(?:[.-](?:mit|apache|bsd|lesser|lib))?(?:\.(?:txt|md|rst))?"
)


def text_of(file: Path) -> str:
    with suppress(Unscorable):
        return read_source(file) if file.is_file() else ""
    return ""


def names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def is_folder_licence(name: str) -> bool:
    return bool(_FOLDER_LICENCE.fullmatch(name))


def folders_below(root: Path, folder: Path) -> list[Path]:
    """List a folder and those above it, up to a root but without that."""
    depth = len(folder.parts) - len(root.parts)
    is_inside = folder.parts[: len(root.parts)] == root.parts
    return [folder, *folder.parents][:depth] if is_inside else []


def licence_files_in(folder: Path) -> list[Path]:
    files = (folder / name for name in names_in(folder) if is_folder_licence(name))
    return [file for file in files if file.is_file()]
