"""Functions that are copied so widely that a reference may have memorized them too.

All but Q_rsqrt were listed before any was scored.
"""

from pathlib import Path

import click

from benchmarks.packages import unpacked
from benchmarks.published import fetched
from benchmarks.rates import table
from benchmarks.scoring import FPR, p_values, with_models
from memlens.detectors.membership.samples.sampling import scorable_units
from memlens.source.decoding import read_source
from memlens.syntax.units import Unit

_QUAKE = "id-Software/Quake-III-Arena@dbe4ddb10315479fc00086f08e25d968b4b43c49"
# Each has a name, a source, a file, and a piece of its text.
_FAMOUS = (
    ("Q_rsqrt", _QUAKE, "code/game/q_math.c", "0x5f3759df"),
    ("strlcpy", "tmux/tmux@c1f947a3c5bc72a40c32dead736f84c4628791ec", "compat/strlcpy.c", "siz"),
    (
        "MurmurHash3_x86_32",
        "aappleby/smhasher@0ff96f7835817a27d0487325b6c16033e2992eb5",
        "src/MurmurHash3.cpp",
        "MurmurHash3_x86_32",
    ),
    (
        "genrand_int32",
        "clibs/mt19937ar@d4ff289340f21b96644019f6285d3fd23960e7f9",
        "mt19937ar.c",
        "0x9d2c5680",
    ),
    ("leftPad", "npm:left-pad@1.3.0", "index.js", "function leftPad"),
    ("__awaiter", "npm:tslib@1.9.3", "tslib.es6.js", "__awaiter"),
    (
        "registerValidSW",
        "npm:react-scripts@2.1.8",
        "template/src/serviceWorker.js",
        "function registerValidSW",
    ),
    ("easeOutBounce", "npm:jquery.easing@1.3.2", "jquery.easing.js", "7.5625"),
    ("edits1", "norvig/pytudes@414fe258a4181c2a819959d9a29bfcbe4c4b19c7", "py/spell.py", "splits"),
    ("Bottleneck.forward", "pypi:torchvision==0.2.1", "torchvision/models/resnet.py", "bn3(out)"),
    (
        "bytes_to_unicode",
        "pypi:pytorch-pretrained-bert==0.6.2",
        "pytorch_pretrained_bert/tokenization_gpt2.py",
        "def bytes_to_unicode",
    ),
)


def famous_functions() -> dict[str, Unit]:
    return {name: _function(_file(source, path), piece) for name, source, path, piece in _FAMOUS}


def _file(source: str, path: str) -> Path:
    if ":" in source:
        return unpacked(source) / path
    repository, commit = source.split("@")
    return fetched(repository, commit, path)


def _function(file: Path, piece: str) -> Unit:
    return next(u for u in scorable_units(file.name, read_source(file)) if piece in u.text)


def _cell(p_value: float | None) -> str:
    if p_value is None:
        return "no score"
    return f"**{p_value:.3f}**" if p_value <= FPR else f"{p_value:.3f}"


@click.command(help=__doc__)
@click.argument("models", nargs=-1, required=True)
def main(models: tuple[str, ...]) -> None:
    functions = famous_functions()
    snippets = [unit.snippet for unit in functions.values()]
    columns = {}
    for model in models:
        with with_models(model) as (scorer, progress):
            columns[model] = [*map(_cell, p_values(scorer, snippets, progress))]
    print(table(["p-value", *columns], zip(functions, *columns.values(), strict=True)))


if __name__ == "__main__":
    main()
