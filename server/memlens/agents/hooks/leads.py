"""A loaded model's findings. A process apart seeks them, and a later event passes them on."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from memlens.agents import checking, loaded_models
from memlens.agents.changes.phrases import Flow
from memlens.agents.changes.since import since
from memlens.agents.changes.snapshot import Snapshot
from memlens.agents.hooks import sessions, workspaces
from memlens.agents.hooks.claims import Claim
from memlens.agents.hooks.sessions import Session
from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp, write_atomically

_WAITING_SECONDS = 5  # at a stop, for searches that are under way
_MAX_SEARCHES = 2  # at once, so that a quick agent does not pile them up
_LONGEST_SEARCH_SECONDS = 120  # one that has gone on for longer has probably died


class _Request(msgspec.Struct):
    session: Session
    snapshot: Snapshot
    files: list[str]


def seek(session: Session, snapshot: Snapshot, files: Sequence[Path]) -> None:
    """Start a search of these files, if a model seems to be loaded, and do not wait for it."""
    if not loaded_models.may_be_loaded() or len(_under_way(session)) >= _MAX_SEARCHES:
        return
    request = _Request(
        sessions.Session(session.format, session.folder_name), snapshot, [*map(str, files)]
    )
    path = session.folder / f"{secrets.token_hex(8)}.request"
    write_atomically(path, json.dumps(msgspec.to_builtins(request)).encode())
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,  # the agent waits until no process holds the hook's streams
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def take(session: Session) -> list[Claim]:
    """Give the leads that are ready, that the agent has not had, and whose code is still there."""
    new = []
    for path in session.folder.glob("*.leads"):
        for claim in msgspec.convert(json.loads(path.read_bytes()), list[Claim]):
            if not claim.among(session.claims) and _is_current(session, claim):
                session.claims.append(claim)
                new.append(claim)
        path.unlink()
    return new


def take_all(session: Session) -> list[Claim]:
    """Wait a little, and give all of the turn's leads that the person has not had."""
    deadline = time.monotonic() + _WAITING_SECONDS
    while _under_way(session) and time.monotonic() < deadline:
        time.sleep(0.05)
    take(session)
    leads = (c for c in session.claims if checking.is_lead(c.code) and not c.is_released)
    return [claim for claim in leads if _is_current(session, claim)]


def _under_way(session: Session) -> list[Path]:
    since_ns = time.time_ns() - _LONGEST_SEARCH_SECONDS * 10**9
    requests = session.folder.glob("*.request")
    return [path for path in requests if (stamp := file_stamp(path)) and stamp.modified > since_ns]


def _is_current(session: Session, claim: Claim) -> bool:
    if not (snapshot := workspaces.snapshot_of(session, claim.file)):
        return False
    change = since(snapshot, [claim.file], only_written=True).change
    return Flow(change).place_of(claim.shapes) is not None


def _search(path: Path) -> None:
    session, snapshot, names = msgspec.structs.astuple(
        msgspec.convert(json.loads(path.read_bytes()), _Request)
    )
    files = [*map(Path, names)]
    change = since(snapshot, files, only_written=True).change
    environment = workspaces.environment_of(session, snapshot)
    with loaded_models.borrowing() as with_models:
        checked = checking.check(change, environment, [*change.files], with_models)
    leads = [Claim.of(f) for f in checked.findings if checking.is_lead(f.code)]
    write_atomically(path.with_suffix(".leads"), json.dumps(msgspec.to_builtins(leads)).encode())


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    try:
        with suppress(MemlensError):
            _search(Path(sys.argv[1]))
    finally:
        Path(sys.argv[1]).unlink()
