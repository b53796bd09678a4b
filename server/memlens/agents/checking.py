"""Auditing an agent's change by the rules from before it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memlens.agents.changes.phrases import Flow, shapes_of
from memlens.analysis import auditing
from memlens.analysis.audit import Audit
from memlens.analysis.environment import Environment
from memlens.analysis.projects import Projects
from memlens.base.errors import MemlensError
from memlens.base.storage import file_stamp
from memlens.config.extending import Locate
from memlens.config.settings import load_settings
from memlens.findings.baseline import Baselines
from memlens.findings.finding import Finding
from memlens.findings.notice_files import NoticeFiles
from memlens.findings.rules import COPIED, DECLARED, SIMILAR
from memlens.source.changes import Change

# About 300,000 lines, or a minute's work. The rest of a larger change is named as not checked.
MAX_CHECKED_BYTES = 10_000_000

Preparing = Callable[[Projects], Projects]  # adds the models


@dataclass(frozen=True)
class Checked:
    """The result for one repository or folder."""

    audit: Audit
    findings: list[Finding]  # open ones, in code that the agent did not merely move
    unchecked: list[Path]  # for lack of time


def environment_for(locate: Locate = Path, frozen: Locate | None = None) -> Environment:
    """Make an environment that downloads nothing, and in which no ignore comment counts."""
    baselines = Baselines(locate=locate)
    baselines.notice_files = NoticeFiles(Path)  # to credit an allowed copy is a fix
    return Environment(
        lambda folder: load_settings(folder, {}, "memlens", locate, frozen),
        refuse_downloads,
        baselines,
        honours_ignores=False,
    )


def refuse_downloads(_models: object) -> None:
    raise MemlensError("An agent's check downloads no model.")


def check(
    change: Change,
    environment: Environment,
    files: Sequence[Path],
    with_models: Preparing | None = None,
) -> Checked:
    """Audit some of a change's files, the smallest first as far as the limit."""
    room, chosen, unchecked = MAX_CHECKED_BYTES, {}, []
    for file in sorted(files, key=size_of):
        room -= size_of(change.later(file))
        if room >= 0:
            chosen[file] = change.files[file]
        else:
            unchecked.append(file)
    projects = Projects([change.root], environment, replace(change, files=chosen))
    if with_models:
        projects = with_models(projects)
    audit = auditing.audit(projects, projects.workspace(is_wary=True))
    flow = Flow(change, lambda file: projects.of(file).scope.excludes(file, is_folder=False))
    found = (finding for finding in audit.findings if finding.code != SIMILAR)
    new = [f for f in found if len(change.files) < 2 or not flow.was_moved(shapes(f), path_of(f))]
    return Checked(audit, new, unchecked)


def is_lead(code: str) -> bool:
    """Whether a finding with this code is a model's, and so names no source."""
    return code not in (COPIED, DECLARED, SIMILAR)


def size_of(file: Path) -> int:
    return stamp.size if (stamp := file_stamp(file)) else 0


def path_of(finding: Finding) -> Path:
    return Path(os.path.abspath(finding.place.path or ""))


def shapes(finding: Finding) -> str:
    return shapes_of(finding.place.region.text, finding.place.region.language.name)
