"""Speed and memory, as ratios within one run. A part that has finished is not measured again."""

from functools import partial

import click

from benchmarks.rates import table
from benchmarks.speed import audits, editing, engine, turns
from benchmarks.speed.rig import kept


def _pair(title: str, one: float, other: float, unit: str) -> list[str]:
    scale = 1_000 if unit == "ms" else 1
    both = (f"{float(f'{value * scale:.3g}'):,g} {unit}" for value in (one, other))
    return [title, *both, f"{float(f'{one / other:.3g}'):,g}"]


@click.command(help=__doc__)
def main() -> None:
    tree, busy = kept("tree", editing.tree_and_masks), kept("busy", editing.during_an_audit)
    edits = kept("edits", editing.many_edits)
    small, large = (kept(f"size {n}", partial(audits.sized, n)) for n in (300, 3_000))

    file, cold = kept("long file", editing.long_file), kept("project", audits.project)
    alone = kept("scoring pass", partial(engine.apart, audits.scoring_pass))
    paired = kept("turns", partial(engine.apart, turns.in_turns, {}))

    operations, seconds, best = cold["operations"], cold["seconds"], cold["best rate"]
    memory = [size["command"] + size["host"] for size in (large, small)]
    later, earlier = (edits[f"server at {n}"] + edits[f"host at {n}"] for n in (2_000, 200))
    rows = [
        _pair("Baseline / cold audit", cold["baseline"], seconds, "s"),
        _pair("Of which by early exits", cold["baseline"], cold["baseline of read"], "s"),
        _pair("Of which by kernels", cold["baseline of read"], seconds, "s"),
        _pair("Baseline / audit, in turns", paired["baseline"], paired["seconds"], "s"),
        _pair("Of which by kernels, in turns", paired["baseline of read"], paired["seconds"], "s"),
        _pair("Cold audit's rate / matrix rate", operations / seconds, best, "G/s"),
        _pair("Scoring pass's rate / matrix rate", alone["rate"], alone["best rate"], "G/s"),
        _pair("Baseline / first edit of a function", file["baseline"], file["first"], "s"),
        _pair("Baseline / later edits", file["baseline"], file["later"], "s"),
        _pair("Baseline / slowest edit", file["baseline"], file["slowest first"], "s"),
        _pair("Redoing / updating tree and masks", tree["redo"], tree["update"], "ms"),
        _pair("The same, by `sersem`", tree["sersem redo"], tree["sersem update"], "ms"),
        _pair("Hover during an audit / idle", busy["audit hover"], busy["idle hover"], "ms"),
        _pair("Edit during an audit / idle", busy["audit edit"], busy["idle edit"], "ms"),
        _pair("First / second audit", seconds, cold["again"], "s"),
        _pair(
            "Audit's peak memory / weights", cold["command"] + cold["host"], cold["weights"], "GB"
        ),
        _pair("Editor's peak memory / weights", file["peak"], cold["weights"], "GB"),
        _pair("Memory after 2,000 / 200 edits", later, earlier, "GB"),
        _pair("Host with two windows / one", edits["shared"], edits["host at 2000"], "GB"),
        _pair("Time, large / small workspace", large["seconds"], small["seconds"], "s"),
        _pair("Memory, large / small workspace", memory[0], memory[1], "GB"),
    ]
    print(table(["A / B", "A", "B", "ratio"], rows))
    print(f"The worst model's mean error is {cold['error']:.4f} nats.")
    print(
        f"The second audit started {cold['hosts again']} hosts, and two windows {edits['hosts']}."
    )


if __name__ == "__main__":
    main()
