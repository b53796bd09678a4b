"""What a source file itself says of its licence, line by line.

The header speaks for the whole file, and so does every SPDX tag outside a snippet. An SPDX snippet
speaks for its own lines alone. A notice further down adds to the licence of the code below it,
since nothing says where that code ends.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memlens.licences.combining import combined
from memlens.licences.copyrights import copyright_notices
from memlens.licences.expressions import families, joined
from memlens.licences.legalese import COPYRIGHT
from memlens.licences.licence import CONFLICTING, UNKNOWN, Statement
from memlens.licences.marking import Setting
from memlens.licences.names import metadata_value, tag_value
from memlens.licences.obligations import is_permissive, is_stricter
from memlens.licences.prose import Prose, read_prose
from memlens.licences.rulebook import Kind
from memlens.source.lines import LineIndex
from memlens.syntax.comments import Comment, comments_in

# The header is the comments before this many lines of code, such as include guards and imports.
_HEADER_CODE_LINES = 12
# This many lines are read on either side of a legal word in code.
_LINES_AROUND = 12
_TAG = re.compile(r"(?i)SPDX[- ]Licen[cs]e[- ]Identifier ?:[ \t]*(.*)")
_SNIPPET_MARK = re.compile(r"SPDX-Snippet(Begin|End)\b")
_IGNORED = re.compile(r"REUSE-IgnoreStart.*?(?:REUSE-IgnoreEnd|\Z)", re.DOTALL)
_LICENCE_FIELD = re.compile(r"""(?m)^__licen[cs]e__ *= *["']([^"'\n]{1,80})["']""")
_COPYRIGHT_FIELD = re.compile(r"""(?i)copyright\w*(?:\[\])? *= *["']([^\n]+)["']""")
# Most comments have none of these, and need not be read.
_MAY_BE_LEGAL = re.compile(
    r"(?i)licen[cs]|copyright|©|\(c\) *\d|permission|redistribut|warrant|public.domain|GPL|lizenz"
    r"|commercial|proprietary|confidential|creativecommons|CC.BY|rights reserved|许可|授权|版权"
)


@dataclass(frozen=True)
class Passage:
    """Comments that are read together, and what they say."""

    text: str
    prose: Prose
    statement: Statement | None
    copyrights: tuple[str, ...]
    is_tagged: bool


@dataclass
class Snippet:
    """The lines from SPDX-SnippetBegin to SPDX-SnippetEnd."""

    first: int
    last: int | None = None  # None if it never ends
    comments: list[Comment] = field(default_factory=list)

    def has(self, line: int) -> bool:
        return self.first <= line and (self.last is None or line <= self.last)


class Part(NamedTuple):
    """The statements on some lines, beyond the file's own."""

    passages: list[Passage]
    needs_the_file_s: bool  # or else they all lie in snippets that have licences


class FileTerms:
    """The licence statements in one file."""

    def __init__(self, text: str, language: str) -> None:
        text = _IGNORED.sub(lambda ignored: re.sub(r"[^\n]", " ", ignored[0]), text)
        comments, self._code = comments_in(text, language)
        lines = enumerate(self._code.split("\n"), start=1)
        self._code_lines = [number for number, line in lines if line.strip()]
        outside, self._snippets = _parted_into_snippets(comments)
        header_end = self._code_lines[_HEADER_CODE_LINES:][:1] or [text.count("\n") + 2]
        last_code = self._code_lines[-1] if self._code_lines else 0
        top = [c for c in outside if c.line < header_end[0]]
        below = outside[len(top) :]
        # A licence at the very end, as single-file libraries have it, is the whole file's.
        ending = [c for c in below if c.line > last_code and _MAY_BE_LEGAL.search(c.text)]
        self._below = [c for c in below if c not in ending and _MAY_BE_LEGAL.search(c.text)]
        self.header = _passage(top + ending, Setting.HEADER, "the file's header")

    def part(self, first: int, last: int) -> Part:
        """Read what else holds for these lines."""
        passages: list[Passage] = []
        lines = {line for line in self._code_lines if first <= line <= last} or {first}
        for snippet in sorted(self._snippets, key=lambda snippet: -snippet.first):  # inner first
            if not any(map(snippet.has, lines)):
                continue
            passage = _passage(
                snippet.comments, Setting.CODE, f"the snippet at line {snippet.first}"
            )
            if passage.statement:
                passages.append(passage)
            if passage.is_tagged and snippet.last:
                lines = {line for line in lines if not snippet.has(line)}
        if lines:
            passages += self._notices_above(max(lines))
        return Part(passages, bool(lines))

    def _notices_above(self, line: int) -> list[Passage]:
        """Give the nearest notice above each part of the file, and every tag."""
        comments = [c for c in self._below if c.line <= line or _TAG.search(c.text)]
        return [passage for passage in map(_notice, comments) if passage.statement]

    def copyrights_in_code(self) -> tuple[str, ...]:
        return copyright_notices("\n".join(_COPYRIGHT_FIELD.findall(self._code)))

    def further_down(self) -> list[Statement]:
        """Give every notice below the header."""
        return [passage.statement for passage in map(_notice, self._below) if passage.statement]

    def in_code(self) -> Statement | None:
        """Find the licences that are in no comment: in a field, a macro or a string."""
        for field_value in _LICENCE_FIELD.findall(self._code):
            if expression := metadata_value(field_value)[0]:
                return Statement(expression, f"the file's own field, {field_value!r}")
        lines, near = LineIndex(self._code), set[int]()
        for cue in _MAY_BE_LEGAL.finditer(self._code):
            line = lines.line_of(cue.start()) + 1
            near.update(range(line - _LINES_AROUND, line + _LINES_AROUND + 1))
        if not near:
            return None
        every = enumerate(self._code.split("\n"), start=1)
        prose = read_prose("\n".join(line for n, line in every if n in near), Setting.CODE)
        # A mere name is enough to raise doubt, and not to give permission.
        named = [
            licence
            for licence in prose.named
            if licence.kind is not Kind.REFERENCE or not is_permissive(licence.expression)
        ]
        if prose.is_restricted and any(map(COPYRIGHT.search, _COPYRIGHT_FIELD.findall(self._code))):
            return _stated(prose, "the text in the file")
        if not named:
            return None
        is_altered = prose.expression == UNKNOWN and any(n.kind is Kind.TEXT for n in named)
        return Statement(UNKNOWN if is_altered else combined(named), "the text in the file")


def _parted_into_snippets(comments: Sequence[Comment]) -> tuple[list[Comment], list[Snippet]]:
    """Give the comments outside any snippet, and each snippet with those that are its own."""
    outside: list[Comment] = []
    snippets: list[Snippet] = []
    begun: list[Snippet] = []
    for comment in comments:
        for piece in _split_at_marks(comment):
            mark = _SNIPPET_MARK.search(piece.text)
            if mark and mark[1] == "Begin":
                begun.append(Snippet(piece.line))
                snippets.append(begun[-1])
            elif mark and begun:
                begun.pop().last = piece.line
            else:
                (begun[-1].comments if begun else outside).append(piece)
    return outside, snippets


def _split_at_marks(comment: Comment) -> Iterator[Comment]:
    line = comment.line
    for piece in re.split(r"(SPDX-Snippet(?:Begin|End)\b)", comment.text):
        yield Comment(line, piece)
        line += piece.count("\n")


def _notice(comment: Comment) -> Passage:
    return _passage([comment], Setting.CODE, f"the notice at line {comment.line}")


def _passage(comments: Sequence[Comment], setting: Setting, where: str) -> Passage:
    text = "\n\n".join(comment.text for comment in comments)
    tags = [
        re.sub(r"\s*(\*/|-->|\"\"\"|''').*|[\s*#/|.;,]+$", "", tag) for tag in _TAG.findall(text)
    ]
    prose = read_prose(_without_tags(text), setting, is_tagged=bool(tags))
    statement = _tagged(tags, prose, where) if tags else _stated(prose, where)
    copyrights = copyright_notices(text)
    statement = statement and replace(statement, copyrights=copyrights)
    return Passage(text, prose, statement, copyrights, bool(tags))


def _without_tags(text: str) -> str:
    """Leave a word in each tag's place, so that what follows is still beside legal text."""
    return re.sub(
        rf"{_TAG.pattern}|SPDX-SnippetComment:.*|@licen[cs]e(?=\W*\n)", "Copyright.", text
    )


def read_tags(text: str, where: str) -> Statement | None:
    """Read a text that has nothing but SPDX tags and comments, such as a .license file."""
    return _passage([Comment(1, text)], Setting.HEADER, where).statement


def read_comment(text: str) -> Passage:
    """Read one comment by itself."""
    return _passage([Comment(1, text)], Setting.CODE, "the comment")


def _stated(prose: Prose, where: str) -> Statement | None:
    if prose.expression == UNKNOWN:
        return Statement(UNKNOWN, f'{where} has terms of its own: "{prose.unexplained}"')
    return Statement(prose.expression, where) if prose.expression else None


def _tagged(tags: list[str], prose: Prose, where: str) -> Statement:
    """Every tag applies. The words beside them may add to that, or contradict it."""
    values = {tag: tag_value(tag) for tag in tags}
    for tag, value in values.items():
        if value is None:
            return Statement(UNKNOWN, f"{where} has a tag that memlens cannot read: {tag[:80]!r}")
    expression = joined("AND", filter(None, values.values()))
    if prose.expression == UNKNOWN and is_permissive(expression):
        return _stated(prose, where) or Statement(UNKNOWN, where)
    words = prose.expression
    if not words or words == UNKNOWN or families(words) <= families(expression):
        return Statement(expression, where)
    is_another = prose.is_granted and families(words).isdisjoint(families(expression))
    if is_another and not (is_permissive(words) and is_permissive(expression)):
        why = f"the tag in {where} says {expression}, and its text says {words}"
        return Statement(CONFLICTING, why)
    if is_stricter(words, expression):
        return Statement(joined("AND", [expression, words]), where)
    return Statement(expression, where)
