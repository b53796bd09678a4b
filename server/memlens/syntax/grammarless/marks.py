"""Comments with the marks of C, so that one reader of licences and origins serves all languages."""

import re

from memlens.syntax.grammarless.row import Row

_OPENING = re.compile(
    r"""=[a-z]\w*+|@\w*doc (?:~[sS])?["']++|--\[=*+\[|#++[\[|=]|\(\*++|(?i:rem)\b|^[Cc]\b"""
    r"""|[-/*#;%!'{<+]*+"""
)
_CLOSING = re.compile(r"""(?:=cut.*|\*[/)]|[-%]?\}|#>|[=|\]]#|\]=*\]|\+/|###|"{1,3}|''')\Z""")
# Of these the opening of a line comment is made, with those that documentation tools add.
_LINE_MARKS = frozenset("/#;%!'-")


def with_marks_of_c(comment: str, row: Row) -> str:
    """Rewrite one comment's marks. Its words keep their lines."""
    opening = _OPENING.match(comment)
    assert opening
    words = comment[opening.end() :]
    is_line = _LINE_MARKS.issuperset(opening[0]) or opening[0].lower() in ("rem", "c")
    if is_line and "\n" not in comment:
        return comment if opening[0] in ("//", "#", "#!") else f"//{words}"
    if row.name == "perl":
        words = _plain_pod(words)
    return "/*" + _CLOSING.sub("", words).replace("*/", "* /") + "*/"


def _plain_pod(text: str) -> str:
    """Take the headings' commands and the inline markup out of Perl's documentation."""
    text = re.sub(r"(?m)^=(?!cut)[a-z]\w*+ ?", "", text)
    text = text.replace("E<lt>", "<").replace("E<gt>", ">").replace("E<copy>", "©")
    return re.sub(r"\b[BCFIL]<([^<>\n]{1,200}+)>", r"\1", text)
