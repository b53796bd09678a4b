"""All that memlens knows of a language that has no grammar."""

from dataclasses import dataclass

from memlens.syntax.grammarless.patterns import CHARACTER, DOUBLE, NEVER, SLASHES


@dataclass(frozen=True, eq=False)
class Row:
    """One language. The lists are separated by spaces, and the defaults are those of C.

    At each place in a text, `passed`, `comments`, `fixed`, `strings` and `word` are tried in that
    order. None may match nothing, and of those only `strings` may have groups.
    """

    name: str
    title: str
    extensions: str
    editor_ids: str
    keywords: str  # reserved words, which a copier cannot rename. In lower case if `ignores_case`.
    function: str  # matches from the first word of a function's line. Its group is the name.
    programs: str = ""  # that a #! line may name
    line_comment: str = "//"  # with which memlens writes a comment
    comments: str = SLASHES
    strings: str = f"{DOUBLE}|{CHARACTER}"
    holes: str = NEVER  # the code within a string, which is no part of its value
    imports: str = NEVER  # matches from the first word of a line. It gives no tokens.
    passed: str = NEVER  # neither code nor comment: markup, data, or a line's continuation
    word: str = r"[^\W\d]\w*+"  # a name or a keyword
    sigils: str = ""  # the characters around a variable's name
    fixed: str = NEVER  # a token that is no name and starts no string: a flag, an atom, an escape
    member_marks: str = "."  # a name after one of these belongs to an API, and is not renamed
    ignores_case: bool = False
    verbatim: str = NEVER  # text that is tokenized, though a comment in it would change its meaning
    ending: str = ""  # the last words of a function, if neither braces nor indentation show them
    has_braces: bool = True  # around a function's body. If not, indentation shows where that ends.
