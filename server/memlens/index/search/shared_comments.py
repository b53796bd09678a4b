"""The comments that a match and its source both have."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from memlens.findings.provenance import Lines
from memlens.index.search.matches import Holder, Match
from memlens.index.search.query import Query
from memlens.index.store.store import File
from memlens.index.vocabulary import phrases, rarity_of
from memlens.syntax.comments import Comment, comments_in
from memlens.syntax.languages import detect_language

# A comment belongs to the code that begins within this many lines of its end.
_COMMENT_REACH_LINES = 3

_WORD = re.compile(r"\w")
_LEGAL_WORDS = re.compile(r"(?i)licen[sc]e|copyright|warrant|permission is")


def shared_comments(
    comments: Sequence[Comment], query: Query, match: Match, holder: Holder
) -> Iterator[tuple[int, float]]:
    """Give each such comment's line, and the summed rarity of the phrases that the source has."""
    first, last = query.tokens.lines[[match.start, match.end - 1]].tolist()
    source_tokens = min(r.source_start for r in holder.runs), max(r.source_end for r in holder.runs)
    top, bottom = holder.file.lines_of(source_tokens[0], source_tokens[1] - 1)
    return comments_in_both(
        comments, query.tokens.language, (first, last), holder.file, (top, bottom)
    )


def comments_in_both(
    comments: Sequence[Comment], language: str, lines: Lines, file: File, source_lines: Lines
) -> Iterator[tuple[int, float]]:
    """Give the same for some lines of a text that has these comments, and some of a file."""
    if not (ours := list(_paragraphs(comments, *lines))):
        return
    paragraphs = _paragraphs(_comments_of(file), *source_lines)
    theirs = {phrase for _, paragraph in paragraphs for phrase in phrases(paragraph)}
    for line, paragraph in ours:
        shared = theirs.intersection(phrases(paragraph))
        theirs -= shared
        if rarity := sum(rarity_of(shared, language, are_phrases=True).values()):
            yield line, rarity


def _paragraphs(comments: Sequence[Comment], first: int, last: int) -> Iterator[Comment]:
    """Give the comments on these lines and just above, without licence notices."""
    for line, text in comments:
        if line <= last and line + text.count("\n") + _COMMENT_REACH_LINES >= first:
            numbered = enumerate(text.split("\n"), start=line)
            for has_words, run in groupby(numbered, key=lambda item: bool(_WORD.search(item[1]))):
                numbers, lines = zip(*run, strict=True)
                if has_words and not _LEGAL_WORDS.search(paragraph := "\n".join(lines)):
                    yield Comment(numbers[0], paragraph)


@lru_cache(maxsize=32)
def _comments_of(file: File) -> list[Comment]:
    language = detect_language(file.path, text := file.read())
    return comments_in(text, language.name if language else "python")[0]
