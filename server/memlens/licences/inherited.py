"""The licence that a file takes from its project: from licence files, manifests or a README."""

import re
from dataclasses import replace
from pathlib import Path
from posixpath import normpath

from memlens.licences.combining import combined
from memlens.licences.copyrights import copyright_notices
from memlens.licences.expressions import families, joined
from memlens.licences.filenames import CREDITS_FILE, OTHER_TERMS, README
from memlens.licences.licence import CONFLICTING, UNKNOWN, Statement
from memlens.licences.licence_files import licence_files_in, read_licence_file, read_licence_files
from memlens.licences.marking import GENERIC_RESTRICTION, Setting
from memlens.licences.names import metadata_value
from memlens.licences.obligations import is_permissive, is_stricter
from memlens.licences.prose import read_prose
from memlens.licences.tree import SourceTree, folders_above
from memlens.source.manifests import SEE_FILE, project_key, read_manifest, states_a_licence
from memlens.source.vendoring import Vendored

# A README's section on the licence is read this far.
_README_CHARACTERS = 3_000
_LICENCE_HEADING = re.compile(
    r"(?im)^\W*(?:copyright\W+(?:and )?)?licen[cs](?:e|ing)(?: \S+ \w+)?\W*$"
)


def project_licence(root: Path, only: str | None = None) -> str | None:
    """Name the licence of the project in a folder, by all its top files or by only one."""
    statement = inherited(SourceTree.top_of(root, only), "_", None)
    return statement.expression if statement and statement.is_named else None


def inherited(tree: SourceTree, path: str, vendored: Vendored | None) -> Statement | None:
    """The nearest folder that says anything decides. A host does not speak for what it vendors."""
    for folder in folders_above(path, vendored.container if vendored else ""):
        filed = read_licence_files(tree, licence_files_for(tree, folder, vendored), path)
        if vendored and folder == vendored.container:
            return filed
        statement = _with_metadata(tree, folder, path, filed)
        if folder and not statement:
            statement = _in_other_files(tree, folder, path)
        if statement:
            return _checked_against_readme(tree, folder, statement)
    return None if vendored else _in_readme(tree, "", Setting.LICENCE_FILE)


def _in_other_files(tree: SourceTree, folder: str, path: str) -> Statement | None:
    """In a subfolder, terms count under any name if they are not permissive."""
    found = [_in_readme(tree, folder, Setting.HEADER)]
    for name in tree.names_in(folder):
        if OTHER_TERMS.fullmatch(name) or CREDITS_FILE.fullmatch(name):
            found.append(read_licence_file(tree, folder + name, path))
    return next((s for s in found if s and not is_permissive(s.expression)), None)


def _checked_against_readme(tree: SourceTree, folder: str, statement: Statement) -> Statement:
    """A README may take back what the licence file gives, as in "for research only"."""
    if is_permissive(statement.expression):
        readme = _in_readme(tree, folder, Setting.CODE)
        if readme and (
            readme.expression == UNKNOWN or GENERIC_RESTRICTION.search(readme.expression)
        ):
            says = f"{readme.where} restricts its use" if readme.is_named else readme.where
            where = f"{statement.where} says {statement.expression}, and {says}"
            return replace(statement, expression=CONFLICTING, where=where)
    return statement


def licence_files_for(tree: SourceTree, folder: str, vendored: Vendored | None) -> list[str]:
    """In a folder that vendored projects share, a file must have the name, as six.LICENSE does."""
    files = licence_files_in(tree, folder)
    if vendored is None or folder != vendored.container:
        return files
    name = project_key(vendored.name)
    return [file for file in files if name in project_key(file[len(folder) :].replace("/", "-"))]


def _with_metadata(
    tree: SourceTree, folder: str, path: str, filed: Statement | None
) -> Statement | None:
    field, manifest = _licence_field(tree, folder)
    if field.upper().startswith(SEE_FILE):
        file = normpath(folder + field[len(SEE_FILE) :].strip())
        terms = read_licence_file(tree, file, path) if file in tree else None
        return terms or Statement(UNKNOWN, f"{manifest} refers to terms in {file}")
    listed, is_vague = metadata_value(field)
    if listed is None or (filed and not filed.is_named):
        return filed
    if filed and listed == UNKNOWN and not is_permissive(filed.expression):
        return filed  # the project's own name for those terms
    if filed is None:
        where = f"{manifest} gives {field[:80]!r}" if listed == UNKNOWN else manifest
        return Statement(listed, where)
    return _reconciled(filed, listed, manifest, is_vague=is_vague)


def _licence_field(tree: SourceTree, folder: str) -> tuple[str, str]:
    """Give the licence field of a folder's manifest, and where that is."""
    if not folder and tree.metadata:
        return tree.metadata, "the package's metadata"
    names = [*filter(states_a_licence, tree.names_in(folder))]
    gems = [name for name in names if name.endswith(".gemspec")]
    if folder and len(gems) > 1:  # each has only some of the folder's files
        names = [name for name in names if name not in gems]
    for name in names:
        if field := read_manifest(name, tree.read(folder + name).encode()).licence:
            return field, folder + name
    return "", ""


def _reconciled(filed: Statement, listed: str, manifest: str, *, is_vague: bool) -> Statement:
    in_file, in_manifest = families(filed.expression), families(listed)
    both = f"{filed.where}, with {manifest}"
    if in_file.isdisjoint(in_manifest):
        if is_permissive(listed) and is_permissive(filed.expression):
            return replace(filed, expression=joined("AND", [filed.expression, listed]), where=both)
        why = f"{filed.where} says {filed.expression}, and {manifest} says {listed}"
        return replace(filed, expression=CONFLICTING, where=why)
    if in_file == in_manifest and (is_vague or " OR " in filed.expression):
        return filed
    # A licence's text cannot say whether later versions, or other licences, may be chosen.
    if in_file <= in_manifest and (len(in_manifest) > 1 or "-or-later" in listed):
        return replace(filed, expression=listed, where=both)
    if is_stricter(listed, filed.expression):
        return replace(filed, expression=joined("AND", [filed.expression, listed]), where=both)
    return filed


def _in_readme(tree: SourceTree, folder: str, setting: Setting) -> Statement | None:
    for name in filter(README.fullmatch, tree.names_in(folder)):
        _, *sections = _LICENCE_HEADING.split(tree.read(folder + name))
        if not sections:
            continue
        section = re.split(r"(?m)^#+ |^.+\n[-=]{3}", sections[-1].lstrip("\n-=~"))[0]
        prose = read_prose(f"License: {section[:_README_CHARACTERS].strip()}", setting)
        if prose.expression == UNKNOWN and prose.is_restricted:
            return Statement(UNKNOWN, f'{folder}{name} says "{prose.unexplained}"')
        if prose.named:
            return Statement(combined(prose.named), folder + name, copyright_notices(section))
    return None
