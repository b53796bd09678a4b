import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from memlens.syntax.masks.novelty import NOVEL, REPEAT, SYNTAX, novelty_mask
from memlens.syntax.outline import Outliner
from tests.syntax.test_functions import SAMPLES

FRAGMENTS = ["", "x", "é😋", "\n", "\n    ", "(", ")", "{", "}", '"', "#", "/*", "\f", " end ", "1"]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from([*FRAGMENTS, None, "undo"])),
    max_size=12,
)


def masks(outline):
    return [novelty_mask(re.findall(r"\s*\w+|.", f.text, re.DOTALL)) for f in outline.functions]


@pytest.mark.parametrize("filename", SAMPLES)
@seed(0)
@settings(max_examples=150, deadline=None, database=None)
@given(edits=EDITS)
def test_any_edits_give_what_a_fresh_parse_gives(filename, edits):
    original = re.sub("[«»]", "", SAMPLES[filename])
    history, outliner = [original], Outliner(filename)
    outliner.outline(original)
    for place, removed, inserted in edits:
        text, at = history[-1], int(place * len(history[-1]))
        if inserted == "undo":
            history.append(history[max(0, len(history) - 2)])
        else:
            pasted = original if inserted is None else inserted
            history.append(text[:at] + pasted + text[at + removed :])
        edited, fresh = outliner.outline(history[-1]), Outliner(filename).outline(history[-1])
        assert edited == fresh
        assert masks(edited) == masks(fresh)


def test_an_edit_keeps_a_neighbour_that_shares_its_name():
    text = "package p\nvar a, b = func() int {\n\treturn 1\n}, func() int {\n\treturn 2\n}\n"
    outliner, edited = Outliner("a.go"), text.replace("1", "1 + 1")
    outliner.outline(text)
    assert outliner.outline(edited) == Outliner("a.go").outline(edited)


def test_syntax_and_repeated_pairs_carry_no_weight():
    mask = novelty_mask(["a", ".", "b", " +", " a", ".", "b", "\n  ", "b"])
    assert mask == [NOVEL, SYNTAX, NOVEL, SYNTAX, NOVEL, SYNTAX, REPEAT, SYNTAX, NOVEL]
