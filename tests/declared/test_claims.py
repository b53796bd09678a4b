"""Comments that say where code came from, and those that only sound so."""

import json
import time

import pytest

from tests.declared.conftest import OURS, TAG, TIDE, commented

REPOSITORY = "https://github.com/estuary/tidekit"
ANSWER = "https://stackoverflow.com/a/1234567"
COMMIT = "9f2c41d07be35a6880c1f4e2d97ab3065c8e71fa"
ORIGINS = {
    "Values taken from Tidekit": "Tidekit",
    "following constants come from tide-kit": "tide-kit",
    "Modified from tide-kit": "tide-kit",
    "<p>Copied from the Tidekit Framework while it was small": "Tidekit",
    "Height ports upstream Tidekit's tide_level": "Tidekit",
    "Shamelessly stolen from a forum post": None,
    f"This function is based on following tidekit implementation.\n{REPOSITORY}": "tidekit",
    f"Copied from {REPOSITORY}": "tidekit",
    f"Shamelessly stolen from <{REPOSITORY}/blob/main/a.py>.": "tidekit",
    f"Based on [tidekit]({REPOSITORY})": "tidekit",
    f"This is a Python port of {REPOSITORY}": "tidekit",
    f"Source: {REPOSITORY}": "tidekit",
    f"Original:\n{REPOSITORY}": "tidekit",
    f"Credit to {REPOSITORY}": "tidekit",
    f"Courtesy of {REPOSITORY}": "tidekit",
    f"Backported from {REPOSITORY}/pull/7": "tidekit",
    f"Extracted from:\n\n{REPOSITORY}": "tidekit",
    f"Taken from Tidekit.\n{REPOSITORY}": "tidekit",
    f"MIT licensed: {REPOSITORY}/blob/main/LICENSE": "tidekit",
    "Vendored from https://www.npmjs.com/package/@sea/tides": "@sea/tides",
    "Adapted from https://tides.example.net/2019/heights": "tides.example.net",
    "Ported to Python from Tidekit": "Tidekit",
    "From Tidekit: lib/height.c": "Tidekit",
    "Extracted from Tidekit": "Tidekit",
    "Contains code from the Tidekit project": "Tidekit",
    f"Thanks to Ada Marsh: {REPOSITORY}": "tidekit",
    "borrowed from tidekit": "tidekit",
    "This function is derived from the `tidekit` library.": "tidekit",
    "Lifted almost verbatim from Estuary Tools 2.1": "Estuary Tools",
    "This is an almost cut and paste from Tidekit v3.0": "Tidekit",
    "Based on Tidekit's implementation": "Tidekit",
    "The code below is based on Tidekit.": "Tidekit",
    "Copied from height() in Tidekit": "Tidekit",
    "Copied from the standard library": "Python standard library",
    "TIDEKIT ORIGINAL: lib/height.c": "TIDEKIT",
    "Taken from Stack Overflow": "Stack Overflow",
    ANSWER: "Stack Overflow",
    f"Thanks to {ANSWER}": "Stack Overflow",
    f"Source - {ANSWER}\nPosted by ada": "Stack Overflow",
    f"Uses the trick from this SO answer: {ANSWER}": "Stack Overflow",
    f"fallback code by ada at {ANSWER}": "Stack Overflow",
    f"These ratios are from {REPOSITORY}": "tidekit",
    f"This is just a small fork of {REPOSITORY}": "tidekit",
    f"Much of this code originated in the now\nobsolete plugin: {REPOSITORY}": "tidekit",
    f"The names are copied from {REPOSITORY}": "tidekit",
    "A specialized version of `tide-kit` that never waits": "tide-kit",
    "Adapted from from tidekit.heights": "tidekit.heights",
    "Lifted more or less verbatim from swell.py": "swell.py",
    "This code was *copied* from tk 1.8": "tk",
    "Derived from the Tidekit implementation of height": "Tidekit",
    "Height function from Tidekit 8.": "Tidekit",
    "Boilerplate from tidekit, used under BSD terms": "tidekit",
    "SwellHash was written by Ada Marsh": "Ada Marsh",
    "By Ada Marsh\n\nThis is in the public domain.": "Ada Marsh",
    "Author: Ada Marsh\nMaintainer: the list\nThis is in the public domain.": "Ada Marsh",
    "Author: Ada Lee Marsh\nCopyright: This is in the public domain.": "Ada Lee Marsh",
    "Author: Ada Marsh\nLast Modified: 2019\nThis is in the public domain.": "Ada Marsh",
    "Author: Ada Marsh\nThis is in the public domain.": "Ada Marsh",
    "SwellHash was written by Ada Lee Marsh: see below": "Ada Lee Marsh",
    "SwellHash was written by Ada\nMarsh": "Ada Marsh",
    "Based on an implementation by Ada L. Marsh amended by us": "Ada L. Marsh",
    "Ported from the old library by Ada Marsh": "Ada Marsh",
    "Copied from Tidekit\nGives the height": "Tidekit",
    "The whole of the function that follows is ported from Tidekit\nAuthor: Ada Marsh": "Tidekit",
    "The whole of the function that follows is ported from Tidekit\nIt is slow": "Tidekit",
    "The function that follows is ported from Estuary\nTools and then simplified": "Estuary Tools",
    "This is a port of\nTidekit: its parser": "Tidekit",
    "Borrowed heavily from tidekit source code\nAuthors: Ada Marsh": "tidekit",
    "Public Domain swell1305 from Ada Marsh": "Ada Marsh",
    "We use this ugly hack stolen from tidelibc.": "tidelibc",
    "from tidekit-2022/swell/ref/height.c": "tidekit-2022/swell/ref/height.c",
    "This code was copied from TK4J which is free": "TK4J",
    "This code is based on tide types in SeaTyped, under its licence": "SeaTyped",
    "From Python stdlib tides": "Python standard library",
    f"{REPOSITORY}/blob/main/a.py#L4-L9": "tidekit",
    f"Equivalent to {REPOSITORY}/blob/main/a.py#L4": "tidekit",
    "https://tides.example.net/blog/heights": "tides.example.net",
}
DECOYS = [
    "The bytes are copied from the buffer.",
    "Copied from the parent",
    "Copied from React state on each render",
    "Tasks are stolen from siblings",
    "(c) Handle Empty Input",
    "copied from ours.py",
    "Copied from `invoice_total`",
    "Adapted from InvoiceTotalBuilder",
    "Based on the current moon phase",
    "The height is derived from Basin",
    "Values taken from draft-tides-13",
    "The values are taken from the request",
    "This was not copied from Tidekit",
    "An exception class derived from Python's ValueError",
    "The implementation is based on Theorem 2 in [1]",
    "Based on https://www.rfc-editor.org/rfc/rfc9110",
    "Test case taken from RFC 6901",
    "Based on https://docs.tidekit.org/guide",
    "Copied from https://github.com/port/harbour/blob/main/old.py",
    f"Inspired by {REPOSITORY}",
    f"See {REPOSITORY}/issues/12",
    f"Works around {REPOSITORY}/issues/12",
    f"TODO port more tests from {REPOSITORY}",
    f"Floats round oddly, see {ANSWER}",
    f"Based on the discussion at {REPOSITORY}",
    "The port of Rotterdam is the default",
    "Returns a copy of Tidekit",
    "Thanks to Ada Marsh for the report",
    "Written by Ada Marsh",
    "The algorithm is by Ada Marsh",
    "@param code the code from Tidekit",
    "The path is taken from os.environ",
    "Options are taken from tide.config.js",
    "Returns a modified version of Tidekit",
    "Picks the function based on Tidekit version",
    "Songs ripped from cd's have no tags",
    'Shown as `credit: "Charts © 2019 Ada Marsh"`',
    f"Keeps it from crashing, see {ANSWER}",
    "This is a specialized version of [`std::tide::Gauge`] for the harbour",
    "Counts the tasks that it stole from another Tidekit worker",
    "taken from queue",
    "We skip it, because, based on today's tides, it is dry",
    "The code is based on this document: https://tides.example.net/sdk/",
    "It is made using the height function taken from estuary/tidekit",
    "Checks the user's licence key and permissions",
    "The title is given, taken from the appropriate language module, or omitted",
    "A variation of the method of Ada Marsh",
    "© COPYRIGHT SIGN",
    "U+00A9 Copyright Symbol",
]


def test_the_ways_to_name_an_origin(found):
    files = {f"t{n}.py": f"{OURS}\n\n{commented(words)}{TIDE}" for n, words in enumerate(ORIGINS)}
    names = {finding["path"]: finding["source"]["name"] for finding in found(files)}
    assert {
        words: names.get(f"t{n}.py", "no finding") for n, words in enumerate(ORIGINS)
    } == ORIGINS


def test_what_only_sounds_so(found):
    files = {f"t{n}.py": f"{OURS}\n\n{commented(words)}{TIDE}" for n, words in enumerate(DECOYS)}
    assert [finding["declaration"]["text"] for finding in found(files)] == []


def test_a_file_named_after_a_dependency_does_not_make_that_the_project_s(found):
    files = {"a.py": f"# Copied from tidekit\n{TIDE}", "tidekit.py": OURS}
    assert found(files) == []
    manifest = '[project]\nname = "harbour"\ndependencies = [\n  "tidekit>=1.2",\n]\n'
    assert len(found({"pyproject.toml": manifest})) == 1


def test_a_link_gives_the_source_s_keys(above):
    url = f"{REPOSITORY}/blob/{COMMIT}/src/tides/height.py#L4"
    (finding,) = above(f"Copied from {url}")
    source = finding["source"]
    assert (source["purl"], source["url"]) == ("pkg:github/estuary/tidekit", url)
    assert source["path"] == "src/tides/height.py"
    assert source["licence"] is source["version"] is source["copyright"] is None
    assert (finding["severity"], finding["start_line"], finding["end_line"]) == ("note", 6, 12)


@pytest.mark.parametrize(
    ("words", "licence", "severity"),
    [
        ("GPLv3 licensed code", "GPL-3.0-only", "warning"),
        (f"From {ANSWER}", "CC-BY-SA-4.0", "warning"),
        ("Taken from tidekit (MIT)", "MIT", "note"),
        ("Copied from Tidekit, which is licensed under the MIT License.", "MIT", "note"),
        ("Copied from Tidekit\nLicense: MIT", "MIT", "note"),
        ("A. J. Marsh\nPublic domain.", "LicenseRef-scancode-public-domain", "note"),
        ("Copied from Tidekit, which is not in the\nPublic Domain.", None, "note"),
        ("Taken from tidekit (GPL-3.0-only)", "GPL-3.0-only", "warning"),
        (f"Ported from {REPOSITORY}, licensed under the AGPL v3.", "AGPL-3.0-only", "warning"),
        (f"Copied from {REPOSITORY}\nand from {ANSWER}", "CC-BY-SA-4.0", "warning"),
    ],
)
def test_the_licence_decides_the_severity(above, words, licence, severity):
    (finding,) = above(words)
    assert (finding["source"]["licence"], finding["severity"]) == (licence, severity)


def test_the_project_s_own_header_gives_no_licence_to_an_origin(found):
    own = "Copyright 2020 The Harbour Project\nLicensed under the MIT License.\nPorted from Tidekit"
    files = {
        "tag.py": f"# Ported from Tidekit\n# {TAG} MIT\n\n{TIDE}",
        "body.py": f"{OURS}\n\n{commented(own)}{TIDE}",
    }
    assert [finding["source"]["licence"] for finding in found(files)] == [None, None]


def test_a_policy_may_allow_it(found):
    policy = '[licences]\nallow = ["CC-BY-SA-*"]\n'
    (finding,) = found({"memlens.toml": policy, "a.py": f"# From {ANSWER}\n{TIDE}"})
    assert finding["severity"] == "note"


SAYS = f"Copied from {REPOSITORY}"
EXTENTS = {
    "header.py": (f"# {SAYS}\n\n{TIDE}\n\n{OURS}", (1, 13)),
    "module.py": (f'\ufeff"""{SAYS}"""\r\n{TIDE}\n\n{OURS}', (1, 12)),
    "first.py": (f"# {SAYS}\n{TIDE}\n\n{OURS}", (1, 7)),
    "docstring.py": (f'x = 1\ndef f(a):\n    """{SAYS}"""\n    a += 1\n\n    return a\n', (2, 6)),
    "class.py": (f'x = 1\nclass A:\n    """{SAYS}"""\n\n    b = 2\ny = 2\n', (2, 5)),
    "run.py": (f"def f(a):\n    g()\n    # {SAYS}\n    b = a\n    c = b\n\n    return c\n", (3, 5)),
    "trailing.py": (f"x = 1\ny = 2  # {SAYS}\nz = 3\n", (2, 2)),
    "a.c": (f"int x;\n/*\n * {SAYS}\n */\nint\nf(void)\n{{\n\treturn 1;\n}}\nint y;\n", (2, 9)),
    "a.go": (f"package a\n\nvar x = 1\n\n// {SAYS}\nfunc f() {{\n\tg()\n}}\nvar y = 1\n", (5, 8)),
    "a.rs": (f"fn e() {{}}\n/// {SAYS}\n#[inline]\nfn f() {{\n    g();\n}}\nfn h() {{}}\n", (2, 6)),
    "a.rb": (f"x = 1\n=begin\n{SAYS}\n=end\ndef f\n  g\nend\ny = 2\n", (2, 7)),
    "A.java": (f"class A {{\n  /** {SAYS} */\n  void f() {{\n    g();\n  }}\n}}\n", (2, 5)),
    "A.cs": (f"class A\n{{\n  // {SAYS}\n  void F()\n  {{\n    G();\n  }}\n}}\n", (3, 7)),
    "a.html": (f"<p>{SAYS}</p>\n<script>\nf();\n// {SAYS}\ng();\n</script>\n", (4, 5)),
}


def test_the_code_that_a_comment_covers(found):
    findings = found({name: text for name, (text, _) in EXTENTS.items()})
    lines = {f["path"]: (f["start_line"], f["end_line"]) for f in findings}
    assert lines == {name: expected for name, (_, expected) in EXTENTS.items()}


def test_a_link_to_a_post_counts_only_above_a_definition(found):
    post = "// https://tides.example.net/blog/heights\n"
    files = {"A.cs": f"namespace N\n{{\n  {post}  public class A\n  {{\n    int b;\n  }}\n}}\n"}
    files["b.c"] = f"int x;\nint f(void) {{\n  {post}  return g();\n}}\n"
    assert [finding["path"] for finding in found(files)] == ["A.cs"]


def test_a_notebook_s_cell(found):
    cells = [{"cell_type": "code", "source": text} for text in (OURS, f"# {SAYS}\n{TIDE}")]
    (finding,) = found({"a.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})})
    assert finding["cell"] == 2


def test_strings_and_a_generator_s_input_are_not_read(found):
    string = f'x = f(\n    """\n    {SAYS}\n    """\n)\ny = "# {TAG} AGPL-3.0-only"\n'
    generated = f"# Code generated by a tool. DO NOT EDIT.\n# Adapted from Tidekit\n\n{TIDE}"
    assert found({"a.py": string, "b.py": generated}) == []


def test_one_origin_of_one_stretch_is_one_finding(found):
    assert len(found({"a.py": f"# {SAYS}\n\n{OURS}\n\n# {SAYS}/blob/main/a.py\n{TIDE}"})) == 1


def test_a_header_on_some_parts_hides_no_comment_on_one(found):
    text = f"# Some functions were copied from Tidekit\n\n{OURS}\n\n# {SAYS}\n{TIDE}"
    assert len(found({"a.py": text})) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_an_ignore_comment_works_above_it_and_below(above, order):
    lines = ["memlens: ignore[declared] its author agreed", f"From {ANSWER}"]
    (finding,) = above("\n".join(lines[::order]))
    assert finding["status"] == "accepted"


def test_secrets_are_masked_and_the_quote_is_short(above):
    link = "https://ada:hunter2swordfish@git.example.net/a.py?token=Zk39dLq0PzX81"
    (finding,) = above(f"Copied from {link} " + "and so on " * 50)
    assert "hunter2" not in json.dumps(finding) and "Zk39" not in json.dumps(finding)
    assert len(finding["declaration"]["text"]) < 250


@pytest.mark.parametrize(
    "piece",
    [
        "copied from ",
        "x from A ",
        "Copyright (c) 2020 a ",
        "license  ",
        "http://a.com/(",
        "a",
        " *\n",
        "ly ",
    ],
)
def test_a_huge_comment_takes_little_time_and_hides_no_tag(found, piece):
    text = f"/* based {piece * (1_900_000 // len(piece))}\n{TAG} AGPL-3.0-only\n*/\nint x;\n"
    started = time.process_time()
    (finding,) = found({"a.c": text})
    assert finding["severity"] == "warning" and time.process_time() - started < 20
