"""Whether `auto` finds the fastest mode, with the instruction set capped at each level in turn."""

from functools import partial

import click

from benchmarks.rates import table
from benchmarks.speed import engine, plain, rig
from benchmarks.speed.rig import Figures, kept
from memlens.inference.client import HOST_DEFAULTS
from memlens.inference.engine.precision import cpu_capabilities, fast_modes

_CHARACTERS, _ROUNDS = 2_000, 3
# What each level needs, and its name in torch, oneDNN and MKL.
_LEVELS = {
    "SSE4": ("sse4_1", "default", "SSE41", "SSE4_2"),
    "AVX2": ("avx2", "avx2", "AVX2", "AVX2"),
    "AVX-512": ("avx512_f", "avx512", "AVX512_CORE", "AVX512"),
    "VNNI": ("avx512_vnni", "avx512", "AVX512_CORE_VNNI", "AVX512_E1"),
    "bf16": ("avx512_bf16", "avx512", "AVX512_CORE_BF16", "AVX512_E2"),
    "AMX": ("amx_bf16", "avx512", "AVX512_CORE_AMX", "AVX512_E4"),
}
_CAPS = "ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"


def _seconds() -> Figures:
    """Give the target's best time in each mode that passes. The modes take turns."""
    folder, texts = rig.default_models().target.folder, engine.sample(_CHARACTERS)
    auto = engine.load_auto(folder)
    others = (engine.load(folder, modes) for modes in ([], *([m] for m in fast_modes("cpu"))))
    scorers = {scorer.mode: scorer for scorer in others} | {auto.mode: auto}
    baseline = partial(plain.score, plain.logits_of(plain.load(folder)))
    runs = {"baseline": partial(baseline, plain.encode(folder, texts))}
    runs |= {mode: partial(engine.timed, scorer, texts) for mode, scorer in scorers.items()}
    rounds = [{name: run()[1] for name, run in runs.items()} for _ in range(_ROUNDS)]
    best = {name: min(own[name] for own in rounds) for name in runs}
    return best | {"auto": best[auto.mode]}


@click.command(help=__doc__)
def main() -> None:
    rows = []
    for level, (need, *caps) in _LEVELS.items():
        if cpu_capabilities().get(need):
            environment = HOST_DEFAULTS | dict(zip(_CAPS, caps, strict=True))
            modes = kept(f"modes {level}", partial(engine.apart, _seconds, environment))
            baseline, auto = modes.pop("baseline"), modes.pop("auto")
            gains = ", ".join(f"{mode} {baseline / own:.2f}" for mode, own in modes.items())
            chosen = next(mode for mode, own in modes.items() if own == auto)
            rows.append([level, gains, chosen, f"{auto / min(modes.values()):.2f}"])
    print(table(["capped at", "times the baseline", "`auto` chooses", "its time / best"], rows))


if __name__ == "__main__":
    main()
