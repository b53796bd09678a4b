"""How well a judge tells a function's rewrite from a rewrite with one change."""

import random
from collections import Counter
from contextlib import closing

import click

from benchmarks.invented import invent
from benchmarks.mutants import last_subject
from benchmarks.planting import BASE
from benchmarks.rates import table
from memlens.analysis import Analyzer
from memlens.cli.options import announce_download
from memlens.functional.judge import is_equivalent
from memlens.model.client import Host
from memlens.progress import silent
from memlens.regeneration import judge_chat
from memlens.settings import Settings


@click.command(help=__doc__)
@click.option("--judge", default="HuggingFaceTB/SmolLM2-135M-Instruct", show_default=True)
@click.option("--judge-url")
def main(judge: str, judge_url: str | None) -> None:
    settings, generator = Settings(BASE, judge=judge, judge_url=judge_url), random.Random(1)
    answers: dict[str, Counter[bool | None]] = {"equivalent": Counter(), "different": Counter()}
    with closing(Host()) as host:
        writer = Analyzer(settings, host, announce_download).writer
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
                tally[is_equivalent(chat, original, other)] += 1
    rows = [[truth, tally[True], tally[False], tally[None]] for truth, tally in answers.items()]
    print(table(["pairs that are", "yes", "no", "neither"], rows))


if __name__ == "__main__":
    main()
