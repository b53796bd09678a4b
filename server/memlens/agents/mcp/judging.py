"""Judging code with no snapshot, where any uncommitted work may be the agent's."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memlens.agents import loaded_models
from memlens.agents.changes.frozen import Frozen
from memlens.agents.changes.snapshot import is_rule
from memlens.agents.checking import Checked, Preparing, check, environment_for, is_lead
from memlens.analysis import auditing
from memlens.analysis.environment import Environment
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.findings.finding import Finding
from memlens.source.changes import Change

_MODEL_SECONDS = 3  # for which a loaded model is waited for, after the search

# Audits something by a change's rules, with or without a way to add the models.
Question = Callable[[Change, Environment, Preparing | None], Checked]


def of_change(files: Sequence[Path]) -> Question:
    """Ask what a change adds to these files."""
    return lambda change, environment, with_models: check(change, environment, files, with_models)


def of_file(file: Path, content: bytes | None = None) -> Question:
    """Ask about all of a file, or of content that stands for it. Settled findings are given too."""

    def ask(change: Change, environment: Environment, with_models: Preparing | None) -> Checked:
        projects = Projects([file], environment, rules=change.rules)
        projects = with_models(projects) if with_models else projects
        audit = auditing.audit(projects, projects.workspace(content=content))
        return Checked(audit, _stricter([*audit.findings, *audit.settled, *audit.similar]), [])

    return ask


def strictest(
    question: Question,
    change: Change,
    frozen: Frozen,
    *,
    honours_ignores: bool = False,
    with_model: bool = True,
) -> Checked:
    """Judge by the rules on disk, and by the committed ones too if those differ.

    An uncommitted rule may be the agent's own. So it can add a finding, but take none away.
    """

    def ask(change: Change, with_models: Preparing | None = None) -> Checked:
        rules = change.rules
        environment = environment_for(rules.locate, frozen.locate) if rules else environment_for()
        environment.honours_ignores, environment.reads_little = honours_ignores, True
        return question(change, environment, with_models)

    on_disk = replace(change, rules=None)
    leads: Future[list[Finding]] = Future()
    if with_model and loaded_models.may_be_loaded():
        # One that is late goes on, and so fills the cache for the next call.
        threading.Thread(target=_seek, args=(leads, lambda w: ask(on_disk, w)), daemon=True).start()
    else:
        leads.set_result([])
    checked = ask(on_disk)
    found, is_searched = [*checked.findings], bool(checked.audit.searched)
    names = (file.relative_to(change.root).as_posix() for file in change.files)
    if any(map(is_rule, names)) or frozen.changed():
        with suppress(MemlensError):  # the change may be what mends them
            committed = ask(change)
            found += committed.findings
            checked = checked if is_searched else committed
    if not checked.audit.searched:
        raise MemlensError(NO_INDEX)
    with suppress(TimeoutError):
        found += leads.result(_MODEL_SECONDS)
    return replace(checked, findings=_stricter(found))


def _seek(leads: Future[list[Finding]], ask: Callable[[Preparing], Checked]) -> None:
    try:
        with loaded_models.borrowing() as with_models:
            leads.set_result([f for f in ask(with_models).findings if is_lead(f.code)])
    except (MemlensError, OSError):  # as when the model is not loaded after all
        leads.set_result([])


def _stricter(findings: list[Finding]) -> list[Finding]:
    """Keep one finding for each place and code: an open one if there is any, and then a warning."""

    def weight(finding: Finding) -> tuple[bool, bool]:
        return finding.reason is None, finding.severity == "warning"

    by_place = {(f.code, *f.place.identity): f for f in sorted(findings, key=weight)}
    return sorted(by_place.values(), key=lambda finding: finding.strength, reverse=True)
