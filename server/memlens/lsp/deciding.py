"""`memlens.accept`: a decision on one finding, a list of them, or a file's or a source's."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from memlens.analysis.choosing import Choice
from memlens.base.errors import MemlensError
from memlens.findings import baseline
from memlens.findings.decisions import Decision, new_decision
from memlens.findings.finding import Finding, Place
from memlens.findings.provenance import Provenance, listed
from memlens.findings.rules import MEMBERSHIP
from memlens.lsp.acceptances import Edit, Edits
from memlens.lsp.addresses import addressed, uri_in
from memlens.lsp.reviewed import Reviewed, listed_findings, reviewed, rows_in, verdicts_elsewhere
from memlens.lsp.session import Session
from memlens.lsp.uris import path_of
from memlens.syntax.ignores import is_a_reason

_Chosen = Finding | tuple[Place, str]  # or a unit that is not flagged, with a code

# For clients that can offer choices but cannot ask for text.
_REASONS = ["Our own code", "Third-party code, attributed", "Common idiom"]
_DAYS = {"For 30 days": 30, "For 90 days": 90, "For a year": 365}
_LICENCES = ["MIT", "Apache-2.0", "BSD-3-Clause", "BSD-2-Clause", "ISC", "GPL-3.0-only"]
_NEEDS_TEXT = "This editor cannot be asked for that. Run `memlens accept` with {}."


async def accept(session: Session, edits: Edits, argument: dict[str, Any]) -> dict[str, Any] | None:
    if (answers := await _answers(session, argument.get("ask"))) is None:
        return None
    decision, code = _decision(argument | answers), str(argument.get("code", MEMBERSHIP))
    chosen, subject, named = await _chosen(session, argument, decision, code)
    if not chosen:
        raise MemlensError("There is no open finding to accept.")
    if not (reason := await _reason(session, decision, subject, chosen)):
        return None
    earlier = _entries_by_baseline(chosen)
    paths = baseline.accept(chosen, replace(decision, reason=reason), session.editor.folders)
    undo = edits.note(Edit({path: {*map(_id_of, chosen)} for path in paths}, earlier))
    session.reread_baselines()
    twins = _twins(session, chosen)
    if twins and not session.editor.is_ours:
        session.editor.tell(f"The same code is at {listed(twins)}, so this is about that too.")
    return {
        "path": str(paths[0]),
        "fingerprint": _place_of(named or chosen[0]).region.fingerprint,
        "code": _code_of(named or chosen[0]),
        "decided": len(chosen),
        "twins": twins,
        "undo": undo,
    }


async def _chosen(
    session: Session, argument: dict[str, Any], decision: Decision, code: str
) -> tuple[Sequence[_Chosen], str, _Chosen | None]:
    """Give what the decision is about, words for that, and the finding that was addressed."""
    if "findings" in argument:
        found = await listed_findings(session, rows_in(argument), decision)
        return found, "this code", None
    if (extent := argument.get("all")) not in (None, "file", "source"):
        raise MemlensError(f'`all` is "file" or "source", and not {extent!r}.')
    file = await reviewed(session, uri_in(argument))
    if extent == "file":
        return Choice(decision).in_bulk(file.verdicts), f"all of {file.path.name}", None
    target = _target(file, argument, decision, code)
    if extent is None:
        return [target], _place_of(target).region.name, target
    if not (isinstance(target, Finding) and isinstance(target.evidence, Provenance)):
        raise MemlensError("That finding names no source.")
    source = target.evidence.source.title
    verdicts = [*file.verdicts, *await verdicts_elsewhere(session, file.path)]
    return Choice(decision, source=source).in_bulk(verdicts), f"code from {source}", target


async def _answers(session: Session, asked: object) -> dict[str, str] | None:
    """Offer choices for what a quick fix leaves to be asked. None if the user gives up."""

    async def choice(question: str, choices: Sequence[str], options: str) -> str | None:
        answer = await session.editor.ask(question, choices, unable="")
        if answer == "":
            raise MemlensError(_NEEDS_TEXT.format(options))
        return answer

    answers = {}
    if isinstance(asked, list) and "until" in asked:
        if not (period := await choice("For how long?", [*_DAYS], "--until")):
            return None
        answers["until"] = str(date.today() + timedelta(_DAYS[period]))
    if isinstance(asked, list) and "licence" in asked:
        question = "What is its licence? For another, or to give its origin, run `memlens accept`."
        if not (licence := await choice(question, _LICENCES, "--source or --licence")):
            return None
        answers["licence"] = licence
    return answers


def _decision(argument: dict[str, Any]) -> Decision:
    texts = {
        name: str(argument[name]) for name in ("until", "source", "licence") if argument.get(name)
    }
    reason = str(argument.get("reason") or "")
    return new_decision(reason, not_a_copy=bool(argument.get("notACopy")), **texts)


def _target(file: Reviewed, argument: dict[str, Any], decision: Decision, code: str) -> _Chosen:
    """Find the addressed finding. A unit may be accepted before a model has flagged it."""
    found = Choice(decision, code).at_one_place(file.addressed)
    found.sort(key=lambda finding: finding.settled_by is not None)
    units = () if decision.is_about_origin else file.units
    candidates: list[_Chosen] = [*found, *((Place.of(*unit), code) for unit in units)]
    region = addressed(argument, [_place_of(one).region for one in candidates])
    return next(one for one in candidates if _place_of(one).region is region)


async def _reason(
    session: Session, decision: Decision, subject: str, chosen: Sequence[object]
) -> str | None:
    is_denied = any(isinstance(found, Finding) and found.is_denied_copy for found in chosen)
    unasked = "" if is_denied else "Reviewed"  # where the editor cannot put a question
    question = f"Why is {subject} {'no copy' if decision.kind == 'not_a_copy' else 'acceptable'}?"
    reason = decision.reason or await session.editor.ask(question, _REASONS, unable=unasked)
    if is_denied and reason is not None and not is_a_reason(reason):
        raise MemlensError("A copy whose licence is not allowed is accepted only with a reason.")
    return reason


def _twins(session: Session, chosen: Sequence[_Chosen]) -> list[str]:
    """Name the other places with the same code, in these files and among the audited ones."""
    places = [*map(_place_of, chosen)]
    fingerprints = {place.region.fingerprint for place in places}
    decided = {(place.path, place.region.start_line) for place in places}
    report = session.audited.report()
    known = {
        (path_of(row["file"]), row["range"].start.line + 1)
        for row in (*report["findings"], *report["accepted"])
        if row.get("entry") in fingerprints
    }
    paths = {place.path for place in places}
    documents = [document.source for document in session.documents if document.path in paths]
    for verdict in (own for document in documents for own in session.verdicts(document)):
        for finding in (*verdict.findings, *verdict.accepted):
            if finding.decision and finding.decision.entry in fingerprints:
                known.add((finding.place.path, finding.place.region.start_line))
    return sorted(f"{path.name}:{line}" for path, line in known - decided if path)


def _entries_by_baseline(chosen: Sequence[_Chosen]) -> dict[Path, list[baseline.Stored]]:
    """Give the entries that a decision on these would replace, so that it can be undone."""
    ids, sources = {*map(_id_of, chosen)}, {_place_of(found).path for found in chosen}
    paths = {path for source in sources if source for path in baseline.candidates(source)}
    found = {path: baseline.as_written(path, ids) for path in paths if path.is_file()}
    return {path: entries for path, entries in found.items() if entries}


def _place_of(found: _Chosen) -> Place:
    return found.place if isinstance(found, Finding) else found[0]


def _id_of(found: _Chosen) -> str:
    return baseline.Entry(_place_of(found).region.fingerprint, _code_of(found), "").id


def _code_of(found: _Chosen) -> str:
    return found.code if isinstance(found, Finding) else found[1]
