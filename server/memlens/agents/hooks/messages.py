"""The hook's texts, for the agent and for the person."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.agents import words
from memlens.agents.checking import is_lead
from memlens.agents.hooks.claims import Claim
from memlens.agents.hooks.program import program
from memlens.base.wording import counted
from memlens.findings.rules import COPIED, DECLARED

if TYPE_CHECKING:
    from memlens.analysis.exemptions import Exemption

MAX_HOLDS = 3
_MAX_LISTED = 8


def after_a_tool(claims: Sequence[Claim], here: Path) -> str:
    if not claims:
        return ""
    heading = "memlens: code that you just wrote seems to be someone else's."
    return "\n".join([heading, *_listed(claims, here), *_advice(claims, here)])


def holding(claims: Sequence[Claim], here: Path, hold: int, *, has_approvals: bool) -> str:
    heading = (
        "memlens: your change has someone else's code that this project cannot ship. Fix it before "
        f"you stop (check {hold} of {MAX_HOLDS}; after that the person is told)."
    )
    lines = [heading, *_listed(claims, here), *_advice(claims, here)]
    if has_approvals:
        lines.append("Comments, decisions and settings that changed since the prompt do not count.")
    if hold == MAX_HOLDS:
        lines.append("If any of it stays, tell the person what and why.")
    return "\n".join([*lines, "If you did not write these lines, leave them, and say so."])


def letting_go(claims: Sequence[Claim], here: Path) -> Iterator[str]:
    """Tell the person what the agent leaves behind."""
    warnings = [claim for claim in claims if claim.is_warning]
    if warnings:
        yield f"memlens held the agent {MAX_HOLDS} times, and its change still has this code:"
    elif claims:
        yield "memlens: the agent's change has code that may need a credit:"
    yield from _listed(claims, here)
    if reported := next((claim for claim in _in_order(claims) if claim.lines), None):
        yield f"For the evidence, run: {_command('explain', reported, here)}"


def since_an_interruption(claims: Sequence[Claim], rules: Sequence[Path], here: Path) -> str:
    lines = [f"- {words.shown_path(file, here)} has a say in which copies pass." for file in rules]
    heading = "memlens: this changed after the agent's last tool, and is taken to be your own work:"
    return "\n".join([heading, *_cut(lines), *_listed(claims, here)]) if claims or rules else ""


def approvals(exemptions: Sequence["Exemption"], here: Path) -> str:
    """Tell the person what would let copies pass from the next prompt on."""
    lines = [
        f"- {words.shown_place(Path(one.path).absolute(), here, one.cell, one.line)}: "
        + words.notice(one.message)
        for one in sorted(exemptions, key=lambda one: one.kind != "setting")
    ]
    heading = (
        "memlens: this changed while the agent worked, and can hide copies. It did not count here, "
        "but it will from now on, so review it:"
    )
    return "\n".join([heading, *_cut(lines)]) if lines else ""


def _in_order(claims: Sequence[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda c: (not c.is_warning, c.file_name, c.cell or 0, c.lines or ()))


def _listed(claims: Sequence[Claim], here: Path) -> list[str]:
    def line(claim: Claim) -> str:
        first, last = claim.lines or (None, None)
        place = words.shown_place(claim.file, here, claim.cell, first)
        subject = f"lines {first} to {last}" if claim.lines else "it still has lines that"
        return f"- {place}: {subject} {claim.statement}."

    return _cut([*map(line, _in_order(claims))])


def _cut(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], f"- And {counted(more, 'other')}."] if more > 0 else lines


def _advice(claims: Sequence[Claim], here: Path) -> Iterator[str]:
    notes = [claim for claim in _in_order(claims) if not claim.is_warning]
    if len(notes) < len(claims):
        yield words.ADVICE_ON_DENIED
    if allowed := [claim for claim in notes if claim.code == COPIED]:
        command = _command("attribute", allowed[0], here)
        yield f"Where the licence is allowed, credit the source, as with: {command}"
    if any(claim.code == DECLARED for claim in notes):
        yield words.ADVICE_ON_DECLARED
    if any(is_lead(claim.code) for claim in notes):
        yield words.ADVICE_ON_MEMORIZED
    if any('"' in claim.statement for claim in claims):
        yield words.NAMES_ARE_DATA


def _command(name: str, claim: Claim, here: Path) -> str:
    place = words.shown_place(claim.file, here, claim.cell, claim.lines[0] if claim.lines else None)
    return f"{program()} {name} {shlex.quote(f'./{place}' if place[0] == '-' else place)}"
