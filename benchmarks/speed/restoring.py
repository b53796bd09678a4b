"""What restoring names adds to a function's cost, and to the wait for an edit's diagnostics."""

import random
import time
from collections import Counter
from statistics import median

from benchmarks.rates import table
from benchmarks.speed import audits, editing, rig
from benchmarks.speed.rig import Figures, kept
from memlens.config.settings import Settings
from memlens.detectors.membership.restoring import restore
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer

_TURNS, _FUNCTIONS_EACH = 3, 15


def _in_turns() -> Figures:
    """Time full scores and restoring on a seeded sample, with the models loaded and no cache."""
    functions = (
        u for u in audits.units() if u.kind == "function" and len(u.text) <= audits.LONGEST
    )
    snippets = [*dict.fromkeys(unit.snippet for unit in functions)]
    sample = random.Random(0).sample(snippets, _TURNS * _FUNCTIONS_EACH)
    (tracer := Tracer(rig.default_models(), LocalHost(), Settings(), cache=False)).load()
    scorer, totals = MembershipScorer(tracer), Counter[str]()
    for turn in range(_TURNS):
        own, started = sample[turn::_TURNS], time.perf_counter()
        list(scorer.examine(own))
        scored = time.perf_counter()
        restore(tracer, own)
        totals.update({"never": scored - started, "always": time.perf_counter() - started})
    return dict(totals)


def _edits() -> Figures:
    choices = "never", "always"
    timed = editing.edit_times(*(("--restore-names", choice) for choice in choices))
    figures: Figures = {}
    for choice, edits in zip(choices, timed, strict=True):
        figures |= {f"first {choice}": median(edits.first), f"later {choice}": median(edits.later)}
        figures |= {
            f"slowest {choice}": max(edits.first + edits.later),
            f"peak {choice}": edits.peak_gb,
        }
    return figures


def main() -> None:
    edits, cost = kept("edits in turns", _edits), kept("restoring", _in_turns)
    pairs = {
        "Functions in full": (cost["never"], cost["always"]),
        "A first edit": (edits["first never"], edits["first always"]),
        "Later edits": (edits["later never"], edits["later always"]),
    }
    rows = ([title, f"{a:.3g} s", f"{b:.3g} s", f"{b / a:.2f}"] for title, (a, b) in pairs.items())
    print(table(["", "as written", "restoring too", "ratio"], rows))


if __name__ == "__main__":
    main()
