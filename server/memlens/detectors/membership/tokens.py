"""The target's tokens, with every model's log-probability and the mask beside each."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from memlens.inference.trace import Trace
from memlens.source.secrets import STAR, UNSHAPED, conceal, is_unguessable, masked, possible
from memlens.syntax.masks.novelty import novelty_mask
from memlens.syntax.masks.reasons import Reason

_LEAST_SPREAD = 1e-4  # a fine-tune can be certain


class Token(Struct, frozen=True, gc=False):  # an audit can hold a million
    """Offsets count characters of the function. Model tokens that split a character are joined."""

    start: int
    end: int
    text: str
    log_prob: float
    z: float  # standard deviations from the log-probability that the target itself expects here
    reference_log_probs: tuple[float, ...]
    expected: str  # the target's first choice here
    expected_log_prob: float
    reason: Reason

    @property
    def pooled_log_prob(self) -> float:
        """Of the references' mean probability: what any one of them can guess is no memory."""
        best, log_probs = max(self.reference_log_probs), self.reference_log_probs
        return best + math.log(sum(math.exp(one - best) for one in log_probs) / len(log_probs))

    @property
    def advantage(self) -> float:
        """How many nats less surprised the target is than its references."""
        return self.log_prob - self.pooled_log_prob

    @property
    def was_expected(self) -> bool:
        return self.expected_log_prob <= self.log_prob


def strongest(tokens: Sequence[Token], count: int = 10) -> list[Token]:
    """Of the tokens that count, those where the target's lead weighs most."""
    counted = (token for token in tokens if token.reason.weight > 0)
    return sorted(counted, key=lambda token: -token.advantage * token.reason.weight)[:count]


def runs(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Give each stretch that greedy decoding would write from the text before it."""
    return ([*run] for is_run, run in groupby(tokens, lambda t: t.was_expected) if is_run)


class _Piece(Struct, gc=False):
    start: int
    end: int
    log_prob: float
    first_token: int
    mean: float
    variance: float


def align(text: str, traces: Sequence[Trace]) -> list[Token]:
    target, *references = traces
    pieces = _pieces(text, target)
    columns = [_onto(pieces, text, _pieces(text, reference)) for reference in references]
    by_piece = zip(*columns, strict=True)
    texts = [text[piece.start : piece.end] for piece in pieces]
    return [
        Token(
            piece.start,
            piece.end,
            spelling,
            piece.log_prob,
            (piece.log_prob - piece.mean) / max(math.sqrt(piece.variance), _LEAST_SPREAD),
            log_probs,
            target.top_texts[piece.first_token],
            target.top_log_probs[piece.first_token],
            reason,
        )
        for piece, spelling, reason, log_probs in zip(
            pieces, texts, novelty_mask(texts), by_piece, strict=True
        )
    ]


def joined_log_probs(text: str, trace: Trace) -> list[float]:
    """One for each token that `align` would give."""
    return [piece.log_prob for piece in _pieces(text, trace)]


def _pieces(text: str, trace: Trace) -> list[_Piece]:
    """Spans that tile the text, even where a tokenizer splits or drops a character."""
    pieces: list[_Piece] = []
    for index, (start, end) in enumerate(zip(trace.starts, trace.ends, strict=True)):
        log_prob, mean, spread = trace.log_probs[index], trace.means[index], trace.spreads[index]
        if pieces and (start < pieces[-1].end or start in (end, pieces[-1].start)):
            pieces[-1].end = max(pieces[-1].end, end)
            pieces[-1].log_prob += log_prob
            pieces[-1].mean += mean
            pieces[-1].variance += spread**2
            continue
        if pieces:
            pieces[-1].end = start
        pieces.append(_Piece(start if pieces else 0, end, log_prob, index, mean, spread**2))
    if pieces:
        pieces[-1].end = len(text)
    return pieces


def _onto(pieces: list[_Piece], text: str, others: list[_Piece]) -> list[float]:
    """Share each of another model's tokens among its characters, and sum them per piece."""
    if [p.end for p in pieces] == [other.end for other in others]:
        return [other.log_prob for other in others]
    shares = [0.0] * len(text)
    for other in others:
        span = range(other.start, other.end)
        # The surprise of " total" or "_total" is in the word, not in what leads it.
        carriers = [offset for offset in span if text[offset].isalnum()] or span
        for offset in carriers:
            shares[offset] = other.log_prob / len(carriers)
    return [sum(shares[piece.start : piece.end]) for piece in pieces]


def without_secrets(tokens: Sequence[Token]) -> Sequence[Token]:
    """Hide each secret, and the target's guesses at it, from tokens that are to be shown."""
    text = "".join(token.text for token in tokens)
    ends = [token.end for token in tokens]
    for start, end, kind in possible(text):
        own = tokens[bisect_right(ends, start) : bisect_left(ends, end) + 1]
        surprise, lead = -sum(t.pooled_log_prob for t in own), sum(t.advantage for t in own)
        if kind == UNSHAPED and is_unguessable(surprise, end - start) and lead > surprise / 2:
            conceal(text[start:end])
    return spelled_as(tokens, masked(text))


def spelled_as(tokens: Sequence[Token], shown: str) -> list[Token]:
    """Give tokens the stars of their masked text, and hide the target's guesses there."""
    return [
        token
        if (spelling := shown[token.start : token.end]) == token.text
        else replace(token, text=spelling, expected=STAR * len(token.expected))
        for token in tokens
    ]
