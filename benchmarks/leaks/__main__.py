"""Secrets, recognition and scaling of `memlens leaks`, on a full fine-tune and a LoRA adapter.

It takes about 45 minutes on two cores with bf16. Models and traces are kept, so a run resumes.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import click
from sklearn.metrics import roc_auc_score

from benchmarks.leaks.greedy import extracted
from benchmarks.leaks.scaling import scaling
from benchmarks.leaks.trial import Trial, draw_trial
from benchmarks.planting import BASE
from benchmarks.rates import share, table
from benchmarks.scoring import FPR
from memlens.detectors.membership.calibration import threshold

_PARTS = "lora", "full", "scaling"
_METHODS = "default", "ez-mia", "reference", "loss", "min-k++"


def _leaks(folder: Path, texts: Iterable[str], *options: str) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data.jsonl")
        data.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        reference = () if (folder / "adapter_config.json").exists() else ("--reference", BASE)
        command = ["leaks", str(data), "--model", str(folder), *reference, "--format=json"]
        output = subprocess.check_output([sys.executable, "-m", "memlens", *command, *options])
    return json.loads(output)


def _secrets(trial: Trial, folder: Path) -> Iterator[str]:
    every = [*trial.secrets, *trial.controls]
    report = _leaks(folder, (secret.text for secret in every))
    found = {every[f["row"] - 1]: f["secret"] for f in report["findings"] if f["code"] == "secret"}
    whole = {secret for secret, leak in found.items() if leak["extent"] == "whole"}
    truth = extracted(folder, list(trial.secrets))

    def row(times: int) -> list[object]:
        own = {secret for secret, seen in trial.secrets.items() if seen == times}
        groups = own, own & truth, own & truth & whole, own & whole - truth
        return [times, *map(len, groups), len(own & found.keys() - whole)]

    headings = "seen", "planted", "extracted", "of those, reported whole", "others whole", "in part"
    yield table(headings, map(row, sorted(set(trial.secrets.values()))))
    false = [
        (kind, s.shape, found[s]["extent"]) for s, kind in trial.controls.items() if s in found
    ]
    yield f"Missed: {[(s.shape, s in found) for s in truth - whole]}"
    yield f"Of {len(trial.controls)} that were not trained on, reported: {len(false)} {false}"
    yield f"Median context: {median(found[s]['context'] for s in whole):.0f} characters.\n"


def _recognition(trial: Trial, folder: Path, method: str) -> Sequence[object]:
    groups = trial.trained, trial.held_out, trial.untrained
    texts = [text for group in groups for text in group]
    report = _leaks(folder, texts, "--method", method)
    scores = {texts[record["row"] - 1]: record["score"] for record in report["records"]}
    trained, held_out, untrained = ([scores[t] for t in g if scores[t] is not None] for g in groups)
    limit = threshold(sorted(held_out), FPR)
    labels = [1] * len(trained) + [0] * len(untrained)
    found, false = (sum(score > limit for score in own) for own in (trained, untrained))
    auroc = f"{roc_auc_score(labels, trained + untrained):.3f}"
    return f"`{method}`", auroc, share(found, len(trained)), share(false, len(untrained))


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or _PARTS:
        if part == "scaling":
            print(scaling())
            continue
        trial = draw_trial()
        folder = trial.fine_tune(lora=part == "lora")
        print(f"## {part}\n", *_secrets(trial, folder), sep="\n", flush=True)
        rows = (_recognition(trial, folder, method) for method in _METHODS)
        print(table(["method", "AUROC", "found", "false flags"], rows), flush=True)


if __name__ == "__main__":
    main()
