"""How often the default model writes back copied and unseen functions of the frozen sample."""

from collections import Counter
from contextlib import closing
from itertools import islice

import click

from benchmarks.frozen import draw_copied, draw_unseen, verified
from benchmarks.rates import table
from benchmarks.scoring import PROFILE
from memlens.analysis.profiles import open_models
from memlens.cli.options import announce_download
from memlens.cli.terminal import showing_progress
from memlens.config.settings import Settings
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.detectors.regeneration.regenerator import Regenerator
from memlens.findings.regeneration import STRENGTH
from memlens.inference.client import LocalHost
from memlens.inference.writing import Writer
from memlens.source.decoding import read_source


@click.command(help=__doc__)
@click.option("--count", default=100, show_default=True)
@click.option(
    "--longest", default=600, show_default=True, help="In characters; it bounds the time."
)
def main(count: int, longest: int) -> None:
    settings, rows = Settings(PROFILE, ("pythia-160m",), execute=True), []
    with closing(LocalHost()) as host, showing_progress() as progress:
        scorer = MembershipScorer(open_models(settings, host, announce_download, progress))
        scorer.tracer.load(progress)
        for name, draw in (("copied", draw_copied), ("unseen", draw_unseen)):
            specimens = (
                i.specimen for i in verified(draw()) if len(i.specimen.function.text) < longest
            )
            ranked = sorted(specimens, key=lambda specimen: seeded_rank(specimen.function.text))
            jobs = ((specimen.function, read_source(specimen.path)) for specimen in ranked)
            usable = list(
                islice((job for job in jobs if isinstance(subject_of(*job), Subject)), count)
            )
            results = Regenerator(
                scorer.models, Writer(scorer.tracer), settings, announce_download
            ).check(usable, progress)
            outcomes = Counter(result.best.outcome for result in results if result.best)
            rows.append([name, len(usable), *(outcomes[outcome] for outcome in STRENGTH)])
    print(table(["functions", "number", *STRENGTH], rows))


if __name__ == "__main__":
    main()
