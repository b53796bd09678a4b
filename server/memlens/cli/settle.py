"""`memlens attribute` and `memlens accept`"""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from memlens.analysis.pipeline import Pipeline
from memlens.analysis.searched import NO_INDEX
from memlens.analysis.sources import searching
from memlens.analysis.workspace import Workspace, shown
from memlens.base.errors import MemlensError
from memlens.base.storage import write_atomically
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.examining import examining
from memlens.cli.places import LOCATION, has, located
from memlens.cli.terminal import console, showing_progress, tell
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.protocol import Resources
from memlens.findings import baseline
from memlens.findings.attribution import attribution
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding
from memlens.findings.rules import COPIED, FUNCTIONAL, RULES, SECRET, VERBATIM
from memlens.source.decoding import detect
from memlens.syntax.commenting import Insertion, inserted
from memlens.syntax.outline import Document, still_holds


@click.command()
@click.argument("places", metavar="FILE:LINE|PATH...", nargs=-1, required=True)
@options.index_option
@options.against_option
def attribute(places: tuple[str, ...], **flags: Any) -> None:
    """Credit copies, with SPDX snippet comments that give their source, copyright and licence.

    A PATH stands for every copy in it whose licence is allowed.
    """
    settings, refused = options.settings_for(Path(re.sub(r":\d+:?$", "", places[0])), flags), 0
    with searching(settings, flags["against"], showing_progress) as library:
        if library is None:
            raise MemlensError(NO_INDEX)
        pipeline = Pipeline(Resources(settings, options.announce_download, library=library))
        # All are found first, since each one's comments move the lines below it.
        todo: dict[Path, dict[object, tuple[Document, Finding]]] = defaultdict(dict)
        for place in places:
            for document, finding in _copies(pipeline, settings, place):
                own = todo[Path(document.path or "").resolve()]
                own[finding.place.cell, finding.place.region.start] = document, finding
        for path, own in todo.items():
            refused += _attribute_all(path, [*own.values()])
    if not todo:
        tell("There is no copy to attribute.")
    if refused:
        raise MemlensError(f"Not attributed: {refused:,}.")


def _copies(
    pipeline: Pipeline, settings: Settings, place: str
) -> Iterator[tuple[Document, Finding]]:
    assert pipeline.copies
    line = None
    if LOCATION.fullmatch(place) and not Path(place).exists():
        _, document, line = located(place)
        documents = iter([document])
    elif Path(place).exists():
        documents = (
            d for part in Workspace([Path(place)], settings).slices() for d in part.documents
        )
    else:
        raise MemlensError(f"{place} does not exist.")
    for document in documents:
        pipeline.examine([document])
        found = [*pipeline.copies.findings(document)]
        if line is None:
            found = [f for f in found if f.severity == "note" and f.reason is None]
        elif not (found := [f for f in found if has(f.place.region, line)]):
            raise MemlensError(f"{place} is in no copy of an indexed source.")
        yield from ((document, finding) for finding in found if finding.reason is None)


def _attribute_all(path: Path, found: list[tuple[Document, Finding]]) -> int:
    """Give the number that could not be attributed."""
    insertions: list[Insertion] = []
    done = []
    for document, finding in found:
        copy = finding.evidence
        assert isinstance(copy, Copy)
        is_cell = document.outline.cell is not None
        own = "use the editor for a notebook" if is_cell else attribution(document.outline, copy)
        if isinstance(own, str):
            tell(f"{finding.place}: cannot be attributed: {own}.")
            continue
        insertions += own
        still = "" if copy.ruling.is_allowed else " It stays open, as that licence is not allowed."
        done.append(f"{finding.place}: credited {copy.source.title} ({copy.licence.label}).{still}")
    if insertions:
        if not still_holds(path, [found[0][0].outline]):
            raise MemlensError(f"{path} changed meanwhile. Run this again.")
        write_atomically(path, _with_comments(path.read_bytes(), insertions))
        console().print("\n".join(map(visible, done)), soft_wrap=True)
    return len(found) - len(done)


def _with_comments(data: bytes, insertions: list[Insertion]) -> bytes:
    """Keep the file's encoding, its byte-order mark and its line ends."""
    encoding = {"ascii": "utf_8"}.get(found := detect(data).encoding, found)
    if encoding in ("utf_16", "utf_32"):  # these would write this machine's byte order
        encoding += "_le" if data.startswith(codecs.BOM_LE) else "_be"
    text = data.decode(encoding)
    if text.encode(encoding) != data:
        raise MemlensError(f"Saving as {encoding} would change other text. Use the editor.")
    body, ending = text.removeprefix("\ufeff"), re.search(r"\r\n|\r|\n", text)
    changed = text.removesuffix(body) + inserted(body, insertions, ending[0] if ending else "\n")
    return changed.encode(encoding, "replace")


@click.command()
@click.argument("location", metavar="FILE:LINE")
@click.option("--reason", required=True, metavar="TEXT", help="Why it is acceptable.")
@click.option(
    "--code",
    type=click.Choice(list(RULES), case_sensitive=False),
    help="Which finding.  [default: a copy if there is one, and else the model's]",
)
@click.option("--baseline", "named", type=options.OUTPUT, help="Write the acceptance here.")
@options.regeneration_options
@options.index_option
@options.against_option
@options.method_option
@options.fpr_option
@options.model_options
def accept(location: str, reason: str, code: str | None, named: Path | None, **flags: Any) -> None:
    """Accept the finding at one place, in the baseline that your team commits."""
    if not reason.strip():
        raise click.UsageError("Give a reason.")
    path, document, line = located(location)
    settings = options.settings_for(path, flags | {"secrets": code == SECRET or None})
    flags |= {"regenerate": code in (VERBATIM, FUNCTIONAL)}
    found = []
    if code in (None, COPIED):
        found = _findings(replace(settings, model=NO_MODEL), flags, document, line)
    if not found and code != COPIED:
        found = [f for f in _findings(settings, flags, document, line) if code in (None, f.code)]
    if not found:
        raise MemlensError(f"{location} has no {f'{code} ' * bool(code)}finding to accept.")
    (written,) = baseline.accept(found, reason.strip(), [Path()], named)
    for finding in found:
        name = baseline.Entry(finding.place.region.fingerprint, finding.code, reason).id
        what = f"{finding.code} in {finding.place.region.name}"
        console().print(visible(f"Accepted {what} as {name}, in {shown(written)}"), soft_wrap=True)


def _findings(
    settings: Settings, flags: Mapping[str, Any], document: Document, line: int
) -> list[Finding]:
    narrowed = Document(document.path, document.outline.narrowed(lambda unit: has(unit, line)))
    with examining(settings, flags) as (pipeline, progress, failure):
        if failure:
            raise failure
        pipeline.examine([narrowed], progress)
        verdicts = pipeline.judge(narrowed, lambda _place: {})
    return [f for verdict in verdicts for f in verdict.findings if has(verdict.region, line)]
