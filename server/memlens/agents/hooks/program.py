"""How a shell starts this install of memlens."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

NAME = "memlens"


def program(*, by_name: bool = True) -> str:
    """Give its bare name if that leads here and `by_name`, and else its full path."""
    script = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    found = shutil.which(NAME)
    if by_name and script and found and os.path.samefile(script, found):
        return NAME
    # -P keeps a package of the same name in the workspace from being run in its place.
    words = (
        [Path(script).as_posix()] if script else [Path(sys.executable).as_posix(), "-P", "-m", NAME]
    )
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
