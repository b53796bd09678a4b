"""Which project a document belongs to, and what that project's policy says of a licence."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.config.settings import Licences
from memlens.detectors.protocol import Resources
from memlens.licences.licence import Ruling
from memlens.source.discovery import repository_root
from memlens.source.manifests import is_manifest, read_manifest
from memlens.source.vendoring import vendored
from memlens.syntax.outline import Document

if TYPE_CHECKING:
    from memlens.licences.policy import Policy


class Licensing:
    """Judges licences by the policy in the settings, or else by each project's own licence."""

    def __init__(self, resources: Resources) -> None:
        self._folders, self._top_folder = resources.folders, resources.top_folder
        self._licences = resources.settings.licences
        self.project_root = lru_cache(64)(project_root)
        self._licence_in = lru_cache(64)(licence_in)
        if self._licences != Licences():
            _policy(self._licences)  # a mistake in it shows now, and not at the first copy

    def folder_of(self, document: Document) -> Path | None:
        """Find the top of the project that a document lies in."""
        if not document.path:
            return None
        path = Path(os.path.abspath(document.path))
        given = (folder for folder in self._folders if folder in path.parents)
        return self.project_root(path.parent) or next(given, None)

    def own_licence(self, document: Document) -> str | None:
        folder = self._top_folder or self.folder_of(document)
        return self._licence_in(folder) if folder else None

    def ruling(self, document: Document, expression: str) -> Ruling:
        return _ruling(self._licences, expression, self._licence_to_suit(document))

    def is_stricter(self, document: Document, expression: str) -> Callable[[str], bool]:
        """Give a test of whether a licence asks for more than another, or is denied unlike it."""
        project = self._licence_to_suit(document)
        return partial(_policy(self._licences).is_stricter, project, expression)

    def _licence_to_suit(self, document: Document) -> str | None:
        return self.own_licence(document) if self._licences.allow is None else None


def project_root(folder: Path) -> Path | None:
    """Find the repository's root, or else the nearest manifest that is not a vendored one."""
    around = (f for f in (folder, *folder.parents) if not vendored(f"{f.as_posix()}/_.c"))
    return repository_root(folder) or next(filter(declared_names, around), None)


def declared_names(folder: Path) -> list[str]:
    """List the names that a folder's manifests give their packages."""
    try:
        files = [folder / name for name in os.listdir(folder) if is_manifest(name)]
        found = (read_manifest(f.name, f.read_bytes()) for f in files if f.is_file())
        return [manifest.name for manifest in found if manifest.name]
    except OSError:
        return []


def licence_in(folder: Path) -> str | None:
    from memlens.licences.inherited import project_licence  # slow to import

    return project_licence(folder)


@lru_cache(maxsize=4)
def _policy(licences: Licences) -> "Policy":
    from memlens.licences.policy import Policy  # the list of licences is slow to read

    return Policy(licences)


@lru_cache(maxsize=256)
def _ruling(licences: Licences, expression: str, project: str | None) -> Ruling:
    return _policy(licences).rule(expression, project)
