"""What restoring names adds to a function's cost, and to the wait for an edit's diagnostics."""

import random
import time
from collections import Counter
from functools import partial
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


def _edits(choice: str) -> Figures:
    first, later, _ = editing.edit_times("--restore-names", choice)
    return {"first": median(first), "later": median(later)}


def main() -> None:
    cost = kept("restoring", _in_turns)
    never, always = (kept(f"edits {c}", partial(_edits, c)) for c in ("never", "always"))
    pairs = {
        "Functions in full": (cost["never"], cost["always"]),
        "A first edit": (never["first"], always["first"]),
        "Later edits": (never["later"], always["later"]),
    }
    rows = ([title, f"{a:.3g} s", f"{b:.3g} s", f"{b / a:.2f}"] for title, (a, b) in pairs.items())
    print(table(["", "as written", "restoring too", "ratio"], rows))


if __name__ == "__main__":
    main()
