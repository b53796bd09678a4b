"""Bytes become the text that their author wrote, or are refused as binary."""

import random

import pytest

from memlens.base.errors import Unscorable
from memlens.source.decoding import decode
from tests.copies.samples import TIDES


@pytest.mark.parametrize(
    "comment",
    [
        "█▓▒░" * 40,
        "é",
        "coding: cp1251 ██",
        "coding: gbk é",
        "coding: utf-16",
        "a stray \0",
        "\x1b[31m\x01" * 20,
        "\x1b$B +AGE- ~{ab~}",
    ],
)
def test_valid_utf_8_is_utf_8(comment):
    for text in (f"# {comment}\n{TIDES}", f"{TIDES * 600}# {comment}\n"):
        assert decode(text.encode()) == text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "潮の記録が足りないので、表示できません"),
        ("gbk", "潮汐记录太少。无法计算曲线。请检查输入的数据文件是否正确"),
        ("cp1251", "слишком мало замеров для кривой прилива"),
        ("cp1252", "trop peu de relevés pour la marée"),
        ("utf-8-sig", "é"),
        ("utf-16", "é😋"),
        ("utf-16-le", "plain"),
        ("utf-16-be", "é😋"),
        ("utf-32", "é😋"),
    ],
)
def test_the_listed_encodings_are_read_exactly(encoding, words):
    text = TIDES.replace("too few soundings", words)
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_comment_in_any_other_encoding_leaves_the_code_as_it_is():
    generator = random.Random(0)
    for _ in range(200):
        comment = bytes(generator.choices(range(128, 256), k=generator.randrange(1, 200)))
        assert decode(b"# " + comment + b"\n" + TIDES.encode()).endswith("\n" + TIDES)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x7fELF\0\0\1", "binary"),
        (random.Random(0).randbytes(5_000), "binary"),
        (b"\xff\xfe" + TIDES.encode(), "mix of encodings"),
        ("x = 1\n".encode("utf-16") + TIDES.encode(), "mix of encodings"),
        (TIDES.encode() * 99 + TIDES.encode("utf-16-le"), "mix of encodings"),
    ],
    ids=["program", "noise", "wrong mark", "appended narrow", "appended wide"],
)
def test_what_is_not_text_is_refused(data, reason):
    with pytest.raises(Unscorable, match=reason):
        decode(data)
