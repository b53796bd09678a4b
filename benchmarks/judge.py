"""How well a judge tells a function's rewrite from a rewrite with one change."""

import random
from collections import Counter
from contextlib import closing

import click

from benchmarks.invented import invent
from benchmarks.mutants import last_subject
from benchmarks.planting import BASE
from benchmarks.rates import table
from memlens.analysis.profiles import open_models
from memlens.base.progress import silent
from memlens.cli.options import announce_download
from memlens.config.settings import Settings
from memlens.detectors.regeneration.judge import is_equivalent
from memlens.detectors.regeneration.regenerator import judge_chat
from memlens.inference.client import LocalHost
from memlens.inference.writing import Writer


@click.command(help=__doc__)
@click.option("--judge", default="HuggingFaceTB/SmolLM2-135M-Instruct", show_default=True)
@click.option("--judge-url", default="")
def main(judge: str, judge_url: str) -> None:
    settings, generator = Settings(BASE, judge=judge, judge_url=judge_url), random.Random(1)
    answers: dict[str, Counter[bool | None]] = {"equivalent": Counter(), "different": Counter()}
    with closing(LocalHost()) as host:
        writer = Writer(open_models(settings, host, announce_download))
        chat = judge_chat(writer, settings, announce_download, silent)
        assert chat is not None
        for function in invent("report", 1):
            texts = (
                function.original,
                function.rewrite,
                function.mutant(function.rewrite, generator),
            )
            original, *others = (last_subject(function.language, text).code for text in texts)
            for tally, other in zip(answers.values(), others, strict=True):
                tally[is_equivalent(chat, original.text, other.text)] += 1
    rows = [[truth, tally[True], tally[False], tally[None]] for truth, tally in answers.items()]
    print(table(["pairs that are", "yes", "no", "neither"], rows))


if __name__ == "__main__":
    main()
