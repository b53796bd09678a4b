"""The files and units that an audit covers, read a slice ahead of the work on them."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.config.settings import Settings, project_file
from memlens.detectors.secrets.detector import MAX_CHARACTERS
from memlens.source.changes import Change, as_file
from memlens.source.discovery import Skipped, discover, repository_root
from memlens.source.scope import Scope, why_generated
from memlens.syntax.blocks import Block
from memlens.syntax.foreign import is_configuration
from memlens.syntax.outline import NOT_READ, Document, Outline, is_code, read_outlines
from memlens.syntax.units import MAX_LINE_LENGTH, Unit

SLICE_BYTES = 1_500_000
# Slices double from this size. The models start early, and an interrupted audit has results.
_FIRST_SLICE_BYTES = 25_000


@dataclass(frozen=True)
class Slice:
    documents: Sequence[Document]
    skipped: Sequence[Skipped]
    before: float  # the share of the workspace in earlier slices
    share: float


class Workspace:
    """With a change, `paths` only narrow it down, and nothing is audited for being named.

    `unchanged` adds the named files that the change did not touch, and `is_wary` those that it
    marks as generated. `content` stands for the one file that is named.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        settings: Settings,
        change: Change | None = None,
        *,
        unchanged: bool = False,
        is_wary: bool = False,
        content: bytes | None = None,
    ) -> None:
        self._content = content
        self.order: dict[str, int] = {}  # of the paths in a report, once `slices` has begun
        self.is_on_disk = content is None and not (change and change.staged is not None)
        if change and unchanged:
            named = dict.fromkeys(_absolute(path) for path in paths if path.is_file())
            change = replace(change, files=named | dict(change.files))
        self.paths, self.change, self._is_wary = paths, change, is_wary
        self._named = set() if change else set(paths)
        self.home = home_of(paths, change)
        project = project_file(self.home)
        top = project.parent if project else repository_root(self.home)
        bases = [top] if top else [Path(), *(path for path in paths if path.is_dir())]
        bases = [base.resolve() for base in bases] if change else bases
        self._include, self._secrets = settings.include, settings.secrets
        self._scope = Scope(bases, settings.include, settings.exclude, vendored=settings.vendored)

    def files(self) -> Iterator[Path | Skipped]:
        if self._content is not None:
            return iter(self.paths)
        if self.change is None:
            return discover(self.paths, self.wants, self._scope)
        return self._changed_files(self.change)

    def wants(self, path: Path) -> bool:
        return is_code(path) or (self._secrets and is_configuration(path.name))

    def read(self, path: Path) -> list[Outline]:
        with self._now(path) as file:
            outlines = read_outlines(file)
        if (
            path not in self._named
            and outlines
            and (reason := self._passed_over(path, outlines[0]))
        ):
            outlines = [replace(outlines[0], functions=(), problem=reason)]
        if self.change is None:
            return outlines
        before = self._audited_before(self.change, _absolute(path))
        known = {function.fingerprint for outline in before for function in outline.functions}
        earlier = "\n".join(outline.text for outline in before)
        lines = set(map(str.strip, earlier.split("\n")))

        def is_changed(unit: Unit) -> bool:
            if isinstance(unit, Block):  # its edges may move while its lines stay
                return not lines.issuperset(filter(None, map(str.strip, unit.text.split("\n"))))
            return unit.fingerprint not in known

        return [outline.narrowed(is_changed, earlier) for outline in outlines]

    def _now(self, path: Path) -> AbstractContextManager[Path]:
        if self._content is not None:
            return as_file(path.name, self._content)
        return self.change.later(_absolute(path)) if self.change else nullcontext(path)

    def skips(self, path: Path, outline: Outline) -> list[Skipped]:
        is_named = path in self._named and not self._secrets  # which are sought in any text
        return skips(str(path), outline, is_named=is_named, secrets=self._secrets)

    def _passed_over(self, path: Path, outline: Outline) -> str | None:
        reason = _why_generated(path, outline)
        if reason and self._is_wary and self.change:
            with self.change.earlier(_absolute(path)) as copy:
                was = copy and any(_why_generated(copy, own) for own in read_outlines(copy))
            return reason if was else None
        return reason

    def slices(self) -> Iterator[Slice]:
        """Give what was changed last first. A thread parses one slice ahead of the caller."""
        items = list(self.files())
        self.order = {str(getattr(item, "path", item)): n for n, item in enumerate(items)}
        groups: list[list[Path | Skipped]] = [[]]
        sizes = [0]
        for item in sorted(items, key=modified, reverse=True):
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
                    skipped += self.skips(item, outline)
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
            if os.path.exists(file / ".git"):
                yield Skipped(str(shown(file)), "another repository; audit it by itself")
            elif self.wants(file) and self._scope.includes(file):
                reason = self._reason_to_skip(change, file)
                yield Skipped(str(shown(file)), reason) if reason else shown(file)

    def _reason_to_skip(self, change: Change, file: Path) -> str | None:
        places = (place for place in (file, *file.parents) if change.root in place.parents)
        reasons = (self._scope.reason_to_skip(place, is_folder=place != file) for place in places)
        return next(filter(None, reasons), None)

    def _audited_before(self, change: Change, file: Path) -> list[Outline]:
        """Code that leaves an excluded folder, or a generated file, is new to audits."""
        before = change.root / (change.files[file] or "")
        with change.earlier(file) as copy:
            if not copy or self._reason_to_skip(change, before) or not self._scope.includes(before):
                return []
            outlines = read_outlines(copy)
            with change.later(file) as now:
                is_still = any(_why_generated(now, own) for own in read_outlines(now))
            return [o for o in outlines if is_still or not _why_generated(copy, o)]


def modified(item: Path | Skipped) -> int:
    stamp = file_stamp(item) if isinstance(item, Path) else None
    return stamp.modified if stamp else 0


def home_of(paths: Sequence[Path], change: Change | None) -> Path:
    """Where the search for settings starts. Which file a hook names first must not matter."""
    if change and not (len(paths) == 1 and paths[0].is_dir()):
        return change.root
    return paths[0] if paths else Path()


def _why_generated(path: Path, outline: Outline) -> str | None:
    is_read = outline.language and not outline.problem and not outline.cell
    return why_generated(path.name, outline.text) if is_read else None


def shown(file: Path) -> Path:
    here = Path.cwd()
    return file.relative_to(here) if here in file.parents else file


def _absolute(file: Path) -> Path:
    """As git names it: a link is itself, and not what it leads to."""
    return file.parent.resolve() / file.name


def skips(
    path: str, outline: Outline, *, is_named: bool = False, secrets: bool = False
) -> list[Skipped]:
    """Files in other languages are many, so they are counted, and listed only if named."""
    if secrets and len(outline.text) > MAX_CHARACTERS:
        reason = f"not tried for secrets: it has over {MAX_CHARACTERS:,} characters"
        return [Skipped(path, reason, cell=outline.cell), *skips(path, outline)]
    if secrets and outline.problem == NOT_READ:
        return []
    if outline.problem:
        is_listed = is_named or outline.cell or not outline.foreign
        return [Skipped(path, outline.problem, cell=outline.cell)] if is_listed else []
    has_long_lines = any(len(line) > MAX_LINE_LENGTH for line in outline.text.split("\n"))
    return [
        Skipped(path, f"{unit.name} {why}", unit.start_line, outline.cell)
        for unit in (outline.units if has_long_lines else ())
        if (why := unit.skip_reason)
    ]
