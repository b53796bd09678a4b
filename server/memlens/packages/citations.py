"""What a comment's link means as a source: a repository on a public forge, a package, or neither.

A comment is untrusted. So the address to fetch is built anew, from a host that is on a list and
from parts that match plain patterns. This module asks nothing of the network.
"""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, unquote, urlsplit

_PART = r"\w[\w.-]*|\.\w[\w.-]*"
_OWNED = rf"(?P<repository>(?:{_PART})/(?:{_PART}))"
_REST = r"(?:/(?P<view>[\w-]+)(?:/(?P<rest>.*))?)?"
# For each host that a link may have, the forge to fetch from and the form of its paths.
_FORGES = {
    "github.com": ("github.com", _OWNED + _REST),
    "raw.githubusercontent.com": ("github.com", rf"{_OWNED}/(?P<rest>.+)"),
    "raw.github.com": ("github.com", rf"{_OWNED}/(?P<rest>.+)"),
    "gist.github.com": (
        "gist.github.com",
        r"(?:[\w-]+/)??(?P<repository>[0-9a-f]{5,32})(?:/(?P<rest>[0-9a-f]{40}))?",
    ),
    # Its groups nest. A dash ends the repository's path, and before that a view's name did.
    "gitlab.com": (
        "gitlab.com",
        rf"(?P<repository>(?:{_PART})(?:/(?:{_PART}))+?)"
        r"(?:(?:/-|(?=/(?:blob|tree|raw|commit|issues|merge_requests)/))"
        r"/(?P<view>[\w-]+)(?:/(?P<rest>.*))?)?",
    ),
    "bitbucket.org": ("bitbucket.org", _OWNED + _REST),
    "codeberg.org": ("codeberg.org", _OWNED + _REST),
    "git.sr.ht": ("git.sr.ht", rf"(?P<repository>~[\w-]+/(?:{_PART})){_REST}"),
    "go.googlesource.com": ("go.googlesource.com", r"(?P<repository>\w+)(?:/\+/(?P<rest>.+))?"),
    "cs.opensource.google": (
        "go.googlesource.com",
        r"go/(?:x/)?(?P<repository>\w+)(?:/\+/(?P<rest>.+))?",
    ),
}
# The pages whose path goes on with a revision.
_VIEWS = ("blob", "tree", "raw", "src", "blame", "commit", "commits")
# GitHub's own pages, which look like an owner's.
_NOT_OWNERS = ("orgs", "users", "topics", "sponsors", "marketplace", "advisories", "apps")
_REVISION = re.compile(r"\w[\w.+@-]*")
_VERSION = r"(?P<version>\d[\w.+-]*)"
_SEMANTIC = r"(?P<version>\d+\.\d+\.\d+[\w.+-]*)"
_NPM = r"(?P<name>(?:@\w[\w.-]*/)?\w[\w.-]*)"
_CRATE = r"(?P<name>\w[\w-]*)"
# Each row has hosts, the type of their packages, and the form of a page's path.
_PACKAGE_PAGES = (
    ("npmjs.com npmjs.org", "npm", rf"package/{_NPM}(?:/v/{_SEMANTIC})?"),
    ("unpkg.com", "npm", rf"(?:browse/)?{_NPM}(?:@{_SEMANTIC})?(?:/(?P<path>.*))?"),
    ("cdn.jsdelivr.net", "npm", rf"npm/{_NPM}(?:@{_SEMANTIC})?(?:/(?P<path>.*))?"),
    ("pypi.org pypi.python.org", "pypi", rf"(?:project|pypi)/(?P<name>\w[\w.-]*)(?:/{_VERSION})?"),
    ("crates.io", "cargo", rf"crates/{_CRATE}(?:/{_SEMANTIC})?"),
    ("docs.rs", "cargo", rf"crate/{_CRATE}(?:/(?:{_SEMANTIC}|latest)(?:/source/(?P<path>.*))?)?"),
    (
        "docs.rs",
        "cargo",
        rf"(?!crate/){_CRATE}(?:/(?:{_SEMANTIC}|latest)(?:/src/\w+/(?P<page>.+)\.html|/.*)?)?",
    ),
    ("rubygems.org", "gem", rf"gems/(?P<name>\w[\w.-]*)/versions/{_VERSION}"),
    (
        "pkg.go.dev",
        "golang",
        r"(?P<name>\w[\w-]*\.[\w.-]+(?:/\w[\w.~-]*)*)@(?P<version>v\d+\.\d+\.\d+[\w.+-]*)"
        r"(?:/(?P<path>.*))?",
    ),
)
_PACKAGE_HOSTS = {host for hosts, *_ in _PACKAGE_PAGES for host in hosts.split()}
_LINES = re.compile(r"(?:L|l=|lines-)?(\d{1,7})(?:C\d+)?(?:[-:]L?(\d{1,7})(?:C\d+)?)?")


@dataclass(frozen=True)
class CitedRepository:
    """`place` is a revision and then a path. Only the forge knows where a branch's name ends."""

    url: str
    place: str = ""
    lines: tuple[int, int] | None = None

    def path_at(self, revision: str) -> str | None:
        """Give the rest of its place, if that begins with this branch or tag."""
        if f"{self.place}/".startswith(f"{revision}/"):
            return self.place[len(revision) + 1 :]
        return None

    @property
    def commit(self) -> str | None:
        """The start of its place, if that looks like a commit's hash, whole or short."""
        first = self.place.partition("/")[0].lower()
        return first if re.fullmatch(r"[0-9a-f]{6,40}", first) else None

    @property
    def means_head(self) -> bool:
        """Whether the default branch will do, if no branch has the name. Many were renamed."""
        return self.place.partition("/")[0] in ("", "HEAD", "master", "main")


@dataclass(frozen=True)
class CitedPackage:
    """A package, at its latest release if the link gives no version."""

    kind: str
    name: str
    version: str | None = None
    path: str = ""
    lines: tuple[int, int] | None = None

    @property
    def purl(self) -> str:
        return f"pkg:{self.kind}/{quote(self.name)}" + f"@{quote(self.version or '')}".rstrip("@")


@dataclass(frozen=True)
class NotFetched:
    """Why a link is not followed."""

    reason: str


Cited = CitedRepository | CitedPackage | NotFetched


def cited_by(link: str) -> Cited:
    try:
        parts = urlsplit(link)
    except ValueError:
        return NotFetched("not a valid address")
    # With a login or a port in it, this is on no list.
    host = parts.netloc.lower().removeprefix("www.")
    path = unquote(parts.path).strip("/")
    if host in ("go.dev", "golang.org") and path.startswith(
        "src/"
    ):  # Go's own source, as it is now
        host, path = "github.com", f"golang/go/blob/HEAD/{path}"
    if re.search(r"(?:^|\.)(?:stackoverflow|stackexchange)\.com$", host):
        return NotFetched("a post on Stack Overflow or Stack Exchange, whose licence is known")
    is_known = parts.netloc.isascii() and (host in _FORGES or host in _PACKAGE_HOSTS)
    if parts.scheme not in ("http", "https") or not is_known:
        return NotFetched("not a well-known public forge or registry")
    if not path.isprintable() or {".", ".."} & set(path.split("/")):
        return NotFetched("not a plain path")
    if host in _FORGES:
        return _repository(host, path, parts)
    return _package(host, path, parts)


def _repository(host: str, path: str, parts: SplitResult) -> Cited:
    forge, pattern = _FORGES[host]
    line = ""
    if host == "cs.opensource.google":  # REVISION:PATH;l=10
        path, _, line = path.replace(":", "/", 1).partition(";")
    match = re.fullmatch(pattern, path, re.ASCII)
    if not match or (host == "github.com" and path.partition("/")[0] in _NOT_OWNERS):
        return NotFetched("a forge's page that names no repository")
    view, place = match.groupdict().get("view"), (match["rest"] or "").strip("/")
    if view == "releases" and place.startswith("tag/"):
        place = place.removeprefix("tag/")
    elif view == "pull" and (commit := re.fullmatch(r"\d+/commits/([0-9a-f]{40})", place)):
        place = commit[1]
    elif view and view not in _VIEWS:
        return NotFetched("a proposed change, an issue or another page that names no revision")
    place = re.sub(r"^refs/(?:heads|tags)/", "", place)
    if host == "codeberg.org":
        place = re.sub(r"^(?:branch|tag|commit)/", "", place)
    if host == "git.sr.ht":
        place = place.replace("/item/", "/", 1)
    if view == "commit":
        place = re.sub(r"\.(?:patch|diff)$", "", place)
    if place and not _REVISION.fullmatch(place.partition("/")[0]):
        return NotFetched("not a plain revision")
    url = f"https://{forge}/{match['repository'].removesuffix('.git')}"
    return CitedRepository(url, place, _lines(parts.fragment or line.partition(";")[0]))


def _package(host: str, path: str, parts: SplitResult) -> Cited:
    for hosts, kind, pattern in _PACKAGE_PAGES:
        if host in hosts.split() and (match := re.fullmatch(pattern, path, re.ASCII)):
            found = match.groupdict()
            file = f"src/{found['page']}" if found.get("page") else found.get("path") or ""
            return CitedPackage(kind, found["name"], found["version"], file, _lines(parts.fragment))
    # Without a version the module is not sure, but its repository is.
    if host == "pkg.go.dev" and (match := re.match(r"github\.com/[^/@]+/[^/@]+", path)):
        return cited_by(f"https://{match[0]}")
    return NotFetched("a registry's page that names no one release")


def _lines(fragment: str) -> tuple[int, int] | None:
    if not (match := _LINES.fullmatch(fragment)):
        return None
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    return (first, last) if first else None
