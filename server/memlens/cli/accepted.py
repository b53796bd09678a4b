"""`memlens accepted`"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

from memlens.analysis.acceptances import baselines_of, unused
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.examining import opened
from memlens.cli.terminal import console, deliver, showing_progress, tell
from memlens.findings import baseline
from memlens.findings.entries import Entry

_baseline_option = click.option(
    "--baseline",
    "named",
    type=options.DATA,
    help="Use this file.  [default: each baseline above and below the current folder]",
)
_SHORTEST_ID = 4


@click.group()
def accepted() -> None:
    """List accepted findings, and take them back."""


@accepted.command("list")
@options.report_options("text", "json")
@_baseline_option
def list_entries(form: str, output: Path | None, named: Path | None) -> None:
    """List the baselines' decisions: what, why, by whom and until when."""
    found = _entries(named)
    options.require_outputs([path for path, _ in found], output)
    if form == "json":
        rows = [_row(path, entry) for path, entry in found]
        deliver(json.dumps({"schema": 1, "accepted": rows}, indent=2) + "\n", output)
    else:
        lines = [_line(path, entry) for path, entry in found] or ["No baseline accepts a finding."]
        deliver("".join(f"{line}\n" for line in lines), output)


@accepted.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_baseline_option
def remove(ids: tuple[str, ...], named: Path | None) -> None:
    """Take acceptances back. An ID is as `list` shows it, or else a finding's fingerprint."""
    found, chosen = _entries(named), []
    for name in map(str.lower, ids):
        own = [(p, e) for p, e in found if e.id.startswith(name) or e.fingerprint == name]
        if len(name) < _SHORTEST_ID or len({entry.fingerprint for _, entry in own}) != 1:
            raise MemlensError(f"{name!r} is not the id of one entry. See `memlens accepted list`.")
        chosen += own
    _remove(chosen)


@accepted.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@_baseline_option
@options.index_option
@options.against_option
def prune(dry_run: bool, named: Path | None, **flags: Any) -> None:
    """Remove the entries whose code has changed or gone. No model runs."""
    stale, unknown = [], 0
    with opened([Path()], flags) as projects, showing_progress() as progress:
        for path in [named] if named else baselines_of([Path()]):
            gone, unjudged = unused(path, projects, progress)
            stale += [(path, entry) for entry in gone]
            unknown += len(unjudged)
    if not stale:
        console().print("There is nothing to prune.")
    elif dry_run:
        _say("Would remove", stale)
    else:
        _remove(stale)
    if unknown:
        tell(f"Kept {counted(unknown, 'entry', 'entries')} whose source is not in this index.")


def _entries(named: Path | None) -> list[tuple[Path, Entry]]:
    paths = [named] if named else baselines_of([Path()])
    found = ((path, entry) for path in paths for entry in baseline.read(path))
    return sorted(found, key=lambda own: (own[0], str(own[1].path), str(own[1].name)))


def _remove(entries: list[tuple[Path, Entry]]) -> None:
    for path in dict(entries):
        baseline.remove(path, {entry.id for own, entry in entries if own == path})
    _say("Removed", entries)


def _say(verb: str, entries: Iterable[tuple[Path, Entry]]) -> None:
    console().print("\n".join(f"{verb} {_line(*own)}" for own in entries), soft_wrap=True)


def _line(path: Path, entry: Entry) -> str:
    where = shown(path.absolute().parent / str(entry.path)) if entry.path else shown(path)
    source = f", from {entry.source} ({entry.licence})" if entry.source else ""
    name = entry.name or entry.fingerprint
    decision = entry.as_decision()
    terms = (
        "not a copy" if decision.kind == "not_a_copy" else "",
        decision.correction,
        "accepted" if decision.is_correction and decision.kind == "accepted" else "",
        decision.signature,
        "expired" if decision.has_expired else "",
    )
    details = f" [{'; '.join(filter(None, terms))}]" if any(terms) else ""
    return visible(f"{entry.id}  {where}: {entry.code} in {name}{source}: {entry.reason}{details}")


def _row(path: Path, entry: Entry) -> dict[str, Any]:
    fields = {name: value for name, value in to_builtins(entry).items() if name != "shapes"}
    more = {"expired": entry.as_decision().has_expired, "baseline": shown(path).as_posix()}
    return {"id": entry.id, **fields, **more}
