"""Do two functions behave alike? Equivalent on N inputs, different on one, or inconclusive."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memlens.detectors.regeneration.code import Code, Constant, words
from memlens.detectors.regeneration.execution import reach
from memlens.detectors.regeneration.execution.inputs import Call, Inputs
from memlens.detectors.regeneration.execution.programs import constants_around, program
from memlens.detectors.regeneration.execution.sandboxes import (
    NOT_RUN,
    OUT_OF_TIME,
    Answer,
    DidNotLoad,
    Sandbox,
    sandbox_for,
)
from memlens.detectors.regeneration.logic import constants_of, disputed_constants, read_logic
from memlens.detectors.regeneration.prompts import Subject
from memlens.findings.regeneration import Execution

LANGUAGES = ("python", "javascript")
_PROBES, _INPUTS, _MIN_INPUTS = 16, 600, 20
_MAX_DISPUTES = 8
# Failures that come from the sandbox or from missing context, and say nothing about logic.
_MISSING = {
    *("NameError", "ReferenceError", "ImportError", "ModuleNotFoundError", "NotImplementedError"),
    *("OSError", "PermissionError", "FileNotFoundError", "ConnectionRefusedError"),
}
_NO_EVIDENCE = {*_MISSING, NOT_RUN, "MemoryError", "RecursionError", "InternalError"}

Run = Callable[[Code, Sequence[Call]], list[Answer]]


class _Inconclusive(Exception):
    pass


def compare(subject: Subject, written: Code, sandbox: Sandbox | None = None) -> Execution | None:
    """None for a language that cannot be run."""
    if written.language.name not in LANGUAGES:
        return None
    chosen, versions = sandbox or sandbox_for(written.language.name), [subject.code, written]

    def run(code: Code, calls: Sequence[Call]) -> list[Answer]:
        return chosen.run(program(subject, code, versions), [call.source for call in calls])

    try:
        own = [value for code in versions for value, _ in constants_of(code)]
        inputs = Inputs(versions, [*own, *constants_around(subject, versions)])
        return _compare(subject.code, written, inputs, run, chosen.name)
    except DidNotLoad as error:
        return Execution("inconclusive", chosen.name, detail=f"the code did not load ({error})")
    except _Inconclusive as error:
        return Execution("inconclusive", chosen.name, detail=str(error))


def _compare(original: Code, written: Code, inputs: Inputs, run: Run, sandbox: str) -> Execution:
    calls = _choose_calls(original, inputs, run)
    answers = run(original, calls)
    usable = [(c, a) for c, a in zip(calls, answers, strict=True) if _is_evidence(a)]
    calls, ours = [call for call, _ in usable], [answer for _, answer in usable]
    returned = [answer for answer in ours if "error" not in answer]
    if not returned:
        raise _Inconclusive("it returned on no input")
    if any(_differ(*pair) for pair in zip(ours, run(original, calls), strict=True)):
        raise _Inconclusive("its results change from run to run")
    theirs = run(written, calls)
    parted = [row for row in zip(calls, ours, theirs, strict=True) if _differ(*row[1:])]
    if parted:
        call, first, second = min(
            parted, key=lambda row: ("error" in row[1] | row[2], len(row[0].shown))
        )
        results = f"the function {_told(first, second)} and the model's {_told(second, first)}"
        return Execution("different", sandbox, detail=f"with {call.shown[:200]}, {results}")
    if failed := [
        b for a, b in zip(ours, theirs, strict=True) if "error" in b and "error" not in a
    ]:
        raise _Inconclusive(f"the model's version {_told(failed[0], {})}")
    if lacking := next(filter(_lacks_something, answers), None):
        raise _Inconclusive(f"on some inputs it {_told(lacking, {})}")
    if all({"raise", "throw"}.intersection(code.tokens) for code in (original, written)) and any(
        a.get("error") != b.get("error") for a, b in zip(ours, theirs, strict=True)
    ):
        raise _Inconclusive("the two raise different errors")
    if len(returned) < _MIN_INPUTS:
        raise _Inconclusive(f"it returned on only {len(returned)} inputs")
    if not _varies(returned):
        raise _Inconclusive("it gave the same result for every input")
    if original.tokens != written.tokens:
        _require_reach(original, written, calls, ours, run)
    return Execution("equivalent", sandbox, len(returned))


def _require_reach(
    original: Code, written: Code, calls: list[Call], ours: list[Answer], run: Run
) -> None:
    """Agreement means nothing where no input reached the place at which the two differ."""
    disputed = disputed_constants(read_logic(original), read_logic(written))
    for code, value in list(_places(original, written, disputed))[:_MAX_DISPUTES]:
        for nudged in _nudged(code, value):
            if not any(_differ(*pair) for pair in zip(ours, run(nudged, calls), strict=True)):
                raise _Inconclusive(f"the two differ around {value!r}, which no input tested")
    missed = []
    for code in (original, written):
        answers = run(reach.marked(code) or code, calls)
        missed.append(reach.unreached(code, {n for a in answers for n in a.get("reached", ())}))
    if missed[0] != missed[1]:
        raise _Inconclusive("the two differ in a branch that no input reached")


def _choose_calls(original: Code, inputs: Inputs, run: Run) -> list[Call]:
    """A few calls for each guess at the kinds show which guess the function can work with."""
    if not (guesses := inputs.guesses()):
        raise _Inconclusive("it takes no input")
    probes = [inputs.draw(kinds, _PROBES) for kinds in guesses]
    answers = run(original, [call for calls in probes for call in calls])
    returns = [
        [answer for answer in answers[start : start + _PROBES] if "error" not in answer]
        for start in range(0, len(answers), _PROBES)
    ]
    examples = inputs.examples()
    if not any(returns) and not examples:
        commonest = Counter(_told(answer, {}) for answer in answers if answer["error"] != NOT_RUN)
        why = commonest.most_common(1)[0][0] if commonest else "exceeded the sandbox's limits"
        raise _Inconclusive(f"it returned on no input, and mostly {why}")
    successes = [min(len(found), _PROBES // 4) for found in returns]
    best = 0 if examples else successes.index(max(successes))
    drawn = sorted(set(inputs.draw(guesses[best], _INPUTS)), key=lambda c: (len(c.shown), c.shown))
    return list(
        dict.fromkeys([*examples, *drawn])
    )  # small first, as large ones may use up the time


def _is_evidence(answer: Answer) -> bool:
    return answer.get("error") not in (*_NO_EVIDENCE, OUT_OF_TIME)


def _lacks_something(answer: Answer) -> bool:
    """Whether a call stopped at a package, a name or a method that the sandbox does not have."""
    lacks_a_member = re.search("has no attribute|not a function", answer.get("message", ""))
    return answer.get("error") in _MISSING or bool(lacks_a_member)


def _differ(ours: Answer, theirs: Answer) -> bool:
    """Two errors, alike or not, prove nothing."""
    if theirs.get("error") in _NO_EVIDENCE or ("error" in ours and "error" in theirs):
        return False
    return not _same(ours, theirs)


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if {type(left), type(right)} in ({float}, {float, int}):
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12)  # sums in another order
    return bool(left == right)


def _varies(returned: list[Answer]) -> bool:
    first = returned[0].get("result")
    return any(
        answer.get("changed") or not _same(answer.get("result"), first) for answer in returned
    )


def _told(answer: Answer, other: Answer) -> str:
    if answer.get("error") == OUT_OF_TIME:
        return "ran out of time"
    if answer.get("error") == NOT_RUN:
        return "exceeded the sandbox's limits"
    if "error" in answer:
        return f"raised {answer['error']} ({answer.get('message', '')})"
    if "result" in other and answer.get("printed") != other.get("printed"):
        return f"printed {json.dumps(answer.get('printed'))[:100]}"
    if "result" in other and _same(answer.get("result"), other["result"]):
        return f"changed its arguments to {json.dumps(answer.get('changed'))[:100]}"
    return f"gave {json.dumps(answer.get('result'))[:100]}"


def _places(
    original: Code, written: Code, disputed: set[Constant]
) -> Iterator[tuple[Code, Constant]]:
    for code in (original, written):
        own = dict.fromkeys(value for value, _ in constants_of(code))
        yield from (
            (code, value)
            for value in own
            if value not in (0, 1, -1)
            and (value in disputed or (not isinstance(value, str) and -value in disputed))
        )


def _nudged(code: Code, value: Constant) -> Iterator[Code]:
    """The function with one constant a little higher, and a little lower."""
    for step in (1,) if isinstance(value, str) else (1, -1):
        nudged: Code | None = code
        for index in reversed([n for n, (v, _) in enumerate(constants_of(code)) if v == value]):
            if nudged is not None:
                node = constants_of(nudged)[index][1]
                if isinstance(value, str):
                    text = words(node).replace(value, value + "~", 1)
                else:
                    text = f"({value + step * (1 if isinstance(value, int) else value / 100)})"
                nudged = nudged.replacing(node, text)
        if nudged is not None:
            yield nudged
