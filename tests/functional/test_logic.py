import pytest

from memlens.detectors.regeneration.code import parse_function
from memlens.detectors.regeneration.logic import contradiction, doubt, read_logic
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.detectors.regeneration.similarity import similarity
from memlens.syntax.outline import Outliner

C_BODY = "int t = n * 7; if (t > 40) { t = t - 15; } return t + 3;"
C_REWORDED = "int big = 7 * n; if (big <= 40) { return 3 + big; } return big - 15 + 3;"
JS_BODY, JS_REWORDED = (body.replace("int ", "let ") for body in (C_BODY, C_REWORDED))
# A frame, a body, and the same logic in other words.
SAMPLES = {
    "a.py": (
        "class A:\n    def fee(self, n):BODY\n",
        "\n        t = n * 7\n        if t > 40:\n            t -= 15\n        return t + 3",
        "\n        big = 7 * n\n        if big <= 40:\n            return 3 + big\n"
        "        return big - 15 + 3",
    ),
    "a.js": ("lib.fee = function (n) { BODY };", JS_BODY, JS_REWORDED),
    "a.ts": ("class A { private fee(n: number): number { BODY } }", JS_BODY, JS_REWORDED),
    "a.go": (
        "package p\nfunc fee(n int) int { BODY }\n",
        "t := n * 7; if t > 40 { t -= 15 }; return t + 3",
        "big := 7 * n; if big <= 40 { return 3 + big }; return big - 15 + 3",
    ),
    "A.java": ("class A { int fee(int n) { BODY } }", C_BODY, C_REWORDED),
    "a.rb": (
        "def fee(n)BODY\nend\n",
        "\n  t = n * 7\n  if t > 40\n    t -= 15\n  end\n  return (t + 3).to_i",
        "\n  big = 7 * n\n  return (3 + big).to_i unless big > 40\n  return (big - 15 + 3).to_i",
    ),
    "a.rs": (
        "fn fee(n: i32) -> i32 { BODY }",
        "let mut t = n * 7; if t > 40 { t -= 15; } t + 3",
        "let big = 7 * n; if big <= 40 { return 3 + big; } big - 15 + 3",
    ),
    "a.c": ("static int fee(int n) { BODY }", C_BODY, C_REWORDED),
    "a.cpp": ("struct A { int fee(int n) const { BODY } };", C_BODY, C_REWORDED),
    "A.cs": ("class A { public int Fee(int n) { BODY } }", C_BODY, C_REWORDED),
}
CHANGES = [("40", "41"), ("- 15", "+ 15"), ("7 *", "7 +"), ("<= 40", "< 40"), ("<= 40", "> 40")]


def subject(filename, source):
    return subject_of(Outliner(filename).outline(source).functions[-1], source)


def versions(filename, change=("", "")):
    frame, *bodies = SAMPLES[filename]
    bodies[1] = bodies[1].replace(*change)
    return [subject(filename, frame.replace("BODY", body)).code for body in bodies]


def difference(left, right):
    logics = read_logic(left), read_logic(right)
    return contradiction(*logics) or doubt(*logics)


@pytest.mark.parametrize("filename", SAMPLES)
def test_rewording_keeps_the_logic_and_one_change_does_not(filename):
    assert difference(*versions(filename)) is None
    for change in (change for change in CHANGES if change[0] in SAMPLES[filename][2]):
        assert difference(*versions(filename, change)), change


@pytest.mark.parametrize("filename", SAMPLES)
def test_structure_survives_renaming_and_text_does_not(filename):
    original, reworded = versions(filename)
    assert set(vars(similarity(original, original)).values()) == {1}
    renamed = parse_function(reworded.language, reworded.text.replace("big", "other"))
    alike = similarity(reworded, renamed)
    assert (alike.syntax, alike.data_flow, alike.tree_edit, alike.exact) == (1, 1, 1, False)
    assert alike.common_substring < alike.edit < 1 and alike.bleu < 0.75
    unlike = similarity(original, reworded)
    assert 0 < unlike.tree_edit < 1 and unlike.syntax < 1 and 0 < unlike.data_flow < 1


@pytest.mark.parametrize("filename", SAMPLES)
def test_the_models_version_ends_where_its_function_does(filename):
    frame, body, reworded = SAMPLES[filename]
    asked = subject(filename, frame.replace("BODY", body))
    written = asked.version(reworded + frame.partition("BODY")[2] + "\nmore(code) {")
    assert written.tokens == versions(filename)[1].tokens
    assert asked.version(reworded[:9] + " (") is None


@pytest.mark.parametrize(
    "body",
    ["return self._name", "self.a = a; self.b = b; self.c = c; self.d = d; self.e = e"],
)
def test_a_function_without_logic_is_left_out(body):
    assert subject("a.py", f"def f(self, a, b, c, d, e):\n    {body}\n") == "it has no real logic"


def test_comments_and_docstrings_are_not_compared():
    plain = subject("a.py", SAMPLES["a.py"][0].replace("BODY", SAMPLES["a.py"][1]))
    assert isinstance(plain, Subject)
    chatty = plain.version('\n        """Fees."""\n        # 99' + SAMPLES["a.py"][1])
    assert similarity(plain.code, chatty).exact


FEE = """\
def fee(amount, days, code):
    rate = 0.17 if code.lstrip() == "EU" else 0.23
    total = amount * rate
    if days > 45:
        total += 310
    return total
"""


@pytest.mark.parametrize(
    "change",
    [
        ("return total", "return rate"),
        ("return total", "return -total"),
        ("return total", "return total * amount"),
        ("days > 45", "amount > 45"),
        ("    return", "        return"),
        ("lstrip", "rstrip"),
    ],
)
def test_a_near_copy_with_other_logic(change):
    assert difference(subject("a.py", FEE).code, subject("a.py", FEE.replace(*change)).code)


def test_a_renamed_copy_has_the_same_logic_and_a_cut_one_is_no_function():
    asked = subject("a.py", FEE)
    assert not difference(asked.code, subject("a.py", FEE.replace("total", "due")).code)
    assert asked.version(FEE[FEE.index("\n") : FEE.index("    return")], is_cut=True) is None
