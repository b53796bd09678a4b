"""Models on the Hugging Face Hub. This is the only module that downloads one."""

import errno
import io
import json
import logging
import os
import re
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import Struct

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, part_of
from memlens.base.storage import as_stored, data_dir, read_json, write_atomically
from memlens.models.folders import MODEL_FILES, what_is_missing

FORMAT = 1  # of revisions.json
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_COMMIT = re.compile(r"[0-9a-f]{40}")


class _Pins(Struct):
    commits: dict[str, str] = {}


def local_snapshot(repo: str, revision: str | None) -> Path | None:
    """The downloaded folder, named after its commit, if it is whole. Uses no network."""
    from huggingface_hub import try_to_load_from_cache

    for name in ("config.json", "adapter_config.json"):
        file = try_to_load_from_cache(repo, name, revision=_pinned(repo, revision))
        if isinstance(file, str) and what_is_missing(Path(file).parent) is None:
            return Path(file).parent
    return None


def download(repo: str, revision: str | None, progress: Progress, *, latest: bool = False) -> Path:
    from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache

    # Its retry warnings would bury the one message that says what to do.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    progress(f"Looking up {repo}", None)
    try:
        wanted = revision if latest else _pinned(repo, revision)
        info = HfApi().model_info(repo, revision=wanted, files_metadata=True, timeout=30)
        files = [
            f for f in info.siblings or () if any(fnmatch(f.rfilename, p) for p in MODEL_FILES)
        ]
        if not any(file.rfilename.endswith(".safetensors") for file in files):
            raise MemlensError(
                f"{repo} has no safetensors weights, and memlens does not load pickles. "
                "Convert a copy that you trust, and give its folder to --model."
            )
        _remove_orphans(repo)
        total, done = sum(file.size or 0 for file in files), 0
        absent = (
            f for f in files if not try_to_load_from_cache(repo, f.rfilename, revision=info.sha)
        )
        _require_disk_space(repo, sum(file.size or 0 for file in absent))
        # Weights go last: once they are there, the snapshot counts as whole.
        for file in sorted(files, key=lambda file: file.rfilename.endswith(".safetensors")):
            size = file.size or 0
            part = part_of(progress, done / (total or 1), size / (total or 1))
            reporter = _reporter(f"Downloading {repo} ({total / 1e6:,.0f} MB)", size, part)
            path = hf_hub_download(repo, file.rfilename, revision=info.sha, tqdm_class=reporter)
            folder, done = Path(path).parent, done + size
    except MemlensError:
        raise
    except Exception as error:  # its HTTP library's errors share no base class with its own
        raise MemlensError(_explain(repo, error)) from error
    if missing := what_is_missing(folder):
        raise MemlensError(f"{repo} is not a model that memlens can load: it has no {missing}.")
    return folder


def pin(repo: str, revision: str | None, commit: str) -> None:
    """Hold a branch name at this commit, since a new commit would void the calibration."""
    pins, key = _read_pins(), _pin_key(repo, revision)
    if not _COMMIT.fullmatch(revision or "") and pins.get(key) != commit:
        content = {"format": FORMAT, "commits": pins | {key: commit}}
        write_atomically(_pins_path(), json.dumps(content, indent=1).encode())


def _pins_path() -> Path:
    return data_dir() / "revisions.json"


def _pin_key(repo: str, revision: str | None) -> str:
    return f"{repo}@{revision or 'main'}"


def _read_pins() -> dict[str, str]:
    if not _pins_path().exists():
        return {}
    return as_stored(read_json(_pins_path()), _Pins, _pins_path(), FORMAT).commits


def _pinned(repo: str, revision: str | None) -> str | None:
    return _read_pins().get(_pin_key(repo, revision), revision)


def _remove_orphans(repo: str) -> None:
    """Delete what a killed download left, which the Hub's client never resumes."""
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    cache, name = Path(HF_HUB_CACHE), repo_folder_name(repo_id=repo, repo_type="model")
    for orphan in (cache / name).glob("blobs/*.*.incomplete"):
        lock = cache / ".locks" / name / f"{orphan.name.partition('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, blocking=False):  # a live download holds it
            orphan.unlink()


def _require_disk_space(repo: str, size: int) -> None:
    from huggingface_hub.constants import HF_HUB_CACHE

    cache = Path(HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(f for f in (cache, *cache.parents) if f.exists())).free
    if free < size:
        raise MemlensError(
            f"{repo} needs {size / 1e9:.1f} GB of disk, and {cache} has {free / 1e9:.1f} GB free. "
            "Free some space, or set HF_HOME to a larger disk."
        )


def _reporter(activity: str, size: int, progress: Progress) -> Any:
    """Make the class of a file's bars. Xet has two, which run at different speeds."""
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[type-arg]
        furthest = 0.0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*arguments, **options)

        def update(self, n: float | None = 1) -> None:
            """Report here, since `progress` may wait or raise, and `display` holds a lock."""
            self.n += n or 0
            Reporter.furthest = max(Reporter.furthest, min(self.n / (size or 1), 1))
            progress(activity, Reporter.furthest)

    return Reporter


def _explain(repo: str, error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, GatedRepoError):
        return (
            f"{repo} is gated. Accept its terms at https://huggingface.co/{repo}, "
            "then run `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, RevisionNotFoundError):
        return f"{repo} has no such revision. Check what follows the @, or the row in models.toml."
    if status == 429:
        return (
            f"The Hub is limiting requests (HTTP 429), so {repo} cannot be downloaded now. "
            "Try again in a few minutes, or set HF_TOKEN for a higher limit."
        )
    if status in (401, 403, 404):
        return (
            f"{repo} is not a folder here, and the Hub does not serve it (HTTP {status}). Check "
            "the spelling (`memlens models` lists known names); if it is private, set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk filled up while downloading {repo}. Free some space, then try again."
    if isinstance(error, PermissionError):
        return (
            f"Cannot save {repo} in {error.filename}. Set HF_HOME to a folder that you can write."
        )
    return (
        f"{repo} is not on this machine, and the Hub cannot be reached ({type(error).__name__}). "
        "Connect once to download it (with HF_HUB_OFFLINE unset), or give a folder to --model."
    )
