"""Auditing: examining a workspace's files a slice at a time, and gathering the results."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from memlens.analysis.analysis import Analysis, Examined
from memlens.analysis.audit import Audit
from memlens.analysis.coverage import Coverage
from memlens.analysis.ordering import rank_for
from memlens.analysis.projects import Projects
from memlens.analysis.searched import searched_by
from memlens.analysis.skipping import as_examined
from memlens.analysis.verdicts import Verdict
from memlens.analysis.workspace import Slice, Workspace
from memlens.base.machine import usable_cores
from memlens.base.progress import Progress, part_of, silent
from memlens.source.discovery import Skipped, repository_root
from memlens.syntax.outline import Document


class Unfinished(KeyboardInterrupt):
    """An interrupted audit, with what it had found."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit


def audit(projects: Projects, workspace: Workspace, progress: Progress = silent) -> Audit:
    """After Ctrl-C the models stop, the index does the rest, and `Unfinished` has it all."""
    progress("Reading files", None)
    results: list[tuple[Path | None, Examined, Future[list[Verdict]]]] = []
    skipped: list[Skipped] = []
    with_models = projects.models is not None
    with ThreadPoolExecutor(usable_cores()) as git:  # which dates flags while the models work
        for part in workspace.slices(rank_for(projects.models.test if projects.models else None)):
            skipped += part.skipped
            with_models = _examine_slice(projects, part, progress, with_models=with_models)
            for document in part.documents:
                analysis = projects.of(document.path)
                if analysis.awaits(document):  # its results may have left a full cache
                    analysis.examine([document], with_models=with_models)
                verdicts = analysis.verdicts(document)
                dated = git.submit(analysis.dated, verdicts, is_on_disk=workspace.is_on_disk)
                results.append((document.path, analysis.record(document, verdicts), dated))
    results.sort(key=lambda result: workspace.order[str(result[0])])
    skipped.sort(key=lambda item: workspace.order[item.path])
    examined = [replace(record, verdicts=dated.result()) for _, record, dated in results]
    whole = replace(
        gathered(projects, examined, skipped),
        root=repository_root(workspace.home) or Path.cwd(),
        home=Path(os.path.abspath(workspace.home)),
        change=workspace.change,
        is_on_disk=workspace.is_on_disk,
    )
    if projects.models and not with_models:
        raise Unfinished(whole)
    return whole


def examine(
    projects: Projects,
    documents: Iterable[Document],
    progress: Progress = silent,
    *,
    with_models: bool = True,
) -> None:
    """Have each document examined by its own project's analysis."""
    by_analysis: dict[Analysis, list[Document]] = defaultdict(list)
    for document in documents:
        by_analysis[projects.of(document.path)].append(document)
    for analysis, group in by_analysis.items():
        analysis.examine(group, progress, with_models=with_models)


def gathered(projects: Projects, examined: Sequence[Examined], skipped: Iterable[Skipped]) -> Audit:
    """Make the audit of documents that have been examined."""
    models, functions = projects.models, sum(record.searched_functions for record in examined)
    coverage = Coverage.total(record.coverage for record in examined)
    searched = searched_by(
        projects.analyses, functions, has_grammarless_code=coverage.has_grammarless_code
    )
    return Audit(
        [verdict for record in examined for verdict in record.verdicts],
        list(as_examined(skipped, has_index=bool(searched), has_model=bool(models))),
        coverage,
        searched,
        models.test if models else None,
        projects.missing_model,
    )


def _examine_slice(
    projects: Projects, part: Slice, progress: Progress, *, with_models: bool
) -> bool:
    """Say whether the models are to go on."""
    if with_models:
        try:
            examine(projects, part.documents, part_of(progress, part.before, part.share))
            return True
        except KeyboardInterrupt:
            pass
    progress("Searching the index", part.before)
    examine(projects, part.documents, with_models=False)
    return False
