import pytest

from memlens.source.lines import LineIndex

TEXT = 'a\f\u2028b\ns="é😋"; x=1'


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 12), ("utf-16", 9), ("utf-32", 8)])
def test_columns_follow_the_encoding_and_only_lf_ends_a_line(encoding, column):
    lines = LineIndex(TEXT)
    assert lines.position(TEXT.index("x"), encoding) == (1, column)
    assert lines.offset(1, column, encoding) == TEXT.index("x")


def test_positions_past_the_end_are_clamped():
    assert LineIndex(TEXT).offset(0, 99, "utf-16") == TEXT.index("\n")
    assert LineIndex(TEXT).offset(9, 0, "utf-16") == len(TEXT)
    assert LineIndex("").offset(0, 0, "utf-8") == 0
