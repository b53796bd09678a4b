"""Setting the two kinds of evidence side by side: what the index and the model say of each other's
findings."""

from collections.abc import Sequence
from dataclasses import replace

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import rarity
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding
from memlens.findings.rules import COPIED, FUNCTIONAL, MEMBERSHIP, VERBATIM

_BY_A_MODEL = (MEMBERSHIP, VERBATIM, FUNCTIONAL)
# A flag is settled with a credited copy that has this share of its text.
_MIN_SHARE_IN_COPY = 0.8


def corroborate(verdicts: Sequence[Verdict], target: str) -> list[Verdict]:
    """Add a remark to each finding of one document, which a model and an index have examined."""
    copies = [verdict for verdict in verdicts if any(f.code == COPIED for f in verdict.findings)]

    def remarked(finding: Finding) -> Finding:
        if finding.code == COPIED:
            units = [
                v
                for v in _beside(finding, verdicts)
                if v.unit and (v.findings or v.score.value is not None)
            ]
            return _with_the_models_view(finding, units, target)
        if finding.code in _BY_A_MODEL:
            beside = [f for verdict in _beside(finding, copies) for f in verdict.findings]
            # Whatever the model knows of a credited copy is explained.
            if any(f.outcome == "attributed" and _is_mostly_in(finding, f) for f in beside):
                finding = finding.attributed()
            found = (f.evidence for f in beside)
            return _with_the_source(finding, next((e for e in found if isinstance(e, Copy)), None))
        return finding

    return [
        replace(v, findings=tuple(map(remarked, v.findings))) if v.findings else v for v in verdicts
    ]


def _beside(finding: Finding, verdicts: Sequence[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.region.overlaps(finding.place.region)]


def _is_mostly_in(finding: Finding, other: Finding) -> bool:
    inner, outer = finding.place.region, other.place.region
    shared = min(inner.end, outer.end) - max(inner.start, outer.start)
    return shared >= _MIN_SHARE_IN_COPY * len(inner.text)


def _with_the_source(finding: Finding, copy: Copy | None) -> Finding:
    if copy is None:
        remark = "No indexed source has these lines."
        return replace(finding, remark=remark, fields={"in_index": False})
    remark = f"The index has these lines: {copy.source} ({copy.licence.label})."
    if copy.record and copy.record != copy.source:
        remark += f" So does the training data: {copy.record}."
    fields = {name: value for name, value in copy.fields.items() if name in ("source", "row")}
    return replace(finding, remark=remark, fields={"in_index": True, **fields})


def _with_the_models_view(finding: Finding, units: list[Verdict], target: str) -> Finding:
    known = [verdict for verdict in units if verdict.findings]
    p_values = [(p, v.unit.kind) for v in units if v.unit and (p := v.score.p_value) is not None]
    if len(known) == len(units) == 1:
        remark = f"{target} knows it too: {known[0].findings[0].words.brief}."
    elif known:
        remark = f"{target} knows {len(known):,} of its {len(units):,} parts too."
    elif p_values:
        remark = f"{target} shows no clear memory of it: {rarity(*min(p_values))}."
    else:
        return finding
    return replace(finding, remark=remark, fields={"model_knows": bool(known)})
