"""Finding the other copies of the same code, which one decision settles too."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memlens.analysis.projects import Projects
from memlens.base.errors import Unscorable
from memlens.findings.copied_lines import TakenLines, shapes_of
from memlens.findings.finding import Finding
from memlens.source.decoding import MAX_SEARCHED_BYTES, read_source
from memlens.syntax.languages import detect_language, is_source
from memlens.syntax.outline import Document, read_outlines


def twins(decided: Sequence[Finding], projects: Projects) -> Iterator[Finding]:
    """Give the other findings that have these findings' new entries."""
    regions = [f.place.region for f in decided if isinstance(f.place.region, TakenLines)]
    if not regions:
        return
    fingerprints = {region.fingerprint for region in regions}
    places = {finding.place.identity for finding in decided}
    wanted = {region.shapes for region in regions}
    for path in projects.workspace().files():
        if not (isinstance(path, Path) and _may_have(path, wanted)):
            continue
        for outline in read_outlines(path):
            analysis, document = projects.of(path), Document(path, outline)
            analysis.examine([document], with_models=False)
            for verdict in analysis.verdicts(document):
                for finding in (*verdict.findings, *verdict.accepted):
                    entry = finding.decision and finding.decision.entry
                    if entry in fingerprints and finding.place.identity not in places:
                        yield finding


def _may_have(path: Path, wanted: set[bytes]) -> bool:
    """Tell from a file's tokens alone, which is much quicker than a search."""
    if not is_source(path):  # such as a notebook, whose code is in strings
        return True
    with suppress(Unscorable):
        text = read_source(path, MAX_SEARCHED_BYTES)
        language = detect_language(path.name, text)
        present = shapes_of(text, language.name) if language else b""
        return any(copied in present for copied in wanted)
    return False
