"""The languages that are read by patterns: their tokens, functions, comments and speed."""

import json
import re
import time
from pathlib import Path

import pytest

from memlens.syntax import commenting
from memlens.syntax.comments import comments_in
from memlens.syntax.grammarless import ROWS
from memlens.syntax.languages import detect_language, indexed_language
from memlens.syntax.lexicons import has_new_tokens
from memlens.syntax.outline import Outliner
from memlens.syntax.tokens import NAME, shapes, tokenize

# Each has a function `mix` of three lines or more, with what a careless reader would trip on.
TRAPS = {
    "a.php": "<p>it's</p><?php\nfunction mix($clay) {\n  #[A] $s = <<<E\nit's }\nE;\n"
    '  return $s . $clay . "{$clay} $clay";\n}',
    "a.kt": 'fun mix(clay: Int) {\n  /* /* } */ " */ f("${g("}", clay)} $clay") { x -> clay }\n}',
    "a.swift": 'func mix(clay: Int) {\n  f(#"a"/*"#, "\\(g("}", clay))")\n}',
    "a.scala": 'def mix(clay: Int) =\n  f(s"$clay", \'"\')\n    .map(x => clay)',
    "a.dart": "int mix(int clay) {\n  return f(r'\\', '${g('}', clay)}');\n}",
    "a.lua": "local function mix(clay)\n  --[==[ ]] it's\n]==] return [[\n\" ]] .. clay\nend",
    "a.pl": "sub mix {\n  my @clay = qw(a #b); s/'#/x/;\n=pod\n\nit's\n\n=cut\n"
    '  print <<E, $#clay;\n"@clay\nE\n}',
    "a.R": 'mix <- function(clay) {\n  is.na(clay$x) %in% r"(a")"\n}',
    "a.jl": 'function mix(clay)\n  #= #= =# " =# clay\' * clay\' + \'"\' * "$(f("x", clay))"\nend',
    "a.m": '- (void)mix:(int)clay\n{\n  [self say:@"\\"}" to:clay];\n}',
    "a.zig": 'fn mix(clay: u8) void {\n  @f(clay,\n\\\\ " }\n  );\n}',
    "a.ex": 'def mix(clay) do\n  ~r/"#/ =~ "#{f("x", clay)}" || ?"\nend',
    "a.hs": "mix :: A\nmix clay = f clay' '\"' --> clay\n  where {- {- -} \" -} clay' = 1",
    "a.sol": "function mix(uint clay) public {\n  f(clay, '}');\n}",
    "a.sql": "CREATE FUNCTION mix(clay int) AS $$\nBEGIN\nRETURN 'it''s' || t.clay;\nEND;\n$$;",
    "a.sh": 'mix() {\n  clay=${#clay}$# "$(f "it\'s" $clay)" \\\'\n  cat <<-E\n" $clay\n\tE\n}',
    "a.ps1": 'function mix($clay) {\n  <# " #> "`"$($clay["a"])" + @\'\n"\n\'@ + $CLAY\n}',
}


def outline_of(name, text):
    return Outliner(name).outline(text)


@pytest.mark.parametrize("name", TRAPS)
def test_a_renamed_function_keeps_its_shapes_and_hides_nothing_after_it(name):
    text = TRAPS[name] + "\n\nlast\n"
    outline = outline_of(name, text)
    tokens = tokenize(text, outline.language.name)
    other = tokenize(re.sub("(?i)clay", "wet_earth", text), outline.language.name)
    assert shapes(tokens.codes).tolist() == shapes(other.codes).tolist()
    assert tokens.codes.tolist() != other.codes.tolist()
    assert tokens.words[-1] == "last"
    function = outline.searched_functions[0]
    assert (function.name, function.end_line) == ("mix", TRAPS[name].count("\n") + 1)
    assert not outline.units


def test_keywords_are_each_language_s_own():
    def is_name(word, language):
        return tokenize(word, language).codes[0] >= NAME

    assert is_name("fun", "swift") and not is_name("fun", "kotlin")
    assert is_name("class", "lua") and is_name("$class", "php") and not is_name("class", "php")
    assert not is_name("SeLeCt", "sql") and is_name("End", "lua")


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("a.m", "function y = f(x)\n% it's\ny = x';\n", "matlab"),
        ("a.m", '#import "a.h"\nint f() {}\n', "objective-c"),
        ("a.h", "@interface A : B\n@end\n", "objective-c"),
        ("a.h", "namespace a {}\n", "c"),
        ("a.pl", ":- module(a, []).\n", ""),
        ("a.d", "a.o: a.c a.h\n", ""),
        ("a.sql", "-- MySQL dump 10.13\nCREATE TABLE a (b int);\n", ""),
        ("run", "#!/usr/bin/env Rscript\n", "r"),
        ("README", "Words\n", ""),
    ],
)
def test_a_file_s_content_tells_namesakes_apart(name, text, language):
    assert indexed_language(name, text.encode()) == language


def test_rows_of_data_are_no_tokens():
    text = "INSERT INTO a VALUES (1, 'x'),\n(2, NULL);\nCOPY a (b) FROM stdin;\n1\tit's\n\\.\nafter"
    assert tokenize(text, "sql").words == ["after"]


@pytest.mark.parametrize(
    ("language", "string"),
    [
        ("cpp", 'R"txt(\n/* )" R"y(\n)txt"'),
        ("c", 'u8R"(\n/*)"'),
        ("cpp", 'LR"-(\n/*)-"'),
        ("rust", 'r##"a"# /*"##'),
        ("rust", 'br#"\n/*"#'),
        ("rust", 'r"\n/*"'),
        ("csharp", '""""a""" /*""""'),
        ("csharp", '$"""\n/*"""'),
    ],
)
def test_a_raw_string_hides_nothing_after_it(language, string):
    text = f"x = {string}; after"
    assert tokenize(text, language).words[-1] == "after"
    assert not comments_in(text, language)[0]
    assert has_new_tokens(text, language) and not has_new_tokens('R"(a)" r#"a"#', language)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.php", "<?php\nf();\n", 1),
        ("a.php", "Words\nmore\n<?php f();\n", 2),
        ("a.php", "<?php f(); ?>\n<p>\n", 2),
        ("a.sh", "#!/bin/sh\nf\n", 1),
        ("a.sh", "cat <<E\na\nE\n", 2),
        ("a.sh", "f \\\n  a\n", 2),
        ("a.ps1", "f `\n  a\n", 2),
        ("a.jl", '"""\nWords\n"""\nf(x) = x\n', 4),
        ("a.hs", "f = [r|\na\n|]\n", 2),
        ("a.tcl", "set a {\n b\n}\n", 2),
        ("a.lua", "--[[\na\n]]\n", 2),
    ],
)
def test_no_comment_goes_where_it_would_change_the_program(name, text, line):
    assert commenting.above(outline_of(name, text), line, ["a remark"]) is None


@pytest.mark.parametrize("language", ROWS)
def test_no_row_is_slow_on_what_never_closes(language):
    openings = "<<A\n", "${", "$(", "#{", "\\(", "[=[", "q{", "/[", "f(", "'", "(*", " ", "a.b "
    editor_id = ROWS[language].editor_ids.split()[0]
    for opening in openings:
        text = f'"{opening * 1_500}' if "{" in opening else opening * 1_500
        began = time.process_time()
        outline = Outliner("", editor_id).outline(text)
        assert outline.language.name == language
        assert len(outline.searched_functions) <= len(tokenize(text, language).codes)
        assert time.process_time() - began < 1, opening


def test_the_extension_starts_for_every_language():
    folder = Path(__file__).parents[2] / "clients" / "vscode"
    events = json.loads((folder / "package.json").read_text())["activationEvents"]
    ids = [event.removeprefix("onLanguage:") for event in events if event.startswith("onLang")]
    protocol = (folder / "src" / "protocol.ts").read_text()
    assert all(f'"{editor_id}"' in protocol for editor_id in ids)
    languages = filter(None, (detect_language("", "", editor_id) for editor_id in ids))
    assert ROWS.keys() <= {language.name for language in languages}
