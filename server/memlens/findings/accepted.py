"""Looking up one baseline's entries: which are about a finding, or about some of its lines."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from memlens.base.bounded import Bounded
from memlens.findings.copied_lines import (
    CopiedLines,
    DeclaredLines,
    TakenLines,
    fingerprint_of,
    origin_of,
)
from memlens.findings.copies import Copy
from memlens.findings.decisions import spdx_expression
from memlens.findings.entries import Entry, Shapes, decided_code
from memlens.findings.finding import Finding
from memlens.findings.overlap import account_for
from memlens.findings.provenance import Lines
from memlens.findings.rules import COPIED, DECLARED
from memlens.licences.catalog import listed
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.syntax.lexicons import EARLIER_READING, has_new_tokens
from memlens.syntax.outline import Document

if TYPE_CHECKING:
    from memlens.findings.shaped_text import ShapedText, Span

# Fingerprints tried, at about a microsecond each, to find the code of entries that have no shapes.
# Past these limits, such an entry settles only a match that has exactly its range.
_MAX_LIKELY_TRIES = 20_000  # in any document that matches an entry's source
_MAX_TRIES_PER_ENTRY = 100_000  # that names the document, or one of its functions
_MAX_TRIES_PER_DOCUMENT = 500_000
# An entry is about a line unless it leaves more of the line's tokens, as in minified code.
_MAX_TOKENS_LEFT = 16
# An editor asks about the same few texts again and again.
_KEPT_DOCUMENTS = 2_000


class Claim(NamedTuple):
    """An entry, and the lines of one match that it is about."""

    entry: Entry
    lines: frozenset[int]


class _Match(NamedTuple):
    """A match, with the place of its tokens in its text."""

    region: CopiedLines
    copy: Copy
    span: "Span"


class _Located(NamedTuple):
    """An entry, the licence that it accepted, and lines that have its code."""

    entry: Entry
    licence: str
    lines: Lines


class Accepted:
    """One baseline's entries, ready to be looked up."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = {entry.key: entry for entry in entries}
        self._codes = {code for _, code in self._entries}
        self._relicensed = [entry for entry in self._entries.values() if entry.corrected_licence]
        self._shaped: list[tuple[Entry, Shapes]] = []
        self._shapeless: dict[str, list[Entry]] = defaultdict(list)  # by their sources' names
        self._by_file_name: dict[str | None, list[Entry]] = defaultdict(list)
        self._of_any_source: dict[bytes, Entry] = {}  # by the digest of their shapes
        for entry in (entry for (_, code), entry in self._entries.items() if code == COPIED):
            self._by_file_name[_file_name(entry)].append(entry)
            if shapes := entry.copied_shapes:
                self._shaped.append((entry, shapes))
                if entry.suits_any_source:
                    self._of_any_source[shapes.digest] = entry
            elif isinstance(entry.source, str) and isinstance(entry.licence, str):
                for name in _names_in(entry.source):
                    self._shapeless[name].append(entry)
        self._claims: Bounded[Hashable, list[list[Claim]]] = Bounded(_KEPT_DOCUMENTS)
        self._located: Bounded[Hashable, list[_Located]] = Bounded(_KEPT_DOCUMENTS)

    def entry_for(self, finding: Finding) -> Entry | None:
        """Find the entry that is about exactly a finding's code."""
        code, region = decided_code(finding.code), finding.place.region
        if code not in self._codes:
            return None
        if entry := self._entries.get((region.fingerprint, code)):
            return entry
        if not isinstance(region, TakenLines):
            return None
        if code == COPIED and region.digest in self._of_any_source:
            return self._of_any_source[region.digest]
        for name in region.source_names:
            for licence in self._licences:
                fingerprint = fingerprint_of(region.digest, origin_of(name, licence))
                entry = self._entries.get((fingerprint, code))
                if entry and not region.is_stricter_than(licence):
                    return entry
        return None

    def outdated_correction(self, finding: Finding) -> Entry | None:
        """Find a correction to a stricter licence, made before this function was edited."""
        region, path = finding.place.region, finding.place.path
        if not (self._relicensed and path and isinstance(region, TakenLines)):
            return None
        from memlens.licences.obligations import is_stricter  # slow to import

        for entry in self._relicensed:
            is_here = _file_name(entry) == path.name and _is_same_place(entry, region)
            licence = spdx_expression(str(entry.corrected_licence))
            has_source = any(s.name in _source_names(entry) for s in region.source.spellings)
            if is_here and has_source and is_stricter(licence, region.licence):
                return entry
        return None

    def claims(self, document: Document, matches: Sequence[Finding]) -> list[list[Claim]]:
        """Give the entries that are about some lines of each match, the narrowest first."""
        if not (self._shaped or self._shapeless):
            return [[] for _ in matches]
        found = tuple((f.place.region.start, f.place.region.fingerprint) for f in matches)
        severities = tuple(finding.severity for finding in matches)  # which follow the policy
        key = document.path, hash(document.outline.text), found, severities
        if (claims := self._claims.get(key)) is None:
            claims = self._claims[key] = self._find_claims(document, matches)
        return claims

    def entry_for_copies_in(self, document: Document, declared: Finding) -> Entry | None:
        """Find the decision on the copies that make up some declared code. It needs no index."""
        region = declared.place.region
        if not (self._shaped and isinstance(region, DeclaredLines)):
            return None
        first, last = region.start_line, region.end_line
        inside = [
            (entry, lines)
            for entry, licence, lines in self._copies_in(document)
            if lines[0] <= last and first <= lines[1] and not region.is_stricter_than(licence)
        ]
        for entry, _ in inside:
            alike = [lines for other, lines in inside if other.terms == entry.terms]
            if account_for(alike, (first, last), document.outline.whole):
                return entry
        return None

    def in_use(self, document: Document, findings: Sequence[Finding]) -> Iterator[Entry]:
        """Give the entries whose code a document has, even where another entry settles that."""
        yield from filter(
            None, (self.entry_for(f) or self.outdated_correction(f) for f in findings)
        )
        matches = [finding for finding in findings if isinstance(finding.evidence, Copy)]
        for claims in self.claims(document, matches) if matches else ():
            yield from (claim.entry for claim in claims)
        yield from self._unmatched(document, matches)

    def _copies_in(self, document: Document) -> list[_Located]:
        """Locate the code of entries that have shapes, with the licence that each accepted."""
        from memlens.findings.shaped_text import ShapedText  # numpy is slow to import

        key = document.path, hash(document.outline.text)
        if (located := self._located.get(key)) is None:
            text, located = ShapedText(document.outline.whole), []
            for entry, shapes in self._shaped:
                for span in text.occurrences(shapes):
                    names = _source_names(entry)
                    if licence := self._licence_accepted(entry, shapes.digest, names):
                        located.append(_Located(entry, licence, text.lines_of(span)))
            self._located[key] = located
        return located

    def _unmatched(self, document: Document, findings: Sequence[Finding]) -> Iterator[Entry]:
        """Give the entries whose code is still in the file that they name, and matches nothing."""
        name = document.path.name if document.path else None
        if not (name in self._by_file_name and document.outline.is_searchable):
            return
        from memlens.findings.shaped_text import ShapedText  # numpy is slow to import

        text = ShapedText(document.outline.whole)
        matched = [_match(finding, text).span for finding in findings]
        for entry in self._by_file_name[name]:
            if shapes := entry.copied_shapes:
                spans = [*text.occurrences(shapes)]
            else:
                named = text.spans_named(str(entry.name))
                named = [span for span in named if not any(map(span.overlap, matched))]
                wanted = [(entry, _source_names(entry))]
                spans = [span for _, span in _search(document, text, named, wanted)]
            if any(not any(map(span.overlap, matched)) for span in spans):
                yield entry

    def _find_claims(self, document: Document, findings: Sequence[Finding]) -> list[list[Claim]]:
        from memlens.findings.shaped_text import ShapedText  # numpy is slow to import

        text = ShapedText(document.outline.whole)
        matches = [_match(finding, text) for finding in findings]
        wanted: dict[str, tuple[Entry, set[str]]] = {}
        spans = []
        for match in matches:
            for name in self._shapeless.keys() & match.region.source_names:
                spans.append(match.span)
                for entry in self._shapeless[name]:
                    wanted.setdefault(entry.fingerprint, (entry, set()))[1].add(name)

        def locate(
            reading: "ShapedText", near: Sequence["Span"]
        ) -> list[tuple[Entry, "Span", bytes]]:
            found = [(e, at) for e, shapes in self._shaped for at in reading.occurrences(shapes)]
            found += _search(document, reading, sorted(set(near)), [*wanted.values()])
            return [(entry, span, reading.digest(span)) for entry, span in found]

        located, whole = locate(text, spans), document.outline.whole
        if whole.language and has_new_tokens(whole.code, whole.language.name):
            # An entry may have been made while a raw string in its code was misread.
            old = ShapedText(whole, EARLIER_READING)
            near = [old.span_of_lines(text.lines_of(span)) for span in spans]
            for entry, span, digest in locate(old, [own for own in near if own.start < own.end]):
                located.append((entry, text.span_of_lines(old.lines_of(span)), digest))
        located.sort(key=lambda item: str(item[0].decided_on or ""), reverse=True)
        located.sort(key=lambda item: item[1].end - item[1].start)
        claims: list[list[Claim]] = [[] for _ in matches]
        for entry, span, digest in located:
            touched = [n for n, match in enumerate(matches) if span.overlap(match.span)]
            names = {name for n in touched for name in matches[n].region.source_names}
            licence = self._licence_accepted(entry, digest, names)
            for n in touched:
                region, copy, _ = matches[n]
                if entry.suits_any_source or (licence and not region.is_stricter_than(licence)):
                    claims[n].append(Claim(entry, frozenset(_lines_in(span, copy, text))))
        return claims

    def _licence_accepted(self, entry: Entry, digest: bytes, names: set[str]) -> str | None:
        """Say under what licence an entry accepts these shapes from one of these sources."""
        for licence in self._licences:
            fingerprints = (fingerprint_of(digest, origin_of(name, licence)) for name in names)
            if entry.fingerprint in fingerprints:
                return licence
        return None

    @cached_property
    def _licences(self) -> list[str]:
        """Those that its copies may have had when they were accepted."""
        taken = [e for (_, code), e in self._entries.items() if code in (COPIED, DECLARED)]
        stated = {entry.licence for entry in taken if isinstance(entry.licence, str)}
        if all(isinstance(entry.licence, str) for entry in taken):
            return sorted(stated)
        return sorted({*stated, *listed(), UNKNOWN, CONFLICTING})  # an entry need not say


def _match(finding: Finding, text: "ShapedText") -> _Match:
    region, copy = finding.place.region, finding.evidence
    assert isinstance(region, CopiedLines) and isinstance(copy, Copy)
    return _Match(region, copy, text.span_of(copy))


def _search(
    document: Document,
    text: "ShapedText",
    spans: Sequence["Span"],
    wanted: Sequence[tuple[Entry, set[str]]],
) -> Iterator[tuple[Entry, "Span"]]:
    """Look around some spans for the code of entries, each with the names its source may have."""
    entries = {entry.fingerprint: entry for entry, _ in wanted}

    def origins(fingerprints: Container[str]) -> set[bytes]:
        sought = ((entry, names) for entry, names in wanted if entry.fingerprint in fingerprints)
        return {origin_of(name, str(entry.licence)) for entry, names in sought for name in names}

    likely = text.fingerprints(text.likely_grids(spans), origins(entries), _MAX_LIKELY_TRIES)
    found = {fingerprint: span for fingerprint, span in likely if fingerprint in entries}
    functions = text.function_names(spans)
    missing = {
        fingerprint
        for fingerprint, entry in entries.items()
        if fingerprint not in found and _is_expected(entry, document, functions)
    }
    if missing:
        tries = min(len(missing) * _MAX_TRIES_PER_ENTRY, _MAX_TRIES_PER_DOCUMENT)
        named = {span for key in missing for span in text.spans_named(str(entries[key].name))}
        further = text.fingerprints(text.further_grids([*spans, *named]), origins(missing), tries)
        for fingerprint, span in further:
            if fingerprint in missing:
                found[fingerprint] = span
                missing.remove(fingerprint)
                if not missing:
                    break
    for fingerprint, span in found.items():
        yield from ((entries[fingerprint], repeat) for repeat in text.repeats(span))


def _file_name(entry: Entry) -> str:
    return PurePosixPath(str(entry.path)).name


def _source_names(entry: Entry) -> set[str]:
    """Give what may be the name of an entry's source, as it was shown or as the index has it."""
    indexed = {entry.indexed} if isinstance(entry.indexed, str) else set()
    return _names_in(str(entry.source)) | indexed


def _names_in(title: str) -> set[str]:
    """Give what may be the name in a source's title, which may end with a version or a row."""
    words = title.split(" ")
    return {title.partition(", row ")[0], *(" ".join(words[:n]) for n in range(1, len(words)))}


def _is_same_place(entry: Entry, region: TakenLines) -> bool:
    """An edit may leave only a part of a function matched."""
    return str(entry.name).removeprefix("part of ") == region.name.removeprefix("part of ")


def _is_expected(entry: Entry, document: Document, functions: set[str]) -> bool:
    """Whether an entry names a document's file, or one of these functions."""
    names_file = document.path and document.path.name == _file_name(entry)
    return bool(names_file) or not functions.isdisjoint(str(entry.name).split())


def _lines_in(span: "Span", copy: Copy, text: "ShapedText") -> Iterator[int]:
    for line in copy.matched:
        inside = span.overlap(text.span_of_line(line))
        if len(line.shapes) // 2 - inside <= min(inside, _MAX_TOKENS_LEFT):
            yield line.number
