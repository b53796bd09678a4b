"""Asking a public forge as a stranger would: git sends no credentials, and asks for none.

A project's comment chose the repository, and must not reach a private one through the user's
logins. So git runs without the user's settings and home, bar a proxy, certificates and a mirror.
"""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

import httpx2

from memlens.base.errors import MemlensError
from memlens.packages.citations import CitedRepository, cited_by
from memlens.packages.resolving import Resolved
from memlens.source.git import git

# Before a git URL, this has it fetched in that way.
ANONYMOUS = "anonymous+"
_KEPT_SETTINGS = r"^(http\.(.*\.)?(proxy|sslcainfo|sslcapath|sslbackend)|safe\.directory)$"
_KEPT_VARIABLES = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_HOMES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "CURL_HOME")  # where a .netrc is looked for
# A transfer that is silent for this long is given up.
_TIMEOUT_SECONDS = 120
_MAX_REDIRECTS = 3
_HASH_DIGITS = 40
_LISTING_PATH = "/info/refs?service=git-upload-pack"  # the first thing that git asks for
# What git says when it would have asked for a login. Forges want one for what they do not have.
_WANTS_LOGIN = re.compile(r"could not read Username|Authentication failed|error: 40[13]|not found")


class Remote(NamedTuple):
    """The address to give git, and the variables to run it with."""

    url: str
    environment: dict[str, str]


def anonymous(url: str, scratch: Path) -> Remote:
    """`scratch` is a folder that is in no project, and stands for the user's home."""
    settings = [
        ("http.followRedirects", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", str(_TIMEOUT_SECONDS)),
    ]
    with suppress(MemlensError):  # git fails if there is none
        rows = git(scratch, "config", "-z", "--get-regexp", _KEPT_SETTINGS).split(b"\0")[:-1]
        settings += (os.fsdecode(row).partition("\n")[::2] for row in rows)
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_VARIABLES or not name.startswith(("GIT_", "SSH_", "NETRC"))
    }
    environment |= dict.fromkeys(_HOMES, str(scratch))
    environment |= {
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(scratch.parent),
        "GIT_ALLOW_PROTOCOL": "https:http:file",
        "GIT_CONFIG_COUNT": str(len(settings)),
        "LC_ALL": "C",  # its complaints are read
    }
    for number, (key, value) in enumerate(settings):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return Remote(_mirror_of(url, scratch), environment)


def _mirror_of(url: str, scratch: Path) -> str:
    """Follow the user's `url.*.insteadOf`, unless that leads to ssh or holds a login."""
    for spelling in (url, f"{url}.git"):
        instead = os.fsdecode(git(scratch, "ls-remote", "--get-url", "--", spelling)).strip()
        is_open = os.path.isabs(instead) or re.match(r"file://|https?://[^/@]+/", instead)
        if instead != spelling and is_open:
            return instead
    return url


def reach(url: str, scratch: Path) -> tuple[Remote, set[str]]:
    """Give the way to a repository, and the names of its branches and tags.

    git follows no redirect. One that leads to a repository on a listed forge is followed here.
    """
    for _ in range(_MAX_REDIRECTS + 1):
        remote = anonymous(url, scratch)
        arguments = ("ls-remote", "--heads", "--tags", "--refs", "--", remote.url)
        try:
            listing = git(scratch, *arguments, environment=remote.environment)
        except MemlensError as error:
            if re.search(r"returned error: 30\d", str(error)):
                url = _moved_to(remote.url)
                continue
            if _WANTS_LOGIN.search(str(error)):
                raise MemlensError("It is private or gone. No login is used for a link.") from None
            raise
        names = re.findall(r"\trefs/(?:heads|tags)/(.+)", listing.decode(errors="replace"))
        return remote, set(names)
    raise MemlensError("It redirects too many times.")


def _moved_to(url: str) -> str:
    try:
        with httpx2.stream("GET", url + _LISTING_PATH, timeout=_TIMEOUT_SECONDS) as answer:
            location = answer.headers.get("location", "")
    except httpx2.HTTPError as error:
        raise MemlensError(f"It has moved, and cannot be followed: {error}") from error
    moved = urljoin(url, location).removesuffix(_LISTING_PATH)
    cited = cited_by(moved)
    if not isinstance(cited, CitedRepository) or moved.removesuffix(".git") != cited.url:
        raise MemlensError("It redirects to something other than a repository on a public forge.")
    return moved


def sources_of(links: Sequence[CitedRepository]) -> list[Resolved]:
    """Find the revision that each link to one repository means, and give it as a source."""
    url, found = links[0].url, []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            remote, names = reach(url, scratch := Path(folder))
        except MemlensError as error:
            return [Resolved(url, str(error))]
        for link in links:
            try:
                revision = _revision(link, names, remote, scratch)
                found.append(Resolved(ANONYMOUS + (f"{url}@{revision}" if revision else url)))
            except MemlensError as error:
                found.append(Resolved(f"{url}@{link.place.partition('/')[0]}", str(error)))
    return found


def _revision(link: CitedRepository, names: set[str], remote: Remote, scratch: Path) -> str | None:
    """Give a branch, a tag or a whole hash, or None for the default branch."""
    if matching := [name for name in names if link.path_at(name) is not None]:
        return max(matching, key=len)
    if link.means_head:
        return None
    if not link.commit:
        raise MemlensError("The repository has no such branch or tag now.")
    if len(link.commit) == _HASH_DIGITS:
        return link.commit
    # No server looks up a short hash, so this takes the commits, without their files.
    if not (history := scratch / "history.git").exists():
        clone = ("clone", "--quiet", "--bare", "--template=", "--filter=tree:0", "--", remote.url)
        git(scratch, *clone, history.name, environment=remote.environment)
    commits = git(history, "rev-list", "--all", environment=remote.environment).decode().split()
    if len(whole := [commit for commit in commits if commit.startswith(link.commit)]) != 1:
        raise MemlensError("That short hash is not one commit's, on any branch or tag.")
    return whole[0]
