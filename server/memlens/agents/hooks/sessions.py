"""What is remembered of an agent's session from one event to the next."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock
from msgspec import Struct

from memlens.agents.changes.frozen import Frozen
from memlens.agents.changes.snapshot import Snapshot
from memlens.agents.hooks.claims import Claim
from memlens.base.storage import data_dir, file_stamp, write_atomically

FORMAT = 2  # a record of any other is dropped, and its session goes on as if it had just begun
_RECORD = "session.json"
_KEPT_SECONDS = 7 * 24 * 3600  # after a session's last event
_KEPT_CLAIMS = 100  # of earlier turns
_PATIENCE_SECONDS = 50  # for the session's other hooks, which an agent may run side by side


class Session(Struct):
    """A turn lasts from a prompt until the agent is let go. Most of this is about the last one."""

    format: int
    folder_name: str
    snapshots: list[Snapshot] = []  # one for each repository or folder that the agent works in
    frozen: Frozen = msgspec.field(default_factory=Frozen)
    sources: dict[str, list[str]] = {}  # that each one's index had
    written: set[str] = set()  # the files that its editing tools named
    seen: dict[str, tuple[int, ...]] = {}  # each changed file's stamp when it was last checked
    claims: list[Claim] = []
    holds: dict[str, int] = {}  # by hook, since an agent that reads two settings runs two
    past_claims: list[Claim] = []  # of earlier turns, which another agent's may have begun before
    state: Literal["idle", "prompted", "working", "held"] = "idle"
    is_slow: bool = False  # to list, so that is not done after each shell command
    told: set[str] = set()  # notices that the person has had
    untold: list[str] = []
    of_this_turn: set[str] = set()  # those of them that a later turn gives again

    @property
    def folder(self) -> Path:
        return Path(self.folder_name)

    def forget_turn(self) -> None:
        self.past_claims = [*self.past_claims, *self.claims][-_KEPT_CLAIMS:]
        self.snapshots, self.claims, self.holds = [], [], {}
        self.written, self.seen, self.sources = set(), {}, {}
        self.told -= self.of_this_turn
        self.of_this_turn &= set(self.untold)

    def notify(self, notice: str, *, each_turn: bool = False) -> None:
        """Have the person told something, once in the session or in the turn."""
        if each_turn:
            self.of_this_turn.add(notice)
        if notice not in self.told and notice not in self.untold:
            self.untold.append(notice)

    def take_notices(self) -> list[str]:
        notices, self.untold = self.untold, []
        self.told.update(notices)
        return notices

    def save(self) -> None:
        # Unlike msgspec, json can write a file's name that is not Unicode.
        content = json.dumps(msgspec.to_builtins(self)).encode()
        write_atomically(self.folder / _RECORD, content, private=True)

    def others_claims(self) -> list[Claim]:
        """Give what other sessions have claimed since this turn began."""
        began = min((snapshot.time_ns for snapshot in self.snapshots), default=0)
        folders = (
            f for f in self.folder.parent.iterdir() if f != self.folder and _time(f) >= began
        )
        others = filter(None, map(read, folders))
        claims = (claim for other in others for claim in (*other.claims, *other.past_claims))
        return [claim for claim in claims if claim.time_ns >= began]


def folder_name_for(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


@contextmanager
def opened(name: str) -> Iterator[Session]:
    """Hold a session alone, and save it afterwards."""
    home = data_dir() / "sessions"
    home.mkdir(parents=True, exist_ok=True, mode=0o700)  # they hold copies of the user's code
    folder = home / folder_name_for(name)
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock", timeout=_PATIENCE_SECONDS):
        if (session := read(folder)) is None:
            session = Session(FORMAT, str(folder))
            _delete_old(home, but=folder)
        yield session
        session.save()


def read(folder: Path) -> Session | None:
    with suppress(OSError, ValueError):
        session = msgspec.convert(json.loads((folder / _RECORD).read_bytes()), Session)
        if session.format == FORMAT and session.folder == folder:
            return session
    return None


def _time(folder: Path) -> int:
    """Say when a session was last saved, which replaces a file in its folder."""
    return stamp.modified if (stamp := file_stamp(folder)) else 0


def _delete_old(home: Path, but: Path) -> None:
    for folder in home.iterdir():
        if folder != but and _time(folder) / 1e9 < time.time() - _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
