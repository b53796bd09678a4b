"""An indexed file's licence: by its header, then the nearest licence file, then the metadata."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from posixpath import basename, dirname

from memlens.corpora.manifests import project_key
from memlens.corpora.packages import CREDITS_FILE, LICENCE_FILE
from memlens.findings.copies import CONFLICTING, UNKNOWN, Licence
from memlens.index import notices
from memlens.index.store import File, Index
from memlens.index.vendoring import Vendored, vendored
from memlens.syntax.languages import detect_language, is_source
from memlens.syntax.tokens import tokenize

_HEADER_CHARACTERS, _HEADER_TOKENS, _NEIGHBOURS = 10_000, 40, 8
_POINTER_CHARACTERS = 150  # a shorter licence file only refers to another
_COPYRIGHT = re.compile(
    r"(?im)(?:SPDX-FileCopyrightText:|copyright:? +(?=\(c\)|©|\d{4})"
    r"|(?:\(c\)|©) *(?:copyright )?\d{4}"
    r"|(?<![a-z] )(?-i:Copyright +(?=[A-Z][a-z]|the )))[^\n]*"
)
_ELSEWHERE = re.compile(
    r"(?i)(?:notice|licen[cs]e|disclaimer)[\s*/#]+in[\s*/#]+([\w-]+\.(?:h|hpp|c))\b"
)
_OWN_TERMS = re.compile(
    r"(?i)permission (?:is (?:hereby )?granted )?to (?:use|copy),? (?:copy|modify|use)"
)
_LEGAL = re.compile(r"(?i)licen[cs]|copyright|\(c\)|©|warrant|liab|permi|notice|domain|distribut")
PLAIN_NAME = re.compile(r"(?i)(licen[cs]e|copying)(\.(txt|md|rst|markdown))?")
_Named = tuple[str, str, str]  # an expression, where it is stated, and that text


def header_of(file: File) -> str:
    """Give the comments and docstrings at a file's start."""
    text = file.index.text(file.text)[:_HEADER_CHARACTERS]
    language = known.name if (known := detect_language(file.path, "")) else "python"
    header, has_ended = _comments(text[:3_000], language)
    return header if has_ended else _comments(text, language)[0]


def _comments(text: str, language: str) -> tuple[str, bool]:
    """Also say whether the header ends within this text."""
    tokens = tokenize(text, language)
    starts, ends = [*tokens.starts.tolist(), len(text)], [0, *tokens.ends.tolist()]
    gaps = (text[a:b] for a, b in zip(ends[:_HEADER_TOKENS], starts, strict=False))
    return "\n".join(gap for gap in gaps if gap.strip(" \t\n;,")), len(starts) > _HEADER_TOKENS


@lru_cache(maxsize=256)
def licence_of(file: File) -> Licence:
    header, inner = header_of(file), None if file.row else vendored(file.path)
    named = _weighed(_in_header(file, header), file, inner, header)
    expression, where, text = named or (UNKNOWN, "nothing in the source states one", "")
    # The GNU licences' own copyright line is not the code's.
    notice = _COPYRIGHT.search(header) or ("GPL" not in expression and _COPYRIGHT.search(text))
    line = " ".join(notice[0].split()).rstrip(" */#")[:200] if notice else None
    return Licence(expression, where, line, partial(_texts, file, text))


def _texts(file: File, stated: str) -> list[tuple[str, str]]:
    """Give the words that state a file's licence, and the licence files nearest to it."""
    inner, found = None if file.row else vendored(file.path), []
    for folder in _folders(file.path, inner.container if inner else ""):
        near = (f for f in file.index.notices(file.source) if f.path.startswith(folder))
        if found := [f for f in near if _is_licence_of(f, folder, inner) or _is_credits(f, folder)]:
            break
    texts = [(own.path, file.index.text(own.text)) for own in found[:_NEIGHBOURS]]
    if not stated or any(text in stated for _, text in texts):
        return texts
    # A header goes on into comments about the code.
    paragraphs = stated.split("\n\n")
    last = max((n for n, own in enumerate(paragraphs) if _LEGAL.search(own)), default=0)
    return [(file.path, "\n\n".join(paragraphs[: last + 1])), *texts]


def _is_credits(notice: File, folder: str) -> bool:
    return bool(CREDITS_FILE.fullmatch(notice.path[len(folder) :])) and not vendored(folder + "_")


def licence_of_source(index: Index, source: int) -> str:
    """Give the licence of a file at a source's top, if that has no header."""
    named = _by_project(File(index, source, "_", 0), None)
    return named[0] if named else UNKNOWN


def _weighed(own: _Named | None, file: File, inner: Vendored | None, header: str) -> _Named | None:
    """A header that grants a licence decides. A vaguer one is held against its project's."""
    is_vague = own is None or not notices.is_granted(own[2])
    if not is_vague or notices.tagged(header) or not (project := _by_project(file, inner)):
        return own
    if own is None:
        is_other = project[0] not in (UNKNOWN, CONFLICTING) and notices.has_other_terms(
            header, project[0]
        )
        return (UNKNOWN, "the terms in the file's header", header) if is_other else project
    if "GPL" in own[0] and notices.kinds(own[0]) == notices.kinds(project[0]):
        return project  # which gives the version
    if notices.families(own[0]) <= notices.families(project[0]):
        return own
    if notices.is_permissive(own[0]) and not notices.is_permissive(project[0]):
        return CONFLICTING, f"its header mentions {own[0]}; {project[1]} says {project[0]}", header
    return own


def _in_header(file: File, header: str) -> _Named | None:
    tag, words = notices.tagged(header), notices.stated(header)
    if tag and words and notices.families(tag).isdisjoint(notices.families(words)):
        return CONFLICTING, f"its header's tag says {tag}, and its text says {words}", header
    if own := tag or words:
        return own, "the file's header", header
    if _OWN_TERMS.search(header):
        return notices.licence_text(header) or UNKNOWN, "the terms in the file's header", header
    for name in _ELSEWHERE.findall(header)[:1]:
        for folder in _folders(file.path, ""):
            for other in file.index.files_in(file.source, folder + name)[:1]:
                if own := notices.stated(text := header_of(other)):
                    return own, f"{other.path}, to which its header refers", text
    return None


def _by_project(file: File, inner: Vendored | None) -> _Named | None:
    """What a project says of its own code does not hold for the code that it has vendored."""
    about = file.about
    if inner:
        return _in_licence_files(file, inner) or _in_neighbours(file, inner)
    if own := file.licence and notices.declared(file.licence):
        return own, "the record's own field", ""
    if about.stated_licence:
        return about.stated_licence, "--licence, when it was indexed", ""
    named = _in_licence_files(file, None)
    metadata = about.declared_licence and notices.declared(about.declared_licence)
    if not metadata or (named and "/" in named[1]):
        return named or _in_readme(file)
    if not named:
        return metadata, "the package's metadata", ""
    filed, listed = notices.families(named[0]), notices.families(metadata)
    if filed.isdisjoint(listed):
        return (
            CONFLICTING,
            f"{named[1]} says {named[0]}, and the metadata says {metadata}",
            named[2],
        )
    # A licence's text cannot say whether later versions, or other licences, may be chosen.
    if filed <= listed and (len(listed) > 1 or "-or-later" in metadata):
        return metadata, f"{named[1]}, with the package's metadata", named[2]
    return named


def _in_licence_files(file: File, inner: Vendored | None) -> _Named | None:
    for folder in _folders(file.path, inner.container if inner else ""):
        near = (f for f in file.index.notices(file.source) if f.path.startswith(folder))
        files = [f for f in near if _is_licence_of(f, folder, inner)]
        plain = [f for f in files if PLAIN_NAME.fullmatch(basename(f.path))]
        lesser = [f for f in files if re.search(r"(?i)copying\.(lesser|lib)$", f.path)]
        for group in (lesser if len(files) == 2 else [], plain, files):
            if named := _named_by(group):
                return named
        # Terms that cannot be named still take the place of those further up.
        for own in plain[:1] if folder else ():
            if len(text := file.index.text(own.text)) > _POINTER_CHARACTERS:
                return UNKNOWN, f"the terms in {own.path}", text
    return None


def _named_by(files: list[File]) -> _Named | None:
    texts = {file.path: file.index.text(file.text) for file in files[:_NEIGHBOURS]}
    found = {path: own for path, text in texts.items() if (own := notices.licence_text(text))}
    if not found:
        return None
    names, where = list(dict.fromkeys(found.values())), " and ".join(found)
    text = "\n".join(texts[path] for path in found)
    if len(names) == 1:
        return names[0], where, text
    # LICENSE-MIT beside LICENSE-APACHE is the custom for a choice. Otherwise each may apply.
    is_choice = len(names) == 2 and all(re.search(r"(?i)(^|/|\.)licen[cs]e[-.]", p) for p in found)
    joined = (" OR " if is_choice else " AND ").join(f"({name})" for name in names)
    return notices.as_spdx(joined) or CONFLICTING, where, text


def _is_licence_of(notice: File, folder: str, inner: Vendored | None) -> bool:
    """Licence files lie in the folder, in its LICENSES, or in a wheel's or a jar's own folder."""
    *within, name = notice.path[len(folder) :].split("/")
    if inner and folder == inner.container:  # shared, so only as in six.LICENSE
        return project_key(inner.name) in project_key("-".join([*within, name]))
    is_aside = not within or bool(re.search(r"^LICENSES$|^META-INF$|\.dist-info$", within[0]))
    return is_aside and (bool(LICENCE_FILE.fullmatch(name)) or within == ["LICENSES"])


def _in_readme(file: File) -> _Named | None:
    for readme in file.index.notices(file.source):
        if readme.path.lower().startswith("readme"):
            text = re.split(r"(?im)^\W*licen[cs](?:e|ing)\W*$", file.index.text(readme.text))[1:]
            if own := text and notices.stated(text[-1][:2_000].strip()):
                return own, readme.path, text[-1]
    return None


def _in_neighbours(file: File, inner: Vendored) -> _Named | None:
    """Take what the headers of the same vendored project agree on."""
    others = (
        file.index.files_in(file.source, inner.folder) if inner.folder != inner.container else []
    )
    headers = (header_of(other) for other in others[: 3 * _NEIGHBOURS] if is_source(other.path))
    found = Counter(filter(None, (notices.tagged(h) or notices.stated(h) for h in headers)))
    return (next(iter(found)), f"other headers in {inner.folder}", "") if len(found) == 1 else None


def _folders(path: str, top: str) -> Iterator[str]:
    """Go from a file's folder up to `top`. Each but the root ends in a slash."""
    while (path := dirname(path.rstrip("/"))).strip("/") and len(path) >= len(top):
        yield path + "/"
    yield top
