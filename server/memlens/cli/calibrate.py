"""`memlens calibrate`"""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.terminal import console, tell
from memlens.detectors.membership.calibration import units_to_vouch
from memlens.detectors.membership.samples import unseen
from memlens.detectors.membership.samples.sampling import PER_PROJECT
from memlens.detectors.membership.samples.sources import PINNED_SOURCES
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import method_for
from memlens.detectors.membership.store import save_as_users, write_calibration
from memlens.syntax.languages import TITLES

_PER_FOLDER = 2_000


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.EXISTING)
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="Take only functions that git dates to this day or later, and that copy nothing older.",
)
@click.option("--sources", type=options.EXISTING, help="Use this list of git projects.")
@click.option(
    "--per-project",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Take at most N functions, and fewer blocks.  "
    f"[default: {PER_PROJECT}; {_PER_FOLDER} from a PATH]",
)
@click.option("--output", type=options.OUTPUT, help="Write it here, and do not put it to use.")
@options.restore_option
@options.method_option
@options.model_options
@options.cache_option
def calibrate(
    paths: tuple[Path, ...],
    since: datetime | None,
    sources: Path | None,
    per_project: int | None,
    output: Path | None,
    **flags: Any,
) -> None:
    """Measure how a model scores code that it cannot have seen.

    Each PATH is a project of such code. With none, a pinned list of public projects is fetched
    with git. An interrupted run resumes from the cache.

    It covers every method but pac and probe, and one of those if --method names it.
    """
    if sources and (paths or since):
        raise click.UsageError("--sources cannot be combined with PATH or --since.")
    paths = paths or ((Path(),) if since else ())
    # The models come from the project at hand, since held-out code often lives elsewhere.
    settings = options.settings_for(Path(), flags)
    options.require_writable(output)
    with options.running(settings, flags) as (tracer, progress):
        target, method = tracer.models.target, method_for(tracer.models, settings.method)
        if paths:
            day, limit = since.date() if since else None, per_project or _PER_FOLDER
            specimens = unseen.from_folders(paths, limit, day, target.cutoff, progress)
        else:
            listing, limit = sources or PINNED_SOURCES, per_project or PER_PROJECT
            specimens = unseen.from_sources(listing, limit, target.cutoff, progress)
        scorer, restores = MembershipScorer(tracer), settings.restore_names != "never"
        calibration = scorer.calibrate(specimens, method, progress, restores=restores)

    if output:
        write_calibration(calibration, output)
    path, backup = (output, None) if output else save_as_users(calibration)
    languages = Counter(TITLES[observation.language] for observation in calibration.observations)
    counts = ", ".join(f"{language} {count:,}" for language, count in languages.most_common())
    lines = [
        f"Calibrated {target.name} on {calibration.size:,} functions ({counts}), "
        f"and {counted(len(calibration.blocks), 'block')}.",
        f"Saved as {path}",
        *([f"The previous calibration is kept as {backup}"] if backup else []),
    ]
    console().print("\n".join(map(visible, lines)), soft_wrap=True)
    if target.cutoff is None and not paths:
        tell(f"{target.title} has no known cutoff. Check that it saw none of these projects.")
    if (in_use := calibration.of(method)) is None:
        tell("The probe was fitted on all of these functions. Calibrate it on other code.")
        return
    if few := [TITLES[n] for n in TITLES if not in_use.vouches_for(n, settings.fpr)]:
        needed = units_to_vouch(settings.fpr)
        tell(
            f"It has under {needed} functions of these, and will not judge them: {', '.join(few)}."
        )
    try:
        in_use.require_resolution(settings.fpr)
    except MemlensError as error:
        tell(str(error))
