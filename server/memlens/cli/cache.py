"""`memlens cache`"""

import shutil
from pathlib import Path

import click

from memlens.base import quota
from memlens.base.storage import cache_dir
from memlens.base.wording import visible
from memlens.cli.terminal import console
from memlens.inference.worker import RECEIVED

# Only these are ours to delete: MEMLENS_CACHE_DIR may name a folder that holds other things.
_FOLDERS = (*quota.CAPPED, RECEIVED, "sources", "fingerprints", "modes", "timings")


def _size(file: Path) -> int:
    try:
        return file.lstat().st_size
    except OSError:  # another process has just replaced or dropped it
        return 0


@click.command()
@click.option(
    "--clear", is_flag=True, help="Delete it. Downloaded models, calibrations and probes stay."
)
def cache(clear: bool) -> None:
    """Show where the cache is and how large."""
    folders = [cache_dir() / name for name in _FOLDERS if (cache_dir() / name).is_dir()]
    size = sum(_size(file) for folder in folders for file in folder.rglob("*"))
    if clear:
        for folder in folders:
            shutil.rmtree(folder)
        (cache_dir() / quota.LEDGER).unlink(missing_ok=True)
    outcome = "deleted" if clear else "in use"
    console().print(visible(f"{cache_dir()}: {size / 1e6:,.1f} MB {outcome}"), soft_wrap=True)
