"""Reads the declarations in the files of any project, and keeps what it learns of each project."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.detectors.declared.cues import Commented, commented
from memlens.detectors.declared.folders import folders_below, licence_files_in
from memlens.findings.declarations import Declaration
from memlens.syntax.outline import Outline

if TYPE_CHECKING:
    from memlens.detectors.declared.ownership import Ownership

_KEPT_PROJECTS = 64
_KEPT_FOLDERS = 4_096


class Reader:
    """It imports what is slow only for a file that may declare something."""

    def __init__(self, top_folder: Path | None = None) -> None:
        self._top_folder = top_folder
        self.ownership = lru_cache(_KEPT_PROJECTS)(self._ownership)
        self._licence_files_in = lru_cache(_KEPT_FOLDERS)(licence_files_in)

    def declarations(self, outline: Outline, file: Path, root: Path) -> list[Declaration]:
        """Give all that a text declares. Under a change, give only what is new."""
        comments = commented(outline)
        if not self._may_declare(comments, file, root):
            return []
        if outline.earlier is None:
            return self._read(outline, comments, file, root)
        from memlens.detectors.declared.extent import Layout
        from memlens.detectors.declared.novelty import adds_nothing, earlier_outlines, new_among

        if adds_nothing(outline, comments):
            return []
        found = self._read(outline, comments, file, root)
        earlier: list[tuple[Declaration, Layout]] = []
        for old in earlier_outlines(outline) if found else ():
            then = commented(old)
            layout = Layout(old, then.code)
            earlier += ((one, layout) for one in self._read(old, then, file, root))
        return new_among(found, Layout(outline, comments.code), earlier)

    def _may_declare(self, comments: Commented, file: Path, root: Path) -> bool:
        folders = folders_below(root, file.parent)
        return bool(comments.comments) or any(map(self._licence_files_in, folders))

    def _read(
        self, outline: Outline, comments: Commented, file: Path, root: Path
    ) -> list[Declaration]:
        from memlens.detectors.declared.passages import declarations_in  # slow to import

        return declarations_in(outline.whole, comments, file, self.ownership(root))

    def _ownership(self, root: Path) -> "Ownership":
        from memlens.detectors.declared.ownership import Ownership  # slow to import
        from memlens.detectors.declared.project import Project

        return Ownership(Project(root, self._top_folder or root))
