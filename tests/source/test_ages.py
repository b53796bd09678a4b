"""Dating several functions of a file with one question to git."""

import pytest

from memlens.analysis.leads import Ages
from memlens.findings.finding import Place
from memlens.syntax.outline import Document, read_outlines
from tests.samples import FRESH_PYTHON, numbered
from tests.support import commit

OLD, NEW = "2019-03-04", "2024-05-06"


# To git, lines that end in a lone CR are one line, which is as new as its last change.
@pytest.mark.parametrize(("end", "last"), [("\n", OLD), ("\r\n", OLD), ("\r", NEW)])
def test_each_function_has_its_own_age(tmp_path, end, last):
    old = "def first():\n    return 1\n\n\n" + FRESH_PYTHON
    for text, date in ((old, OLD), (numbered(1) + old, NEW)):
        commit(tmp_path, {"a.py": text.replace("\n", end).encode()}, date)
    (outline,) = read_outlines(path := tmp_path / "a.py")
    places = [Place.of(Document(path, outline), f) for f in outline.functions[::2]]
    assert [age.written for age in Ages("2021-01").of(places)] == [NEW, last]
