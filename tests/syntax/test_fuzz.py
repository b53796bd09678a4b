"""No bytes may make decoding, finding functions or masking them raise."""

import random
import re

import pytest

from memlens.base.errors import Unscorable
from memlens.source.decoding import decode
from memlens.syntax.masks.novelty import novelty_mask
from memlens.syntax.masks.sersem import sersem_mask
from memlens.syntax.masks.synprune import GROUPS, synprune_mask
from memlens.syntax.outline import Outliner
from tests.syntax.test_functions import SAMPLES
from tests.syntax.test_incremental import FRAGMENTS

ENCODINGS = ["utf-8"] * 4 + ["utf-8-sig", "utf-16", "utf-32", "utf-16-le", "cp1252", "shift_jis"]
ODDITIES = [
    "\r",
    "\r\n",
    "\ufeff",
    "\u2028",
    "\u202e",
    "\x1b",
    "\t",
    "\\",
    "'''",
    "`",
    "# coding: hex\n",
]


def mangled(generator, text):
    for _ in range(generator.randrange(8)):
        start, other = generator.randrange(len(text) + 1), generator.randrange(len(text) + 1)
        inserted = generator.choice([*filter(None, FRAGMENTS), *ODDITIES, text[other : other + 80]])
        text = text[:start] + inserted + text[start + generator.choice([0, 0, 1, 9]) :]
    data = bytearray(text.encode(generator.choice(ENCODINGS), errors="replace"))
    for _ in range(generator.choice([0, 0, 1, 5])):
        data[generator.randrange(len(data))] = generator.randrange(256)
    return bytes(data[: generator.choice([len(data), generator.randrange(len(data))])])


@pytest.mark.parametrize("filename", SAMPLES)
def test_mangled_files_give_functions_and_masks_or_a_reason(filename):
    generator, masked = random.Random(filename), 0
    for _ in range(120):
        try:
            text = decode(mangled(generator, re.sub("[«»]", "", SAMPLES[filename])))
        except Unscorable as refusal:
            assert str(refusal)
            continue
        for function in Outliner(filename).outline(text).functions:
            assert text[function.start : function.end] == function.text
            assert function.start_line == text.count("\n", 0, function.start) + 1
            pieces = list(re.finditer(r"\s*\w+|.", function.text, re.DOTALL))
            spans = [piece.span() for piece in pieces]
            masks = (
                novelty_mask([piece[0] for piece in pieces]),
                synprune_mask(function.snippet, spans, GROUPS),
                sersem_mask(function.snippet, spans),
            )
            assert {len(mask) for mask in masks} == {len(spans)}
            masked += 1
    assert masked > 10
