"""Which reader a file that names dependencies goes to."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase, translate
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.packages.bills import read_bill
from memlens.packages.ecosystems import (
    cargo,
    gem,
    golang,
    gradle,
    maven,
    npm,
    nuget,
    pypi,
    pypi_locks,
)
from memlens.packages.ecosystems.common import Dependency, Member, Mentions, Unread
from memlens.packages.ecosystems.unread import UNREAD, UNREAD_IN_FOLDERS

_Reader = tuple[str, Callable[[Path], Mentions]]  # the type of its package URLs, and the function

# By patterns of file names. One with a slash has the name of the file's folder too.
_READERS: dict[str, _Reader] = {
    "requirements*.txt": ("pypi", pypi.requirements),
    "*[-_.]requirements.txt": ("pypi", pypi.requirements),
    "requirements/*.txt": ("pypi", pypi.requirements),
    "requirements*.in": ("pypi", pypi.requirements),
    "requirements*.lock": ("pypi", pypi.requirements),
    "pyproject.toml": ("pypi", pypi.pyproject),
    "uv.lock": ("pypi", pypi_locks.uv_lock),
    "poetry.lock": ("pypi", pypi_locks.poetry_lock),
    "pdm.lock": ("pypi", pypi_locks.pdm_lock),
    "pylock*.toml": ("pypi", pypi_locks.pylock),
    "Pipfile": ("pypi", pypi.pipfile),
    "Pipfile.lock": ("pypi", pypi_locks.pipfile_lock),
    "package.json": ("npm", npm.manifest),
    "package-lock.json": ("npm", npm.npm_lock),
    "npm-shrinkwrap.json": ("npm", npm.npm_lock),
    "yarn.lock": ("npm", npm.yarn_lock),
    "pnpm-lock.yaml": ("npm", npm.pnpm_lock),
    "bun.lock": ("npm", npm.bun_lock),
    "Cargo.lock": ("cargo", cargo.cargo_lock),
    "Cargo.toml": ("cargo", cargo.manifest),
    "go.mod": ("golang", golang.go_mod),
    "Gemfile.lock": ("gem", gem.gemfile_lock),
    "*.gemfile.lock": ("gem", gem.gemfile_lock),
    "gems.locked": ("gem", gem.gemfile_lock),
    "pom.xml": ("maven", maven.pom),
    "gradle.lockfile": ("maven", gradle.lock),
    "build.gradle": ("maven", gradle.script),
    "build.gradle.kts": ("maven", gradle.script),
    "packages.lock.json": ("nuget", nuget.packages_lock),
    "packages.config": ("nuget", nuget.packages_config),
    "*.[cf]sproj": ("nuget", nuget.csproj),
    "*.vbproj": ("nuget", nuget.csproj),
    **{pattern: ("", read) for pattern, read in UNREAD.items()},
}
_IN_FOLDERS = _READERS | {pattern: ("", read) for pattern, read in UNREAD_IN_FOLDERS.items()}
# One pass over a name, which rules out nearly every file.
_ANY_NAME = re.compile("|".join(translate(pattern.rpartition("/")[2]) for pattern in _IN_FOLDERS))


def is_readable(file: Path) -> bool:
    """Whether there is anything to say of a file that is found in a folder."""
    return bool(_ANY_NAME.match(file.name) and _reader(file, _IN_FOLDERS))


def read_file(file: Path, *, is_named: bool) -> Iterator[tuple[str, Dependency | Member | Unread]]:
    """Give what it says, each item with its type of package.

    A file that the user named may be a bill of materials, under any name.
    """
    if reader := _reader(file, _READERS if is_named else _IN_FOLDERS):
        kind, read = reader
        return ((kind, item) for item in read(file))
    if (items := read_bill(file)) is None:
        raise MemlensError(
            f"{file} is no CycloneDX document (JSON or XML) or SPDX document (JSON or tag-value), "
            f"and is none of {', '.join(name for name, (kind, _) in _READERS.items() if kind)}."
        )
    return items


def _reader(file: Path, readers: dict[str, _Reader]) -> _Reader | None:
    in_folder = f"{file.parent.name}/{file.name}"
    for pattern, reader in readers.items():
        if fnmatchcase(in_folder if "/" in pattern else file.name, pattern):
            return reader
    return None
