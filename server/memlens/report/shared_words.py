"""What a rewrite and its source both have, which is marked since their lines do not align."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from memlens.findings.copies import Copy
from memlens.index.store.words import rare_words
from memlens.source.secrets import both_masked
from memlens.syntax.regions import Region
from memlens.syntax.tokens import Tokens, shape_string, tokenize

# Within one language, a run of this many shapes is marked too.
_MIN_RUN_TOKENS = 8


class Side(NamedTuple):
    """One of the two texts, without its secrets."""

    text: str
    tokens: Tokens
    is_shared: NDArray[np.bool_]  # each token

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The offsets of the tokens that are shared."""
        starts, ends = self.tokens.starts[self.is_shared], self.tokens.ends[self.is_shared]
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


class Shared(NamedTuple):
    ours: Side
    theirs: Side
    pairs: list[tuple[int, int]]  # of tokens with the same rare word, in the order of both


def shared(region: Region, copy: Copy) -> Shared:
    texts = both_masked(region.text, copy.text)
    ours, theirs = map(tokenize, texts, (region.language.name, copy.source_language))
    left, right = rare_words(ours), rare_words(theirs)
    is_ours, is_theirs = np.zeros(len(ours.words), bool), np.zeros(len(theirs.words), bool)
    is_ours[left.positions[np.isin(left.keys, right.keys)]] = True
    is_theirs[right.positions[np.isin(right.keys, left.keys)]] = True
    if copy.kind == "rewrite":
        steps = LCSseq.editops(shape_string(ours.codes), shape_string(theirs.codes))
        for run in steps.as_matching_blocks():
            if run.size >= _MIN_RUN_TOKENS:
                is_ours[run.a : run.a + run.size] = is_theirs[run.b : run.b + run.size] = True
    blocks = LCSseq.editops(left.keys.tolist(), right.keys.tolist()).as_matching_blocks()
    pairs = [
        (int(left.positions[block.a + n]), int(right.positions[block.b + n]))
        for block in blocks
        for n in range(block.size)
    ]
    return Shared(Side(texts[0], ours, is_ours), Side(texts[1], theirs, is_theirs), pairs)
