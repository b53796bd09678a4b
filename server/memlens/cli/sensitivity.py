"""`memlens sensitivity`"""

from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import click

from memlens.base.extras import require_extra
from memlens.cli import options
from memlens.cli.terminal import deliver, showing_progress, tell
from memlens.config.catalog import anchored
from memlens.inference.client import LocalHost


@click.command()
@click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=options.DATA)
@options.report_options("text", "json")
@click.option("--plot", type=options.FIGURE, help="Draw the levels in a .png, .svg or .pdf.")
@click.option(
    "--model", "names", multiple=True, metavar="NAME", help="Repeat it to compare models."
)
@click.option(
    "--sample",
    type=click.IntRange(min=0),
    metavar="N",
    help="Sample answers, which is slow, for only N tasks. 0 leaves just the advantage.",
)
@click.option(
    "--execute/--no-execute", default=None, help="Score answers by their tests, in a sandbox."
)
@click.option(
    "--paraphraser",
    default="google/flan-t5-base",
    show_default=True,
    metavar="NAME",
    help="The model that rewords prose prompts.",
)
@click.option(
    "--embedder",
    default="sentence-transformers/all-MiniLM-L6-v2",
    show_default=True,
    metavar="NAME",
    help="The model that orders paraphrases.",
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="For names and samples.")
@options.hardware_options
@options.cache_option
def sensitivity(
    paths: tuple[Path, ...],
    form: str,
    output: Path | None,
    plot: Path | None,
    names: tuple[str, ...],
    **flags: Any,
) -> None:
    """Test whether a model recites a benchmark, by changing its tasks a little.

    DATA is JSON Lines with `prompt`, `reference` and `task`, or a HumanEval or MBPP file. Several
    files or models are compared. An interrupted run resumes from the cache.
    """
    require_extra("model", "`memlens sensitivity`")
    # These import scipy, which comes with the extra.
    from memlens.report.sensitivity import sensitivity_json, sensitivity_text, warnings
    from memlens.studies.sensitivity.comparison import compare
    from memlens.studies.sensitivity.measures import Plan
    from memlens.studies.sensitivity.study import Study
    from memlens.studies.sensitivity.tasks import read_tasks

    settings = options.settings_for(Path(), flags)
    options.require_outputs(paths, output, plot)
    data = {str(path): read_tasks(path) for path in paths}
    plan = Plan(flags["sample"], settings.execute, flags["seed"])
    helpers = [anchored(flags[name], Path.cwd()) for name in ("paraphraser", "embedder")]
    with closing(LocalHost(settings.threads)) as host, showing_progress() as progress:
        study = Study(
            settings,
            host,
            options.announce_download,
            progress,
            plan,
            paraphraser=helpers[0],
            embedder=helpers[1],
            use_cache=not flags["no_cache"],
            on_notice=cache(tell),  # each model brings the same one
        )
        series = study.run([anchored(n, Path.cwd()) for n in names] or [settings.model], data)

    render = sensitivity_json if form == "json" else sensitivity_text
    deliver(render(series, compare(series)), output)
    if form == "json" or output:
        for warning in warnings(series):
            tell(f"Warning: {warning}")
    if plot:
        from memlens.report.study_plots import levels_figure, save_figure

        save_figure(levels_figure(series), plot)
