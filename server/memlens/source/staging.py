"""The files that the next commit will have, as git's index holds them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.source.git import SUBMODULE_MODE, git, git_fields

_LINK_MODE = "120000"
# Links that lead to links are followed this far, which ends a loop.
_MAX_LINKS = 8
# With the files at the top, these say under what licence a project is.
_LICENCE_FOLDERS = ("LICENSES", ".reuse")


class StagedFiles:
    """Copies of staged files, or of a commit's, each written into a folder when it is asked for."""

    def __init__(self, root: Path, folder: Path, commit: str | None = None) -> None:
        self.root, self._folder = root, folder
        self._blobs: dict[Path, str] = {}
        self._links: set[Path] = set()
        self._submodules: dict[Path, str] = {}  # each one's commit
        for mode, blob, name in _committed(root, commit) if commit else _staged(root):
            if mode == SUBMODULE_MODE:
                self._submodules[root / name] = blob
            else:
                self._blobs[root / name] = blob
            if mode == _LINK_MODE:
                self._links.add(root / name)

    def has(self, file: Path) -> bool:
        return file in self._blobs

    def locate(self, file: Path) -> Path:
        """Give the path from which to read a file. If it is not staged, nothing is there.

        A file outside the repository is no part of a commit, and is read where it is.
        """
        file = Path(os.path.realpath(file.parent), file.name)
        if not file.is_relative_to(self.root):
            return file
        copy = self._folder / file.relative_to(self.root)
        if file in self._blobs and not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            self._write(file, copy)
        elif not os.path.lexists(copy):
            self._write_from_submodule(file, copy)
        return copy

    @cached_property
    def top_folder(self) -> Path:
        """A folder with the staged files from which the project's licence is read."""
        for file in self._blobs:
            first, *rest = file.relative_to(self.root).parts
            if not rest or first in _LICENCE_FOLDERS:
                self.locate(file)
        return self._folder

    def _write(self, file: Path, copy: Path) -> None:
        for _ in range(_MAX_LINKS):
            if file not in self._links:
                break
            file = Path(os.path.normpath(file.parent / os.fsdecode(self._content(file))))
        if not file.is_relative_to(self.root):
            copy.symlink_to(file)
        elif file in self._blobs and file not in self._links:
            copy.write_bytes(self._content(file))

    def _write_from_submodule(self, file: Path, copy: Path) -> None:
        """Write a file as the staged commit of its submodule has it. Settings may extend one."""
        for top in self._submodules.keys() & file.parents:
            if not os.path.exists(top / ".git"):  # it is not checked out
                continue
            name = f"{self._submodules[top]}:{file.relative_to(top).as_posix()}"
            with suppress(MemlensError):  # it has no such file
                content = git(top, "cat-file", "blob", name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)

    def _content(self, file: Path) -> bytes:
        return git(self.root, "cat-file", "blob", self._blobs[file])


def _staged(root: Path) -> Iterator[tuple[str, str, str]]:
    """Give each file's mode, blob and name."""
    for row in git_fields(root, "ls-files", "--stage", as_hook=True):
        details, _, name = row.partition("\t")
        mode, blob, stage = details.split()
        if stage != "0":
            raise MemlensError(f"{name} has a merge conflict. Resolve it and stage it first.")
        yield mode, blob, name


def _committed(root: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    for row in git_fields(root, "ls-tree", "-r", commit):
        details, _, name = row.partition("\t")
        mode, _, blob = details.split()
        yield mode, blob, name


@contextmanager
def staged_files(root: Path, commit: str | None = None) -> Iterator[StagedFiles]:
    """Read a repository's index. An error about a copy names the file that it stands for."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            yield StagedFiles(root, Path(folder), commit)
        except MemlensError as error:
            if folder not in str(error):
                raise
            message = str(error).replace(folder, str(root))
            raise MemlensError(f"{message} With --staged, only what is staged is read.") from None
