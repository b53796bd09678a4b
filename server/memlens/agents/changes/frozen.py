"""The settings that a snapshot does not cover: the user's own file, and every extended one.

They may have any name and lie anywhere, and an agent can edit them like any other file.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from memlens.agents.changes.snapshot import Snapshot
from memlens.base.storage import file_stamp, write_atomically
from memlens.config import settings
from memlens.config.extending import MAX_EXTENDED_BYTES, extended_by


class Kept(Struct, frozen=True):
    """What a path led to."""

    real_name: str
    content: bytes | None  # None if no file was there


class Frozen(Struct):
    """Those files as they were at one moment, each by its path as the settings spell it."""

    folder_name: str = ""  # where they are written out to be read
    time_ns: int = 0
    files: dict[str, Kept] = {}

    def keep_users(self, earlier: "Frozen | None" = None) -> None:
        """Take the user's file and those that it extends, from `earlier` or else the disk."""

        def take(file: Path) -> Path:
            self.files.setdefault(str(file), earlier.kept(file) if earlier else _on_disk(file))
            return self.locate(file)

        copy = take(settings.users_file())
        with suppress(OSError):  # it is met again, and told, when the settings are loaded
            extended_by(settings.users_file(), copy, take)

    def keep_extended(
        self, snapshot: Snapshot, *, is_of_commit: bool = False, earlier: "Frozen | None" = None
    ) -> None:
        """Take those that a snapshot's settings extend. What is held already stays."""

        def take(file: Path) -> Path:
            if str(file) not in self.files:
                kept = earlier.kept(file) if earlier else _on_disk(file)
                self.files[str(file)] = _as_in(snapshot, kept, is_of_commit=is_of_commit)
            return self.locate(file)

        inside = (snapshot.root / name for name in snapshot.kept if name.endswith(".toml"))
        above = settings.project_file(snapshot.root, snapshot.locate)
        for file in (above, *inside):
            if file and file.name in settings.FILENAMES:
                with suppress(OSError):
                    extended_by(file, snapshot.locate(file), take)

    def kept(self, file: Path) -> Kept:
        """Give a file as it was. One that was not taken then sets nothing, if it has changed."""
        if str(file) not in self.files:
            now, stamp = _on_disk(file), file_stamp(file)
            if stamp and max(stamp.modified, stamp.changed) >= self.time_ns:
                same = (k for k in self.files.values() if k.real_name == now.real_name)
                now = next(same, Kept(now.real_name, b""))
            self.files[str(file)] = now
        return self.files[str(file)]

    def locate(self, file: Path) -> Path:
        """Give the path from which to read a file as it was."""
        kept, copy = self.kept(file), self._copy_of(file)
        if kept.content is not None and not copy.exists():
            write_atomically(copy, kept.content, private=True)
        return copy

    def changed(self) -> list[Path]:
        """List the files that are no longer as they were."""
        files = {Path(name): kept for name, kept in self.files.items()}
        return [file for file, kept in files.items() if _on_disk(file).content != kept.content]

    def with_originals(self, message: str) -> str:
        """Make an error about a copy name the file that it stands for."""
        for name in self.files:
            message = message.replace(str(self._copy_of(Path(name))), name)
        return message

    def _copy_of(self, file: Path) -> Path:
        """It keeps the file's name, which says whether it is a pyproject.toml."""
        digest = hashlib.sha256(ascii(self.kept(file)).encode()).hexdigest()[:24]
        return Path(self.folder_name, digest, file.name)


def _on_disk(file: Path) -> Kept:
    if not os.path.isfile(file):
        return Kept(os.path.realpath(file), None)
    with file.open("rb") as opened:  # enough to refuse what is too large
        return Kept(os.path.realpath(file), opened.read(MAX_EXTENDED_BYTES + 1))


def _as_in(snapshot: Snapshot, kept: Kept, *, is_of_commit: bool) -> Kept:
    """Prefer a snapshot's own version, if it has one."""
    file = Path(kept.real_name)
    if snapshot.root not in file.parents:
        return kept
    name = snapshot.name_of(file)
    if name in snapshot.kept:
        return Kept(kept.real_name, (snapshot.top_folder / name).read_bytes())
    if name in snapshot.absent and kept.content is not None:
        return Kept(kept.real_name, b"")  # an error in its place would hold no agent
    committed = snapshot.committed(file) if is_of_commit else None
    return kept if committed is None else Kept(kept.real_name, committed)
