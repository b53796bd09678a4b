"""What a project's git repository says about which sources are its releases."""

import os
import re
from functools import cached_property
from pathlib import Path

from memlens.base.errors import MemlensError, Unscorable
from memlens.source.decoding import decode
from memlens.source.git import git, remotes

_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^@/]*@)?(?:www\.)?([^/:]*)(?::\d+(?=/))?[:/]+([^@#?]*)")
_SHORTHAND = re.compile(r"(?:github:)?([\w-]+/[\w.-]+)")  # npm's, for a repository on GitHub
_COMMIT = re.compile(r"[0-9a-f]{12,64}")


def repository_address(url: str) -> str:
    """Spell a repository's URL as host/path, whatever its scheme, user or revision."""
    if shorthand := _SHORTHAND.fullmatch(url):
        url = f"github.com/{shorthand[1]}"
    match = _ADDRESS.match(url.lower())
    return f"{match[1]}/{match[2].rstrip('/').removesuffix('.git')}" if match else url


class Repository:
    """The repository at a root folder. If there is none, or git refuses it, it has no evidence."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def address(self) -> str | None:
        """Where it was cloned from."""
        urls = remotes(self._root)
        return repository_address(urls[0]) if urls else None

    def files(self) -> list[str]:
        """List the files that git tracks or would add."""
        listing = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return listing.split("\0")[:-1]

    def has_commit(self, version: str) -> bool:
        return bool(_COMMIT.fullmatch(version)) and self._is_in_history(version)

    def tag_of(self, version: str) -> str | None:
        """Find the tag of a version: 1.2, v1.2, name-1.2 or name@1.2."""
        number = re.escape(version.removeprefix("v")).replace(r"\.", "[._]")
        pattern = re.compile(rf"refs/tags/(?:.*[a-zA-Z][\w]*[-_@/])?[vV]?{number}")
        return next(
            (tag for tag in self._tags if pattern.fullmatch(tag) and self._is_in_history(tag)),
            None,
        )

    def files_at(self, revision: str) -> list[str]:
        return self._git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")[:-1]

    def text_at(self, revision: str, path: str) -> str:
        """Give a file's text, or nothing if it is absent or binary."""
        try:
            return decode(git(self._root, "cat-file", "blob", f"{revision}:{path}"))
        except (MemlensError, Unscorable):
            return ""

    def _is_in_history(self, revision: str) -> bool:
        """Whether a revision began as HEAD did. A fetched library, or a subtree, did not."""
        return bool(self._root_commit) and self._first_commit(revision) == self._root_commit

    @cached_property
    def _root_commit(self) -> str:
        return self._first_commit("HEAD")

    @cached_property
    def _tags(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname)", "refs/tags").split()

    def _first_commit(self, revision: str) -> str:
        return self._git("rev-list", "--first-parent", "--max-parents=0", revision, "--")

    def _git(self, *arguments: str) -> str:
        """Give what git prints, or nothing if it fails."""
        if not os.path.exists(self._root / ".git"):
            return ""
        try:
            return os.fsdecode(git(self._root, *arguments))
        except MemlensError:
            return ""
