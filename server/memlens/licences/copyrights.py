"""Finding whole copyright notices, which may run over several lines."""

import re
from collections.abc import Sequence

from memlens.base.alignment import Span

# Past these limits, a list of authors is cut. The licence's own text has them all.
_MAX_NOTICES = 20
_MAX_NOTICE_CHARACTERS = 1_000
# A notice that fills this much of its line may go on with the rest of a name.
_FULL_LINE = 58
_NAME = re.compile(r"(?:[A-Z][\w.,]* ?){1,4}")
_START = re.compile(
    r"SPDX-(?:File|Snippet)CopyrightText:"
    r"|(?i:(?:portions? )?copyright(?:ed)?:? *(?=\(c\)|©|&copy;|\d{4}|\[\d{4}))"
    r"|(?i:(?:\(c\)|©) *(?:copyright )?(?:\(c\) *)?(?=\d{4}))"
    r"|(?i:copyright (?=[a-z .]{3,40}\d{4}\b))(?!notice|holder|law|act|and|for|in|is|of|to)"
    r"|Copyright:$|\(c\) +(?!You|The |If |In |Any )(?=[A-Z]\w+ [A-Z]\w)"
    r"|(?<![a-z,] )(?:Copyright|©):? +(?=[A-Z][a-z]|[A-Z]{2}|the |by )"
    r"(?!Holder|HOLDER|Notice|NOTICE|Licen|Owner|and |Act|Law|FAQ|Statement|Disclaimer)"
    r"(?!(?i:(?:copyright )?(?:sign|symbol))\W*$)"  # the character's name
)
_TEMPLATE = re.compile(r"(?i)[\[<{](?:yyyy|year|name of|fullname|copyright holder|owner)|19yy")
_MARGIN = re.compile(r"^[\s*#/;!|]+|[\s*#/|\"']+$|\s\|.*")
_NO_HOLDER = re.compile(r"(?i)SPDX-\w+:|copyright(ed)?|portions?|\(c\)|\bby\b|present|[\W\d]")
_OPEN_ENDED = re.compile(r"(?i)(?:[,&(-]|\b(?:and|by|of|the|for|all|rights))$")
_RESERVED = re.compile(r"(?i)all rights reserved\.?")
_OTHER_MATTER = re.compile(
    r"(?i)SPDX-|licen[cs]e|permission|redistribut|this (?:file|program|software|code|library)|@\w+ "
)


def copyright_notices(text: str, licence_words: Sequence[Span] = ()) -> tuple[str, ...]:
    """Leave out those among `licence_words`: a licence's own copyright is not the code's."""
    notices: list[str] = []
    lines = [(line.start(), line[0]) for line in re.finditer(r"(?m)^.*$", text)]
    for number, (offset, line) in enumerate(lines):
        start = _START.search(line)
        if not start or _TEMPLATE.search(line):
            continue
        if _is_a_steward_s(line, (offset + start.start(), offset + len(line)), licence_words):
            continue
        following = [text for _, text in lines[number + 1 : number + 12]]
        notice = _continued(line, start.start(), following)
        if _NO_HOLDER.sub("", notice) or re.search(r"\d{4}", notice):
            notices.append(notice[:_MAX_NOTICE_CHARACTERS])
    return tuple(dict.fromkeys(notices))[:_MAX_NOTICES]


def _is_a_steward_s(line: str, span: Span, licence_words: Sequence[Span]) -> bool:
    """Whether it is the FSF's line among a GNU licence's own words."""
    has_words_before = any(start <= span[0] for start, _ in licence_words)
    has_words_after = any(span[1] <= end for _, end in licence_words)
    return "Free Software Foundation" in line and has_words_before and has_words_after


def _continued(line: str, start: int, following: Sequence[str]) -> str:
    notice = " ".join(_MARGIN.sub("", line[start:]).split())
    for next_line in following:
        words = " ".join(_MARGIN.sub("", next_line).split())
        if not words or _START.search(next_line) or _OTHER_MATTER.search(words):
            break
        is_unfinished = not _NO_HOLDER.sub("", notice) or _OPEN_ENDED.search(notice)
        is_indented = _indent(next_line) > start + 1 and not _RESERVED.search(notice)
        is_wrapped = len(line) > _FULL_LINE and notice[-1].isalpha() and _NAME.fullmatch(words)
        if not (is_unfinished or is_indented or is_wrapped or _RESERVED.fullmatch(words)):
            break
        notice += f" {words}"
    return notice


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip(" *#/"))
