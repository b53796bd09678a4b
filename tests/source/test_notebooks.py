import json

from memlens.syntax.outline import read_outlines
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON


def notebook(*cells):
    listed = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": listed})


def test_magics_neither_break_a_cell_nor_change_its_text(tmp_path):
    timed = FRESH_PYTHON.replace("    deck =", "    %time warm_up()\n    deck =")
    cells = [
        ("markdown", FRESH_PYTHON),
        ("code", "%%time\n!ls (\n" + timed),
        ("code", "%%javascript\n" + FRESH_JAVASCRIPT),
        ("code", "%%bash\nls"),
    ]
    (tmp_path / "n.ipynb").write_text(notebook(*cells))
    python, javascript, shell = read_outlines(tmp_path / "n.ipynb")
    assert (python.cell, python.functions[0].start_line) == (2, 3)
    assert python.functions[0].text == timed.rstrip()
    assert javascript.functions[0].text == FRESH_JAVASCRIPT.rstrip()
    assert "bash" in shell.problem


def test_a_broken_notebook_has_a_reason(tmp_path):
    (tmp_path / "n.ipynb").write_text('{"cells": 3}')
    assert "not a Jupyter notebook" in read_outlines(tmp_path / "n.ipynb")[0].problem
