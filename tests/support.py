"""Running the command line and git as a user would."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import psutil


def memlens(*arguments, status=0, program=("-m", "memlens"), **environment):
    result = subprocess.run(
        [sys.executable, "-P", *program, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def audit(*arguments, **options):
    return json.loads(memlens("audit", "--format", "json", *arguments, **options).stdout)


def refusal(*arguments, **environment):
    """The one message of a command that could not do its job."""
    result = memlens(*arguments, status=2, **environment)
    (message,) = (line for line in result.stderr.splitlines() if line.startswith("memlens: "))
    assert not result.stdout
    return message


def git(folder, *arguments, date="2025-06-01"):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    dates = {f"GIT_{role}_DATE": f"{date}T12:00:00Z" for role in ("AUTHOR", "COMMITTER")}
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.run(
        command, env=os.environ | dates, capture_output=True, text=True, check=True
    ).stdout.strip()


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files, date="2025-06-01"):
    write(folder, files)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "change", date=date)
    return git(folder, "rev-parse", "HEAD")


def survivors(processes, seconds=10):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return list(filter(is_alive, processes))


@contextmanager
def serving(handler):
    """Give the URL of a server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
