"""Naming the licence that a header, a licence file or a package's metadata states."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import askalono
from license_expression import AND, OR, ExpressionError, get_license_index, get_spdx_licensing

PROPRIETARY = "LicenseRef-scancode-proprietary-license"
PUBLIC_DOMAIN = "LicenseRef-scancode-public-domain"
_COMMONS_CLAUSE = "LicenseRef-scancode-commons-clause"
_SURE = 0.85  # of askalono's score

_TAG = re.compile(r"(?:SPDX-License-Identifier:|@license)[ \t]*([\w(][\w .+()-]*)")
_VERSION = r"(?:v ?|version )?([123])(?:\.(\d))?\b"
_GNU = re.compile(
    r"(?:terms (?:and conditions )?of|under|licensed?|subject to) (?:either (?:a )?)?(?:the )?"
    r"(?:version ([123])(?:\.(\d))? of the )?(?:gnu )?"
    r"(?:(lesser|library|affero|) ?(?:gnu )?general public license|(l|a|)gpl)(?=(.{0,170}))"
)
_GNU_TITLE = re.compile(
    rf"gnu (lesser|library|affero|) ?general public license {_VERSION}"
    r" (?:\d+ )?\w+ \d{4} copyright"
)
_GNU_WITHOUT_VERSION = re.compile(
    r"(?:licen[cs]ed|released|distributed|modify it) under (?:the terms of )?(?:the )?(?:gnu )?"
    r"(?:(lesser|library|affero|) ?general public licen[cs]e|(l|a|)gpl\b)"
)
_CREATIVE_COMMONS = re.compile(
    r"(?:\bcc by|creative commons attribution)( nc| non ?commercial)?"
    r"(?:( sa| share ?alike)|( nd| no ?deriv\w*))? ([1-4]\.0|2\.5)"
)
_GRANTING = re.compile(
    r"\bunder\b|licen[cs]ed? (?:mit|isc|bsd)|\bcopyright\b|\bc \d{4}|^(?:the )?(?:mit|isc|public)\b"
    r"|\b(?:this|these|placed?|released?|put|dedicated?)\b.{0,80}public domain"
)
_REFERRING = re.compile(
    r"\b(?:see|in|file|read) (?:(?!under)\w+ ){0,3}(?:licen[cs]e|copying|copyright|readme)\b"
    r"|\bsame (?:terms|licen[cs]e)"
)
_CHOICE = re.compile(
    r"\bdual.licen|alternatively|\beither (?:of )?(?:the|under)\b|one of the following"
    r"|(?:license|bsd|mit)\b.{0,150} or (?:under )?the |whichever you prefer|your choice"
    r"|(?<!or )at your option(?! any)"
)
_FREE_OF_CHARGE = "permission is hereby granted free of charge to any person obtaining"
_NO_ADVERTISING = ".{0,1100}except as contained in this notice"
_ANY_PURPOSE = "distribute this software for any purpose with or without fee is hereby granted"
_ORIGIN, _NO_ENDORSING = "software must not be misrepresented", ".{0,600}name of the author may not"
# A licence's own words, and then the names by which a header or a package cites it.
_PHRASES = {
    "MIT": rf"{_FREE_OF_CHARGE}(?!{_NO_ADVERTISING})",
    "X11": _FREE_OF_CHARGE + _NO_ADVERTISING,
    "BSL-1.0": r"boost software license",
    "ISC": f"{_ANY_PURPOSE} provided",
    "0BSD": f"{_ANY_PURPOSE} the software",
    "Zlib": rf"{_ORIGIN}(?!{_NO_ENDORSING})|\bzlib (?:libpng )?license",
    "bzip2-1.0.6": _ORIGIN + _NO_ENDORSING,
    "Apache-2.0": r"apache (?:software )?(?:license |licence )?(?:v ?|version )?2\b",
    "Apache-1.1": r"apache software license version 1\.1",
    "MPL-2.0": r"(?:mozilla public license|\bmpl) (?:v ?|version )?2\b",
    "MPL-1.1": r"(?:mozilla public license|\bmpl) (?:v ?|version )?1\.1",
    "EPL-1.0": r"eclipse public license (?:v ?|version )?1\b",
    "EPL-2.0": r"eclipse public license (?:v ?|version )?2\b",
    "CDDL-1.0": r"common development and distribution license",
    "Unlicense": r"free and unencumbered software released into the public domain",
    "CC0-1.0": r"\bcc0\b",
    "PSF-2.0": r"python software foundation license|\bpsf license|licensed to psf under",
    "Ruby": r"(?:same (?:terms|license) (?:as|of)|under the terms of) ruby\b"
    r"|ruby s? ?license|under either the terms of the 2 clause bsdl"
    r"|give away verbatim copies of the source form of the software",
    "Artistic-2.0": r"artistic license (?:version )?2",
    "WTFPL": r"do what the fuck you want to public license",
    "curl": r"opt to use copy modify merge publish distribute and or sell copies of the software",
    "libpng-2.0": r"png reference library license version 2|released under the libpng license",
    "IJG": r"independent jpeg group s software",
    "SunPro": r"developed at sun(?:pro|soft) a sun microsystems",
    "BUSL-1.1": r"business source license 1\.1",
    "SSPL-1.0": r"server side public license",
    PROPRIETARY: r"proprietary and confidential|confidential and proprietary"
    r"|unauthorized (?:copying|use|reproduction).{0,80}prohibited",
}  # fmt: skip
_CITED = {
    "MIT": r"\b(?:mit|expat|mit x11) (?:style )?licen[cs]e"
    r"|(?:under|licen[cs]ed?) (?:the |a |an )?mit\b|^mit\b",
    "ISC": r"\bisc licen[cs]e|^isc\b",
    "BSD-3-Clause": r"(?:3|three) clause bsd|bsd 3\b|(?:new|modified|revised) bsd",
    "BSD-2-Clause": r"(?:2|two) clause bsd|bsd 2\b|simplified bsd",
    PUBLIC_DOMAIN: r"(?:is|are|placed?|released?|put|dedicated?) (?!your)(?:\w+ ){0,4}"
    r"(?:in|into|to) the public domain|^public domain",
}  # fmt: skip
_EXCEPTIONS = {
    "classpath exception": "Classpath-exception-2.0",
    "gcc runtime library exception": "GCC-exception-3.1",
    "llvm exception": "LLVM-exception",
}


def as_spdx(expression: str) -> str | None:
    """Spell a valid SPDX expression in the standard way. Anything else gives None."""
    try:
        parsed = licensing().parse(expression, strict=True)
        unknown = licensing().unknown_license_keys(parsed)
    except (ExpressionError, IndexError, RecursionError):
        return None
    is_valid = parsed is not None and all(re.fullmatch(r"LicenseRef-[\w.-]+", k) for k in unknown)
    return str(parsed) if is_valid else None


def tagged(header: str) -> str | None:
    """Give the expression in a header's SPDX tag."""
    return next(filter(None, (as_spdx(tag.strip(" -.")) for tag in _TAG.findall(header))), None)


def stated(text: str) -> str | None:
    """Name the licences that some prose grants."""
    words = _words(text)
    if "commons clause license condition" in words:  # a rider, which no choice removes
        others = stated(words.replace("commons clause", ""))
        others = f"({others})" if others and " OR " in others else others
        return " AND ".join(filter(None, (others, _COMMONS_CLAUSE)))
    if title := _GNU_TITLE.search(words):  # the whole text cites its relatives, and has a sample
        own, prefaced = _gnu(*title.groups(), is_open=False), stated(words[: title.start()])
        if not prefaced or families(prefaced) == families(own):
            return own
        if is_permissive(prefaced) and families(own).isdisjoint(families(prefaced)):
            joint = "OR" if _CHOICE.search(words[: title.start()]) else "AND"
            return as_spdx(f"({prefaced}) {joint} {own}")
        return prefaced
    if words.startswith("mozilla public license version 2.0"):
        return "MPL-2.0"
    found = dict(_granted(words))
    if not found or _CHOICE.search(words):
        found |= {name: m.start() for name, p in _CITED.items() if (m := re.search(p, words))}
    if not found and (match := _GNU_WITHOUT_VERSION.search(words)):
        kind = (match[1] or match[2] or "")[:1]  # then any version may be chosen
        return _gnu(kind, {"": "1", "l": "2", "a": "3"}[kind], None, is_open=True)
    names = sorted(found, key=found.__getitem__)
    for phrase, exception in _EXCEPTIONS.items():
        if names and phrase in words:
            names[0] += f" WITH {exception}"
    return (" OR " if _CHOICE.search(words[:3_000]) else " AND ").join(names) or None


def is_granted(text: str) -> bool:
    """Whether prose puts its file under an exact licence, or only mentions one."""
    words = _words(text)
    return any(_granted(words)) or bool(
        _GRANTING.search(words) and not _GNU_WITHOUT_VERSION.search(words)
    )


def has_other_terms(text: str, expression: str) -> bool:
    """Whether prose says "licensed under" something that is neither this nor another file."""
    known = {kind.lower() for kind in kinds(expression)}
    match = re.search(r"\blicen[cs]ed under (.{0,100})", words := _words(text))
    return bool(match and known.isdisjoint(match[1].split()) and not _REFERRING.search(words))


def _words(text: str) -> str:
    return " ".join(re.sub(r"[^a-z0-9.+]+|\.(?!\d)", " ", text[:40_000].lower()).split())


@lru_cache(maxsize=256)
def licence_text(text: str) -> str | None:
    """Name a licence file. askalono knows hundreds more than the phrases do, and is slow."""
    if named := tagged(text[:300]) or stated(text):
        return named
    match = askalono.identify(text[:40_000])
    return as_spdx(match.name) if match.score >= _SURE else None


def declared(words: str) -> str | None:
    """Name what a package's metadata says."""
    if words.strip() == "UNLICENSED":  # npm's word for "all rights reserved"
        return PROPRIETARY
    return as_spdx(words.partition("\n")[0]) or stated(f"{words} licensed {words}")


def _granted(words: str) -> Iterator[tuple[str, int]]:
    for name, phrase in _PHRASES.items():
        if match := re.search(phrase, words):
            yield name, match.start()
    for match in re.finditer(
        r"redistribution and use in source and binary forms(.{0,1300})", words
    ):
        terms = match[1].partition("software is provided")[0]
        clauses = 4 if "all advertising" in terms else 3 if "endorse or promote" in terms else 2
        if "must not be misrepresented" not in terms:
            yield f"BSD-{clauses}-Clause", match.start()
    for match in _CREATIVE_COMMONS.finditer(words):
        limits = (
            kind for kind, part in zip(("-NC", "-SA", "-ND"), match.groups(), strict=False) if part
        )
        yield f"CC-BY{''.join(limits)}-{match[4]}", match.start()
    for match in _GNU.finditer(words):
        after = match[5].partition("is distributed in")[0]
        cited = re.search(rf"^ ?{_VERSION}|version ([123])(?:\.(\d))?\b", after)
        version = [part for part in cited.groups() if part] if cited else []
        major, minor = match.group(1, 2) if match[1] else (*version, None, None)[:2]
        if major:  # without one it is a mention, as in a licence's terms of compatibility
            is_open = bool(re.search(r"later|higher|newer|^\S* ?\S*\+", after))
            yield _gnu(match[3] or match[4] or "", major, minor, is_open=is_open), match.start()


def _gnu(kind: str, major: str, minor: str | None, *, is_open: bool) -> str:
    return f"{kind[:1].upper()}GPL-{major}.{minor or 0}-{'or-later' if is_open else 'only'}"


def families(expression: str) -> set[str]:
    """List an expression's licences without their variants, to see whether two can agree."""
    names = re.findall(r"(?:^|\(| AND | OR )\(*([\w.-]+)", expression)
    return {re.sub(r"-(only|or-later)$|(?<=BSD)-.*|^0(?=BSD)", "", name) for name in names}


def kinds(expression: str) -> set[str]:
    """List an expression's licences without their versions, such as GPL and Apache."""
    return {family.partition("-")[0] for family in families(expression)}


def is_permissive(expression: str) -> bool:
    """Whether some choice that it offers is neither copyleft nor proprietary, by LicenseDB."""

    def allows(part: Any) -> bool:
        if isinstance(part, AND | OR):
            return (all if isinstance(part, AND) else any)(map(allows, part.args))
        return getattr(part, "license_symbol", part).key in _permissive()

    return as_spdx(expression) is not None and allows(licensing().parse(expression))


@cache
def licensing() -> Any:
    return get_spdx_licensing()


@cache
def _permissive() -> set[str]:
    free = ("Permissive", "Public Domain")
    return {row["spdx_license_key"] for row in get_license_index() if row["category"] in free}
