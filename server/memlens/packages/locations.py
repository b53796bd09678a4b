"""From what a user names to a package that can be read: fetching it, where that is needed."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.packages import anonymous_git, registries
from memlens.packages.archives import members
from memlens.packages.package import Package, SourceMetadata, Unreachable, printable
from memlens.packages.training_data import TrainingData
from memlens.packages.trees import Tree
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.git import Submodule, archive_revision, remotes, submodules
from memlens.source.manifests import project_key
from memlens.source.records.containers import container_of
from memlens.syntax.languages import is_source

_T = TypeVar("_T")

# Enough to hide a registry's delay, and few enough to be polite to it.
_DOWNLOADS_AT_ONCE = 4
_GIT = re.compile(r"(?:git\+)?((?:\w+://[^/]*/|[\w.-]+@[\w.-]+:)[^@]*)(?:@(.+))?")
_ARCHIVE = re.compile(
    r"(.*?)(?:[-_]v?(\d[\w.+]*?))?(\.tar(?:\.\w+)?|\.t[gbx]z|\.zip|\.whl|\.jar|\.gem|\.crate)"
)


class Checkout(Tree):
    """A folder or a git revision, which may lack its submodules.

    They are named and not fetched, since a repository must not choose what memlens downloads.
    """

    def __init__(self, about: SourceMetadata, path: Path, absent: Sequence[Submodule]) -> None:
        super().__init__(about, path)
        self.omissions = [_omission(about, submodule) for submodule in absent]


def _omission(about: SourceMetadata, submodule: Submodule) -> str:
    sentence = f"The submodule {submodule.path} of {about.name} was left out."
    url = submodule.url or ""
    if about.kind == "folder":
        return f"{sentence} Check it out, and add the folder again."
    if _GIT.fullmatch(url):
        return f"{sentence} Add it as a source of its own: {location_of(url)}@{submodule.commit}"
    return f"{sentence} Add its repository, at {submodule.commit}, as a source of its own."


def _is_local(source: str) -> bool:
    """A project must not answer for a package or a link with a folder or a symlink of that name."""
    return not source.startswith(("pkg:", anonymous_git.ANONYMOUS)) and os.path.lexists(source)


def location_of(source: str) -> str:
    """Spell a source the same way each time, and without any password."""
    if _is_local(source):
        return printable(os.path.abspath(source))
    if source.startswith("pkg:"):
        try:
            return registries.parse(source)._replace(qualifiers={}).to_string()
        except MemlensError:
            pass
    return printable(re.sub(r"(?<=://)[^/]*@", "", source.removeprefix(anonymous_git.ANONYMOUS)))


def fetched(
    sources: Iterable[str], folder: Path, licences: Mapping[str, str | None] | None = None
) -> Iterator[Package]:
    """Open each source in turn, while the next few download into `folder`.

    `licences` has those that the user stated, by source.
    """
    stated, pool = licences or {}, ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        futures = (pool.submit(_opened, source, folder, stated.get(source)) for source in sources)
        yield from (future.result() for future in read_ahead(futures, _DOWNLOADS_AT_ONCE))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read_ahead(items: Iterable[_T], count: int) -> Iterator[_T]:
    """Give each item only once `count` more have been taken, so that work on those has begun."""
    waiting: deque[_T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def _opened(source: str, folder: Path, licence: str | None) -> Package:
    about = SourceMetadata(
        location_of(source), "archive", "", stated_licence=licence, has_all_languages=True
    )
    try:
        folder /= hashlib.sha256(about.location.encode()).hexdigest()[:24]  # two may share a file
        folder.mkdir(exist_ok=True)
        if _is_local(source):
            return _local(about, Path(os.path.abspath(source)))
        if source.startswith("pkg:"):
            return _package(about, source, folder)
        if source.startswith("http") and _ARCHIVE.fullmatch(path := urlsplit(source).path):
            archive = registries.download(source, folder, Path(path).suffix)
            return Tree(_named_as(about, Path(path).name), archive)
        if match := _GIT.fullmatch(source.removeprefix(anonymous_git.ANONYMOUS)):
            remote = anonymous_git.Remote(match[1], dict(os.environ))
            if source.startswith(anonymous_git.ANONYMOUS):
                remote, _ = anonymous_git.reach(match[1], folder)
            return _repository(about, match[1], match[2] or "HEAD", remote, folder)
        raise MemlensError("It is no file, folder, git URL or package URL.")
    except (MemlensError, OSError, ValueError) as error:
        return Unreachable(about.location, error)


def _local(about: SourceMetadata, path: Path) -> Package:
    name = printable(path.name)
    if path.is_dir() or is_source(name):
        names = tuple(map(project_key, remotes(path)))
        about = replace(about, kind="folder", name=name, names=names)
        return Checkout(about, path, _absent_submodules(path))
    if not path.is_file():
        raise MemlensError("It is not a regular file.")
    if container_of(name):
        return TrainingData(replace(about, kind="training data", name=name), path)
    return Tree(_named_as(about, name), path)


def _absent_submodules(folder: Path) -> list[Submodule]:
    try:
        return [s for s in submodules(folder, "HEAD") if not any((folder / s.path).glob("*"))]
    except MemlensError:  # it is in no repository, or in one without a commit
        return []


def _named_as(about: SourceMetadata, filename: str) -> SourceMetadata:
    match = _ARCHIVE.fullmatch(filename)
    return (
        replace(about, name=match[1], version=match[2]) if match else replace(about, name=filename)
    )


def _package(about: SourceMetadata, source: str, folder: Path) -> Package:
    purl, archive = registries.download_package(registries.parse(source), folder)
    purl = purl._replace(qualifiers={})
    if purl.type == "nuget":
        _require_source(archive)
    has_scope = purl.namespace and purl.type in ("npm", "golang")
    about = replace(
        about,
        location=purl.to_string(),
        kind="package",
        name=f"{purl.namespace}/{purl.name}" if has_scope else purl.name,
        version=purl.version,
        purl=purl._replace(subpath=None).to_string(),
    )
    return Tree(about, archive, purl.subpath or "")


def _require_source(archive: Path) -> None:
    """Most NuGet packages hold only compiled code, and some say where its source is."""
    advice = "Add its repository instead."
    for member in members(archive):
        # Scripts that install a package are not what it is made of.
        if is_source(member.path) and not member.path.lower().startswith("tools/"):
            return
        if member.path.endswith(".nuspec") and member.size < MAX_SEARCHED_BYTES:
            tag = "".join(re.findall(r"<repository\b[^>]*", member.read().decode(errors="replace")))
            if url := re.search(r'''\burl="(https://[\w./~-]+)"''', tag):
                commit = "".join(f"@{c}" for c in re.findall(r'\bcommit="([0-9a-f]{40})"', tag))
                advice = f"It names its repository, which you can add instead: {url[1]}{commit}"
    raise MemlensError(f"This NuGet package has no source code, only what was built. {advice}")


def _repository(
    about: SourceMetadata, url: str, revision: str, remote: anonymous_git.Remote, folder: Path
) -> Package:
    archive = folder / "files.tar"
    commit, absent = archive_revision(remote.url, revision, archive, remote.environment)
    name = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    version = commit[:12] if revision in ("HEAD", commit) else revision
    about = replace(about, kind="git", name=printable(name), version=version)
    return Checkout(about, archive, absent)
