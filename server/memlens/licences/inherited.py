"""The licence that a file takes from its project: from licence files, manifests or a README."""

import re
from dataclasses import replace
from pathlib import Path
from posixpath import normpath

from memlens.licences.copyrights import copyright_notices
from memlens.licences.expressions import families, joined
from memlens.licences.filenames import README
from memlens.licences.licence import CONFLICTING, UNKNOWN, Statement
from memlens.licences.licence_files import licence_files_in, read_licence_file, read_licence_files
from memlens.licences.marking import Setting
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
        is_shared = vendored is not None and folder == vendored.container
        if statement := filed if is_shared else _with_metadata(tree, folder, path, filed):
            return statement
    return None if vendored else _in_readme(tree)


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
    if filed is None:
        where = f"{manifest} gives {field[:80]!r}" if listed == UNKNOWN else manifest
        return Statement(listed, where)
    return _reconciled(filed, listed, manifest, is_vague=is_vague)


def _licence_field(tree: SourceTree, folder: str) -> tuple[str, str]:
    """Give the licence field of a folder's manifest, and where that is."""
    if not folder and tree.metadata:
        return tree.metadata, "the package's metadata"
    for name in filter(states_a_licence, tree.names_in(folder)):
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


def _in_readme(tree: SourceTree) -> Statement | None:
    for name in filter(README.fullmatch, tree.names_in("")):
        _, *sections = _LICENCE_HEADING.split(tree.read(name))
        if sections:
            section = re.split(r"(?m)^#+ ", sections[-1])[0][:_README_CHARACTERS]
            prose = read_prose(f"License: {section.strip()}", Setting.LICENCE_FILE)
            if prose.named and prose.expression:
                return Statement(prose.expression, name, copyright_notices(section))
    return None
