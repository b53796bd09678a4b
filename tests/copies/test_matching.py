import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import packages
from memlens.base.alignment import align
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import read_outlines
from memlens.syntax.tokens import tokenize
from tests.copies.samples import KILN, SAMPLES, TIDES, found, indexed, renamed
from tests.samples import FRESH_PYTHON

SEEDED = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    ours = {name: f"\n\n{text}" for name, text in SAMPLES.items()}
    underscore = {"underscore.js": packages.underscore().read_text()}
    return indexed(tmp_path_factory.mktemp("home"), crafts=ours, underscore=underscore)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_copy_is_found_through_each_disguise(index, name):
    text, mark = renamed(name), "#" if name.endswith((".py", ".rb")) else "//"
    lines = text.split("\n")
    loose = next(n for n, line in enumerate(lines) if re.search("[-+]= |append", line))
    disguises = {
        "renamed": text,
        "reformatted": text.replace("  ", "\t").replace(", ", ",").replace(" * ", "*"),
        "commented": text.replace("\n", f" {mark} it's \"odd\n\n"),
        "cut": "\n".join(lines[:loose] + lines[loose + 1 :]),
        "added to": "\n".join(
            [*lines[:loose], re.sub(r"\w.*", "trace(1);", lines[loose]), *lines[loose:]]
        ),
    }
    (exact,) = found(index, name, SAMPLES[name])
    assert (exact.source.path, exact.renamed, exact.aligned) == (name, 0, exact.tokens)
    assert exact.source.start_line == exact.lines[0] + 2
    assert exact.text.strip() in SAMPLES[name]
    for kind, disguised in disguises.items():
        assert [(c.source.path, c.renamed > 0) for c in found(index, name, disguised)] == [
            (name, True)
        ], kind


def test_a_fragment_in_other_code_is_found_where_it_is(index):
    host, fragment = FRESH_PYTHON.splitlines(), TIDES.splitlines()[1:9]
    (copy,) = found(index, "a.py", "\n".join([*host[:5], *fragment, *host[5:]]))
    assert copy.lines == (6, 13) and (copy.source.start_line, copy.source.end_line) == (4, 11)


def test_code_outside_any_function_is_searched(index):
    script = "\n".join(KILN.splitlines()[1:-2])
    assert [copy.lines for copy in found(index, "a.js", script)] == [(1, 8)]


def test_a_copied_file_is_one_finding_though_its_functions_are_shuffled(index):
    (outline,) = read_outlines(packages.underscore())
    assert len(found(index, "a.js", outline.text)) == 1
    texts = [function.text + ";\n" for function in outline.functions]
    random.Random(0).shuffle(texts)
    (copy,) = found(index, "a.js", "".join(texts))
    assert copy.aligned > 0.7 * len(tokenize("".join(texts), "javascript").codes)


def test_copies_of_two_sources_are_two_findings(index):
    (known,) = (f for f in read_outlines(packages.underscore())[0].functions if f.name == "_.max")
    copies = found(index, "a.js", f"{KILN}\n{known.text};\n")
    assert [copy.source.name for copy in copies] == ["crafts", "underscore"]


def accessors(*names):
    methods = (
        f"public String get{n.title()}() {{ return this.{n}; }}\n"
        f"public void set{n.title()}(String {n}) {{ this.{n} = {n}; }}\n"
        for n in names
    )
    return f"public class Bean {{\n{''.join(methods)}}}\n"


def test_boilerplate_is_no_copy(tmp_path):
    equals = (
        "class A { @Override public boolean equals(Object o) { if (this == o) return true;\n"
        "if (o == null || getClass() != o.getClass()) return false;\n"
        "A that = (A) o; return Objects.equals(name, that.name); } }\n"
    )
    fields = "name", "value", "id", "type", "title", "path", "key", "label"
    index = indexed(tmp_path, beans={"A.java": equals, "Bean.java": accessors(*fields)})
    assert found(index, "B.java", equals) == []
    assert found(index, "B.java", accessors("name", "owner", "id", "city", "type", "zone")) == []


@SEEDED
@given(st.text("ab1 \n\t\"'`\\/*#@$r(){}[]=.é😋"), st.sampled_from(list(TITLES)))
def test_tokens_lie_in_order_on_their_lines(text, language):
    tokens = tokenize(text, language)
    edges = [edge for pair in zip(tokens.starts, tokens.ends, strict=True) for edge in pair]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
    assert tokens.lines.tolist() == [text.count("\n", 0, start) + 1 for start in tokens.starts]


@SEEDED
@given(st.text("abc", max_size=60), st.text("abc", max_size=60))
def test_an_alignment_is_in_order_and_has_the_longest_common_run(ours, theirs):
    runs = align(ours, theirs, (0, len(ours)), (0, len(theirs)), 3)
    assert all(ours[a : a + size] == theirs[b : b + size] for a, b, size in runs)
    for side in (0, 1):
        edges = [edge for run in runs for edge in (run[side], run[side] + run.size)]
        assert edges == sorted(edges)
    longer = max((run.size for run in runs), default=2) + 1
    assert not any(ours[at : at + longer] in theirs for at in range(len(ours) - longer + 1))


def test_an_enumeration_matches_by_its_names_and_not_by_its_counting(tmp_path):
    def enumeration(prefix):
        return f"enum {prefix} {{\n" + "".join(f"{prefix}_{n * n} = {n},\n" for n in range(200))

    index = indexed(tmp_path, calls={"calls.h": enumeration("CALL")})
    assert len(found(index, "a.c", enumeration("CALL"))) == 1
    assert found(index, "a.c", enumeration("FAULT")) == []
