"""Places to run code with no files, no network, and limits on time and memory."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from memlens.base.errors import MemlensError

Answer = dict[str, Any]

GUEST = Path(__file__).with_name("guest")
OUT_OF_TIME, NOT_RUN = "OutOfTime", "NotRun"
_CALL_SECONDS, _SETUP_SECONDS, _RUN_SECONDS = 0.1, 2, 10
_MAX_OVERRUNS = 12
_MEMORY_BYTES, _OUTPUT_BYTES = 512_000_000, 20_000_000


class DidNotLoad(Exception):
    """The program failed before any call."""


@dataclass(frozen=True)
class Sandbox:
    name: str
    _run: Callable[[str, Sequence[str]], list[str]]

    def run(self, program: str, calls: Sequence[str]) -> list[Answer]:
        """Run the program, and then each call, an expression that gives a line of JSON."""
        loaded, *answers = [*map(_answer, self._run(program, calls))] or [{"error": NOT_RUN}]
        if loaded:
            raise DidNotLoad(f"{loaded.get('error')}: {loaded.get('message', '')}".strip(": "))
        return (answers + [{"error": NOT_RUN}] * len(calls))[: len(calls)]


def _answer(line: str) -> Answer:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(line), dict):
            return answer
    return {"error": NOT_RUN}


@cache
def sandbox_for(language: str) -> Sandbox:
    if language == "javascript":
        candidates = [QUICKJS]
    else:
        candidates = [BUBBLEWRAP, MONTY] if bubblewrap_holds() else [MONTY]
    for sandbox in candidates:
        with contextlib.suppress(DidNotLoad, ImportError, OSError, RuntimeError):
            if sandbox.run("", ["'{\"result\": 1}'"]) == [{"result": 1}]:
                return sandbox
    package = "quickjs-ng" if language == "javascript" else "pydantic-monty"
    raise MemlensError(
        f"No sandbox for {language} works here, and memlens runs no code without one. "
        f"Reinstall {package}, or turn execution off."
    )


def _in_process(command: list[str], program: str, calls: Sequence[str]) -> list[str]:
    job = {
        "program": program,
        "calls": calls,
        "seconds": _CALL_SECONDS,
        "setup_seconds": _SETUP_SECONDS,
        "overruns": _MAX_OVERRUNS,
        "memory": _MEMORY_BYTES,
        "output": _OUTPUT_BYTES,
    }
    with tempfile.TemporaryFile() as output:  # unlike a pipe, a file obeys a limit on its size
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command,
                input=json.dumps(job).encode(),
                stdout=output,
                stderr=subprocess.DEVNULL,
                timeout=_RUN_SECONDS,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                check=False,
            )
        output.seek(0)
        return output.read(_OUTPUT_BYTES).decode(errors="replace").split("\n")[:-1]


def _bubblewrap(program: str, calls: Sequence[str]) -> list[str]:
    python, prefix = os.path.realpath(sys.executable), os.path.realpath(sys.base_prefix)
    libraries = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", f"{prefix}/lib", f"{prefix}/lib64"]
    command = [
        shutil.which("bwrap") or "bwrap",
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
    ]
    command += ["--clearenv", "--cap-drop", "ALL", "--setenv", "PYTHONHASHSEED", "0"]
    for path in dict.fromkeys([*libraries, python]):
        command += ["--ro-bind-try", path, path]
    command += ["--dev-bind", os.devnull, os.devnull, "--remount-ro", "/", "--chdir", "/"]
    main = (GUEST / "cpython.py").read_text("utf-8")
    return _in_process([*command, python, "-s", "-S", "-B", "-c", main], program, calls)


def _quickjs(program: str, calls: Sequence[str]) -> list[str]:
    worker = Path(__file__).with_name("quickjs_worker.py")
    return _in_process([sys.executable, "-P", str(worker)], program, calls)


def _monty(program: str, calls: Sequence[str]) -> list[str]:
    import pydantic_monty as monty

    limits = monty.ResourceLimits(
        max_feed_duration_secs=2 * _CALL_SECONDS, max_memory=_MEMORY_BYTES, max_total_sleep_secs=0.1
    )
    answers: list[str] = []
    deadline, overruns = time.monotonic() + _RUN_SECONDS, 0
    with monty.Monty(request_timeout=_RUN_SECONDS) as pool:
        while (
            len(answers) < len(calls) and overruns < _MAX_OVERRUNS and time.monotonic() < deadline
        ):
            # A session that has met a limit cannot be trusted, so the next call gets a new one.
            with pool.checkout(limits=limits) as session:
                is_loaded = False
                try:
                    session.feed_run(program, print_callback=lambda *_: None)
                    is_loaded = True
                    for source in calls[len(answers) :]:
                        answer = str(session.feed_run(source, print_callback=lambda *_: None))
                        answers.append(answer[: _OUTPUT_BYTES // len(calls)])
                        if time.monotonic() > deadline:
                            break
                except monty.MontyError as error:
                    name, _, message = str(error).partition(": ")
                    name = OUT_OF_TIME if name == "TimeoutError" else name
                    overruns += name in (OUT_OF_TIME, "MemoryError")
                    answers.append(json.dumps({"error": name, "message": message[:100]}))
                    if not is_loaded:
                        return answers[-1:]
    return ["{}", *answers]


BUBBLEWRAP = Sandbox("bubblewrap", _bubblewrap)
MONTY = Sandbox("Monty", _monty)
QUICKJS = Sandbox("QuickJS", _quickjs)


@cache
def bubblewrap_holds() -> bool:
    """Some systems forbid it. It must run Python, and stop a read, a write and a connection."""
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return False
    try:
        with (
            tempfile.NamedTemporaryFile() as file,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            escapes = [
                f"open({file.name!r}).read()",
                "open('/escaped', 'w').name",
                f"socket.create_connection({listener.getsockname()!r}, 1)",
            ]
            answers = BUBBLEWRAP.run("import socket", escapes)
    except (DidNotLoad, OSError):
        return False
    refusals = {"FileNotFoundError", "PermissionError", "ConnectionRefusedError", "OSError"}
    return all(answer.get("error") in refusals for answer in answers)
