import re
from itertools import pairwise

import pytest

from memlens.syntax.outline import Outliner

# «» marks each name that must be found, and no other may be.
SAMPLES = {
    "a.py": """
@cached
async def «top»(x):
    def helper(): return 1
    total = helper() + sum(item.size for item in x if item.size > 3)
    return total
class Box:
    def «method»(self): pass
""",
    "a.js": """
(function () {
  var «each» = lib.each = function (list) { return list; };
  «lib.map» = function (list) { return list.map(function (x) { return x; }); };
  function* «walk»() { yield 1; }
  var table = { «load»: function () {}, «save»() {} };
}).call(this);
const «arrow» = (a) => a + 1;
class Box { «open»() {} «shut» = () => {}; }
""",
    "a.ts": """
export function «first»<T>(items: T[]): T { return items[0]; }
abstract class Box { abstract none(): void; private «size»(): number { return 1; } }
""",
    "a.tsx": "const «Card» = ({ title }: Props) => <h1>{title}</h1>;",
    "a.go": "package p\nfunc «Top»() {}\nfunc (b *Box) «Size»() int { return 1 }\n",
    "A.java": "class Box { «Box»() {} int «size»() { return 1; } interface I { void none(); } }",
    "a.rb": "class Box\n  def «size»\n    1\n  end\n  def self.«build»\n    new\n  end\nend\n",
    "a.rs": "fn «top»() {}\nimpl Box { pub fn «size»(&self) -> u8 { 1 } }\ntrait T { fn none(); }",
    "a.c": "int none(void);\nstatic char *«name»(int n) { return 0; }\n",
    "a.cpp": "struct Box { «Box»() {} };\ntemplate <class T> T &«pick»(T &a) { return a; }\n",
    "a.h": "namespace n {\nclass Box { int «size»() const { return 1; } };\n}\n",
    "A.cs": "class Box { «Box»() {} int «Size»() { return 1; } int «Twice»(int n) => n * 2; }",
}


def functions_of(filename, text):
    return Outliner(filename).outline(text).functions


def check(filename, marked):
    text = re.sub("[«»]", "", marked)
    functions = functions_of(filename, text)
    assert [text[slice(*f.name_span)] for f in functions] == re.findall("«(.*?)»", marked)
    assert all(text[f.start : f.end] == f.text for f in functions)
    assert all(a.end <= b.start for a, b in pairwise(functions))


@pytest.mark.parametrize("filename", SAMPLES)
def test_functions_are_found_and_share_no_text(filename):
    check(filename, SAMPLES[filename])


def test_a_function_starts_at_the_start_of_its_line():
    (method,) = functions_of("a.py", 'x = "😋"\nclass A:\n    def f(self):\n        pass\n')
    assert (method.text, method.start_line, method.end_line) == (
        "    def f(self):\n        pass",
        3,
        4,
    )


HALF_TYPED = {
    "a.py": ("def {}(a):\n    return a + 1\n", "def typing(a, [\n    x = f(\n", "{}"),
    "a.js": ("function {}(a) {{\n  return a;\n}}\n", "function typing(a) {\n  if (a {\n", "{}"),
    "a.go": (
        "func {}(a int) int {{\n\treturn a\n}}\n",
        "func typing() {\n\tif x {\n",
        "package p\n\n{}",
    ),
    "a.rs": ("fn {}(a: u8) -> u8 {{\n    a\n}}\n", "fn typing() {\n    let x = (\n", "{}"),
    "a.c": ("int {}(int a) {{\n  return a;\n}}\n", "int typing(int a) {\n  while (a) {\n", "{}"),
    "a.rb": ("def {}(a)\n  a + 1\nend\n", "def typing(a)\n  if a\n", "{}"),
    "A.java": (
        "  int {}() {{\n    return 1;\n  }}\n",
        "  int typing() {\n    if (\n",
        "class A {{\n{}}}\n",
    ),
}


@pytest.mark.parametrize("filename", HALF_TYPED)
def test_half_typed_code_leaves_its_neighbours_whole(filename):
    template, broken, frame = HALF_TYPED[filename]
    before, after, last = (template.format(name) for name in ("before", "after", "last"))
    text = frame.format("\n".join([before, broken, after, last]))
    found = {function.text for function in functions_of(filename, text)}
    assert {before.rstrip(), after.rstrip(), last.rstrip()} <= found


@pytest.mark.parametrize(
    ("text", "ignores"),
    [
        ("# memlens: ignore[membership] ours\n@cached\ndef f(): pass", {"membership": "ours"}),
        ("def f():  # memlens: ignore[a, b]: why\n    pass", {"a": "why", "b": "why"}),
        ("# memlens: ignore\ndef f(): pass", {"*": "no reason given"}),
        ("# memlens: ignore\n\ndef f(): pass", {}),
        ("# memlens: ignored\ndef f(): pass", {}),
        ('def f(a="# memlens: ignore"): pass', {}),
        ("def e(): pass  # memlens: ignore\ndef f(): pass", {}),
    ],
)
def test_ignore_comments(text, ignores):
    assert functions_of("a.py", text)[-1].ignores == ignores


def test_a_stray_bracket_in_a_closure_loses_no_function():
    first, second, third = (f"  lib.{n} = function (a) {{\n    return a + 1;\n  }}" for n in "abc")
    text = f"(function () {{\n{first};\n{second};\n  }}\n{third};\n}}).call(this);\n"
    assert {first, second, third} <= {function.text for function in functions_of("a.js", text)}
