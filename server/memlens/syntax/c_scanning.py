"""Finding the functions of C, C++ and C# by their braces, where macros mislead the grammar."""

import re
from collections.abc import Iterator

from memlens.syntax.definitions import Definition, spanning
from memlens.syntax.lexicons import blanked

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)(?:[^\n]*\\\n)*[^\n]*", re.MULTILINE)
_PUNCTUATION = re.compile(r"[(){};]")
_CALLED = re.compile(r"((?:\w++(?:<[^()]*?>)?::)*+(?:operator\s*(?:\(\)|[^()]+?)|~?\w+))\s*$")
_STATEMENTS = ("if", "for", "foreach", "while", "switch", "catch")
_NO_NAME = re.compile(
    r"[A-Z_][A-Z\d_]*|__\w+__|noexcept|throw|decltype|alignas|requires|void|int|char|new|where"
    rf"|using|lock|{'|'.join(_STATEMENTS)}"
)
_CONTAINER = re.compile(r'\b(?:class|struct|union|namespace|interface|record|enum)\b|extern\s*"')
# The declarations that follow a K&R parameter list.
_OLD_STYLE = re.compile(r"\([\w\s,]+\)\)?(?:\s*+\w[^;{}=]{0,200}+;){1,24}+\s*+\{")
# What comes before a function's own first line: a label, a blank line, or a template's parameters.
_PREAMBLE = re.compile(
    r"\b(?:public|private|protected|signals|slots)\s*:(?!:)|\n[ \t]*\n|\btemplate\s*<.*>[ \t]*\n"
)


def scan(text: str) -> Iterator[Definition]:
    """Read the first branch of each #if, and then the last."""
    code = blanked(text, "c")
    found = list(_functions(_one_branch(code, keeps_first=True)))
    ends = {definition.end for definition in found}
    yield from found
    if "#el" in re.sub(r"#[ \t]+", "#", code):
        for other in _functions(_one_branch(code, keeps_first=False)):
            if other.end not in ends and not any(d.start <= other.start < d.end for d in found):
                yield other


def _one_branch(code: str, *, keeps_first: bool) -> str:
    """Blank the directives, and the other branches."""
    hidden, opened = [], list[list[int]]()
    for match in _DIRECTIVE.finditer(code):
        hidden.append(match.span())
        if match[1].startswith("if"):
            opened.append([match.start()])
        elif opened and match[1].startswith("el"):
            opened[-1].append(match.start())
        elif opened and match[1] == "endif" and len(marks := opened.pop()) > 1:
            hidden.append((marks[1], match.start()) if keeps_first else (marks[0], marks[-1]))
    parts, taken = list[str](), 0
    for start, end in sorted(hidden):
        if end > taken:
            start = max(start, taken)
            parts += code[taken:start], re.sub(".", " ", code[start:end])
            taken = end
    return "".join([*parts, code[taken:]])


def _functions(code: str) -> Iterator[Definition]:
    """Go through the declarations of the file, its namespaces and its classes."""
    partners, start, at = _partners(code), 0, 0
    groups: list[int] = []  # where the declaration's outermost parentheses open
    while match := _PUNCTUATION.search(code, at):
        place, at = match.start(), match.end()
        if match[0] == "(":
            groups.append(place)
            old = _OLD_STYLE.match(code, place)
            at = old.end() - 1 if old and _is_old_style(old[0]) else partners.get(place, place) + 1
            continue
        if match[0] == "{" and groups and place in partners:
            if _is_initializer(code, groups, place, partners[place]):
                at = partners[place] + 1
                continue
            if definition := _definition(code, start, groups, place, partners):
                yield definition
                at = definition.end
        start, groups = at, []


def _partners(code: str) -> dict[int, int]:
    """Find what closes each bracket."""
    partners, opened = {}, {"(": list[int](), "{": list[int]()}
    for match in _PUNCTUATION.finditer(code):
        if match[0] in opened:
            opened[match[0]].append(match.start())
        elif match[0] != ";" and (own := opened["(" if match[0] == ")" else "{"]):
            partners[own.pop()] = match.start()
    return partners


def _is_old_style(text: str) -> bool:
    listed, _, declared = text.partition(")")
    names = set(re.findall(r"\w+", listed))
    return all(names & set(re.findall(r"\w+", own)) for own in declared.split(";")[:-1])


def _is_initializer(code: str, groups: list[int], brace: int, end: int) -> bool:
    """Whether these braces are a member's, in a constructor's list."""
    follows = re.compile(r"\s*[,{]").match(code, end + 1)
    return bool(follows and re.search(r"\)[^()]*(?<!:):(?!:)", code[groups[0] : brace]))


def _definition(
    code: str, start: int, groups: list[int], brace: int, partners: dict[int, int]
) -> Definition | None:
    names: list[tuple[str, int]] = []
    for group in groups:
        before = code[max(start, group - 200) : group]
        if names and re.search(r"\)[^()]*(?<!:):(?!:)", code[groups[0] : group]):
            break  # a constructor's initializers
        if called := _CALLED.search(before):
            names.append((called[1], group - len(before) + called.start()))
    if not names:
        return None
    name, at = next((own for own in reversed(names) if not _NO_NAME.fullmatch(own[0])), names[-1])
    tail = code[partners.get(groups[-1], brace) : brace]
    head = re.sub(r"(?s)template\s*<.*>|\(.*\)|\[.*\]", "", code[start:at])
    is_type = ";" not in tail and _CONTAINER.search(tail)
    if is_type or name in _STATEMENTS or "=" in head or re.search(r"(?<![=!<>])=(?![=>])", tail):
        return None
    start = max([start, *(match.end() for match in _PREAMBLE.finditer(code, start, at))])
    start += len(code[start:at]) - len(code[start:at].lstrip())
    end = partners[brace] + 1
    line = code.rfind("\n", 0, end) + 1
    # In a file that is being typed, an unclosed function takes a brace from further out.
    if not code[line : end - 1].strip() and end - 1 - line < _indent(code, start):
        return None
    return spanning(start, end, (at, at + len(name)), brace + 1)


def _indent(code: str, place: int) -> int:
    line = code[code.rfind("\n", 0, place) + 1 : place]
    return len(line) - len(line.lstrip())
