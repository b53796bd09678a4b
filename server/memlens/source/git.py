"""Running git."""

import os
import subprocess
from pathlib import Path

from memlens.base.errors import MemlensError


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # Inside a git hook these point at the hook's repository, whatever folder is asked for.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    try:
        result = subprocess.run(
            # A repository's own configuration must not get to run a program.
            ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments],
            input=stdin,
            capture_output=True,
            env=environment | {"GIT_TERMINAL_PROMPT": "0"},
            check=False,
        )
    except FileNotFoundError as error:
        raise MemlensError("This needs git, which is not on PATH. Install git.") from error
    if result.returncode:
        complaint = " ".join(result.stderr.decode(errors="replace").split())
        raise MemlensError(f"git {arguments[0]} failed: {complaint}")
    return result.stdout


def fetch_files(url: str, commit: str, patterns: list[str], folder: Path) -> None:
    """Check out only the matching files of one commit, into a new folder."""
    git(folder.parent, "init", "--quiet", folder.name)
    git(folder, "remote", "add", "--", "origin", url)
    git(folder, "sparse-checkout", "set", "--no-cone", *patterns)
    git(folder, "fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit)
    git(folder, "checkout", "--quiet", "--detach", commit)
