"""Comments that accept a finding in place: `memlens: ignore[membership] the reason`."""

import re
from collections.abc import Iterator

from memlens.syntax.parsing import Parsed

ANY_CODE = "*"
NO_REASON = "no reason given"
_DIRECTIVE = re.compile(r"memlens:[ \t]*ignore(?:\[([^\]\n]*)\]|(?![\w\[-]))([^\n]*)")
# Comments, decorators and attributes, which may stand between the directive and the function.
_PREAMBLE = ("#", "//", "/*", "*", "@", "[")
# Among JSX's children `//` is text, and a comment is written in braces.
_JSX_COMMENT = re.compile(r"\s*+\{\s*+/\*(?:(?!\*/).)*+(?:\*/\s*+\})?\s*+")


def find_ignores(parsed: Parsed, start: int, name_end: int, floor: int) -> dict[str, str]:
    """Reasons by code, from the comments just above a function or on the line of its name.

    `floor` is where the previous function ends.
    """
    text = parsed.text
    while start > floor:
        above = text.rfind("\n", 0, start - 1) + 1
        line = text[above:start]
        if above < floor or not (line.lstrip().startswith(_PREAMBLE) or _is_jsx_comment(line)):
            break
        start = above
    line_end = text.find("\n", name_end)
    reasons: dict[str, str] = {}
    for match in _DIRECTIVE.finditer(text, start, line_end if line_end >= 0 else len(text)):
        byte = len(text[: match.start()].encode())
        node = parsed.tree.root_node.descendant_for_byte_range(byte, byte + 1)
        if node is not None and "comment" in node.type:
            reasons |= _reasons(match)
    return reasons


def ignores_by_comments(
    text: str, code: str, start: int, name_end: int, floor: int
) -> dict[str, str]:
    """The same with no syntax tree. `code` is the text with its comments blanked."""
    while start > floor:
        above = text.rfind("\n", 0, start - 1) + 1
        is_comment = text[above:start].strip() and not code[above:start].strip()
        if above < floor or not (is_comment or code[above:start].lstrip().startswith(_PREAMBLE)):
            break
        start = above
    line_end = text.find("\n", name_end)
    reasons: dict[str, str] = {}
    for match in _DIRECTIVE.finditer(text, start, line_end if line_end >= 0 else len(text)):
        if code[match.start()] == " ":
            reasons |= _reasons(match)
    return reasons


def ignores_above(text: str, start: int, comment: str) -> dict[str, str]:
    """Give the reasons in the line comments just above a line."""
    reasons: dict[str, str] = {}
    while start:
        end, start = start, text.rfind("\n", 0, start - 1) + 1
        if not is_comment_line(text[start:end], comment):
            break
        reasons |= ignores_on(text[start:end], comment)
    return reasons


def ignored_lines(text: str, comment: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Number each line that has ignore comments just above it, and give their reasons."""
    reasons: dict[str, str] = {}
    for number, line in enumerate(text.split("\n") if "memlens:" in text else (), start=1):
        if is_comment_line(line, comment):
            reasons |= ignores_on(line, comment)
        elif reasons:
            yield number, reasons
            reasons = {}


def ignores_on(line: str, comment: str) -> dict[str, str]:
    """Read a comment line. Away from a function it must name its codes, as it may reach far."""
    match = is_comment_line(line, comment) and _DIRECTIVE.search(line)
    return _reasons(match) if match and match[1] is not None else {}


def is_comment_line(line: str, comment: str) -> bool:
    """Whether a line is only a comment, where `comment` is the mark that starts one."""
    return line.lstrip().startswith(comment) or (comment == "//" and _is_jsx_comment(line))


def is_a_reason(text: str) -> bool:
    """Whether it says anything: punctuation and white space do not."""
    return text != NO_REASON and re.search(r"[^\W_]", text) is not None


def _is_jsx_comment(line: str) -> bool:
    return _JSX_COMMENT.fullmatch(line) is not None


def _reasons(match: re.Match[str]) -> dict[str, str]:
    reason = match[2].split("*/")[0].strip(" \t:-") or NO_REASON
    codes = [ANY_CODE] if match[1] is None else match[1].split(",")
    return {code.strip().lower(): reason for code in codes}
