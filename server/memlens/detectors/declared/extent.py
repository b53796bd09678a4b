"""The code that a comment covers, by its place and the indentation around it."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property

from memlens.findings.provenance import Lines
from memlens.syntax.comments import Comment
from memlens.syntax.functions import Function
from memlens.syntax.outline import Outline

# What may stand above a file's header.
_PREAMBLE = re.compile(
    r"\s*+(?:#\s*+(?:include|pragma|ifndef|if|ifdef|endif|else|region|nullable|line|define \w+\s*$)"
    r"|#!\[|(?:import|package|using|namespace|require|require_relative|extern crate)\b"
    r"|(?:pub )?(?:use|mod) |from \S+ import|['\"]use strict|(?:const|var|let) .{1,200}require\("
    r"|[\w.]*+ ?\"[^\"]*+\"\s*$|\)\s*$|\} from |(?:type )?\w+,\s*$|<\?)"
)
_DECORATOR = re.compile(r"\s*+(?:@(?!interface)|#\[|\[[A-Z]|template\b)")
_CONTINUATION = re.compile(
    r"\s*+(?:[)\]}{]|(?:end|else|elif|elsif|except|finally|rescue|ensure|where|public:|private:|protected:)(?!\w))"
)
# A body's first comment is no further from the start of its function.
_MAX_SIGNATURE_LINES = 12
_CONSTANT = re.compile(
    r"\s*+(?:#\s*define |(?:\S+ ){0,3}[A-Z][A-Z\d_]+(?:: \w+)? = [\w. +<|-]+;?\s*$)"
)
_TYPE = re.compile(r"\s*+(?:[a-z]++ ){0,4}(?:class|struct|enum|interface|type) \w")


class Layout:
    """Where a text's code is."""

    def __init__(self, outline: Outline, code: list[str]) -> None:
        self._outline, self._code = outline, code
        self._numbers = [number for number, line in enumerate(code, start=1) if line.strip()]

    @property
    def has_code(self) -> bool:
        return bool(self._numbers)

    @property
    def whole(self) -> Lines:
        return self._numbers[0], self._numbers[-1]

    def code_in(self, lines: Lines) -> list[str]:
        """Give the lines of code without their white space, which a formatter may change."""
        return [self.squeezed(number) for number in self.numbers_in(lines)]

    def numbers_in(self, lines: Lines) -> list[int]:
        numbers = self._numbers
        return numbers[bisect_left(numbers, lines[0]) : bisect_right(numbers, lines[1])]

    def squeezed(self, number: int) -> str:
        return "".join(self._code[number - 1].split())

    def is_header(self, comment: Comment) -> bool:
        """Whether nothing but imports and the like stands above it."""
        return comment.line <= self._first_statement and not self._is_trailing(comment)

    def is_after_all_code(self, comment: Comment) -> bool:
        return comment.line > self._numbers[-1]

    def is_attached(self, last_line: int) -> bool:
        """Whether a comment that ends on this line stands right above a statement."""
        return self._first_statement in (last_line, last_line + 1)

    def heads_a_definition(self, comment: Comment) -> bool:
        """Whether it stands above a function or a top-level statement, or first in a function."""
        if self._is_trailing(comment):
            return False
        first, last = self.covered_by(comment)
        around = self._function_at(comment.line)
        if around:
            return first == around.start_line
        return bool(self._function_at(last)) or (self._indent(first) == 0 and last > first)

    def stands_above_a_definition(self, comment: Comment) -> bool:
        """Whether a function, a type or a top-level statement begins on the next line."""
        if self._is_trailing(comment) or self._function_at(comment.line):
            return False
        first, _ = self.covered_by(comment)
        if first > comment.line + comment.text.rstrip().count("\n") + 1:
            return False
        return self.heads_a_definition(comment) or bool(_TYPE.match(self._code[first - 1]))

    def holds_only_constants(self, lines: Lines) -> bool:
        code = (self._code[number - 1] for number in self.numbers_in(lines))
        return all(_CONSTANT.match(line) or _DECORATOR.match(line) for line in code)

    def covered_by(self, comment: Comment) -> Lines:
        """Give the function that it opens, or else the definition or the statements below it."""
        if self._is_trailing(comment):
            return comment.line, self._statement_end(comment.line)
        at = bisect_left(self._numbers, comment.line)
        above = self._numbers[at - 1] if at else None
        is_docstring = comment.text.lstrip().lstrip("rRuU").startswith(('"', "'"))
        around = self._function_at(comment.line)
        if around and above and self._opens(around, above):
            return around.start_line, around.end_line
        if is_docstring and above and self._code[above - 1].rstrip().endswith(":"):
            return above, self._statement_end(above)
        if at == len(self._numbers):
            return self._numbers[-1], self._numbers[-1]
        first = self._numbers[at]
        return first, self._run_end(first, is_in_function=bool(around))

    def rest_of_block(self, first: int) -> int:
        """Give the last line before the code steps out of this line's block."""
        indent, last = self._indent(first), first
        for number in self._numbers[bisect_right(self._numbers, first) :]:
            if self._indent(number) < indent:
                break
            last = number
        return last

    def _opens(self, function: Function, above: int) -> bool:
        """Whether only a function's signature lies at and above this line."""
        signature_end = function.line_at(max(function.signature_span[1] - 1, 0))
        is_brace = self._code[above - 1].strip() == "{" and above <= signature_end + 1
        is_near = above - function.start_line <= _MAX_SIGNATURE_LINES
        return is_near and (above <= signature_end or is_brace)

    def _run_end(self, first: int, *, is_in_function: bool) -> int:
        """Statements run on to a blank line. A function stands alone."""
        last = self._statement_end(first)
        while is_in_function or not self._function_at(last):
            following = last + 1
            if following > len(self._code) or not self._code[following - 1].strip():
                break
            if self._indent(following) < self._indent(first):
                break
            last = self._statement_end(following)
        return last

    def _statement_end(self, first: int) -> int:
        indent, last = self._indent(first), first
        for at in range(bisect_right(self._numbers, first), len(self._numbers)):
            number = self._numbers[at]
            line, depth = self._code[number - 1], self._indent(number)
            goes_on = _CONTINUATION.match(line) or _DECORATOR.match(self._code[last - 1])
            is_directive = line.startswith("#") and self._indent(last) > indent
            if not (depth > indent or (depth == indent and goes_on) or is_directive):
                break
            last = number
        function = self._function_at(last)
        return max(last, function.end_line) if function and function.start_line >= first else last

    def _function_at(self, line: int) -> Function | None:
        at = bisect_right(self._function_starts, line)
        function = self._outline.searched_functions[at - 1] if at else None
        return function if function and line <= function.end_line else None

    def _is_trailing(self, comment: Comment) -> bool:
        return bool(self._code[comment.line - 1].strip()) and not comment.text.startswith("/*!")

    def _indent(self, number: int) -> int:
        line = self._code[number - 1].expandtabs()
        return len(line) - len(line.lstrip())

    @cached_property
    def _function_starts(self) -> list[int]:
        return [function.start_line for function in self._outline.searched_functions]

    @cached_property
    def _first_statement(self) -> int:
        statements = (n for n in self._numbers if not _PREAMBLE.match(self._code[n - 1]))
        return next(statements, len(self._code) + 1)
