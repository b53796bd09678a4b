"""From what each comment says to one declaration for each stretch of code."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memlens.base.wording import visible
from memlens.detectors.declared.blocks import Block, Line
from memlens.detectors.declared.claims import Claim
from memlens.detectors.declared.folders import text_of
from memlens.detectors.declared.links import LINK, Page, read_link
from memlens.detectors.declared.notices import notice_in
from memlens.detectors.declared.ownership import FileOwnership, Foreign, Library
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Lines, Source
from memlens.licences.licence import UNKNOWN, Licence
from memlens.source.secrets import masked
from memlens.source.vendoring import vendored

# A quotation is cut here, which leaves room for a phrase and a long link.
_MAX_QUOTE_CHARACTERS = 200
# The words that state a licence are kept this far, for the notices.
_MAX_TEXT_CHARACTERS = 40_000
# Two declarations are of the same code if one covers this share of the other's lines.
_SAME_CODE_SHARE = 0.8
# A licence's bare name, as in "from Kiln (MIT)".
_ASIDE = re.compile(r"[(\[,] ?([A-Z0][\w.+ -]{1,30}?)(?: licen[cs]ed?)?(?=[)\],]|\.?$)")
_LINK_SECRET = re.compile(
    r"(?i)(?<=://)[^/@\s]{1,200}(?=@)"
    r"|(?:(?<=token=)|(?<=key=)|(?<=sig=)|(?<=signature=)|(?<=secret=)|(?<=password=))[^&#\s]+"
)
_REPOSITORY_PATH = re.compile(
    r"(?:github|githubusercontent|gitlab|bitbucket|codeberg)\.\w+/[\w./~@+-]+"
)
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_OF_SOME = re.compile(r"(?i)^(?:some|several|parts|portions)\b(?! copyright)")
_NOT_STATED = "the comment gives none for the source"


@dataclass(frozen=True)
class Said:
    """What one comment says of some lines of code."""

    lines: Lines
    block: Block
    claims: Sequence[Claim]
    foreign: Foreign | None
    is_attribution: bool = False  # it is a snippet, as `attribute` writes one


def declarations_from(
    said: Sequence[Said], owner: FileOwnership, whole: Lines
) -> list[Declaration]:
    by_lines: dict[Lines, list[Said]] = defaultdict(list)
    for one in said:
        by_lines[one.lines].append(one)
    found = [
        _declaration(group, owner, is_whole=lines == whole) for lines, group in by_lines.items()
    ]
    if owner.library and whole not in by_lines:
        found.append(_of_library(owner.library, owner, (1, whole[1])))
    kept: list[Declaration] = []
    outer: list[Declaration] = []
    for declaration in sorted(found, key=lambda d: (d.lines[0], -d.lines[1])):
        outer = [other for other in outer if declaration.lines[0] <= other.lines[1]]
        if not any(_repeats(declaration, other) for other in outer):
            kept.append(declaration)
            outer.append(declaration)
    return kept


def _repeats(inner: Declaration, outer: Declaration) -> bool:
    """Whether it only says again, of a part, what is said of the whole."""
    names = inner.source.name.lower(), outer.source.name.lower()
    # A notice at the top and a remark on the file's one class are of one origin, by two names.
    is_same_code = _length(inner) >= _SAME_CODE_SHARE * _length(outer)
    # Where only some of the whole is said to be copied, each part tells which.
    is_said_of_all = not _OF_SOME.search(outer.quote)
    is_same_origin = is_same_code or (is_said_of_all and names[0] in ("", names[1]))
    adds_no_terms = not inner.states_terms or inner.licence.expression == outer.licence.expression
    is_inside = inner.lines[1] <= outer.lines[1] and not inner.is_attribution
    return is_inside and is_same_origin and adds_no_terms


def _length(declaration: Declaration) -> int:
    return declaration.lines[1] - declaration.lines[0] + 1


def _declaration(group: Sequence[Said], owner: FileOwnership, *, is_whole: bool) -> Declaration:
    claims = [claim for said in group for claim in said.claims]
    # The first link is the origin, unless another one brings a licence.
    claim = max(claims, key=lambda c: (bool(c.licence), bool(c.source.url)), default=None)
    line, quote = (claim.line, claim.quote) if claim else _telling_line(group[0])
    library = owner.library if is_whole else None
    licence, has_unnamed_terms = _licence(group, claim, owner.path, line)
    if library and not (licence.is_named or has_unnamed_terms):
        licence = replace(_licence_of(library, owner), copyright=licence.copyright)
    source = claim.source if claim else _source_of_notice(group, owner)
    if is_whole and not (claim and source.purl) and (carried := _source_of_folder(owner)):
        source = replace(source, name=carried.name, version=carried.version)
    first = min(group[0].lines[0], line.opening, _telling_line(group[0])[0].opening)
    return Declaration(
        lines=(first, max(group[0].lines[1], line.number)),
        source=_without_secrets(source),
        licence=licence,
        comment_line=line.number,
        quote=_shortened(quote),
        has_unnamed_terms=has_unnamed_terms,
        is_attribution=len(group) == 1 and group[0].is_attribution,
    )


def _telling_line(said: Said) -> tuple[Line, str]:
    """Find the line that best shows the code to be another's."""
    foreign = said.foreign
    if foreign and foreign.holders:
        notice = foreign.holders[0].notice
        return said.block.line_with(notice[:40]), notice
    if said.claims:
        return said.claims[0].line, said.claims[0].quote
    words = (
        f"${foreign.keyword}:"
        if foreign and foreign.keyword
        else notice_in(said.block.text).wording
    )
    line = said.block.line_with(" ".join(words.partition("\n")[0].split()))
    return line, line.words


def _licence(
    group: Sequence[Said], claim: Claim | None, path: str, line: Line
) -> tuple[Licence, bool]:
    """Give all the licences that the comments state, and whether they set terms with no name."""
    parts = [said.foreign for said in group if said.foreign]
    terms = [part.terms for part in parts if part.terms]
    notices = dict.fromkeys(holder.notice for part in parts for holder in part.holders)
    legal = "\n\n".join(said.block.text for said in group if said.foreign and said.foreign.terms)
    texts = [(path, legal[:_MAX_TEXT_CHARACTERS])] if legal else []
    named = [one.expression for one in terms if one.is_named]
    where = f"the comment at line {line.number}"
    if claim and not named:
        named = _licence_beside(claim)
    if claim and claim.licence and claim.licence not in named:
        where = f"{where}, and " if named else ""
        where += f"the terms of {claim.source.name}"
        named.append(claim.licence)
    restrictive = [one for one in terms if one.is_restrictive]
    if restrictive or not named:
        unnamed = restrictive or terms
        expression, where = (
            (unnamed[0].expression, unnamed[0].where) if unnamed else (UNKNOWN, _NOT_STATED)
        )
    else:
        from memlens.licences.expressions import joined  # slow to import

        expression = joined("AND", named)
    copyright = masked("\n".join(notices)) or None
    licence = Licence(expression, where, copyright, lambda: [(p, masked(t)) for p, t in texts])
    return licence, bool(restrictive)


def _licence_beside(claim: Claim) -> list[str]:
    asides = _ASIDE.findall(claim.quote)
    if not asides:
        return []
    from memlens.licences.names import tag_value  # slow to import

    names = (aside for aside in asides if re.search(r"[A-Z]{2}|\d|Unlicense|Apache", aside))
    return [*filter(None, map(tag_value, names))][:1]


def _source_of_notice(group: Sequence[Said], owner: FileOwnership) -> Source:
    """A repository that the notice links to names its origin better than its holder does."""
    parts = [said.foreign for said in group if said.foreign]
    written = (match[0] for said in group for match in LINK.finditer(said.block.text))
    for link in map(read_link, written):
        if link.page is Page.CODE and link.source.purl and not owner.is_home(link.source):
            return link.source
    keywords = [part.keyword for part in parts if part.keyword]
    holders = [holder.name for part in parts for holder in part.holders]
    return Source(next(iter([*keywords, *holders]), ""))


def _source_of_folder(owner: FileOwnership) -> Source | None:
    if owner.library:
        return Source(owner.library.name, owner.library.version)
    carried = vendored(owner.path)
    if carried and carried.folder != carried.container:
        return Source(carried.name, carried.version)
    return None


def _of_library(library: Library, owner: FileOwnership, lines: Lines) -> Declaration:
    licence = _licence_of(library, owner)
    return Declaration(
        lines=lines,
        source=Source(library.name, library.version),
        licence=licence,
        comment_line=1,
        quote=_shortened(library.holders[0].notice if library.holders else licence.label),
        stated_in=owner.relative(library.file),
    )


def _licence_of(library: Library, owner: FileOwnership) -> Licence:
    path = owner.relative(library.file)
    notices = "\n".join(holder.notice for holder in library.holders) or None
    return Licence(library.licence, path, notices, lambda: [(path, text_of(library.file))])


def _without_secrets(source: Source) -> Source:
    return replace(source, name=_hidden(source.name), url=source.url and _hidden(source.url))


def _hidden(text: str) -> str:
    """Mask secrets, also those that only their place in a link gives away."""
    text = _LINK_SECRET.sub("***", text)
    shown = list(masked(text))
    # A long path in a repository looks random as a whole, so each part is judged alone.
    for match in _REPOSITORY_PATH.finditer(text):
        parts = (p if _COMMIT.fullmatch(p) else masked(p) for p in match[0].split("/"))
        shown[match.start() : match.end()] = "/".join(parts)
    return visible("".join(shown))


def _shortened(quote: str) -> str:
    quote = _hidden(" ".join(quote.split()))
    if len(quote) <= _MAX_QUOTE_CHARACTERS:
        return quote
    return quote[:_MAX_QUOTE_CHARACTERS].rstrip() + "…"
