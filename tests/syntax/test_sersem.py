import pytest

from memlens.syntax.masks.english import is_mostly_unknown
from memlens.syntax.masks.sersem import character_mask, sersem_mask
from tests.samples import snippet

PYTHON = """\
    def settle(self, account_balance, rechnung, kwargs):
        # rounds down
        owed=account_balance - 12  # noqa
        note = f"nothing more to pay, {rechnung}"
        return "FIXME", "fifteen letters", '''
at the margin'''
"""
FUNCTIONS = {
    "javascript": "f(longCounterName, rechnung) {\n  // so\n  g('a string of some length',1);\n}",
    "typescript": "function f(longCounterName: T, rechnung) {\n  // so\n"
    "  g(`a string of some length`,1);\n}",
    "go": 'func f(longCounterName, rechnung T) {\n\t// so\n\tg("a string of some length",1)\n}',
    "ruby": "def f(longCounterName, rechnung)\n  # so\n  g('a string of some length',1)\nend",
    "rust": 'fn f(longCounterName: T, rechnung: T) {\n  // so\n  g("a string of some size",1);\n}',
} | dict.fromkeys(
    ("java", "c", "cpp", "csharp"),
    'void f(int longCounterName, int rechnung) {\n  // so\n  g("a string of some length",1);\n}',
)


def weights(text, language, part):
    start = text.index(part)
    return {
        (r.weight, r.label) for r in character_mask(snippet(text, language))[start:][: len(part)]
    }


def faults(text, language):
    mask = character_mask(snippet(text, language))
    return {r.explanation.partition(": ")[2] for r in mask if r.label == "formatting"}


@pytest.mark.parametrize(
    ("part", "weight", "label"),
    [
        ("    def ", 0.1, "boilerplate"),
        ("(self, ", 0.1, "boilerplate"),
        ("settle", 1, "ordinary"),
        ("kwargs", 1, "ordinary"),
        ("12", 1, "ordinary"),
        ('"fifteen letters"', 1, "ordinary"),
        ("account_balance", 3, "long name"),
        ("nothing more", 5, "long string"),
        ("ed=ac", 5, "formatting"),
        ("# rounds down", 10, "comment"),
        ("FIXME", 10, "marker"),
        ("rechnung", 10, "not English"),
    ],
)
def test_pythons_weights(part, weight, label):
    assert weights(PYTHON, "python", part) == {(weight, label)}


def test_a_method_is_linted_at_the_margin_and_noqa_hides_nothing(tmp_path):
    (tmp_path / "ruff.toml").write_text("line-length = 20")
    assert faults(PYTHON, "python") == {"Missing whitespace around operator (E225)"}


def test_what_gofmt_writes_is_no_fault():
    assert not faults("func f() {\n\tfor ; n > 0; n-- {\n\t}\n\tg(`" + "\n  a" * 5 + "`)\n}", "go")


def test_code_in_a_string_keeps_its_own_weight():
    assert (10, "not English") in weights(PYTHON, "python", "{rechnung}")


@pytest.mark.parametrize(("language", "text"), FUNCTIONS.items())
def test_the_weights_of_another_language(language, text):
    parts = {"longCounterName": 3, "rechnung": 10, " so": 10, "of some": 5, ",1)": 5, "f(": 1}
    assert {part: max(weights(text, language, part))[0] for part in parts} == parts
    assert faults(text, language) == {"no space after a comma"}


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("  a = 1; \n", "trailing white space"),
        ("  a = 1;\n\tb = 2;\n  c = 3;\n", "tabs on some lines and spaces on others"),
        ("  a = 1;\n\n\n\n  b = 2;\n", "more than two blank lines"),
        ("  g(a , b);\n", "a space before ,"),
        ("  a =b;\n", "a space on only one side of ="),
        ('  int *p = &a;\n  for ( ; ; ) a = -b*c +\n      g("a,b ,c");\n  /* a,b \n */\n', None),
    ],
)
def test_formatting_checks(body, fault):
    assert faults(f"void f() {{\n{body}}}", "c") == {fault} - {None}


@pytest.mark.parametrize(
    ("name", "is_unknown"),
    [
        ("calcularPrecio", True),
        ("get_rechnung", True),
        ("get_all_rechnung", False),
        ("größe", True),
        ("parseHTTPHeaderJson", False),
        ("xqz_idx", False),
        ("_", False),
    ],
)
def test_names_that_are_not_english(name, is_unknown):
    assert is_mostly_unknown(name) == is_unknown


def test_a_token_takes_the_highest_weight_of_its_characters():
    mask = sersem_mask(snippet("é = f(rechnung)"), [(0, 2), (2, 4), (5, 8)])
    assert [reason.weight for reason in mask] == [1, 0.1, 10]
