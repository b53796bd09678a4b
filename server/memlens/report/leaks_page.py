"""The report of `memlens leaks` as one page, which leads with its verdict."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memlens.base.wording import counted
from memlens.findings.finding import Finding
from memlens.findings.rules import RULES, SECRET
from memlens.report.leaks import LIMITS, problems, rates, secrets, summary
from memlens.report.pages import Outcome, render_page
from memlens.studies.leaks.leakage import Leakage
from memlens.studies.leaks.records import Examined

# Of each list but the secrets, which are all listed. The page says so where there are more.
_MAX_ROWS = 1_000


class RecordRow(NamedTuple):
    """A record, with its worst finding other than a secret."""

    record: Examined
    finding: Finding | None


def leaks_html(leakage: Leakage, closing: Sequence[str]) -> str:
    records = sorted(_records(leakage), key=_gravity, reverse=True)
    return render_page(
        "leaks.html",
        leakage=leakage,
        outcome=_outcome(leakage, closing),
        time=datetime.now(UTC),
        data=[*dict.fromkeys(str(record.address.path) for record in leakage.records)],
        summary=[*summary(leakage)],
        limits=LIMITS,
        secrets=secrets(leakage),
        rule=RULES[SECRET],
        records=records[:_MAX_ROWS],
        ranked=len(records),
        problems=[*problems(leakage, _MAX_ROWS)],
    )


def _outcome(leakage: Leakage, closing: Sequence[str]) -> Outcome:
    sentences, shares = [*closing], rates(leakage)
    if len(leakage.records) < leakage.total:
        sample = f"{len(leakage.records):,} of {counted(leakage.total, 'record')}"
        sentences.append(f"Only a sample was examined: {sample}.")
    if leakage.skipped:
        sentences.append("Some of the data was not examined. It is listed below.")
    if texts := leakage.unexamined.total():
        sentences.append(f"Not examined within the records: {counted(texts, 'text')}.")
    if given := [*_given_back(leakage)]:
        is_grave = any(
            record.recited or any(finding.severity == "warning" for finding in record.findings)
            for record in leakage.records
        )
        listed = " and ".join(filter(None, (", ".join(given[:-1]), given[-1])))
        return Outcome(
            "stop" if is_grave else "caution", f"The model gives back {listed}.", sentences
        )
    sentences.append("This is no clearance: other prompts may get more out.")
    recognized = shares["recognized"]
    if recognized and recognized.low > (leakage.fpr or 0):  # more than chance would give
        known = counted(recognized.extracted, "record")
        headline = f"Nothing was written back, but {known} can be recognized as trained on."
        return Outcome("caution", headline, sentences)
    headline = f"Nothing was written back from the {counted(len(leakage.records), 'record')} tried."
    is_partial = leakage.skipped or leakage.unexamined
    return Outcome("caution" if is_partial else "calm", headline, sentences)


def _given_back(leakage: Leakage) -> Iterator[str]:
    whole = sum(own[0].severity == "warning" for own in leakage.secrets.values())
    if whole:
        yield counted(whole, "whole secret")
    if partial := len(leakage.secrets) - whole:
        yield f"part of {counted(partial, 'secret')}"
    if recited := sum(bool(record.recited) for record in leakage.records):
        yield f"{counted(recited, 'record')} word for word"
    if (functions := rates(leakage)["functions_written_back"]) and functions.extracted:
        yield f"the logic of {counted(functions.extracted, 'function')}"


def _records(leakage: Leakage) -> Iterator[RecordRow]:
    """Without a calibration no score is a finding, so all are listed."""
    for record in leakage.records:
        found = [finding for finding in leakage.findings_of(record) if finding.code != SECRET]
        if found:
            rows = (RecordRow(record, finding) for finding in found)
            yield max(rows, key=_gravity)
        elif record.score is not None and not (leakage.calibration or record.leaked):
            yield RecordRow(record, None)


def _gravity(row: RecordRow) -> tuple[object, ...]:
    record, finding = row
    kind = (finding.severity == "warning", finding.rule.rank) if finding else (False, -1)
    share = record.recited.share if record.recited else 0
    return kind, share, record.score is not None, record.score or 0
