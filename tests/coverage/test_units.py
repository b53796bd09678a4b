"""Code that a parser misreads, or that lies outside functions, is in a unit."""

import csv
import random
import time
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks import packages
from memlens.syntax.outline import Outliner
from tests.copies.samples import KILN, SAMPLES

HERE = Path(__file__).parent
INPUTS = {path.stem: path.read_text() for path in sorted((HERE / "inputs").iterdir())}
EXPECTED = list(csv.DictReader((HERE / "expected.tsv").read_text().splitlines(), delimiter="\t"))


def outline(name, text):
    return Outliner(name).outline(text)


def spans(units):
    return [(unit.name, unit.start_line, unit.end_line) for unit in units]


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_each_input_is_one_whole_unit(row):
    text = INPUTS[row["file"]]
    (unit,) = (unit for unit in outline(row["file"], text).units if unit.is_scorable)
    assert row["unit"] in ("*", unit.name) and unit.start_line <= int(row["line"]) <= unit.end_line
    after = "".join(text.split("\n")[unit.end_line :])
    assert "return" not in after and text[unit.start : unit.end] == unit.text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.c",
            "#if A\nint API f(int a) {\n  x();\n}\n#else\nint API f(void) {\n  y();\n}\n#endif\n",
            [("f", 2, 4), ("f", 6, 8)],
        ),
        (
            "a.cpp",
            "class API A {\n  A(int x) : b{x}, c(2) {\n  }\n  int f() LOCKED(m) {\n  }\n};\n",
            [("A", 2, 3), ("f", 4, 5)],
        ),
        (
            "a.cs",
            "class A {\n#if X\n  void F(int a) {\n#else\n  void F() {\n#endif\n    G();\n  }\n}\n",
            [("F", 3, 8)],
        ),
        ("a.js", "class A {\n  f(a: ?{|b: T|}): void {\n    g((a: any));\n  }\n}\n", [("f", 2, 4)]),
        (
            "a.rs",
            "macro_rules! m {\n  () => {\n    fn f() {\n      g();\n    }\n  };\n}\n",
            [("f", 3, 5)],
        ),
        ("run", "#!/usr/bin/env -S node --harmony\nfunction f() {}\n", [("f", 2, 2)]),
        ("a.svelte", "<p>{a}</p>\n<script>function f() {}</script>\n", [("f", 2, 2)]),
    ],
)
def test_functions_that_a_grammar_misreads(name, text, expected):
    assert spans(outline(name, text).functions) == expected


def test_only_the_scripts_of_a_page_are_code():
    script = "\n".join(KILN.splitlines()[1:6])
    page = (
        f"<p>{'It is text. ' * 30}</p>\n<!-- <script>{KILN}</script> -->\n"
        f'<script type="application/json">{KILN}</script>\n'
        f"<script>\n{script}\n</script><p>more</p><SCRIPT type=module>{script}</SCRIPT>"
    )
    read = outline("a.html", page)
    assert [block.text.strip() for block in read.blocks] == [script.strip()] * 2
    assert [block.start_line for block in read.blocks] == [27, 32]
    assert read.code_lines == list(range(27, 37))


def test_a_block_leaves_out_the_licence_and_the_comments_at_its_edges():
    body = "\n".join(line.strip() for line in KILN.splitlines()[1:6])
    notice = "/*\n * Copyright 2020\n * Licensed to all.\n */\n"
    text = f"'use strict';\n{notice}// memlens: ignore[membership] ours\n{body}\n// Next:\n{KILN}"
    (block,) = outline("a.js", text).blocks
    assert (block.text, block.ignores) == (body, {"membership": "ours"})


def test_an_edit_to_a_long_script_seldom_changes_another_block():
    text = packages.underscore().read_text().replace("function", "procedure")
    lines, generator = text.replace("procedure(", "if (").split("\n"), random.Random(0)
    before = outline("a.js", "\n".join(lines)).blocks
    changed = []
    for block in before[::2]:
        edited = list(lines)
        edited[generator.randrange(block.start_line, block.end_line) - 1] += " x;"
        after = outline("a.js", "\n".join(edited)).blocks
        changed.append(len({b.text for b in after} - {b.text for b in before}))
    assert len(before) > 20 and changed.count(1) >= 0.9 * len(changed)


def damaged(seed):
    generator = random.Random(seed)
    name, text = generator.choice([*(INPUTS | SAMPLES).items()])
    lines = (text * generator.randint(1, 6)).split("\n")
    for _ in range(generator.randint(0, 8)):
        extra = generator.choice(["", "{", "}", "/*", '"', "#else", "// é😋", *lines])
        at = generator.randrange(len(lines))
        lines[at : at + generator.randint(0, 1)] = [extra]
    return name, "\n".join(lines)


def test_scorable_units_never_share_text_and_know_their_lines():
    for name, text in map(damaged, range(400)):
        units = [unit for unit in outline(name, text).units if unit.is_scorable]
        assert all(a.end <= b.start for a, b in pairwise(units)), text
        for unit in units:
            assert text[unit.start : unit.end] == unit.text
            assert unit.start_line == text.count("\n", 0, unit.start) + 1
            assert unit.end_line == text.count("\n", 0, unit.end) + 1


@pytest.mark.parametrize("line", ["    1, 2, 3,", "f(a) b;", "x = (", "API int f() { ; }"])
def test_a_long_file_of_one_line_takes_linear_time(line):
    def seconds(count):
        started = time.process_time()
        read = outline("a.c", "class A B {\n" + f"{line}\n" * count)
        assert read.units or read.problem
        return time.process_time() - started

    assert seconds(16_000) < 20 * max(seconds(2_000), 0.05)


def test_c_statements_outside_a_function_are_a_block():
    step = "if (len == 1) {\n    tide += gauge[0];\n    ebb -= tide % CREST;\n}\n"
    loop = "while (len >= SPAN) {\n    len -= SPAN;\n    MOD(tide);\n}\n"
    outline = Outliner("a.c").outline((step + loop) * 3 + "do {\n")
    assert [unit.kind for unit in outline.units] == ["block"] and not outline.functions
