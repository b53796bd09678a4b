"""Telling memory from skill: what two versions agree on that the prompt does not imply.

A capable model writes any textbook function, and agrees with every other copy of it. So agreement
counts by how much it surprises the reference, which has skill and no memory of this code.
"""

import re

from memlens.detectors.regeneration.code import Code, constant, walk, words
from memlens.findings.regeneration import Detail
from memlens.inference.trace import Trace

# So that one rare word, or a weak reference's stumble, cannot carry a finding alone.
_MAX_NATS = 8.0
_PLAIN = {0, 1, -1, 2, ""}
_NAMES = ("identifier", "property_identifier", "field_identifier", "constant")


def _mentions(code: Code) -> dict[object, tuple[int, str, bool]]:
    """Each constant and name, with its first offset in the function and its spelling."""
    found: dict[object, tuple[int, str, bool]] = {}
    data = code.text.encode()
    for node in walk(code.body):
        value = constant(node)
        if (value is not None and value not in _PLAIN) or node.type in _NAMES:
            offset = len(data[: node.start_byte - code.node.start_byte].decode())
            key = words(node) if value is None else value
            found.setdefault(key, (offset, words(node), value is not None))
    return found


def unprompted(original: Code, written: Code, prompt: str) -> list[tuple[int, str, bool]]:
    shared, given = _mentions(original), prompt.lower()
    return [
        mention
        for key, mention in _mentions(written).items()
        if key in shared
        and not re.search(rf"(?<![a-z\d]){re.escape(str(key).lower())}(?![a-z\d])", given)
    ]


def weigh(mentions: list[tuple[int, str, bool]], trace: Trace, shift: int) -> list[Detail]:
    """`trace` is the reference's, of a text in which the written function starts at `shift`."""
    details = []
    for offset, text, is_constant in mentions:
        start, end = shift + offset, shift + offset + len(text)
        tokens = zip(trace.starts, trace.ends, trace.log_probs, strict=True)
        nats = -sum(log_prob for low, high, log_prob in tokens if low < end and high > start)
        details.append(Detail(text, is_constant, min(nats, _MAX_NATS)))
    return sorted(details, key=lambda detail: -detail.nats)
