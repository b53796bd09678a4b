"""Renaming code by Pygments' tokens, which owe nothing to memlens' rows."""

import random
import re

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Name, String, Text

_LEXERS = {"shell": "bash", "sql": "plpgsql"}
_WORD = re.compile(r"[^\W\d]\w*")
# What stands right before a member, a flag or a decorator. Others define those.
_BEFORE_AN_API_NAME = re.compile(r"(?:[\w)\]?!\s]\.|->|::|[\w)\]]:|[\s\w]-)\Z")
_R_MEMBER = re.compile(r"[$@]\Z")
_IN_A_HOLE = re.compile(r"(?:\$[{(]?|@|#\{|\\\()\Z")
_NO_VARIABLES = Name.Builtin, Name.Decorator, Name.Attribute, Name.Constant, Name.Namespace


def renamed(code: str, language: str, generator: random.Random) -> str:
    """Drop the comments, and give a new name to all but members and built-in names.

    That is more than a person could rename, since it takes in a library's functions and types.
    """
    lexer = get_lexer_by_name(_LEXERS.get(language, language), startinline=True, stripnl=False)
    tokens = [
        (kind, "\n" * value.count("\n") if _is_a_remark(kind) else value)
        for kind, value in lexer.get_tokens(code)
    ]
    text, at, places = "".join(value for _, value in tokens), 0, []
    names = set[str]()
    for kind, value in tokens:
        for word in _WORD.finditer(text, at, at + len(value)):
            before = text[max(word.start() - 2, 0) : word.start()]
            is_member = _BEFORE_AN_API_NAME.search(before) or (
                language == "r" and _R_MEMBER.search(before)
            )
            if kind in String:
                if kind not in String.Symbol and _IN_A_HOLE.search(before):
                    places.append(word)
            elif not is_member and not any(kind in other for other in _NO_VARIABLES):
                if kind in Name:
                    names.add(word[0])
                if kind in Name or kind in Text:
                    places.append(word)
        at += len(value)
    # The language gives these their meaning, though Pygments takes them for names.
    names -= {"_", "self", "this", "true", "false", "null", "args", "env", "script"}
    new = {name: _new_name(name, generator) for name in sorted(names)}
    pieces, done = list[str](), 0
    for word in places:
        pieces += text[done : word.start()], new.get(word[0], word[0])
        done = word.end()
    return "".join([*pieces, text[done:]]).rstrip()


def _is_a_remark(kind: object) -> bool:
    return kind in String.Doc or (kind in Comment and kind not in Comment.Preproc)


def _new_name(name: str, generator: random.Random) -> str:
    word = "".join(generator.choice("bdgkpvz") + generator.choice("aeiou") for _ in range(4))
    return word.capitalize() if name[0].isupper() else word
