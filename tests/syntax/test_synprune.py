import re

import pytest

from memlens.syntax.languages import LANGUAGES
from memlens.syntax.masks.python_conventions import PYTHON_CONVENTIONS
from memlens.syntax.masks.synprune import GROUPS, consequences, synprune_mask
from memlens.syntax.snippets import Snippet
from tests.samples import snippet

# By condition, with its consequences between « and ».
EXAMPLES = {
    "a list's [": "x = [a[0]«]»",
    "a further item of a list": "x = [1«,» f(2, 3)«,» 4,  # last\n]",
    "a tuple's (": "x = (f(), 2«)»",
    "a further item of a tuple": "x = (1«,» 2)«,» (3,)",
    "a set's {": "x = {'}', 2«}»",
    "a further item of a set": "x = {1«,» ','}",
    "a dictionary's {": "x = {1: {2}«}»",
    "a dictionary's key": "x = {1«:» a[1:]}",
    "a further item of a dictionary": "x = {1: 2«,» 3: 4}",
    "a string's opening quote": "x = 'a\"«'» + '''b«'''»",
    "an f-string's {": "x = f'{{}} {a:{b«}}»'",
    "a subscript's [": "x: list[int«]» = a[[1]«]»",
    "a further subscript": "x: dict[a«,» b] = a[1«,» 2]",
    "a call's (": "f((1)«)»",
    "a further argument": "f(1«,» (2, 3))",
    "a keyword argument's name": "x = f(a«=»1)",
    "a group's (": "x = (f()«)»",
    "a conditional expression's if": "x = 1 if a «else» 2",
    "lambda": "x = lambda a«:» a[1:]",
    "a further parameter of a lambda": "x = lambda a«,» b: (a, b)",
    "a comprehension's for": "x = [a for a «in» b if a in c]",
    "a list comprehension's [": "x = [a[0] for a in b«]»",
    "a set or dictionary comprehension's {": "x = {a for a in b«}», {a: 1 for a in b«}»",
    "a generator's (": "x = (f() for a in b«)»",
    "not after an operand": "x = a not «in» b or not a in b",
    "a simple statement": "x = f(1,\n  2)«\n»\nreturn x«\n»",
    "an import under another name": "import a «as» b",
    "from": "import a\nfrom a «import» b",
    "a further imported name": "import a«,» b\nfrom a import b«,» c",
    "an import's (": "from a import (b«)»",
    "an assertion's message": "assert f(a, b)«,» 'c'",
    "an exception's cause": "raise a «from» b",
    "a further global or nonlocal name": "global a«,» b\nnonlocal c«,» d",
    "a further target": "a«,» (b«,» c) = 1, 2",
    "a target's ( or [": "(a, [b, c«])» = f()",
    "a type alias's name": "type A «=» int",
    "a clause's colon": "if a:«\n  »b\n  match c:«\n    »case 1: d",
    "if": "if a[1:]«:» b",
    "elif": "if a: b\nelif c«:» d",
    "else": "if a: b\nelse«:» c",
    "while": "while a«:» b",
    "for": "for a «in» b: a in c",
    "a for loop's iterable": "for a in b«:» c",
    "try": "try«:» a\nfinally: b",
    "a try block": "try: a\n«except» B: b\nexcept C: c\ntry: a\n«finally»: b",
    "a named exception": "try: a\nexcept B «as» b: c",
    "except": "try: a\nexcept B«:» c",
    "finally": "try: a\nfinally«:» b",
    "a named context manager": "with a «as» b: c",
    "a further context manager": "with a«,» b: c",
    "with": "with a«:» b",
    "a function's name": "def f«(»a=g()): b",
    "a method's first parameter": "def f(«self», a): self\ndef g(a, self): b",
    "a further parameter": "def f(a«,» b=(1, 2)): c",
    "the parameters' (": "def f(a=g()«)»: b",
    "def": "def f(a: int)«:» b",
    "a decorator": "@a«\n»def f(): b",
    "a class's bases": "class A(B«,» C«)»: f(1, 2)",
    "class": "class A«:» b",
    "match": "match a«:»\n  case 1: b",
    "a match block": "match a:\n  «case» 1: b",
    "case": "match a:\n  case 1«:» b",
}
# With the consequences of every convention marked.
FUNCTIONS = {
    "javascript": "  f«(»a«,» b«)» «{» for «(»x «of» [1«,» 'é,«']»«)» g(a ? x «:» `${b«}`);» «}»",
    "typescript": "function f«(»a: Map<A«,» B«>)» «{» if «(»a«)» return {b«:» a[0«]};» «}»",
    "go": 'func f«(»a [«]»int«)» «{» for i := 0«;» i < 2«;» i++ «{» g(a[i«],» ",«")» «}» «}»',
    "java": "  A«(»int a«)» «{» for «(»int x «:» b«)» g((int«)» x«,» c[0«]);» «}»",
    "ruby": "def f(a«,» b«)»\n  for x «in» [1«,» 2«]» do g(a ? ',«'» «:» b«)» «end»\n«end»",
    "rust": "fn f«(»a«:» Vec<u8«>)» «{» for x «in» a «{» let y «=» g(x«,» b[0«]);» «}» «}»",
    "c": 'int f«(»int a«)» «{» do g(",«",» b[0«]);» «while» «(»a«);» «}»',
    "cpp": "void f«(»V<int«>» a«)» «{» for «(»auto x «:» a«)» g(x«,» 1«);» «}»",
    "csharp": "  void F«(»int a«)» «{» foreach «(»var x «in» b«)» G(x«,» c[0«]);» «}»",
}


def check(annotated, language, is_wanted):
    text = re.sub("[«»]", "", annotated)
    forced = consequences(Snippet(language, text))
    marked = "".join(
        f"«{character}»" if convention and is_wanted(convention) else character
        for character, convention in zip(text, forced, strict=True)
    )
    assert marked.replace("»«", "") == annotated.replace("»«", "")
    return {convention.group for convention in forced if convention}


@pytest.mark.parametrize("condition", [r[0] for rows in PYTHON_CONVENTIONS.values() for r in rows])
def test_a_python_convention(condition):
    check(EXAMPLES[condition], LANGUAGES[0], lambda found: found.condition == condition)


@pytest.mark.parametrize("language", LANGUAGES[1:], ids=lambda row: row.extensions.split()[0])
def test_the_conventions_of_another_language(language):
    assert {"data", "compound"} <= check(FUNCTIONS[language.name], language, bool)


def pruned(tokens, groups=GROUPS):
    ends = [len("".join(tokens[: n + 1])) for n in range(len(tokens))]
    mask = synprune_mask(
        snippet("".join(tokens)), list(zip([0, *ends], ends, strict=False)), groups
    )
    return [token for token, reason in zip(tokens, mask, strict=True) if not reason.weight]


def test_a_token_is_pruned_only_if_every_part_of_it_is_forced():
    tokens = ["for", " x", " in", " f(", "[", "1", "]):", "\n   ", " print(", "x)", "\n"]
    assert pruned(tokens) == [" in", "]):", "\n   ", "\n"]
    assert pruned(tokens, GROUPS.keys() - {"data"}) == [" in", "\n   ", "\n"]


def test_a_comment_and_half_typed_code_hold_no_syntax():
    assert pruned(["# for a", " in", " b", ":"]) == []
    assert pruned(["def", " f", "(", "a", "):", " g", "([", "1"])[:2] == ["(", "):"]
