"""What one forward pass says about each token of a text."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import msgpack

# Raise this when a change to tokenizing, windows or the fields makes cached traces wrong.
TRACE_VERSION = 1
# "own" is the model's tokenizer, after its start token. "rebuilt" is the one that transformers
# rebuilds, for a calibration that was made with it. "bare" reads a text as a trainer does: with no
# start token, so that its first token has no score, and with special tokens as such.
Encoding = Literal["own", "rebuilt", "bare"]


@dataclass(frozen=True)
class Trace:
    """Parallel lists with an entry a token. Tokens of one character share its span."""

    starts: list[int]
    ends: list[int]
    log_probs: list[float]
    means: list[float]  # the expected log-probability under the model's own distribution
    spreads: list[float]  # its standard deviation
    top_texts: list[str]
    top_log_probs: list[float]

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns()}) != 1:
            raise ValueError("the columns of a trace differ in length")

    def columns(self) -> list[list[Any]]:
        return [getattr(self, column.name) for column in fields(self)]

    @classmethod
    def unpack(cls, content: bytes) -> "Trace":
        return cls(*msgpack.unpackb(content))

    def pack(self) -> bytes:
        """Serialize it, in single floats, which msgspec cannot write."""
        return bytes(msgpack.packb(self.columns(), use_single_float=True))


def trace_key(identity: str, mode: str, text: str, encoding: Encoding = "own") -> str:
    ids = "" if encoding == "rebuilt" else f" {encoding} ids"
    return f"{TRACE_VERSION}{ids}\0{identity}\0{mode}\0{text}"
