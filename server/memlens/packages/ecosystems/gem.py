"""Ruby's gems."""

import re
from pathlib import Path

from memlens.packages.checksums import from_hex
from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Mentions,
    existing,
    text_of,
)

_ORIGINS = {"GEM": None, "PATH": LOCAL, "GIT": REMOTE}


def user_registries() -> list[str]:
    """Give the sources that `gem sources --add` has written."""
    files = existing(Path.home() / ".gemrc", Path.home() / ".config/gem/gemrc")
    listed = re.compile(r"""^ *- ["']?(https?://[^\s"']+)""", re.MULTILINE)
    return [url for file in files for url in listed.findall(text_of(file))]


def gemfile_lock(file: Path) -> Mentions:
    text = text_of(file)
    # One for a platform's build has the platform after its version, and so is never looked up.
    listed = dict(re.findall(r"^  (\S+ \(\S+\)) (sha\d+=\S+)", text, re.MULTILINE))
    for section in re.split(r"\n(?=\S)", text):
        heading = section.partition("\n")[0].strip()
        if heading in _ORIGINS:
            remotes = tuple(re.findall(r"^  remote: (\S+)", section, re.MULTILINE))
            for name, version in re.findall(r"^ {4}(\S+) \(([^-)]+)", section, re.MULTILINE):
                checksums = from_hex(*listed.get(f"{name} ({version})", "").split(","))
                origin = _ORIGINS[heading]
                yield Dependency(
                    name, version, remotes, origin, is_locked=True, checksums=checksums
                )
