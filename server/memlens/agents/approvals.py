"""What an agent's change does to later audits, which is shown to the person."""

import os
from collections.abc import Iterator
from pathlib import Path

from memlens.agents.changes.frozen import Frozen
from memlens.agents.changes.since import Since
from memlens.agents.changes.snapshot import is_rule
from memlens.analysis.audit import Audit
from memlens.analysis.exemptions import (
    Exemption,
    added_by,
    changed_settings,
    relicensings,
    renamings,
)
from memlens.analysis.extended_settings import changed_extended
from memlens.base.wording import counted
from memlens.config.settings import users_file
from memlens.detectors.licensing import licence_in

_NAMED_FILES = 3


def approvals(changed: Since, audit: Audit | None) -> Iterator[Exemption]:
    """List what in a change would take findings out of a later audit."""
    change = changed.change
    yield from added_by(change, None)
    is_relicensed = False
    if change.rules and any(
        is_rule(file.name) for file in change.files
    ):  # licences are slow to read
        is_relicensed = licence_in(change.root) != licence_in(change.rules.top_folder)
    yield from relicensings(change, judges_copies=is_relicensed)
    if audit and audit.searched and audit.searched.own_sources:
        yield from renamings(change)
    for source in dict.fromkeys(changed.hidden.values()):
        files = [file for file, hider in changed.hidden.items() if hider == source]
        names = ", ".join(file.relative_to(change.root).as_posix() for file in files[:_NAMED_FILES])
        message = f"a new rule hides {counted(len(files), 'file')} of code from git: {names}"
        yield Exemption("setting", str(source), message)


def frozen_changes(frozen: Frozen) -> Iterator[Exemption]:
    """List what has changed in the user's settings, and in extended files."""
    for file in frozen.changed():
        if file == users_file():
            yield from changed_settings(file, [frozen.locate(file)], file)
        else:
            tidy = Path(os.path.realpath(file.parent), file.name)
            yield from changed_extended(tidy, [frozen.locate(file)], file)
