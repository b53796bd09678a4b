"""No quick fix changes the program, wherever it is applied."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from memlens.analysis.verdicts import Verdict
from memlens.findings.attribution import credits_in
from memlens.findings.copies import Copy
from memlens.findings.evidence import HighScore
from memlens.findings.finding import Finding, Place
from memlens.findings.provenance import Source
from memlens.licences.licence import Licence, Ruling
from memlens.lsp import to_proto
from memlens.syntax.outline import Outliner
from memlens.syntax.parsing import parse_bytes
from tests.copies.samples import SAMPLES

JSX = """\
const Shelf = ({ pots }) => (
  <ul
    onClick={function fire(event) { return event; }}>
    some text
    {pots.map(function row(pot) {
      return <li>{pot}</li>;
    })}
  </ul>
);
const page = `
  ${pots.map(function cell(pot) {
    return `<td>
      ${pot}</td>`;
  })}
`;
/* a comment
function ghost() {}
*/
last("a\\
b")"""
MACROS = """\
#define GETTER(name) \\
    static int get_##name(void) { \\
        return name; \\
    }
GETTER(depth)
int after(void) {
#ifdef FAST
    return 1 + \\
        2;
#endif
}
"""
TRICKY = {
    "a.jsx": JSX,
    "a.tsx": JSX,
    "a.js": "#!/usr/bin/env node\nfunction first() {\n  return /a/\n    .test(`\n`);\n}\n",
    "a.c": MACROS,
    "a.cpp": MACROS + 'auto text = R"(\nint fake() {}\n)";\n',
    "a.py": '#!/bin/python\n# coding: latin-1\nx = 1 + \\\n    2\n@wraps\ndef f():\n    """a\n'
    '    b"""\n    return f"""{\n x}\n"""',
    "a.rb": "def a\n  x = <<~TEXT + %w[\n    def fake\n  TEXT\n  b\n  ].join\n  x\n"
    "    .strip\nend\n=begin\ndef c; end\n=end\n__END__\ndef data\nend\n",
    "a.rs": "macro_rules! m {\n    () => {\n        fn made() {}\n    };\n}\n/// Doc.\n#[inline]\n"
    'fn real() {\n    let s = r#"\nfn fake() {}\n"#;\n}\n',
    "a.go": "package a\n\nvar t = `\nfunc fake() {}\n`\n\n//go:noinline\nfunc real() {\n}\n",
    "A.java": 'class A {\n  String s = """\n    void fake() {}\n    """;\n'
    "  void real() {\n  }\n}\n",
    "A.cs": 'class A {\n  string s = @"\n void Fake() {}\n";\n#if DEBUG\n  void Real() {\n  }\n'
    "#endif\n}\n",
    "a.html": "<p>\n<script>function a() {\n  b();\n}\nfunction c() {\n}\n</script>\n</p>\n",
}
INPUTS = Path(__file__).parents[1] / "coverage/inputs"
FILES = SAMPLES | TRICKY | {f.stem: f.read_text() for f in sorted(INPUTS.iterdir())}
HOLDER = "Copyright 2019 \\u000a x(); \u2028 y(); </script> */ \\"
COPY = Copy(
    lines=(1, 1),
    source=Source("kiln", "1", None, "a\nb.js", ((1, 2),)),
    licence=Licence("MIT", "", HOLDER, list),
    ruling=Ruling(True, "", "", ("MIT",)),
)


def program(outline):
    """Give the tree with each node's own text, and without comments."""
    data = outline.code.encode()

    def walk(node):
        if node.type == "jsx_expression" and node.text.startswith(b"{/* memlens:"):
            return []
        if "comment" in node.type:
            return [] if b"SPDX-" in node.text or b"memlens:" in node.text else [node.text]
        edges = [node.start_byte, *(n for c in node.children for n in c.byte_range), node.end_byte]
        own = [data[a:b] for a, b in [*pairwise(edges)][::2]]
        is_literal = not node.children or any(w in node.type for w in ("string", "heredoc"))
        text = b"".join(own) if is_literal else b"".join(own).split()
        return [(node.type, text, [part for child in node.children for part in walk(child)])]

    return walk(parse_bytes(outline.language, data).root_node)


def applied(outline, action):
    text = outline.text
    for edit in action.edit.changes["uri"][::-1]:
        at = outline.lines.offset(edit.range.start.line, edit.range.start.character, "utf-16")
        text = text[:at] + edit.new_text + text[at:]
    return text


def findings(outline):
    """A flag on each unit, and a copy on each unit and on each line."""
    lines = [(n, n) for n in outline.code_lines]
    for unit in outline.units:
        yield Finding("membership", "note", Place(None, None, unit), HighScore("", 0.1, "", ""))
    for span in (*lines, *((unit.start_line, unit.end_line) for unit in outline.units)):
        place = Place(None, None, outline.region("copy", *span))
        yield Finding("copied", "note", place, replace(COPY, lines=span))


@pytest.mark.parametrize("name", FILES)
def test_every_fix_leaves_the_tree_alone_and_settles_its_finding(name):
    outline, count = Outliner(name).outline(FILES[name]), 0
    if not outline.language:
        pytest.skip("memlens offers no fix in a language that it does not read")
    before = program(outline)
    for finding in findings(outline):
        verdict, region = Verdict(finding.place, findings=(finding,)), finding.place.region
        for action in to_proto.actions("uri", outline, verdict, "utf-16", has_path=False):
            if not action.edit:
                continue
            after, count = Outliner(name).outline(applied(outline, action)), count + 1
            assert program(after) == before, after.text
            assert after.text.startswith("#!") == outline.text.startswith("#!")
            if action.title.startswith("Attribute"):
                (credit,) = credits_in(after)
                assert credit.honours(COPY)
                assert credit.covers(region.start_line + 4, region.end_line + 4), after.text
            elif finding.code == "membership":
                assert any("membership" in unit.ignores for unit in after.units), after.text
    assert count
