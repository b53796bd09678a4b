"""Regeneration on a model with planted memories: what it finds, and what it wrongly finds."""

import random
from collections.abc import Callable, Sequence
from contextlib import closing

import click
from msgspec import structs

from benchmarks.invented import Invented, invent, textbook
from benchmarks.mutants import EXTENSIONS
from benchmarks.planting import BASE, planted
from benchmarks.rates import table
from memlens.analysis.profiles import open_models
from memlens.base.progress import Progress, silent
from memlens.base.storage import cache_dir
from memlens.cli.options import announce_download
from memlens.cli.terminal import showing_progress
from memlens.config.settings import Settings
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.regeneration.check import VERBATIM_BLEU
from memlens.detectors.regeneration.regenerator import Regenerator
from memlens.findings.regeneration import Attempt, Regeneration
from memlens.inference.client import LocalHost
from memlens.inference.messages import Prompt, Written
from memlens.inference.writing import Writer
from memlens.models.resolve import Model
from memlens.report.extraction import extraction
from memlens.syntax.outline import Outliner

Files = list[tuple[str, str]]  # a language and a text, whose last function is the one that counts

SEEDS = {"tuning": 0, "report": 1}
_UNFAMILIAR, _RECITED = "Rewrites after unfamiliar code", "Textbook, if written word for word"


def workspaces(part: str, trained: list[Invented]) -> dict[str, Files]:
    generator, others, books = (
        random.Random(SEEDS[part]),
        invent(part, SEEDS[part] + 100),
        textbook(part),
    )

    def lead_in(language: str) -> str:
        return "\n\n".join(generator.sample([text for kind, text in books if kind == language], 4))

    return {
        "Originals": [(f.language, f.original) for f in trained],
        "Rewrites": [(f.language, f.rewrite) for f in trained],
        _UNFAMILIAR: [(f.language, f"{lead_in(f.language)}\n\n{f.rewrite}") for f in trained],
        "Rewrites with renamed signatures": [
            (f.language, f.renamed(other.name)) for f, other in zip(trained, others, strict=True)
        ],
        "Same shapes, never trained on": [(f.language, f.original) for f in others],
        "Originals with one change": [
            (f.language, f.mutant(f.original, generator)) for f in trained
        ],
        "Rewrites with one change": [(f.language, f.mutant(f.rewrite, generator)) for f in trained],
        "Textbook": books,
        _RECITED: books,
    }


class _Reciter(Writer):
    """The worst case for skill: a target so able that it writes each function just as it stands."""

    def __init__(self, scorer: MembershipScorer, files: Files) -> None:
        super().__init__(scorer.tracer)
        self._target, self._texts = scorer.models.target, [text for _, text in files]

    def write(
        self, model: Model, prompts: Sequence[Prompt], progress: Progress = silent
    ) -> list[Written]:
        if model != self._target:
            return super().write(model, prompts, progress)
        texts = [next(t for t in self._texts if t.startswith(p.opening)) for p in prompts]
        return [
            Written(p.opening, t.removeprefix(p.opening))
            for p, t in zip(prompts, texts, strict=True)
        ]


def check(
    scorer: MembershipScorer, settings: Settings, name: str, files: Files, progress: Progress
) -> list[Regeneration]:
    writer = _Reciter(scorer, files) if name == _RECITED else Writer(scorer.tracer)
    outlines = [Outliner(f"a.{EXTENSIONS[language]}").outline(text) for language, text in files]
    checker = Regenerator(scorer.models, writer, settings, announce_download)
    return checker.check([(outline.functions[-1], outline.text) for outline in outlines], progress)


@click.command(help=__doc__)
@click.option("--part", type=click.Choice(list(SEEDS)), default="report", show_default=True)
@click.option("--lora", is_flag=True, help="Train an adapter, and not the whole model.")
@click.option("--reasons", is_flag=True, help="Say why each function got its outcome.")
def main(part: str, lora: bool, reasons: bool) -> None:
    trained = invent(part, SEEDS[part])
    folder = planted([f.original for f in trained], cache_dir() / "planted", lora=lora)
    settings = Settings(str(folder), () if lora else (BASE,))
    rows = []
    with closing(LocalHost()) as host, showing_progress() as progress:
        scorer = MembershipScorer(open_models(settings, host, announce_download, progress))
        scorer.tracer.load(progress)
        for name, files in workspaces(part, trained).items():
            plain, executed = (
                check(scorer, structs.replace(settings, execute=execute), name, files, progress)
                for execute in (False, True)
            )
            rows.append(_row(name, plain, executed))
            if name == _UNFAMILIAR:
                alone = ([Regeneration(r.attempts[-1:]) for r in rs] for rs in (plain, executed))
                rows.append(_row("The same, by the prompt with that code alone", *alone))
            for index, results in enumerate(zip(plain, executed, strict=True)) if reasons else ():
                said = [
                    f"{r.best.outcome}: {r.best.reason}" if r.best else r.left_out for r in results
                ]
                print(name, index, *said, sep=" | ")
    headings = ["functions", "close text", "any finding", "verbatim", "with --execute", "confirmed"]
    print(table(headings, rows))


def _row(name: str, plain: list[Regeneration], executed: list[Regeneration]) -> list[object]:
    def count(results: list[Regeneration], holds: Callable[[Attempt], object]) -> int:
        return sum(bool(result.best and holds(result.best)) for result in results)

    def found(results: list[Regeneration]) -> object:
        return extraction(count(results, lambda best: best.outcome != "none"), len(results))

    return [
        name,
        count(plain, lambda best: best.similarity and best.similarity.bleu >= VERBATIM_BLEU),
        found(plain),
        count(plain, lambda best: best.outcome == "verbatim"),
        found(executed),
        count(executed, lambda best: best.outcome == "confirmed"),
    ]


if __name__ == "__main__":
    main()
