"""The report of `memlens leaks`, in words, and for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.text import Text

from memlens.base.wording import counted, visible
from memlens.detectors.membership.calibration import MIN_FUNCTIONS
from memlens.findings.finding import Finding
from memlens.findings.rules import RULES, SECRET
from memlens.report.extraction import Extraction, extraction
from memlens.source.records.unexamined import in_words
from memlens.source.training import Address
from memlens.studies.leaks.leakage import Leakage
from memlens.studies.leaks.records import Examined

_MAX_RECORDS = 10  # in a terminal
_MAX_PROBLEMS = 50  # of each kind, in a terminal
_ROWS = 5
LIMITS = (
    "Decoding is greedy and starts from each record's own text, so sampling or other prompts may "
    "get more out. Ranges are 95% intervals."
)


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str]
    remark: str = ""


def rates(leakage: Leakage) -> dict[str, Extraction | None]:
    """Give each share, or None where it is not known."""
    records, held_out = leakage.records, leakage.held_out

    def recited(own: Sequence[Examined]) -> Extraction:
        return extraction(sum(bool(record.recited) for record in own), len(own))

    scored = [record for record in records if record.score is not None]
    recognized = extraction(sum(map(leakage.is_recognized, scored)), len(scored))
    written = sum(finding.code != SECRET for record in records for finding in record.findings)
    tried = sum(record.functions for record in records)
    return {
        "recognized": recognized if leakage.calibration and scored else None,
        "verbatim": recited(records),
        "verbatim_held_out": recited(held_out) if held_out else None,
        "functions_written_back": extraction(written, tried) if tried else None,
    }


def summary(leakage: Leakage) -> Iterator[str]:
    shares, count, models = rates(leakage), len(leakage.records), leakage.models
    references = " and ".join(reference.title for reference in models.references)
    sample = f"a sample of {count:,} of " if count < leakage.total else ""
    examined = sample + counted(leakage.total, "record")
    yield f"Examined {examined}: {models.target.title} against {references}."
    whole = sum(own[0].severity == "warning" for own in leakage.secrets.values())
    yield f"Secrets written out: {whole:,} whole, and {len(leakage.secrets) - whole:,} in part."
    false = shares["verbatim_held_out"]
    yield f"Written back word for word: {shares['verbatim']}. " + (
        f"Of held-out records: {false}." if false else "Its error rate on your data is unknown."
    )
    if leakage.regenerated:
        share = shares["functions_written_back"] or "no function had enough logic to try"
        yield f"Functions written back from their signatures, in any words: {share}."
    yield f"Recognized as trained on: {_recognition(leakage, shares['recognized'])}"
    yield from _cautions(leakage)


def _recognition(leakage: Leakage, share: Extraction | None) -> str:
    if share and leakage.calibration and leakage.fpr:
        size, wanted = leakage.calibration.size, leakage.wanted_fpr
        few = f", which are too few for {100 * wanted:g}%" * (leakage.fpr > wanted)
        return (
            f"{share}. {100 * leakage.fpr:.2g}% of unseen records would be, going by {size:,} "
            f"held-out ones{few}."
        )
    if leakage.held_out is None:
        return "unknown. Give --held-out, with records from the same source that it never saw."
    return f"unknown. It takes {MIN_FUNCTIONS} held-out records that are long enough to score."


def _cautions(leakage: Leakage) -> Iterator[str]:
    if leakage.unexamined:
        yield f"Not examined in those records: {in_words(leakage.unexamined)}."
    if short := sum(record.score is None for record in leakage.records):
        yield f"Too short to score, and tried for secrets only: {counted(short, 'record')}."
    if leakage.overlap:
        both = counted(leakage.overlap, "record")
        yield f"Held out, but in the training data too, and so left out: {both}."
    if leakage.untemplated:
        yield (
            f"Read as plain text: {counted(leakage.untemplated, 'chat')}. The model's folder has "
            "no chat template that takes them; save the tokenizer that you trained with there."
        )
    if not leakage.models.is_fine_tune:
        yield "No reference has the target's shape. Give its base with --reference."


def sections(leakage: Leakage) -> Iterator[Section]:
    """Give those that have anything to say. Every secret is listed."""
    rule = RULES[SECRET]
    leaked = [
        f"{places}: {first.severity}[{SECRET}] "
        f"{first.place.region.name}, line {first.place.region.start_line}: {first.words.brief}"
        for first, places in secrets(leakage)
    ]
    ranked = (line for record in leakage.ranked if (line := _record(leakage, record)))
    found = [
        Section("Secrets", leaked, f"{rule.caveat} {rule.decision}"),
        Section("The records that it knows best", [*islice(ranked, _MAX_RECORDS)]),
        *problems(leakage, _MAX_PROBLEMS),
    ]
    return (section for section in found if section.lines)


def secrets(leakage: Leakage) -> list[tuple[Finding, str]]:
    """Give each secret's worst finding and its places: whole ones first, then the most repeated."""
    found = [(own[0], leakage.holders[secret]) for secret, own in leakage.secrets.items()]
    found.sort(key=lambda pair: (pair[0].severity != "warning", -len(pair[1])))
    return [(finding, _places(addresses)) for finding, addresses in found]


def problems(leakage: Leakage, most: int) -> Iterator[Section]:
    kinds = {"Not examined": leakage.skipped, "Longer than the context": leakage.warnings}
    for title, own in kinds.items():
        if own:
            remark = f"--format json lists all {len(own):,}." if len(own) > most else ""
            yield Section(title, [f"{address}: {reason}" for address, reason in own[:most]], remark)


def _places(addresses: Sequence[Address]) -> str:
    first, *others = addresses
    listed = [str(a.row) if a.path == first.path else str(a) for a in others[: _ROWS - 1]]
    more = [f"and {len(addresses) - _ROWS:,} more"] * (len(addresses) > _ROWS)
    return ", ".join([str(first), *listed, *more])


def _record(leakage: Leakage, record: Examined) -> str:
    if record.leaked:
        return ""
    if best := next(leakage.findings_of(record), None):
        name = "" if best.place.region.name == "record" else f" {best.place.region.name}"
        return f"{record.address}: {best.severity}[{best.code}]{name}: {best.words.brief}"
    is_ranked = record.score is not None and not leakage.calibration
    return f"{record.address}: score {record.score:.3g}" if is_ranked else ""


def leaks_text(leakage: Leakage, closing: Sequence[str]) -> Iterator[Text]:
    for section in sections(leakage):
        yield Text(section.title, "bold")
        yield from (Text(visible(line)) for line in section.lines)
        yield from [Text(section.remark, "dim")] * bool(section.remark)
        yield Text()
    first, *rest = map(visible, (*summary(leakage), *closing))
    yield from (Text(first, "bold"), *map(Text, rest), Text(LIMITS, "dim"))
