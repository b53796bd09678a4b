import re
from dataclasses import dataclass, field

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from memlens.syntax.renaming import LEVELS, at_level, new_names, renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import descendants, parse_snippet
from tests.samples import snippet


@dataclass(frozen=True)
class Forms:
    """How a language writes each kind of statement. N is a name, and B a list of statements."""

    function: str
    declare: str
    nested: str  # a block, or a closure where blocks have no scope
    use: str = "g(N);"
    member: str = "o.N();"
    hoists: bool = False  # whether a variable also reaches the code above it


BRACES = "{\nB\n}"
FORMS = {
    "python": Forms("def f(N):\nB", "N = 1", "def h():\nB", "g(N)", "o.N()", hoists=True),
    "javascript": Forms(f"function f(N) {BRACES}", "let N = 1;", BRACES, hoists=True),
    "typescript": Forms(f"function f(N: T) {BRACES}", "const N: T = 1;", BRACES, hoists=True),
    "go": Forms(f"func f(N int) {BRACES}", "N := 1", BRACES, "g(N)", "o.N()"),
    "java": Forms(f"void f(int N) {BRACES}", "int N = 1;", BRACES),
    "ruby": Forms("def f(N)\nB\nend", "N = 1", "h do\nB\nend", "g(N)", "o.N"),
    "rust": Forms(f"fn f(N: u8) {BRACES}", "let N = 1;", BRACES),
    "c": Forms(f"void f(int N) {BRACES}", "int N = 1;", BRACES),
    "cpp": Forms(f"void f(int &N) {BRACES}", "auto N = 1;", f"h([&]() {BRACES});"),
    "csharp": Forms(f"void F(int N) {BRACES}", "var N = 1;", BRACES),
}
NAMES = st.sampled_from(["aa", "bb", "cc", "dd"])
STATEMENTS = st.recursive(
    st.tuples(st.sampled_from(["declare", "use", "member"]), NAMES),
    lambda inner: st.tuples(st.just("nested"), st.lists(inner, min_size=1, max_size=4)),
    max_leaves=6,
)


@dataclass
class Program:
    """Writes a function, and works out by itself what each name in it refers to."""

    forms: Forms
    roles: list = field(default_factory=list)  # local, global or member, in source order

    def function(self, parameter, body):
        self.roles.append("local")
        return self.forms.function.replace("N", parameter).replace(
            "B", self.block(body, {parameter})
        )

    def block(self, statements, outer):
        known, lines = set(outer), []
        if self.forms.hoists:
            known |= {name for kind, name in statements if kind == "declare"}
        for kind, content in statements:
            if kind == "nested":
                lines.append(self.forms.nested.replace("B", self.block(content, known)))
                continue
            known |= {content} if kind == "declare" else set()
            self.roles.append(
                kind if kind == "member" else "local" if content in known else "global"
            )
            lines.append(getattr(self.forms, kind).replace("N", content))
        return re.sub("(?m)^", "  ", "\n".join(lines))


def shape(text, language):
    fragment = parse_snippet(snippet(text, language))
    assert not fragment.root.has_error
    return [(node.type, node.child_count) for node in descendants(fragment.root)]


@pytest.mark.parametrize("language", FORMS)
@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(NAMES, st.lists(STATEMENTS, min_size=1, max_size=5), st.integers(1, LEVELS), st.integers())
def test_renamed_code_has_the_same_shape_and_no_name_is_captured(
    language, first, body, level, draw
):
    program = Program(FORMS[language])
    text = program.function(first, body)
    variables = local_variables(snippet(text, language))
    names = at_level(new_names(variables, text, draw), level)
    result = renamed(text, variables, names)
    assert shape(result, language) == shape(text, language)

    words = zip(re.findall(r"\w+", text), re.findall(r"\w+", result), strict=True)
    pairs = [(old, new) for old, new in words if old != new or old in ("aa", "bb", "cc", "dd")]
    occurrences = [(*pair, role) for pair, role in zip(pairs, program.roles, strict=True)]
    assert all(old == new for old, new, role in occurrences if role != "local")
    changes = {(old, new) for old, new, role in occurrences if role == "local"}
    assert len(changes) == len(dict(changes)) == len({new for _, new in changes})
    assert not any(new in text for old, new in changes if new != old)
    global_names = {old for old, _, role in occurrences if role == "global"}
    assert variables.keys() == dict(changes).keys() - global_names


# Exactly the names between « and » change.
CASES = [
    ("python", "def f(«a», b, *«c», d, **«e»):\n  return g(«a».a, «c», d, «e», b=b)"),
    ("python", "def f(a=a):\n  import os\n  global n\n  n = os = 1\n  return a"),
    (
        "python",
        "def f(«a»):\n  return [«b» for «b» in «a»], [c for c in c], f'{«a»} {d=}', (d := 1)",
    ),
    ("python", "def f(«a»):\n  class B:\n    c = «a»\n  with g() as («d», «e»): c = «d»"),
    ("python", "def f(a):\n  return eval('a')"),
    ("python", "def f(a):\n  return a +"),
    ("python", "@route('/<a>')\ndef f(a): «b» = a\n@cache\ndef g(«a»): return «a»"),
    ("python", "x = 1\ndef f(«x»): return «x»\ndef g(): return x"),
    ("javascript", "function f(«a», b, {c, d: «e»}) { return {a: «a», b, [«e»]: c.a} }"),
    ("javascript", "function f() { g(«a»); { var «a»; let b } for (const «c» of b) g(«c») }"),
    ("javascript", "function f(Tag, «a») { const h = () => «a»; return <Tag a={h}></Tag> }"),
    ("typescript", "  constructor(private a: T, «b»: T, «d»: (c: T) => T) { g(a, «b», «d», c) }"),
    ("go", "func («r» *T) f(«a», b int) { c := c + «a»; «r».a = T{b: b, d: c} }"),
    ("go", "func f() { for «i», «v» := range s { g(«i», «v») }; if e := g(); e {}; g(e) }"),
    ("java", "void f(int «a», int b) { this.a = «a»; a(new T() { int g() { return b; } }); }"),
    ("java", "void f() { for (int b : b) g(b); try { } catch (E «e») { h(«c» -> «c» + «e»); } }"),
    ("ruby", "def f(«a», b, c:, &«d»)\n  «a».each { |«e», g| «d».a(«e», b:) }\n  g\nend"),
    ("ruby", "def f(n, «m»)\n  g(n -1, «m» - 1)\nend"),
    ("go", "func f(ops M, s T, op string, «x» int) { ops[op](«x»); s.all[op](«x») }"),
    ("c", "#define LAST a[0]\nint f(int *a, int «n») { return LAST + «n»; }"),
    ("cpp", "void f(int «n») { std::vector<int> cells(rows * columns); g(«n», columns); }"),
    ("java", "record R(int a) { R(int a) { } void f(@Path int b, int «c») { } }"),
    ("python", "def test_f(tmp_path): «a» = tmp_path"),
    ("ruby", "def f(a)\n  template.result(binding)\nend"),
    ("rust", 'fn f(«a»: u8, b: u8, c: u8) { let d = d + «a»; println!("{b}"); T { c, a: «a» } }'),
    (
        "rust",
        "fn f() { if let Some(a) = g() { a } else { a }; match g() { Ok(«b») => «b», None => 0 } }",
    ),
    (
        "c",
        "int f(int *«a», int (*g)(int n)) { extern int e; int «b»[2] = {n}; return «a»->b + e; }",
    ),
    ("c", "int f(int a, int «b») {\n#define TWICE (a + a)\n  return TWICE + «b»; }"),
    ("cpp", "A::A(int «a», int b) : a(«a») { T «c»{1}; U d(b); for (auto& «e» : «c») n::a(«e»); }"),
    ("csharp", "void F(int «a», int b, int c, int d) { G(o.a, b: b, nameof(c), new { d }, «a»); }"),
    ("csharp", "void F(int @in, int «@out») { G(new { @in }, «@out»); }"),
    ("csharp", "void F() { var («a», «b») = G(out var «c»); H(«d» => «d» + «a» + «b» + «c»); }"),
]


@pytest.mark.parametrize(("language", "annotated"), CASES)
def test_only_what_cannot_change_behaviour_is_renamed(language, annotated):
    text = re.sub("[«»]", "", annotated)
    variables = local_variables(snippet(text, language))
    marks = {name: f"«{text[slice(*spans[0])]}»" for name, spans in variables.items()}
    assert renamed(text, variables, marks) == annotated


def test_a_parameter_that_a_caller_names_is_left_alone():
    assert local_variables(snippet("def f(a, b): pass"), [snippet("f(1, b=2)")]).keys() == {"a"}


def test_levels_grow_and_follow_the_seed():
    names = new_names("abcdefg", "", 0)
    assert [len(at_level(names, level)) for level in range(LEVELS + 1)] == [0, 2, 3, 5, 6, 7]
    assert at_level(names, 2).items() < at_level(names, 3).items()
    assert names == new_names("gfedcba", "", 0) != new_names("abcdefg", "", 1)
    assert not set(names.values()) & set(new_names("abcdefg", str(names), 0).values())
