"""The target's tokens, with every model's log-probability and the mask beside each."""

from collections.abc import Sequence
from dataclasses import dataclass

from memlens.model.trace import Trace
from memlens.syntax.masks import Reason, novelty_mask


@dataclass(frozen=True)
class Token:
    """Offsets count characters of the function. Model tokens that split a character are joined."""

    start: int
    end: int
    text: str
    log_prob: float
    reference_log_probs: tuple[float, ...]
    expected: str  # the target's first choice here
    expected_log_prob: float
    reason: Reason

    @property
    def advantage(self) -> float:
        """How many nats less surprised the target is than its references."""
        return self.log_prob - sum(self.reference_log_probs) / len(self.reference_log_probs)

    @property
    def was_expected(self) -> bool:
        return self.expected_log_prob <= self.log_prob


def strongest(tokens: Sequence[Token], count: int = 10) -> list[Token]:
    """The tokens that raise the score most."""
    counted = (token for token in tokens if token.reason.weight)
    return sorted(counted, key=lambda token: -token.advantage)[:count]


@dataclass
class _Piece:
    start: int
    end: int
    log_prob: float
    first_token: int


def align(text: str, traces: Sequence[Trace]) -> list[Token]:
    target, *references = traces
    pieces = _pieces(text, target)
    columns = [_onto(pieces, text, _pieces(text, reference)) for reference in references]
    texts = [text[piece.start : piece.end] for piece in pieces]
    return [
        Token(
            piece.start,
            piece.end,
            spelling,
            piece.log_prob,
            log_probs,
            target.top_texts[piece.first_token],
            target.top_log_probs[piece.first_token],
            reason,
        )
        for piece, spelling, reason, log_probs in zip(
            pieces, texts, novelty_mask(texts), zip(*columns, strict=True), strict=True
        )
    ]


def _pieces(text: str, trace: Trace) -> list[_Piece]:
    """Spans that tile the text, even where a tokenizer splits or drops a character."""
    pieces: list[_Piece] = []
    for index, (start, end) in enumerate(zip(trace.starts, trace.ends, strict=True)):
        if pieces and (start < pieces[-1].end or start in (end, pieces[-1].start)):
            pieces[-1].end = max(pieces[-1].end, end)
            pieces[-1].log_prob += trace.log_probs[index]
            continue
        if pieces:
            pieces[-1].end = start
        pieces.append(_Piece(start if pieces else 0, end, trace.log_probs[index], index))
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
