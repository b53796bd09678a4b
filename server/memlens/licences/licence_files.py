"""What the licence files of one folder say."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from posixpath import basename

from memlens.licences.copyrights import copyright_notices
from memlens.licences.expressions import as_spdx, families, joined
from memlens.licences.filenames import PLAIN_LICENCE_FILE, SIDECAR_SUFFIX, is_licence_file
from memlens.licences.in_file import read_tags
from memlens.licences.licence import UNKNOWN, Statement
from memlens.licences.marking import Setting
from memlens.licences.obligations import is_permissive
from memlens.licences.prose import Prose, read_prose
from memlens.licences.tree import SourceTree, folder_of
from memlens.syntax.languages import is_source

# Of a folder with more licence files, the others are not read.
MAX_FILES = 12
# A shorter file that names no licence only refers to another, or to its authors.
_POINTER_CHARACTERS = 150
_BESIDE = re.compile(r"LICENSES/|META-INF/|[^/]+\.dist-info/(licenses/)?")
_FOR_OTHER_WORK = re.compile(
    r"(?i)(third|3rd).?party|vendor|dependenc|bundled|external|header|template|tmpl"
    r"|[._-](docs?|documentation|fonts?|images|icons|logo|data|spec)\b|\.(json|ya?ml|sh|xml|spdx)$"
)
_LICENCE_WORDS = re.compile(r"(?i)[._-]?(licen[cs]e|copying|\.txt$|\.md$)[._-]?")
# After a path, in a sentence that names no licence.
_OTHER_TERMS_FOR_IT = re.compile(
    r"(?is)\b(defined in|enterprise|commercial|proprietary|paid|end user|separate licen[cs]e)\b"
)
_LESSER = re.compile(r"(?i)copying\.?(lesser|lib)(v\d)?(\.txt|\.md)?")
# After the project's own licence, this begins the list of what it carries from others.
_OTHERS_BEGIN = re.compile(
    r"(?im)^.*(\bbundles?\b|\bbundled\b|(third|3rd).party (li|co|so|no|de|pa|pr)|subcomponents"
    r"|externally maintained|\bvendored\b).*$"
)
# This may begin such a list too, but is trusted only where the rest is permissive.
_PARTS_BEGIN = re.compile(
    r"(?im)^.*(\bportions? of\b|\bparts of\b|the following (files|code|components)|sample code"
    r"|for code in|\b(based on|derived from|taken from)\b).*$"
)


def licence_files_in(tree: SourceTree, folder: str) -> list[str]:
    """List those in the folder, in its LICENSES, and in a wheel's or a jar's own folder."""
    beside = [f for f in tree.folders_below(folder) if _BESIDE.fullmatch(f[len(folder) :])]
    return [
        place + name
        for place in (folder, *beside)
        for name in tree.names_in(place)
        if (is_licence_file(name) and not _is_sidecar(name)) or place.endswith("LICENSES/")
    ]


def _is_sidecar(name: str) -> bool:
    return name.endswith(SIDECAR_SUFFIX) and "." in name.removesuffix(SIDECAR_SUFFIX)


def read_licence_files(tree: SourceTree, files: Sequence[str], path: str) -> Statement | None:
    """Give what they say of the file at `path`. LICENSE and COPYING speak before the others."""
    ours = [file for file in files if not _is_for_other_work(tree, file, path)]
    plain = [file for file in ours if PLAIN_LICENCE_FILE.fullmatch(basename(file))]
    lesser = [file for file in ours if _LESSER.fullmatch(basename(file))]
    # The LGPL comes with the text of the GPL, which it builds on.
    for group in (lesser if len(ours) == 2 else [], plain, ours):
        read = (read_licence_file(tree, file, path) for file in group[:MAX_FILES])
        if statements := [statement for statement in read if statement]:
            statement = _together(statements, is_plain=group is plain)
            for file in [file for file in files if file not in group][:MAX_FILES]:
                if statement.is_named and (carried := _for_carried_file(tree.read(file), path)):
                    expression = joined("AND", [statement.expression, *carried])
                    where = f"{statement.where} and {file}"
                    statement = replace(statement, expression=expression, where=where)
            return statement
    return None


def _is_for_other_work(tree: SourceTree, file: str, path: str) -> bool:
    """Whether its name gives it to third parties, or to another file, as in catch.license."""
    if _FOR_OTHER_WORK.search(basename(file)):
        return True
    subject = _LICENCE_WORDS.sub("", basename(file)).lower()
    if not subject:  # or a hidden file such as .eslintrc.js would be its subject
        return False
    neighbours = filter(is_source, tree.names_in(folder_of(file)))
    is_a_neighbour_s = any(name.lower().partition(".")[0] == subject for name in neighbours)
    return is_a_neighbour_s and basename(path).lower().partition(".")[0] != subject


def _together(statements: list[Statement], *, is_plain: bool) -> Statement:
    if unnamed := [statement for statement in statements if not statement.is_named]:
        return unnamed[0]
    copyrights = tuple(dict.fromkeys(line for s in statements for line in s.copyrights))
    where = " and ".join(statement.where for statement in statements)
    expressions = [statement.expression for statement in statements]
    for expression in expressions:
        if " OR " in expression and all(families(e) <= families(expression) for e in expressions):
            return Statement(expression, where, copyrights)  # the others are its texts
    # LICENSE-MIT beside LICENSE-APACHE is the custom for a choice. Otherwise each may apply.
    is_choice = not is_plain and "LICENSES/" not in where and all(map(is_permissive, expressions))
    return Statement(joined("OR" if is_choice else "AND", expressions), where, copyrights)


def read_licence_file(tree: SourceTree, file: str, path: str) -> Statement | None:
    text = tree.read(file)
    if not re.search(r"\s", text.strip()) and "/" in text:
        return None  # a link, as an archive from Windows has it
    if expression := as_spdx(text.strip()):
        return Statement(expression, file)
    own_text, others = _parted(text)
    prose = read_prose(own_text, Setting.LICENCE_FILE)
    copyrights = copyright_notices(own_text, prose.rule_spans)
    if "SPDX-License-Identifier" in own_text[:300] and (tagged := read_tags(own_text, file)):
        return replace(tagged, copyrights=copyrights)
    if prose.expression == UNKNOWN:
        return Statement(UNKNOWN, f'{file} has terms of its own: "{prose.unexplained}"', copyrights)
    if prose.expression is None:
        is_terms = _is_unnamed_terms(file, text, prose)
        return Statement(UNKNOWN, f"the terms in {file}", copyrights) if is_terms else None
    stricter = [name for name in _for_carried_file(own_text, path) if not is_permissive(name)]
    expression = joined("AND", [prose.expression, *stricter, *_for_carried_file(others, path)])
    where = f"{file} has other terms for this file" if expression == UNKNOWN else file
    return Statement(expression, where, copyrights)


def _is_unnamed_terms(file: str, text: str, prose: Prose) -> bool:
    """Terms that cannot be named still take the place of those further up."""
    is_for_terms = PLAIN_LICENCE_FILE.fullmatch(basename(file)) or "EULA" in basename(file).upper()
    if prose.points_elsewhere or not is_for_terms:
        return False
    is_only_a_holder = len(text) <= _POINTER_CHARACTERS and bool(copyright_notices(text))
    return "reserved" in text.lower() or bool(text.strip() and not is_only_a_holder)


@lru_cache(maxsize=64)
def _parted(text: str) -> tuple[str, str]:
    """Part the project's own terms from those of the code that it carries."""
    whole = read_prose(text, Setting.LICENCE_FILE)
    first = next((licence for licence in whole.named if licence.is_granted), None)
    if first is None:
        return text, ""
    headings = [*_OTHERS_BEGIN.finditer(text), *_PARTS_BEGIN.finditer(text)]
    for heading in sorted(headings, key=lambda heading: heading.start()):
        at = heading.start()
        if at < first.span[1] or any(a <= heading.start(1) < b for a, b in whole.rule_spans):
            continue
        later = [licence for licence in whole.named if licence.span[1] > at]
        is_permissive_rest = bool(later) and all(is_permissive(n.expression) for n in later)
        if heading.re is _OTHERS_BEGIN or (is_permissive_rest and whole.expression != UNKNOWN):
            return text[:at], text[at:]
    return text, ""


def _for_carried_file(others: str, path: str) -> list[str]:
    """Give the licence that follows each mention of this file, or of a folder that it is in."""
    *folders, name = path.split("/")
    above = ["/".join(folders[:depth]) for depth in range(1, len(folders) + 1)]
    patterns = [re.escape(folder) + r"(?:/\**)?" for folder in above]
    patterns += map(re.escape, (path, name))
    if not name or not any(part in others for part in (*above[:1], name)):
        return []
    mention = re.compile(rf"(?<![\w/.-])(?:\./)?(?:{'|'.join(patterns)})(?![\w/-]|\.\w)")
    found = []
    for match in mention.finditer(others):
        is_a_path = bool(re.search(r"[/.]", match[0])) or others[: match.start()].endswith("at ")
        following = read_prose(others[match.end() : match.end() + 3_000], Setting.CODE)
        sentence = re.split(r"\.\s|\n\s*\n", others[match.end() :], maxsplit=1)[0]
        is_named_there = following.named and following.named[0].span[0] < len(sentence)
        if is_a_path and not is_named_there and _OTHER_TERMS_FOR_IT.search(sentence):
            found.append(UNKNOWN)
        elif is_a_path and following.named:
            found.append(following.named[0].expression)
    return found
