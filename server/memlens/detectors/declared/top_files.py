"""The files at a project's top that say whose it is. This module is quick to import."""

import re

from memlens.detectors.declared.folders import is_folder_licence
from memlens.source.manifests import is_manifest

PEOPLE_FILE = re.compile(r"(?i)(?:authors|contributors|maintainers)(?:\.\w+)?")
CREDITS_FILE = re.compile(r"(?i)(?:credits|thanks|readme)(?:\.\w+)?")


def names_owners(name: str) -> bool:
    """Whether a file at a project's top says whose the project is."""
    return is_top_text(name) or bool(CREDITS_FILE.fullmatch(name))


def is_top_text(name: str) -> bool:
    return is_manifest(name) or is_folder_licence(name) or bool(PEOPLE_FILE.fullmatch(name))
