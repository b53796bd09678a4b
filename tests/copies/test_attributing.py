"""`attribute` adds comments, and changes nothing else."""

import ast
import os
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from memlens.base import storage
from memlens.base.errors import MemlensError
from memlens.cli.attribute import attribute
from memlens.findings.attribution import attribution, attributions, credits_in
from memlens.findings.copies import Copy
from memlens.findings.provenance import Source
from memlens.licences.licence import Licence, Ruling
from memlens.source.decoding import decode
from memlens.syntax import commenting
from memlens.syntax.editing import with_comments
from memlens.syntax.outline import Outliner
from tests.copies.samples import KILN, SAMPLES, TIDES
from tests.lsp.test_quick_fixes import TRICKY, program
from tests.support import write

NOTICE = "Copyright © 2019 The Fjørd Café Project"
PROSE = {"utf-8": "▁▂▃▄▅▆▇█", "cp1252": "déjà vu, à côté", "cp1251": "привет, это проверка"}
PROSE |= {"cp932": "これは日本語の文です", "ascii": "plain words"}
PROSE |= dict.fromkeys(
    ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"), "上 \u0a0d\u0d0a\u0100"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and owners")


def copy_of(lines, notice=NOTICE, name="kiln", path="kiln.js"):
    source, licence = Source(name, "1", None, path, ((1, 2),)), Licence("MIT", "", notice, list)
    return Copy(lines=lines, source=source, licence=licence, ruling=Ruling(True, "", "", ("MIT",)))


def outline_of(name, data):
    return Outliner(name).outline(decode(data))


def attributed(name, data, *copies):
    outline = outline_of(name, data)
    results = attributions(outline, copies)
    assert not any(isinstance(result, str) for result in results), results
    return with_comments(data, outline, [added for result in results for added in result])


def run(*arguments):
    return CliRunner().invoke(attribute, arguments)


def random_file(generator, name):
    """Give a file's bytes, and their encoding."""
    mark = Outliner(name).outline(SAMPLES[name]).language.comment
    encoding = generator.choice([*PROSE])
    lines = ["#!/usr/bin/env run"] if mark == "#" and generator.random() < 0.5 else []
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    if mark == "#" and not is_wide and generator.random() < 0.5:
        lines.append(f"# -*- coding: {encoding} -*-")
    body = SAMPLES[name] * 2 + TRICKY.get(f"a{Path(name).suffix}", "").partition("latin-1\n")[2]
    lines += ["", f"{mark} {PROSE[encoding]}", *body.splitlines()]
    ends = ["\n", "\r\n"] if name.endswith((".go", ".rs", ".rb")) else ["\n", "\r\n", "\r"]
    ends = generator.sample(ends, generator.randint(1, len(ends)))
    text = "".join(line + generator.choice(ends) for line in lines)
    if generator.random() < 0.4:
        text = text.rstrip("\r\n")
    if is_wide or (encoding == "utf-8" and generator.random() < 0.5):
        text = "\ufeff" + text
    return text.encode(encoding), encoding


@pytest.mark.parametrize("name", SAMPLES)
def test_every_other_byte_and_the_syntax_tree_stay(name):
    generator = random.Random(name)
    for _ in range(25):
        data, encoding = random_file(generator, name)
        before = outline_of(name, data)
        starts = sorted(generator.sample([n for n in before.code_lines if n > 2], 3))
        last = before.code_lines[-1]
        copies = [copy_of((n, min(n + generator.randrange(12), last))) for n in starts]
        edited = attributed(name, data, *copies)
        after = outline_of(name, edited)
        assert program(after) == program(before)
        assert [credit.honours(copies[0]) for credit in credits_in(after)] == [True] * 3
        old, new = (d.decode(encoding.replace("ascii", "utf-8")) for d in (data, edited))
        bom = "\ufeff" if old.startswith("\ufeff") else ""
        kept = [line for line in new.removeprefix(bom).splitlines(True) if "SPDX-" not in line]
        rest = bom + "".join(kept)
        assert (rest if old[-1] in "\r\n" else rest.rstrip("\r\n")) == old
        assert (new[-1] in "\r\n") == (old[-1] in "\r\n")
        for number, line in enumerate(before.text.split("\n")[:2]):
            if line.startswith("#!") or "coding" in line:
                assert after.text.split("\n")[number] == line


def test_copies_that_overlap_are_each_enclosed():
    spans = [(1, 4), (3, 7), (7, 10)]
    after = outline_of("a.py", attributed("a.py", TIDES.encode(), *map(copy_of, spans)))
    moved = [n for n, line in enumerate(after.text.split("\n"), 1) if "SPDX-" not in line]
    for first, last in spans:
        assert any(c.covers(moved[first - 1], moved[last - 1]) for c in credits_in(after))


@pytest.mark.parametrize(
    ("name", "start", "is_unicode"),
    [
        ("tides.py", b"", True),
        ("tides.py", "BAR = '▁▂▃▄▅▆▇█'\n".encode(), True),
        ("tides.py", b"# coding: ascii\n", False),
        ("tides.py", b"#!/bin/python\n# coding=latin-1\n", False),
        ("cheese.rb", b"# Encoding: US-ASCII\n", False),
        ("kiln.js", "// déjà vu, à côté\n".encode("cp1252"), False),
        ("Bells.java", b"", False),
    ],
)
def test_a_name_is_spelled_in_what_the_file_can_hold(name, start, is_unicode):
    line = start.count(b"\n") + 1
    edited = attributed(name, start + SAMPLES[name].encode(), copy_of((line, line + 5)))
    spelled = NOTICE if is_unicode else "Copyright (c) 2019 The Fj&#248;rd Caf&#233; Project"
    assert spelled.encode() in edited


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.go", SAMPLES["hives.go"].replace("\n", "\r").encode(), "carriage return"),
        ("a.js", KILN.encode("utf-16-le"), "byte-order mark"),
        ("a.py", b"# coding: utf-7\n\nx = 1\ny = 2\nz = 3\n", "change the program"),
    ],
    ids=["carriage returns", "unmarked UTF-16", "UTF-7"],
)
def test_a_file_that_comments_would_break_is_refused(name, data, cause):
    with pytest.raises(MemlensError, match=cause):
        attributed(name, data, copy_of((3, 5), "Copyright 2019 +AAo-pass #"))


@pytest.mark.parametrize(
    ("words", "active"),
    [
        ("coding: utf-16", "coding:"),
        ("fileencoding=utf-16", "coding="),
        ("-*- frozen_string_literal: true -*-", "-*-"),
        ("a@generated.invalid", "@generated"),
        ("@jsxImportSource other", "@jsx"),
        ("<auto-generated>", "<auto"),
        ("Code generated by x. DO NOT EDIT.", "DO NOT EDIT"),
        ("memlens: ignore[copied] ours", "memlens:"),
        ("xSPDX-" + "SnippetEnd", "xSPDX-"),
        ("SPDX-" + "License-Identifier: ISC", "Identifier: ISC"),
        ("REUSE-" + "IgnoreStart", "REUSE-"),
        ("# type: ignore", "type:"),
        ("# no" + "qa", "noqa"),
        ("_NOLINTBEGIN", "NOLINT"),
        ("eslint-disable", "eslint-disable"),
        ("//# sourceMappingURL=x", "URL="),
        ("\\u000a x()", "\\u"),
        ("a\rb\u2028c\x85d\x1b", "\x1b"),
        ("???/", "??/"),
    ],
)
def test_a_sources_words_are_inert(words, active):
    copy = copy_of((1, 10), f"Copyright 2019 {words}", name=words, path=words)
    edited = attributed("a.py", TIDES.encode(), copy)
    assert active not in edited.decode()
    assert len(edited.decode().splitlines()) == len(TIDES.splitlines()) + 5
    assert ast.dump(ast.parse(edited)) == ast.dump(ast.parse(TIDES))
    (credit,) = credits_in(outline_of("a.py", edited))
    assert credit.licences == ("MIT",) and credit.honours(copy)


def test_ordinary_notices_and_names_are_written_as_they_are():
    notices = ["Copyright: 2019 Kiln <a@kiln.invalid>", "(c) 2020 Loom (https://loom.invalid/)"]
    copy = copy_of((1, 10), "\n".join(notices), name="@clay/eslint-plugin-spdx-tags")
    head, _ = attribution(outline_of("a.py", TIDES.encode()), copy)
    assert [line.partition("Text: ")[2] for line in head.text.split("\n")[1:3]] == notices
    assert "From @clay/eslint-plugin-spdx-tags 1, kiln.js:1-2" in head.text


@pytest.mark.parametrize(
    ("stated", "notice", "is_honoured"),
    [
        ("Copyright 2019", "Copyright 2019 The Harbour Project\nCopyright 2020 Loom", True),
        (("Copyright 2019 " + "Harbour, " * 40)[:200], "Copyright 2019 " + "Harbour, " * 40, True),
        ("(c) 2019 The Harbour", "Portions copyright (c) 2019 The Harbour Project", True),
        ("Copyright ? 2019 The Fj?rd Caf? Project", NOTICE, True),
        ("The authors of kiln", NOTICE, True),
        ("The authors of loom", NOTICE, False),
        ("Copyright 2019 The Other Project", NOTICE, False),
        ("Project", NOTICE, False),
        ("", NOTICE, False),
    ],
)
def test_a_credit_needs_the_start_of_a_notice(stated, notice, is_honoured):
    tags = "SnippetBegin", f"SnippetCopyrightText: {stated}", "License-Identifier: MIT"
    head = "".join(f"# SPDX-{tag}\n" for tag in (*tags, "SnippetComment: From kiln 1, a.py:1-2"))
    (credit,) = credits_in(Outliner("a.py").outline(f"{head}{TIDES}# SPDX-" + "SnippetEnd\n"))
    assert credit.honours(copy_of((5, 14), notice)) == is_honoured
    other = replace(copy_of((5, 14), notice), licence=Licence("ISC", "", notice, list))
    assert not credit.honours(replace(other, ruling=Ruling(True, "", "", ("ISC",))))


def test_many_copies_are_parsed_no_more_often_than_one(monkeypatch):
    parses, parse = [], commenting.parse_bytes
    monkeypatch.setattr(commenting, "parse_bytes", lambda *a: parses.append(1) or parse(*a))
    counts = []
    for count in (1, 100):
        copies = [copy_of((10 * n + 1, 10 * n + 10)) for n in range(count)]
        assert attributed("a.py", TIDES.encode() * count, *copies).count(b"SnippetEnd") == count
        counts.append(len(parses))
        parses.clear()
    assert counts[0] == counts[1]


@pytest.mark.parametrize("text", [KILN, KILN.rstrip(), f"a();\n\n\n\n\n{KILN}\n\n\n\n\nb();\n"])
def test_a_dry_run_writes_nothing_and_its_diff_is_the_edit(tmp_path, sources, text):
    write(tmp_path, {"a b.js": text, "real/a b.js": text})
    diff = run("a b.js", "--dry-run").stdout
    assert (tmp_path / "a b.js").read_text() == text
    assert run("real").exit_code == 0
    subprocess.run(["git", "apply"], input=diff.encode(), check=True)
    assert (tmp_path / "a b.js").read_text() == (tmp_path / "real/a b.js").read_text() != text


def test_a_dry_run_shows_no_secret_and_no_control_character(tmp_path, sources):
    secret = os.urandom(6).hex()
    write(tmp_path, {"a.js": f'const password = "{secret}", clear = "\x1b[2J";\n\n{KILN}'})
    diff = run(".", "--dry-run").stdout
    assert secret not in diff and ' const password = "************", clear = "\\x1b[2J";' in diff


@posix_only
def test_files_that_must_be_left_alone_are_named_and_the_rest_are_edited(tmp_path, sources):
    names = "app/fine.js", "app/locked.js", "shared.js", "outside.js"
    write(tmp_path, dict.fromkeys(names, KILN))
    (tmp_path / "app/locked.js").chmod(0o444)
    (tmp_path / "app/hard.js").hardlink_to(tmp_path / "shared.js")
    (tmp_path / "app/soft.js").symlink_to(tmp_path / "outside.js")
    for flags in (["--dry-run"], []):
        result = run("app", *flags)
        assert str(result.exception) == "Not attributed: 3."
        assert all(why in result.stderr for why in ("read-only", "hard link", "was not given"))
    assert "was not given" in run("app/soft.js").stderr
    assert [(tmp_path / name).read_text() == KILN for name in names] == [False, True, True, True]
    assert len([*(tmp_path / "app").iterdir()]) == 4


@posix_only
def test_a_file_stays_the_same_file_with_its_owner_and_mode(tmp_path, sources):
    write(tmp_path, {"a.js": KILN})
    path = tmp_path / "a.js"
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    path.chmod(0o4750)
    before = path.stat()
    assert run(".").exit_code == 0 and "SPDX-" in path.read_text()
    for field in ("st_ino", "st_uid", "st_gid", "st_mode"):
        assert getattr(path.stat(), field) == getattr(before, field)


def test_a_write_that_fails_halfway_is_undone(tmp_path, monkeypatch):
    path, overwrite = tmp_path / "a.js", storage._overwrite

    def fill_disk(target, content):
        overwrite(target, content[:5] if content == b"longer content" else content)
        if content == b"longer content":
            raise OSError("No space left on device")

    path.write_bytes(b"content")
    monkeypatch.setattr(storage, "_overwrite", fill_disk)
    with pytest.raises(OSError, match="No space"):
        storage.edit_in_place(path, b"content", b"longer content")
    assert path.read_bytes() == b"content" and [*tmp_path.iterdir()] == [path]
