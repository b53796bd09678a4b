"""Running the command line and git as a user would."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from unittest.mock import patch

import psutil
from click.testing import CliRunner

from memlens.cli.main import main
from memlens.source import secrets

PROCESS = ("-m", "memlens")  # a `program`, for a test that needs a process

# Nothing but loopback, and nothing that outlives it.
ISOLATED = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]


def _read_at_start(variables):
    """Python and the Hub's library read their variables once. memlens itself sets one of them."""
    names = {name for name in variables if name.startswith(("PYTHON", "HF_"))}
    return {name: variables[name] for name in names - {"HF_HUB_DISABLE_TELEMETRY"}}


_OUR_START = _read_at_start(os.environ)


def memlens(*arguments, status=0, program=None, **environment):
    """Run a command, and check its exit status. `environment` adds variables.

    It runs in this process, unless `program` gives Python's arguments for a new one, or a variable
    has changed that only a new process would read.
    """
    arguments, variables = [*map(str, arguments)], os.environ | environment
    if program is None and _read_at_start(variables) == _OUR_START:
        result = _run_here(arguments, environment)
    else:
        command = [sys.executable, "-P", *(program or PROCESS), *arguments]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", env=variables)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def _run_here(arguments, environment):
    """Start as a new process would: with no log handler, and knowing no secret."""
    logger = logging.getLogger("memlens")
    level = logger.level
    with patch.object(logging.root, "handlers", []), patch.object(secrets, "_concealed", set()):
        result = CliRunner(env=environment).invoke(main, arguments, prog_name="memlens")
    logger.setLevel(level)
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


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


def can_isolate():
    tools = shutil.which("unshare") and shutil.which("ip")
    return tools and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


def hear_ctrl_c():
    """Let a child be interrupted. It would inherit an ignored SIGINT from a background job."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
