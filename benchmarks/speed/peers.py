"""Other ways to run pythia-410m on a CPU, each with its error beside its speed, and drafts.

CONDA holds conda-forge's llama.cpp, and NATIVE one that was compiled for this CPU.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import torch

from benchmarks.rates import table
from benchmarks.speed import engine, llama_cpp, plain, rig
from benchmarks.speed.rig import Figures, kept
from memlens.config.settings import Settings
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer

_FUNCTIONS = 8
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
Run = tuple[plain.LogProbs, float]


def _texts() -> list[str]:
    texts = rig.scorable_texts(rig.first_files(200))
    return [text for text in texts if len(text) < 2_000][::4][:_FUNCTIONS]


def _memlens(_folder: Path) -> Run:
    """Through the host, as in an audit."""
    models, texts = rig.default_models(), _texts()
    with closing(LocalHost()) as host:
        tracer = Tracer(models, host, Settings(device="cpu"), cache=False)
        tracer.trace(["x"], models=[models.target])
        started = time.perf_counter()
        traces = tracer.trace(texts, models=[models.target])
        return [own.log_probs for (own,) in traces], time.perf_counter() - started


def _torch(form: str, folder: Path) -> Run:
    network, rows = plain.load(folder), plain.encode(folder, _texts())
    if form == "int8":
        scaled_by_row = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        network = torch.ao.quantization.quantize_dynamic(network, scaled_by_row)  # type: ignore[no-untyped-call]
    elif form == "compiled":
        network = torch.compile(network, dynamic=True)
    plain.score(plain.logits_of(network), rows[:1])
    return plain.score(plain.logits_of(network), rows)


def _llama_cpp(library: Path, kind: str, folder: Path) -> Run:
    network, rows = plain.load(folder), plain.encode(folder, _texts())
    with tempfile.TemporaryDirectory() as scratch:
        llama_cpp.convert(network, kind, path := Path(scratch, "model.gguf"))
        size = network.config.vocab_size
        logits = llama_cpp.load(library, path, size, exact_attention=kind == "F32")
        plain.score(logits, rows[:1])
        return plain.score(logits, rows)


def _drafts(folder: Path) -> Figures:
    """Seconds to write four functions, one at a time, as `explain` and the editor do."""
    scorer = engine.load_auto(folder)
    figures = dict.fromkeys(("none", "the function", "a right one"), 0.0)
    subjects = (subject_of(f, "") for f in rig.functions_in(rig.first_files(200)) if f.is_scorable)
    for subject in [s for s in subjects if isinstance(s, Subject)][:4]:
        prompt, answer = replace(subject.prompt(with_context=False), limit=64), ""
        for name in figures:
            draft = {"none": "", "the function": prompt.draft, "a right one": answer}[name]
            started = time.perf_counter()
            answer = scorer.write([replace(prompt, draft=draft)])[0].text
            figures[name] += time.perf_counter() - started
    return figures


@click.command(help=__doc__)
@click.argument("conda", type=_FOLDER)
@click.argument("native", type=_FOLDER)
def main(conda: Path, native: Path) -> None:
    places = {"conda-forge": conda, "native": native}
    libraries = {name: llama_cpp.find_library(name, place) for name, place in places.items()}
    folder = rig.default_models().target.folder
    exact, seconds = engine.apart(partial(_torch, "plain", folder), {})
    tokens = sum(map(len, exact))
    engines: dict[str, Callable[[Path], Run]] = {
        "memlens": _memlens,
        **{
            f"llama.cpp, {name}, {kind}": partial(_llama_cpp, library, kind)
            for name, library in libraries.items()
            for kind in ("F32", "F16", "Q8_0")
        },
        "transformers, int8": partial(_torch, "int8"),
        "transformers, torch.compile": partial(_torch, "compiled"),
    }

    def measure(run: Callable[[Path], Run]) -> Figures:
        log_probs, seconds = engine.apart(partial(run, folder), {})
        return {"speed": tokens / seconds, "error": plain.mean_error(log_probs, exact)}

    rows = [["transformers, fp32", f"{tokens / seconds:.0f}", "0"]]
    for name, run in engines.items():
        figures = kept(name, partial(measure, run))
        rows.append([name, f"{figures['speed']:.0f}", f"{figures['error']:.2g}"])
    print(table([f"{tokens:,} tokens", "tokens a second", "mean error, nats"], rows))
    drafts = kept("drafts", partial(_drafts, folder))
    print(table(["draft", "seconds"], [[name, f"{took:.1f}"] for name, took in drafts.items()]))


if __name__ == "__main__":
    main()
