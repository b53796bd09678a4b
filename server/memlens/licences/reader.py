"""The licence of some lines of a file, from everything that bears on them.

What is nearest to the lines speaks first: a snippet, then the file's header or sidecar, then a
REUSE file, and last the project. Terms that cannot be named are `unknown`, and never give way to
the project's licence. A statement that only mentions a licence cannot make the code's milder.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from posixpath import basename, normpath

from memlens.licences.expressions import families, joined, licences_in
from memlens.licences.filenames import CREDITS_FILE, SIDECAR_SUFFIX
from memlens.licences.in_file import FileTerms, Passage, read_tags
from memlens.licences.inherited import inherited, licence_files_for
from memlens.licences.licence import CONFLICTING, UNKNOWN, Licence, Statement
from memlens.licences.licence_files import MAX_FILES, read_licence_file
from memlens.licences.names import metadata_value
from memlens.licences.obligations import Strictness, is_permissive, least_strictness
from memlens.licences.reuse import Annotation, annotations_of
from memlens.licences.tree import SourceTree, folders_above
from memlens.source.secrets import masked
from memlens.source.vendoring import vendored
from memlens.syntax.languages import detect_language, is_source

_NOTHING = Statement(UNKNOWN, "nothing in the source states one")
# This many other headers are asked about a vendored file that states no licence.
_MAX_NEIGHBOURS = 24
# A header that refers to one of these says no more than its project does.
_ORDINARY_FILE = re.compile(r"(?i)(licen[cs]es?|copying|copyright)(\.(txt|md|rst|markdown|html))?")
_CREDITS = re.compile(r"(?i)(readme|notice|authors|contributors|credits|patents)([.-]\w+)*")
_TERMS_FILE = re.compile(r"(?i)licen[cs]|copying|copyright|eula|terms|legal")
_LEGAL_PARAGRAPH = re.compile(r"(?i)licen[cs]|copyright|\(c\)|©|warrant|liab|permi|notice|domain")


class FileReader:
    """Reads the licences of one file of a tree."""

    def __init__(
        self, tree: SourceTree, path: str, text: str, language: str, field: str | None = None
    ) -> None:
        """`field` is the licence that a record of training data gives for itself."""
        self._tree, self._path, self._field = tree, path, field
        self._terms, self._vendored = FileTerms(text, language), vendored(path)

    def licence(self, first: int, last: int) -> Licence:
        """Give the licence of these lines, which count from 1."""
        passages, needs_the_file_s = self._terms.part(first, last)
        if any(annotation.precedence == "override" for annotation in self._annotations):
            passages, needs_the_file_s = [], True
        statements = [passage.statement for passage in passages if passage.statement]
        if needs_the_file_s:
            passages = [self._terms.header, *passages]
            statements.insert(0, self._whole_file)
        statement = _all_of(statements)
        nearby = self._terms.header.statement, self._project
        return Licence(
            statement.expression,
            statement.where,
            "\n".join(statement.copyrights) or None,
            lambda: [*self._texts(passages)],
            tuple(s.expression for s in nearby if s and s.is_named),
        )

    @cached_property
    def _annotations(self) -> list[Annotation]:
        found = annotations_of(self._tree, self._path)
        if self._vendored is None:
            return found
        # A host's pattern for all its files was not written with what it vendors in mind.
        return [a for a in found if a.pattern.startswith(self._vendored.container[:-1])]

    @cached_property
    def _whole_file(self) -> Statement:
        annotations, header = self._annotations, self._terms.header
        is_overridden = any(annotation.precedence == "override" for annotation in annotations)
        inside = None if is_overridden else self._inside()
        always = [a.statement for a in annotations if a.statement and a.precedence != "closest"]
        closest = [a.statement for a in annotations if a.statement and a.precedence == "closest"]
        statements = [*([inside] if inside else closest[:1]), *always]
        statement = _all_of(statements) if statements else self._project
        if not (header.is_tagged or annotations):
            statement = self._with_words_in_code(statement)
        holders = (
            () if is_overridden else header.copyrights,
            inside.copyrights if inside else (),
            self._terms.copyrights_in_code(),
            *(annotation.copyrights for annotation in annotations),
            self._project.copyrights if self._project and not self._is_foreign(statement) else (),
        )
        copyrights = next(filter(None, holders), ())
        return replace(statement or _NOTHING, copyrights=copyrights)

    def _is_foreign(self, statement: Statement | None) -> bool:
        """Whether the file has other terms than its project, and so perhaps another owner."""
        if statement is None or self._project is None:
            return False
        return families(statement.expression).isdisjoint(families(self._project.expression))

    def _inside(self) -> Statement | None:
        """Give what the file and its sidecar say."""
        sidecar = self._path + SIDECAR_SUFFIX
        beside = read_tags(self._tree.read(sidecar), sidecar) if sidecar in self._tree else None
        statements = [statement for statement in (beside, self._header()) if statement]
        return _all_of(statements) if statements else None

    def _header(self) -> Statement | None:
        header = self._terms.header
        statement, prose = header.statement, header.prose
        if header.is_tagged or (statement and not statement.is_named):
            return statement
        referred = self._referred(prose.referenced_files)
        if statement is None:
            return referred or self._absent(prose.referenced_files)
        other = referred or self._project
        if other is None:
            return statement
        ours, theirs = families(statement.expression), families(other.expression)
        if prose.points_elsewhere and is_permissive(statement.expression):
            # The file that it points to has the whole terms, which may have a rider.
            is_restricted = least_strictness(other.expression) == Strictness.RESTRICTED
            if is_restricted and (ours <= theirs or other.expression == UNKNOWN):
                return other
        if prose.is_vague and len(ours) == 1 and ours <= theirs:
            exact = [name for name in licences_in(other.expression) if families(name) == ours]
            return other if ours == theirs else replace(other, expression=exact[0])
        if prose.is_granted or ours <= theirs or not is_permissive(statement.expression):
            return statement
        if is_permissive(other.expression):
            return _all_of([other, statement])
        why = f"its header mentions {statement.expression}; {other.where} says {other.expression}"
        return Statement(CONFLICTING, why)

    def _referred(self, files: Sequence[str]) -> Statement | None:
        """Read the file that a header refers to, unless that is just the project's licence."""
        unusual = [file for file in files if not _ORDINARY_FILE.fullmatch(file)]
        unusual = [file for file in unusual if not _CREDITS.fullmatch(basename(file))]
        for name in unusual:
            path = self._find(name)
            if path is None or path == self._path:
                continue
            if is_source(path):
                found = _header_of(self._tree, path).statement
            else:
                found = read_licence_file(self._tree, path, self._path)
            if found and found.is_named:
                return replace(found, where=f"{path}, to which its header refers")
            if found:
                return found
        return None

    def _absent(self, files: Sequence[str]) -> Statement | None:
        """A header whose licence file is not here may have come from another project."""
        terms = [file for file in files if _TERMS_FILE.search(basename(file))]
        if not terms or is_source(terms[0]) or any(map(self._find, terms)):
            return None
        present = {
            _stem(file)
            for folder in folders_above(self._path)
            for file in licence_files_for(self._tree, folder, None)
        }
        for file in terms:
            is_ordinary = _ORDINARY_FILE.fullmatch(basename(file))
            if is_ordinary and (not present or _stem(file) in present):
                return None
        return Statement(UNKNOWN, f"its header refers to terms in {terms[0]}, which is absent")

    def _find(self, name: str) -> str | None:
        folders = [*folders_above(self._path)]
        paths = [normpath(folder + name) for folder in folders]
        paths += [folder + basename(name) for folder in folders if "/" not in name.strip("./")]
        return next((path for path in paths if path in self._tree), None)

    def _with_words_in_code(self, statement: Statement | None) -> Statement | None:
        """They may be data, so they only make a licence stricter, or stand where there is none."""
        in_code = self._terms.in_code()
        if statement is None:
            found = [in_code] if in_code else self._terms.further_down()
            return _all_of(found) if found else None
        if (
            in_code
            and is_permissive(statement.expression)
            and not is_permissive(in_code.expression)
        ):
            is_offered = families(in_code.expression) <= families(statement.expression)
            return statement if is_offered else _all_of([statement, in_code])
        return statement

    @cached_property
    def _project(self) -> Statement | None:
        if self._vendored:
            return inherited(self._tree, self._path, self._vendored) or self._in_neighbours()
        if self._field and (expression := metadata_value(self._field)[0]):
            return Statement(expression, "the record's own field")
        found = inherited(self._tree, self._path, None)
        if self._tree.stated:
            copyrights = found.copyrights if found else ()
            return Statement(self._tree.stated, "--licence, when it was indexed", copyrights)
        return found

    def _in_neighbours(self) -> Statement | None:
        """Take what the headers of the same vendored project agree on."""
        if self._vendored is None or self._vendored.folder == self._vendored.container:
            return None
        top = self._vendored.folder
        folders = top, *self._tree.folders_below(top)
        paths = [f + name for f in folders for name in self._tree.names_in(f) if is_source(name)]
        headers = (_header_of(self._tree, path) for path in paths[:_MAX_NEIGHBOURS])
        found = {header.statement.expression for header in headers if header.statement}
        return Statement(found.pop(), f"other headers in {top}") if len(found) == 1 else None

    def _texts(self, passages: Sequence[Passage]) -> Iterator[tuple[str, str]]:
        """Give the words that state the licence, and the licence files nearest to them."""
        for passage in passages:
            if passage.statement:
                # A header goes on into comments about the code.
                paragraphs = passage.text.split("\n\n")
                legal = [n for n, text in enumerate(paragraphs) if _LEGAL_PARAGRAPH.search(text)]
                yield self._path, masked("\n\n".join(paragraphs[: max(legal, default=0) + 1]))
        for folder in folders_above(self._path, self._vendored.container if self._vendored else ""):
            files = licence_files_for(self._tree, folder, self._vendored)[:MAX_FILES]
            if not self._vendored or folder != self._vendored.container:
                files += [
                    folder + n for n in self._tree.names_in(folder) if CREDITS_FILE.fullmatch(n)
                ]
            if files:
                yield from ((file, self._tree.read(file)) for file in files)
                return


def _stem(file: str) -> str:
    """Give "licen" for LICENSE.txt, MIT-LICENSE and Licence.md alike."""
    kind = re.search(r"licen|copying|copyright", basename(file).lower())
    return kind[0] if kind else file


def _header_of(tree: SourceTree, path: str) -> Passage:
    language = detect_language(path, text := tree.read(path))
    return FileTerms(text, language.name if language else "c").header


def _all_of(statements: Sequence[Statement]) -> Statement:
    """Join statements that all apply."""
    copyrights = tuple(dict.fromkeys(line for s in statements for line in s.copyrights))
    for statement in statements:
        if not statement.is_named:
            return replace(statement, copyrights=copyrights)
    expression = joined("AND", (statement.expression for statement in statements))
    if expression == statements[0].expression:
        return replace(statements[0], copyrights=copyrights)
    first_of_each = {statement.expression: statement for statement in reversed(statements)}
    where = " and ".join(dict.fromkeys(first_of_each[s.expression].where for s in statements))
    return Statement(expression, where, copyrights)
