"""Where a user's programs meet their model host."""

import hashlib
import os
import stat
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.machine import core_quota
from memlens.base.version import __version__

_OVERRIDE = "MEMLENS_RUNTIME_DIR"
# A host keeps the environment that it started in, so clients that differ in these do not share.
_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "OMP_NUM_THREADS", "SLURM_JOB_ID")
_LONGEST_FOLDER = 80  # bytes; a socket's whole path may have 103


@dataclass(frozen=True)
class Address:
    stem: Path

    @classmethod
    def find(cls) -> "Address":
        variables = [os.environ.get(name) for name in _VARIABLES]
        cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else None
        folder = _private_folder()
        traits = build(), variables, import_path(), cores, core_quota(), folder
        name = hashlib.sha256(repr(traits).encode()).hexdigest()[:16]
        return cls(folder / name)

    @property
    def endpoint(self) -> str:
        is_pipe = sys.platform == "win32"
        return rf"\\.\pipe\memlens-{self.stem.name}" if is_pipe else f"{self.stem}.sock"

    @property
    def key(self) -> Path:
        """A secret by which host and client know each other, since a pipe has no folder."""
        return self.stem.with_suffix(".key")

    @property
    def lock(self) -> Path:
        return self.stem.with_suffix(".lock")

    @property
    def process(self) -> Path:
        """The host's process id and start time."""
        return self.stem.with_suffix(".pid")

    @property
    def log(self) -> Path:
        return self.stem.with_suffix(".log")


def may_have_host() -> bool:
    """Whether any of this user's hosts seems to be running. This is quick, and asks none."""
    try:
        return any(_private_folder().glob("*.key"))
    except MemlensError:
        return False


def import_path() -> str:
    """PYTHONPATH, for a process that starts in another folder."""
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return os.pathsep.join(map(os.path.abspath, entries))


@cache
def build() -> tuple[object, ...]:
    """The code itself, since two commits can bear one version number."""
    from importlib.metadata import version  # slow to import, and a hook does not need it

    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    libraries = version("torch"), version("transformers")
    return __version__, digest.hexdigest(), sys.version_info[:2], libraries


def _private_folder() -> Path:
    if sys.platform == "win32":  # where the temporary folder is the user's own
        folder = Path(os.environ.get(_OVERRIDE) or tempfile.gettempdir(), "memlens").absolute()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return folder
    usual = os.environ.get("XDG_RUNTIME_DIR"), tempfile.gettempdir(), "/tmp"
    for parent in filter(None, [os.environ[_OVERRIDE]] if os.environ.get(_OVERRIDE) else usual):
        folder = Path(parent, f"memlens-{os.getuid()}").expanduser().absolute()
        if not (fault := _fault_of(folder, os.getuid())):
            return folder
    raise MemlensError(
        f"Cannot keep the model process's socket in {folder}: {fault}. "
        f"Set {_OVERRIDE} to a short path of a folder that you own."
    )


def _fault_of(folder: Path, user: int) -> str | None:
    if len(os.fsencode(folder)) > _LONGEST_FOLDER:
        return "the path is too long"
    try:
        folder.mkdir(exist_ok=True, mode=0o700)
        status = folder.lstat()
    except OSError as error:
        return error.strerror
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != user:
        return "it is a link, or belongs to another user"
    return "other users can enter it" if status.st_mode & 0o077 else None
