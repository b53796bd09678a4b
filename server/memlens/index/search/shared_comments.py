"""The comments that a match and its source both have."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from memlens.index.search.matches import Holder, Match
from memlens.index.search.query import Query
from memlens.index.search.vocabulary import phrases, rarity_of
from memlens.index.store.reader import File
from memlens.syntax.comments import Comment, comments_in
from memlens.syntax.languages import detect_language

# A comment belongs to the code that begins within this many lines of its end.
_COMMENT_REACH_LINES = 3

_PARAGRAPH_BREAK = re.compile(r"\n[^\w\n]*\n")
_LEGAL_WORDS = re.compile(r"(?i)licen[sc]e|copyright|warrant|permission is")


def shared_comments(
    comments: Sequence[Comment], query: Query, match: Match, holder: Holder
) -> Iterator[float]:
    """Give the rarity of what each comment shares with the source's comments, in sum."""
    first, last = query.tokens.lines[[match.start, match.end - 1]].tolist()
    if not (ours := list(_paragraphs(comments, first, last))):
        return
    source_tokens = min(r.source_start for r in holder.runs), max(r.source_end for r in holder.runs)
    first, last = holder.file.lines_of(source_tokens[0], source_tokens[1] - 1)
    paragraphs = _paragraphs(_comments_of(holder.file), first, last)
    theirs = {phrase for paragraph in paragraphs for phrase in phrases(paragraph)}
    for paragraph in ours:
        shared = theirs.intersection(phrases(paragraph))
        theirs -= shared
        if rarity := sum(rarity_of(shared, are_phrases=True).values()):
            yield rarity


def _paragraphs(comments: Sequence[Comment], first: int, last: int) -> Iterator[str]:
    """Give the comments on these lines and just above, without licence notices."""
    for line, text in comments:
        if line <= last and line + text.count("\n") + _COMMENT_REACH_LINES >= first:
            yield from (p for p in _PARAGRAPH_BREAK.split(text) if not _LEGAL_WORDS.search(p))


@lru_cache(maxsize=32)
def _comments_of(file: File) -> list[Comment]:
    language = detect_language(file.path, "")
    return comments_in(file.read(), language.name if language else "python")[0]
