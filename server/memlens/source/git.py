"""Running git."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memlens.base.errors import MemlensError

# The mode that git lists a submodule with.
SUBMODULE_MODE = "160000"


class Submodule(NamedTuple):
    """Another repository, which a commit names and does not hold."""

    path: str
    commit: str
    url: str | None


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    as_hook: bool = False,
    environment: Mapping[str, str] = os.environ,
) -> bytes:
    """Give what git prints. `as_hook` makes it read the index that a hook was started on."""
    # Inside a git hook these point at the hook's repository, whatever folder is asked for.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in environment.items() if name not in inherited}
    if as_hook and (index := os.environ.get("GIT_INDEX_FILE")):  # as in `git commit --all`
        variables["GIT_INDEX_FILE"] = index
    try:
        result = subprocess.run(
            # A repository's own configuration must not get to run a program.
            ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments],
            input=stdin,
            capture_output=True,
            env=variables | {"GIT_TERMINAL_PROMPT": "0"},
            check=False,
        )
    except FileNotFoundError as error:
        raise MemlensError("This needs git, which is not on PATH. Install git.") from error
    if result.returncode:
        complaint = " ".join(result.stderr.decode(errors="replace").split())
        raise MemlensError(f"git {arguments[0]} failed: {complaint}")
    return result.stdout


def git_fields(folder: Path, command: str, *arguments: str, as_hook: bool = False) -> list[str]:
    """Run a command that lists paths, with -z, so that any file's name comes back as it is."""
    return os.fsdecode(git(folder, command, "-z", *arguments, as_hook=as_hook)).split("\0")[:-1]


def fetch_files(url: str, commit: str, patterns: list[str], folder: Path) -> None:
    """Check out only the matching files of one commit, into a new folder."""
    git(folder.parent, "init", "--quiet", folder.name)
    git(folder, "remote", "add", "--", "origin", url)
    git(folder, "sparse-checkout", "set", "--no-cone", *patterns)
    git(folder, "fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit)
    git(folder, "checkout", "--quiet", "--detach", commit)


def archive_revision(
    url: str, revision: str, archive: Path, environment: Mapping[str, str] = os.environ
) -> tuple[str, list[Submodule]]:
    """Write one revision's files to a tar archive, with no checkout.

    Give its commit, and the submodules that the archive lacks. `environment` is for the fetch.
    """
    with tempfile.TemporaryDirectory(dir=archive.parent, ignore_cleanup_errors=True) as scratch:
        git(folder := Path(scratch), "init", "--quiet", "--bare", "--template=")
        # Or the repository's own attributes could hide files, or start a filter.
        (folder / "info").mkdir(exist_ok=True)
        (folder / "info/attributes").write_text("* -export-ignore -export-subst -filter\n")
        is_abbreviated = re.fullmatch("[0-9a-f]{7,39}", revision)  # no server looks one up
        wanted = (
            ("--", url, "+refs/*:refs/*") if is_abbreviated else ("--depth=1", "--", url, revision)
        )
        git(folder, "fetch", "--quiet", *wanted, environment=environment)
        name = f"{revision if is_abbreviated else 'FETCH_HEAD'}^{{commit}}"
        commit = git(folder, "rev-parse", "--verify", name).decode().strip()
        git(folder, "archive", "--format=tar", f"--output={archive.absolute()}", commit)
        return commit, submodules(folder, commit)


def submodules(folder: Path, commit: str) -> list[Submodule]:
    """List a commit's submodules under a folder of its repository."""
    found = {}
    for row in git(folder, "ls-tree", "-r", "-z", commit).decode(errors="replace").split("\0"):
        if row.startswith(SUBMODULE_MODE):
            details, _, path = row.partition("\t")
            found[path] = details.split()[-1]
    urls = _submodule_urls(folder, commit) if found else {}
    return [Submodule(path, pinned, urls.get(path)) for path, pinned in found.items()]


def _submodule_urls(folder: Path, commit: str) -> dict[str, str | None]:
    try:
        listing = git(folder, "config", "-z", "--list", f"--blob={commit}:.gitmodules")
    except MemlensError:
        return {}
    rows = (row.partition("\n") for row in listing.decode(errors="replace").split("\0"))
    settings = {key: value for key, _, value in rows}
    return {
        path: settings.get(key.removesuffix("path") + "url")
        for key, path in settings.items()
        if key.endswith(".path")
    }


def remotes(folder: Path) -> list[str]:
    """List the URLs that a repository was cloned from. A folder that is no root has none."""
    if not os.path.exists(folder / ".git"):
        return []
    try:
        return git(folder, "remote", "get-url", "origin").decode(errors="replace").split()
    except MemlensError:
        return []
