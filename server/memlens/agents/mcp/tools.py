"""The tools, for one workspace. Their docstrings are what an agent reads."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from memlens.agents import checking, words
from memlens.agents.approvals import approvals, frozen_changes
from memlens.agents.changes.frozen import Frozen
from memlens.agents.changes.since import Since, since
from memlens.agents.changes.snapshot import SETTINGS_FILES, of_commit
from memlens.agents.mcp import results
from memlens.agents.mcp.judging import of_change, of_file, strictest
from memlens.agents.mcp.results import Attribution, Explanation, Report
from memlens.analysis import attributing
from memlens.analysis.audit import Audit
from memlens.analysis.places import has
from memlens.analysis.projects import Projects
from memlens.base.errors import MemlensError
from memlens.base.wording import counted
from memlens.findings.finding import Finding
from memlens.findings.rules import SIMILAR
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.discovery import repository_root
from memlens.syntax.outline import Document, is_code, read_outlines

_MAX_FINDINGS = 50  # in a result, which an agent must hold in its context
_MAX_NOTICES = 20


class Tools:
    """Each call reads the settings and the index afresh, since a server may run for weeks."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace.resolve()
        self._root = repository_root(self._workspace) or self._workspace
        # What no commit holds is compared with this.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self._at_start = Frozen(os.path.join(folder, "settings"), time.time_ns())
            with suppress(MemlensError, OSError):  # each call meets it again, and tells of it
                self._at_start.keep_users()
                self._at_start.keep_extended(of_commit(self._root, Path(folder, "workspace")))

    def check_code(self, code: str, filename: str) -> Report:
        """Check whether code is someone else's, before or after you save it.

        `filename` is its path in the workspace, which need not exist, and gives its language.
        """
        file, content = self._inside(filename), code.encode(errors="replace")
        if len(content) > MAX_SEARCHED_BYTES:
            raise MemlensError(f"The code has over {MAX_SEARCHED_BYTES:,} bytes.")
        with self._changes([file]) as (changed, frozen):
            checked = strictest(of_file(file, content), changed.change, frozen)
        coverage = checked.audit.coverage
        if not (coverage.examined_lines or checked.findings):
            raise MemlensError(f"Nothing was examined. {coverage.sentence}")
        return self._report(checked, [*filter(_is_open, checked.findings)])

    def check_changes(self, since_commit: str = "HEAD") -> Report:
        """Check all uncommitted work for someone else's code. Call this before you finish.

        To include your own commits, name the commit that you began from.
        """
        with self._changes(None, since_commit) as (changed, frozen):
            files = [f for f in changed.change.files if self._workspace in f.parents and is_code(f)]
            checked = strictest(of_change(files), changed.change, frozen)
            report = self._report(checked, checked.findings)
            exemptions = dict.fromkeys(
                [*approvals(changed, checked.audit), *frozen_changes(frozen)]
            )
        report.for_the_person = _notices(
            [f"{self._shown(e.path)}: {e.message}" for e in exemptions]
        )
        gaps = [f"{self._shown(path)}: another repository" for path in changed.checkouts]
        if checked.unchecked:
            gaps.append(f"{counted(len(checked.unchecked), 'file')} of a very large change")
        if changed.is_partial:
            gaps.append("every file: there are too many, and git does not say which are new")
        report.not_checked = _notices([*gaps, *report.not_checked])
        return report

    def explain(self, path: str, line: int, cell: int | None = None) -> Explanation:
        """Say what one line of a saved file matches: the source, its licence and how closely.

        The source's own text is not given. `cell` counts a notebook's cells from 1.
        """
        file = self._inside(path, must_exist=True)
        outline = next((o for o in read_outlines(file) if o.cell == cell), None)
        if outline is None or not outline.is_searchable:
            cause = outline.problem if outline else "it has no such code cell"
            raise MemlensError(f"{self._shown(file)} cannot be searched: {cause}.")
        if not 0 < line <= outline.text.count("\n") + 1:
            raise MemlensError(f"{self._shown(file)} has no line {line}.")
        with self._changes([file]) as (changed, frozen):
            is_committed = file not in changed.change.files
            checked = strictest(of_file(file), changed.change, frozen, honours_ignores=is_committed)
        here = [f for f in checked.findings if f.place.cell == cell and has(f.place.region, line)]
        projects = Projects([file], checking.environment_for())
        closest = projects.first.closest(Document(file, outline), line)
        return Explanation(
            findings=[results.finding(finding, self._workspace) for finding in here],
            closest=[results.source(one.source) for one in closest],
            summary=_summary(checked.audit, here),
        )

    def attribute(self, path: str, line: int | None = None) -> Attribution:
        """Credit a saved copy whose licence is allowed, by adding SPDX comments around it.

        With no `line`, every such copy in the file is credited. Any other copy is refused.
        """
        file = self._inside(path, must_exist=True)
        projects = Projects([file], checking.environment_for())
        with self._changes([file]) as (changed, frozen):
            found = strictest(of_file(file), changed.change, frozen, with_model=False).findings
        denied = [finding.place.region for finding in found if finding.is_denied_copy]
        done = Attribution(credited=[], refused=[])
        for copies in attributing.copies_at(projects, [f"{file}:{line}" if line else str(file)]):
            for key, finding in [*copies.findings.items()]:
                first = finding.place.region.start_line
                is_allowed = attributing.copy_of(finding).ruling.is_allowed
                if not is_allowed or any(has(region, first) for region in denied):
                    del copies.findings[key]
            credits = attributing.credit(copies, {self._workspace})
            done.credited += [
                results.finding(f.attributed(), self._workspace) for f in credits.credited
            ]
            done.refused += _notices(credits.refusals)
        done.refused += [
            f"No credit can settle line {region.start_line}. {words.ADVICE_ON_DENIED}"
            for region in denied[:_MAX_NOTICES]
            if not line or has(region, line)
        ]
        return done

    def _inside(self, name: str, *, must_exist: bool = False) -> Path:
        file = Path(os.path.realpath(self._workspace / name.replace("\0", "")))
        if self._workspace not in file.parents:
            raise MemlensError(f"{name} is not a file in the workspace.")
        if must_exist and not file.is_file():
            raise MemlensError(f"{self._shown(file)} is not a file.")
        return file

    @contextmanager
    def _changes(
        self, files: Sequence[Path] | None, revision: str = "HEAD"
    ) -> Iterator[tuple[Since, Frozen]]:
        """Give what differs from a commit: everything, or else these files and the rules."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            snapshot = of_commit(self._root, Path(folder, "workspace"), revision)
            snapshot.time_ns = self._at_start.time_ns
            frozen = Frozen(os.path.join(folder, "settings"), snapshot.time_ns)
            frozen.keep_users(self._at_start)
            frozen.keep_extended(snapshot, is_of_commit=True, earlier=self._at_start)
            rules = [self._root / name for name in (*snapshot.kept, *snapshot.absent)]
            above = (
                f for file in files or () for f in file.parents if f.is_relative_to(self._root)
            )
            rules += [folder / name for folder in above for name in SETTINGS_FILES]  # if ignored
            changed = since(snapshot, [*files, *rules] if files else (), only_written=bool(files))
            yield changed.within(self._workspace), frozen

    def _report(self, checked: checking.Checked, found: list[Finding]) -> Report:
        audit = checked.audit
        gaps = [f"{self._shown(item.path)}: {item.reason}" for item in audit.not_searched]
        return Report(
            findings=[results.finding(f, self._workspace) for f in found[:_MAX_FINDINGS]],
            summary=_summary(audit, found),
            not_checked=_notices(gaps),
        )

    def _shown(self, path: str | Path) -> str:
        return words.shown_path(Path(os.path.abspath(path)), self._workspace)


def _is_open(finding: Finding) -> bool:
    return finding.reason is None and finding.code != SIMILAR


def _summary(audit: Audit, found: list[Finding]) -> str:
    assert audit.searched
    open_ones = [*filter(_is_open, found)]
    warnings = sum(finding.severity == "warning" for finding in open_ones)
    cut = f" The first {_MAX_FINDINGS} are listed." if len(found) > _MAX_FINDINGS else ""
    return (
        f"{counted(warnings, 'warning')} and {counted(len(open_ones) - warnings, 'note')}.{cut} "
        f"This is no clearance: it compared {counted(audit.coverage.examined_lines, 'line')} only "
        f"with {counted(len(audit.searched.sources), 'indexed source')}."
    )


def _notices(texts: list[str]) -> list[str]:
    shown = [*map(words.notice, texts[:_MAX_NOTICES])]
    more = len(texts) - _MAX_NOTICES
    return [*shown, f"And {counted(more, 'other')}."] if more > 0 else shown
