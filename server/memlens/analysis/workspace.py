"""The files and units that an audit covers, read a slice ahead of the work on them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from memlens.analysis.narrowing import narrowed_to_new
from memlens.analysis.ordering import Rank, rank_for
from memlens.analysis.skipping import skips
from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.config.settings import Settings
from memlens.source.changes import Change, as_file
from memlens.source.discovery import Skipped, discover, repository_root
from memlens.source.scope import EXCLUDED, PACKAGES, Scope, why_generated
from memlens.syntax.foreign import is_configuration
from memlens.syntax.outline import Document, Outline, is_code, read_outlines

SLICE_BYTES = 1_500_000
# Slices double from this size. The models start early, and an interrupted audit has results.
_FIRST_SLICE_BYTES = 25_000


@dataclass(frozen=True)
class Slice:
    """The files that are read, and then examined, together."""

    documents: Sequence[Document]
    skipped: Sequence[Skipped]
    before: float  # the share of the workspace in earlier slices
    share: float


class Workspace:
    """The files of one audit. With a change, `paths` only narrow it down.

    `unchanged` adds the named files that the change did not touch. With `is_wary`, a model scores
    those that the change marks as generated. `content` stands for the one file that is named.
    `scope_of` gives the patterns of a folder's project, where there may be several.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        settings: Settings,
        change: Change | None = None,
        *,
        scope_of: Callable[[Path], Scope] | None = None,
        unchanged: bool = False,
        is_wary: bool = False,
        content: bytes | None = None,
    ) -> None:
        self._content = content
        self.order: dict[str, int] = {}  # of the paths in a report, once `slices` has begun
        self.is_on_disk = content is None and not (change and change.staged)
        if change and unchanged:
            named = {_absolute(path): () for path in paths if path.is_file()}
            change = replace(change, files={**named, **change.files})
        self.paths, self.change, self._is_wary = paths, change, is_wary
        self._named = set() if change else set(paths)
        self.home = home_of(paths, change)
        self._include, self._secrets = settings.include, settings.secrets
        whole = scope_for(settings, repository_root(self.home), paths, change)
        self._scope_of = scope_of or (lambda _folder: whole)
        self._scope = self._scope_of(self.home if os.path.isdir(self.home) else self.home.parent)
        self._tops = {change.root} if change else set(paths)
        self._holds_packages = cache(self._is_in_packages)

    def files(self) -> Iterator[Path | Skipped]:
        if self._content is not None:
            return iter(self.paths)
        if self.change:
            return self._within_inner_projects(self._changed_files(self.change), self._scope)
        found: dict[str, Path | Skipped] = {}
        for path in self.paths:
            scope = self._scope_of(path if os.path.isdir(path) else path.parent)
            for item in self._within_inner_projects(discover([path], self.wants, scope), scope):
                found.setdefault(
                    os.path.realpath(item) if isinstance(item, Path) else item.path, item
                )
        return iter(found.values())

    def _within_inner_projects(
        self, items: Iterable[Path | Skipped], outer: Scope
    ) -> Iterator[Path | Skipped]:
        """Apply the patterns of each project that lies inside the one whose files these are."""
        excluded: set[Path] = set()
        for item in items:
            path = item if isinstance(item, Path) else Path(item.path)
            scope = self._scope_of(path.parent)
            if scope is outer:
                yield item
            elif places := [
                p for p in (path, *path.parents) if scope.excludes(p, is_folder=p != path)
            ]:
                if places[-1] not in excluded:
                    excluded.add(places[-1])
                    yield Skipped(str(places[-1]), EXCLUDED)
            elif scope.includes(path):
                yield item

    def wants(self, path: Path) -> bool:
        return is_code(path) or (self._secrets and is_configuration(path.name))

    def read(self, path: Path) -> list[Outline]:
        if self._content is not None:
            with as_file(path.name, self._content) as file:
                return read_outlines(file)
        if self.change is None:
            outlines = read_outlines(path)
            return outlines if path in self._named else self._marked(path, outlines)
        path = _absolute(path)
        versions = [
            self._marked(before, read_outlines(copy))
            for before, copy in self.change.earlier(path)
            # Code that leaves an excluded folder is new to audits.
            if (scope := self._scope_of(before.parent)).includes(before)
            and not scope.excludes(before, is_folder=False)
            and not self._scope.excludes(before, is_folder=False)
        ]
        outlines = read_outlines(self.change.later(path))
        if not self._is_wary or any(old.problem for version in versions for old in version):
            outlines = self._marked(path, outlines)
        return narrowed_to_new(outlines, versions)

    def _marked(self, path: Path, outlines: list[Outline]) -> list[Outline]:
        """Have models pass over what is generated or installed. It is still searched for copies."""
        marked = []
        for outline in outlines:
            reason = None
            if outline.is_searchable and self._holds_packages(path.parent):
                reason = PACKAGES
            elif outline.language and not outline.problem and not outline.cell:
                reason = why_generated(path.name, outline.text)
            marked.append(outline.unscored(reason) if reason else outline)
        return marked

    def _is_in_packages(self, folder: Path) -> bool:
        if folder in self._tops or folder == folder.parent:
            return False
        is_top_of_packages = self._scope_of(folder).why_only_tracked(folder) == PACKAGES
        return is_top_of_packages or self._holds_packages(folder.parent)

    def _skips(self, path: Path, outline: Outline) -> list[Skipped]:
        is_named = path in self._named and not self._secrets  # which are sought in any text
        return skips(str(path), outline, is_named=is_named, secrets=self._secrets)

    def _with_pattern(self, skipped: Skipped) -> Skipped:
        """Add how to exclude what could not be searched. No pattern excludes a named path."""
        path = Path(skipped.path)
        if skipped.effect != "not_searched" or path in self._named:
            return skipped
        return replace(skipped, exclude=self._scope_of(path.parent).pattern_for(path))

    def slices(self, rank: Rank | None = None) -> Iterator[Slice]:
        """Give the files by their rank. A thread parses one slice ahead of the caller."""
        items = list(self.files())
        self.order = {str(getattr(item, "path", item)): n for n, item in enumerate(items)}
        groups: list[list[Path | Skipped]] = [[]]
        sizes = [0]
        for item in sorted(items, key=rank or rank_for(None), reverse=True):
            if sizes[-1] > min(SLICE_BYTES, _FIRST_SLICE_BYTES << (len(sizes) - 1)):
                groups.append([])
                sizes.append(0)
            groups[-1].append(item)
            if isinstance(item, Path) and (stamp := file_stamp(item)):
                sizes[-1] += min(stamp.size, SLICE_BYTES)
        if (
            self._include
            and not self.change
            and not any(isinstance(i, Path) for g in groups for i in g)
        ):
            raise MemlensError(f"No source file here matches {' or '.join(self._include)}.")
        total = sum(sizes) or 1

        def read(number: int) -> Slice:
            documents: list[Document] = []
            skipped: list[Skipped] = []
            for item in groups[number]:
                if isinstance(item, Skipped):
                    skipped.append(item)
                    continue
                for outline in self.read(item):
                    documents.append(Document(item, outline))
                    skipped += self._skips(item, outline)
            skipped = [*map(self._with_pattern, skipped)]
            return Slice(documents, skipped, sum(sizes[:number]) / total, sizes[number] / total)

        current = read(0)
        with ThreadPoolExecutor(1) as reader:
            for number in range(1, len(groups)):
                coming = reader.submit(read, number)
                yield current
                current = coming.result()
        yield current

    def _changed_files(self, change: Change) -> Iterator[Path | Skipped]:
        wanted = {path.resolve() if path.is_dir() else _absolute(path) for path in self.paths}
        for path in wanted:
            if not path.is_relative_to(change.root):
                raise MemlensError(
                    f"--diff reads one repository, and {path} is outside {change.root}."
                )
        for file in change.files:
            if wanted.isdisjoint((file, *file.parents)) or not change.has(file):
                continue
            if not change.staged and os.path.exists(file / ".git"):
                yield Skipped(str(shown(file)), "another repository; audit it by itself")
                continue
            # Without a suffix, its first line says what it is.
            is_wanted = self.wants(file if file.suffix else change.later(file))
            if is_wanted and self._scope.includes(file):
                reason = self._reason_to_skip(change, file)
                yield Skipped(str(shown(file)), reason) if reason else shown(file)

    def _reason_to_skip(self, change: Change, file: Path) -> str | None:
        folders = [folder for folder in file.parents if change.root in folder.parents]
        if any(self._scope.excludes(place, is_folder=place != file) for place in (file, *folders)):
            return EXCLUDED
        if file not in change.untracked:
            return None
        return next(filter(None, map(self._scope.why_only_tracked, folders)), None)


def scope_for(
    settings: Settings, root: Path | None, paths: Sequence[Path], change: Change | None
) -> Scope:
    """A project's patterns start from its root, or without one from the folders at hand."""
    bases = [root] if root else [Path(), *(path for path in paths if path.is_dir())]
    bases = [base.resolve() for base in bases] if change else bases
    return Scope(bases, settings.include, settings.exclude, vendored=settings.vendored)


def home_of(paths: Sequence[Path], change: Change | None) -> Path:
    """Where the search for settings starts. Which file a hook names first must not matter."""
    if change and not (len(paths) == 1 and paths[0].is_dir()):
        return change.root
    return paths[0] if paths else Path()


def shown(file: Path) -> Path:
    here = Path.cwd()
    return file.relative_to(here) if here in file.parents else file


def _absolute(file: Path) -> Path:
    """As git names it: a link is itself, and not what it leads to."""
    return file.parent.resolve() / file.name
