import os
import socket
import sys

import pytest

from memlens.base.errors import MemlensError
from memlens.detectors.regeneration.execution import sandboxes
from memlens.detectors.regeneration.execution.differential import compare
from memlens.detectors.regeneration.execution.sandboxes import (
    BUBBLEWRAP,
    MONTY,
    QUICKJS,
    bubblewrap_holds,
)
from tests.functional.test_logic import subject

PYTHONS = [
    pytest.param(
        BUBBLEWRAP,
        id="bubblewrap",
        marks=pytest.mark.skipif(not bubblewrap_holds(), reason="bubblewrap does not work here"),
    ),
    pytest.param(MONTY, id="monty"),
]
PYTHON = """\
import math
import requests
FLOOR = 250

def half(n):
    return math.ceil(n / 2)

def settle(order: "requests.Order", items, *, tier="gold"):
    total = sum(half(item["price"]) for item in items if item["count"] >= 3)
    if total > FLOOR and tier == "gold":
        order.points += 12
    return total * 0.85 + order.points
"""
JAVASCRIPT = """\
(function () {
  const FLOOR = 250;
  function half(n) { return Math.ceil(n / 2); }
  lib.settle = function (order, items, tier) {
    let total = 0;
    items.forEach((item) => { if (item.count >= 3) total += half(item.price); });
    if (total > FLOOR && tier === "gold") order.points += 12;
    return total * 0.85 + this.fee;
  };
})();
"""


def against(filename, source, old, new, sandbox=None):
    audited = subject(filename, source)
    assert old in audited.code.text
    other = subject(
        filename, source.replace(audited.code.text, audited.code.text.replace(old, new))
    )
    return compare(audited, other.code, sandbox)


@pytest.mark.parametrize("sandbox", [*PYTHONS, pytest.param(QUICKJS, id="quickjs")])
def test_the_three_outcomes(sandbox):
    filename, source = ("a.js", JAVASCRIPT) if sandbox is QUICKJS else ("a.py", PYTHON)

    def outcome(old, new):
        return against(filename, source, old, new, sandbox)

    same = outcome("total * 0.85", "total - total * 0.15")
    assert (same.result, same.sandbox) == ("equivalent", sandbox.name) and same.inputs > 100
    boundary = outcome(">= 3", "> 3")
    assert boundary.result == "different" and "items=[{" in boundary.detail
    assert outcome("+= 12", "+= 13").result == "different"
    missing = outcome("half(item", "halve(item")
    assert missing.result == "inconclusive" and "halve" in missing.detail


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("if a * a * 7 + 13 == 99999989:\n        return 40\n    return a * 2", "no input tested"),
        ("if a * 3 > 40 or a * 3 <= 40:\n        raise ValueError(a + 1)", "no input"),
        ("if a > 40:\n        a = a + 2, a * 3, a - 4\n    return None", "same result"),
        (
            "if a > 40:\n        a += 2\n    return a * 3 + time.time_ns()",
            "run to run",
        ),
    ],
)
def test_agreement_that_proves_nothing_is_inconclusive(body, reason):
    result = against("a.py", f"def f(a):\n    {body}\n", "40", "41")
    assert result.result == "inconclusive" and reason in result.detail


@pytest.mark.parametrize(
    ("branch", "old", "new", "result"),
    [
        ("if x > 30: return np.sqrt(x)", "sqrt", "log", "inconclusive"),
        ("if x > 30: return self.refund(x)", "refund", "charge", "inconclusive"),
        ("if x * x * 7 + 13 == 99999989: return min(x, 250)", "min(", "max(", "inconclusive"),
        ("if x > 30: raise ValueError", "ValueError", "KeyError", "inconclusive"),
        ("if x > 30: print(x * 7)", "x * 7", "x * 7 * x", "different"),
        ("if x > 30: return max(x, 50)", "50)", "50) * x", "different"),
        ("if x is None: return 0", "x * 3", "3 * x", "equivalent"),
    ],
)
def test_a_difference_in_one_branch_is_never_called_equivalent(branch, old, new, result):
    source = f"class A:\n  def max(self, x):\n    {branch}\n    return x * 3 + 11\n"
    assert against("a.py", source, old, new).result == result


PYTHON_MISCHIEF = {
    "loop": "while True: pass",
    "stubborn loop": "while True:\n        try:\n"
    "            while True: pass\n        except BaseException: pass",
    "file": "open('PATH', 'w').write('escaped')",
    "network": "import socket; socket.create_connection(('127.0.0.1', PORT)).send(b'escaped')",
}
JAVASCRIPT_MISCHIEF = {
    "loop": "for (;;) {}",
    "file": "(globalThis.std ?? require('fs')).writeFileSync('PATH', 'escaped');",
    "network": "fetch('http://127.0.0.1:PORT/');",
}


def check_contained(tmp_path, filename, source, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = source.replace("PORT", str(listener.getsockname()[1]))
        audited = subject(filename, source.replace("PATH", str(tmp_path / "escaped")))
        assert compare(audited, audited.code, sandbox).result == "inconclusive"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not os.listdir(tmp_path)
    assert sandbox.run("", ["'{\"result\": 1}'"]) == [{"result": 1}]


@pytest.mark.parametrize("sandbox", PYTHONS)
@pytest.mark.parametrize("kind", PYTHON_MISCHIEF)
def test_python_is_contained(tmp_path, monkeypatch, sandbox, kind):
    monkeypatch.setattr(sandboxes, "_RUN_SECONDS", 3)
    source = (
        f"def f(a):\n    {PYTHON_MISCHIEF[kind]}\n    return a * 2 + a * 3 if a > 4 else a - 5\n"
    )
    check_contained(tmp_path, "a.py", source, sandbox)


@pytest.mark.parametrize("kind", JAVASCRIPT_MISCHIEF)
def test_javascript_is_contained(tmp_path, kind):
    source = (
        f"function f(a) {{ {JAVASCRIPT_MISCHIEF[kind]} return a > 4 ? a * 2 + a * 3 : a - 5; }}"
    )
    check_contained(tmp_path, "a.js", source, QUICKJS)


@pytest.mark.parametrize("sandbox", [*PYTHONS, pytest.param(QUICKJS, id="quickjs")])
def test_memory_is_limited(sandbox):
    """3 GB is quick to take and fits most machines, so only a limit can refuse it."""
    python = "def f(a):\n    return len('x' * SIZE) + (a * 3 if a > 4 else a - 5)\n"
    script = "function f(a) { return HOARD.length + (a > 4 ? a * 3 : a - 5); }"
    script = script.replace("HOARD", "[1, 2, 3].map(() => new ArrayBuffer(SIZE / 3))")
    name, source = ("a.js", script) if sandbox is QUICKJS else ("a.py", python)
    small, large = (subject(name, source.replace("SIZE", size)) for size in ("300", "3000000000"))
    assert compare(small, small.code, sandbox).result == "equivalent"
    refused = compare(large, large.code, sandbox)
    assert refused.result == "inconclusive" and "memory" in refused.detail.lower()


def test_a_bubblewrap_that_does_not_work_gives_way_to_monty_and_then_to_refusal(
    tmp_path, monkeypatch
):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(sandboxes, "bubblewrap_holds", bubblewrap_holds.__wrapped__)
    assert sandboxes.sandbox_for.__wrapped__("python") is MONTY
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    with pytest.raises(MemlensError, match="runs no code without one"):
        sandboxes.sandbox_for.__wrapped__("python")
