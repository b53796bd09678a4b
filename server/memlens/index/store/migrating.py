"""Opening an index of an earlier format: it is upgraded in place, or else a copy of it is."""

import hashlib
import os
import shutil
from contextlib import closing
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.base.storage import cache_dir, file_stamp
from memlens.index.store import catalog, locking


def is_outdated(folder: Path) -> bool:
    with closing(catalog.connect(folder / catalog.FILENAME)) as database:
        return catalog.format_of(database) < catalog.FORMAT


def in_current_format(folder: Path, progress: Progress) -> Path:
    """Give a folder that has this index in today's format. A large one takes minutes, once."""
    if not is_outdated(folder):
        return folder
    from memlens.index.store.writer import writing  # slow to import

    if not all(os.access(path, os.W_OK) for path in (folder, folder / catalog.FILENAME)):
        folder = _copy_of(folder, progress)
    with writing(folder, progress):
        return folder


def _copy_of(folder: Path, progress: Progress) -> Path:
    """Copy a read-only index's catalog into the cache, unless that has this version of it."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
    version = hashlib.sha256(repr(file_stamp(folder / catalog.FILENAME)).encode()).hexdigest()[:16]
    copy = cache_dir() / "upgraded-indexes" / name / version
    try:
        copy.mkdir(parents=True, exist_ok=True)
        with locking.sole_writer(copy, progress):
            if not (copy / catalog.FILENAME).exists():
                for earlier in set(copy.parent.iterdir()) - {copy}:
                    shutil.rmtree(earlier, ignore_errors=True)
                shutil.copyfile(folder / catalog.FILENAME, copy / "draft")
                os.replace(copy / "draft", copy / catalog.FILENAME)
    except OSError as error:
        raise MemlensError(
            f"The index {folder} has an earlier format and is read-only, and it cannot be copied "
            f"to {copy}: {error.strerror}. Run `memlens index list` as a user who may write to it."
        ) from error
    return copy
