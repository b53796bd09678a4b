"""Telling a project's own code, and its earlier releases, from other people's."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.corpora.manifests import is_manifest, project_key, read_manifest
from memlens.index.vendoring import vendored
from memlens.source.discovery import repository_root
from memlens.source.git import remotes

if TYPE_CHECKING:
    from memlens.index.store import File


class Project:
    """The project at a root folder, known by its manifests' names and its repository's."""

    def __init__(self, root: Path | None, own_sources: Sequence[str] = ()) -> None:
        self._root = root
        self._own_sources = set(own_sources)
        named = [*remotes(root), *_declared_names(root)] if root else []
        self._names = set(map(project_key, named)) - {""}

    @cached_property
    def licence(self) -> str | None:
        from memlens.detectors.copies.own_licence import own_licence  # slow to import

        return own_licence(self._root) if self._root else None

    def owns(self, file: "File", audited: Path | None, folders: Sequence[Path]) -> bool:
        """Without a root, the audited `folders` are the project, if any are given."""
        about, top = file.about, Path(file.about.location)
        if about.name in self._own_sources:
            return True
        if about.kind == "folder" and audited and audited.is_relative_to(top):
            # A folder of several projects was indexed, or else this one.
            roots = [self._root] if self._root else folders or [top]
            return any(map((top / file.path).is_relative_to, roots))
        inner = vendored(file.path)
        return not self._names.isdisjoint([project_key(inner.name)] if inner else about.names)


def project_root(folder: Path) -> Path | None:
    """Find the repository's root, or else the nearest manifest that is not a vendored one."""
    own = (f for f in (folder, *folder.parents) if not vendored(f"{f.as_posix()}/_.c"))
    return repository_root(folder) or next(filter(_declared_names, own), None)


def _declared_names(folder: Path) -> list[str]:
    try:
        files = [folder / name for name in os.listdir(folder) if is_manifest(name)]
        found = (read_manifest(f.name, f.read_bytes()) for f in files if f.is_file())
        return [manifest.name for manifest in found if manifest.name]
    except OSError:
        return []
