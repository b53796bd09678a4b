"""`memlens cache`"""

import shutil

import click

from memlens.cli.terminal import console
from memlens.report.wording import visible
from memlens.storage import cache_dir

# Only these are ours to delete: MEMLENS_CACHE_DIR may name a folder that holds other things.
_FOLDERS = ("traces", "writings", "activations", "sources", "fingerprints", "modes")


@click.command()
@click.option("--clear", is_flag=True, help="Delete it. Models and calibrations stay.")
def cache(clear: bool) -> None:
    """Show where the cache is and how large."""
    folders = [cache_dir() / name for name in _FOLDERS if (cache_dir() / name).is_dir()]
    size = sum(file.lstat().st_size for folder in folders for file in folder.rglob("*"))
    if clear:
        for folder in folders:
            shutil.rmtree(folder)
    outcome = "deleted" if clear else "in use"
    console().print(visible(f"{cache_dir()}: {size / 1e6:,.1f} MB {outcome}"), soft_wrap=True)
