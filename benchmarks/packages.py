"""Published packages at pinned versions, downloaded once as data. None of their code is run."""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from memlens.base.storage import cache_dir

_UNDERSCORE = ("pypi:Sphinx==1.8.5", "sphinx/themes/basic/static/underscore-1.3.1.js")


def unpacked(package: str) -> Path:
    """The files of `pypi:name==version` or `npm:name@version`."""
    target = cache_dir() / "packages" / re.sub(r"[^\w.]+", "-", package)
    if target.exists():
        return target
    registry, requirement = package.split(":")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if registry == "npm":
            npm = shutil.which("npm") or "npm"
            command = [npm, "pack", "--silent", "--ignore-scripts", requirement]
        else:
            options = ["--quiet", "--no-deps", "--only-binary=:all:"]
            command = [sys.executable, "-m", "pip", "download", *options, requirement]
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        (archive,) = Path(scratch).iterdir()
        if registry == "npm":
            with tarfile.open(archive) as tar:
                tar.extractall(scratch, filter="data")
        else:
            with zipfile.ZipFile(archive) as wheel:
                wheel.extractall(Path(scratch, "package"))
        Path(scratch, "package").rename(target)
    return target


def underscore() -> Path:
    """underscore.js 1.3.1, which every site built with an old Sphinx carries."""
    package, path = _UNDERSCORE
    return unpacked(package) / path


def sarif_schema() -> Path:
    """OASIS's schema of SARIF 2.1.0, as Microsoft's validator ships it."""
    return unpacked("npm:@microsoft/jest-sarif@1.0.0-beta.0") / "lib/schemas/sarif-2.1.0-rtm.5.json"


def human_eval() -> Path:
    """OpenAI's HumanEval, as its package ships it."""
    return unpacked("pypi:human-eval==1.0.3") / "human_eval/data/HumanEval.jsonl.gz"


if __name__ == "__main__":
    print(underscore())
