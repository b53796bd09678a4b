"""Whether a rewrite is a copy or only similar, and the sentence that says why.

Code that calls one API in the order that it requires is as like another user's as a rewrite is. So
a copy must also share what no API dictates: messages, comments, or names that no other file has.
"""

from collections.abc import Iterator
from functools import cached_property

from memlens.detectors.copies.grounds import GENERATED, MAX_EXAMPLES, the_same
from memlens.detectors.copies.judging import Judgement
from memlens.index.search.generators import shared_generator
from memlens.index.search.passages import Worded
from memlens.index.search.resemblance import Resemblance, is_message, is_test
from memlens.index.search.rewrites import Rewrite
from memlens.index.search.shared_comments import comments_in_both
from memlens.source.secrets import masked
from memlens.syntax.comments import Comment, comments_in
from memlens.syntax.grammarless import ROWS
from memlens.syntax.outline import Outline

# A copy has this likeness, and this many bits of rare words in the same order.
_COPY_LIKENESS = 11.5
_COPY_ORDERED_BITS = 30
# It also has this many of the author's own choices. A comment of one sentence is one.
_COPY_CHOICES = 2
_PHRASES_A_CHOICE = 3
# A private name counts for less, as the API of a library that the table lacks looks private.
_PRIVATE_NAME_CHOICES = 0.5
_MAX_PRIVATE_NAMES = 3
# It is one choice too, to keep this share of the steps, whose names and details no API dictates.
_CLOSE_ORDER = 0.55
# Where more of the tokens are literals, the code is a table, even if it is written as branches.
_MAX_LITERAL_SHARE = 0.2

_SIMILAR = "A shared API or convention could explain it."


class RewriteJudge:
    """Judges the rewrites of one text, at `path`."""

    def __init__(self, outline: Outline, path: str, worded: Worded) -> None:
        self._outline, self._path, self._worded = outline, path, worded

    def judge(self, rewrite: Rewrite) -> Judgement:
        like = rewrite.likest
        file = like.excerpt.file
        if shared_generator(self._path, self._outline.text, file.path, file.read()):
            return Judgement(False, 0, GENERATED)
        if rewrite.shape_share:
            kept = f"{rewrite.shape_share:.0%} of its tokens are the source's in the same order"
            return Judgement(False, 0, f"{_SIMILAR} Apart from names, {kept}, but in short runs.")
        strength = min(like.likeness / _COPY_LIKENESS, like.ordered_bits / _COPY_ORDERED_BITS)
        comments = self._shared_comments(like) if strength >= 1 else {}
        choices = (
            like.messages
            + sum(comments.values()) / _PHRASES_A_CHOICE
            + min(like.private_names, _MAX_PRIVATE_NAMES) * _PRIVATE_NAME_CHOICES
            + (like.order >= _CLOSE_ORDER)
        )
        sentence = self.what_is_shared(like, list(comments))
        is_table = self._worded.tokens.is_literal[slice(*like.span)].mean() > _MAX_LITERAL_SHARE
        if strength >= 1 and choices >= _COPY_CHOICES and not (is_table or is_test(file.path)):
            return Judgement(True, strength, sentence)
        return Judgement(False, min(strength, 1), f"{_SIMILAR} {sentence}")

    def what_is_shared(self, like: Resemblance, comment_lines: list[int]) -> str:
        *most, last = [*self._shared(like, comment_lines)] or ["no rare word"]
        shared = f"{', '.join(most)} and {last}" if most else last
        order = "in the same order" if like.ordered_bits == like.bits else "partly in another order"
        if len(like.words) > 1:
            shared += f", {order}"
        return (
            f"They have {shared}. By weight, that is {like.share:.0%} of this code's rare words, "
            f"and {like.source_share:.0%} of the source's."
        )

    def _shared(self, like: Resemblance, comment_lines: list[int]) -> Iterator[str]:
        """Name what the two have in common. No literal is given, since one may be a secret."""
        tokens = self._worded.tokens
        rarest = sorted(like.words, key=lambda at: -like.words[at])
        if names := [tokens.words[at] for at in rarest if not tokens.is_literal[at]]:
            examples = ", ".join(self._showable(names, like)[:MAX_EXAMPLES])
            yield the_same(len(names), "rare name") + (f" ({examples})" if examples else "")
        literals = [tokens.words[at] for at in rarest if tokens.is_literal[at]]
        messages = sum(map(is_message, literals))
        numbers = sum(literal[0].isdigit() for literal in literals)
        if messages:
            yield f"the words of {messages:,} messages" if messages > 1 else "a message's words"
        if strings := len(literals) - messages - numbers:
            yield the_same(strings, "string")
        if numbers:
            yield the_same(numbers, "odd constant")
        if comment_lines:
            lines = ", ".join(map(str, comment_lines[:MAX_EXAMPLES]))
            where = f"line {lines}" if len(comment_lines) == 1 else f"lines {lines}"
            yield f"{the_same(len(comment_lines), 'comment')} ({where})"

    def _showable(self, names: list[str], like: Resemblance) -> list[str]:
        """Leave out secrets, which need no quotes in some languages without a grammar."""
        language, tokens = self._outline.language, self._worded.tokens
        if language and language.name not in ROWS:
            return names
        start, end = tokens.starts[like.span[0]], tokens.ends[like.span[1] - 1]
        shown = masked(self._outline.text[start:end])
        return [name for name in names if name in shown]

    def _shared_comments(self, like: Resemblance) -> dict[int, float]:
        tokens, file = self._worded.tokens, like.excerpt.file
        first, last = tokens.lines[[like.span[0], like.span[1] - 1]].tolist()
        comments, lines = self._comments, (first, last)
        return dict(comments_in_both(comments, tokens.language, lines, file, like.source_lines))

    @cached_property
    def _comments(self) -> list[Comment]:
        assert self._outline.language
        return comments_in(self._outline.code, self._outline.language.name)[0]
