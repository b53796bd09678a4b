"""Formatting faults: ruff's for Python, and checks that hold in any style for other languages."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

from memlens.base.errors import MemlensError
from memlens.source.lines import LineIndex
from memlens.syntax.masks.lexemes import Kind, Lexeme
from memlens.syntax.snippets import Snippet

Complaint = tuple[int, str]  # an offset in the function, and what is wrong there

# pycodestyle's rules on layout: indentation, spacing, blank lines, line length, run-on statements.
_RUFF_RULES = "E1,E2,E3,E5,E701,E702,E703,W1,W2,W3"
_RUFF_OPTIONS = "--isolated --preview --ignore-noqa --no-cache --exit-zero --output-format json"
_LINE_CHECKS = (
    (re.compile(r"[ \t]+$", re.MULTILINE), "trailing white space"),
    (re.compile(r"^\t* +\t", re.MULTILINE), "a space before a tab in the indentation"),
    (re.compile(r"(?<=\S\n\n\n)\n"), "more than two blank lines"),
)
_INDENT = re.compile(r"^(?:\t| {2})(?=[ \t]*\S)", re.MULTILINE)
_NO_OPERAND = re.compile(r"(?:^|[(,;]|\bfor)$")
_INFIX = re.compile(r"binary|assignment|declarator$|^(?:let|short_var)_declaration$")
_OPERATOR = re.compile(r"[-+*/%&|^<>=!:]+")


def complaints(snippet: Snippet, lexemes: Sequence[Lexeme]) -> list[Complaint]:
    if snippet.language.name == "python":
        return list(_ruff(snippet.text))
    prose = {
        offset
        for lexeme in lexemes
        if lexeme.kind in (Kind.COMMENT, Kind.STRING)
        for offset in range(lexeme.start, lexeme.end)
    }
    found = [*_layout(snippet.text, prose), *_spacing(snippet.text, lexemes)]
    return [(offset, complaint) for offset, complaint in found if offset not in prose]


def _layout(text: str, prose: set[int]) -> Iterator[Complaint]:
    for pattern, complaint in _LINE_CHECKS:
        yield from ((match.start(), complaint) for match in pattern.finditer(text))
    indents = [match for match in _INDENT.finditer(text) if match.start() not in prose]
    tabs, spaces = ([m for m in indents if m[0] == indent] for indent in ("\t", "  "))
    for match in min(tabs, spaces, key=len):
        yield match.start(), "tabs on some lines and spaces on others"


def _spacing(text: str, lexemes: Sequence[Lexeme]) -> Iterator[Complaint]:
    for lexeme in lexemes:
        if lexeme.kind is not Kind.SYNTAX:
            continue
        start, end = lexeme.start, lexeme.end
        before, after = text[max(start - 1, 0) : start], text[end : end + 1]
        line_so_far = text[text.rfind("\n", 0, start) + 1 : start].strip()
        if lexeme.text == "," and after.strip() and after not in ",)]}>":
            yield start, "no space after a comma"
        if lexeme.text in (",", ";") and before == " " and not _NO_OPERAND.search(line_so_far):
            yield start, f"a space before {lexeme.text}"
        is_between = line_so_far and after not in "\n" and _is_infix(lexeme)
        if is_between and before.isspace() != after.isspace():
            yield start, f"a space on only one side of {lexeme.text}"


def _is_infix(lexeme: Lexeme) -> bool:
    node = lexeme.node
    has_operands = node.prev_sibling and node.next_sibling and lexeme.text != ":"
    in_expression = node.parent and _INFIX.search(node.parent.type)
    return bool(has_operands and in_expression and _OPERATOR.fullmatch(lexeme.text))


def _ruff(text: str) -> Iterator[Complaint]:
    # A method is linted at the margin. Lines within its strings may be indented less than it is.
    margin = text[: len(text) - len(text.lstrip(" \t"))]
    originals = text.split("\n")
    dedented = [line.removeprefix(margin) for line in originals]
    index = LineIndex(text)
    for found in _run_ruff("\n".join(dedented).rstrip("\n") + "\n"):
        line, column = found["location"]["row"] - 1, found["location"]["column"] - 1
        if re.fullmatch(r"[EW]\d+", found["code"] or "") and line < len(originals):
            column += len(originals[line]) - len(dedented[line])
            message = found["message"].replace("`", "")
            yield index.offset(line, column, "utf-32"), f"{message} ({found['code']})"


def _run_ruff(source: str) -> list[dict[str, Any]]:
    from ruff import find_ruff_bin

    arguments = ["check", *_RUFF_OPTIONS.split(), "--select", _RUFF_RULES, "-"]
    try:
        program = find_ruff_bin()
        result = subprocess.run(
            [program, *arguments],
            cwd=os.path.dirname(program),  # ruff needs one, and ours may have been deleted
            input=source.encode(),
            capture_output=True,
            check=True,
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        return list(json.loads(result.stdout))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or error
        raise MemlensError(
            f"SERSEM's mask needs ruff for Python, and ruff failed: {cause} Reinstall memlens."
        ) from error
