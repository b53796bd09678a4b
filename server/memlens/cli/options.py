"""The options that commands share, and the settings and models that they lead to.

Every command imports this, so what only a model needs is imported when a model is opened.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.cli.terminal import showing_progress, tell
from memlens.config.catalog import Row, anchored
from memlens.config.extending import Locate
from memlens.config.servers import anchored_index
from memlens.config.settings import NAMES, Device, Precision, Settings, load_settings

if TYPE_CHECKING:
    from memlens.inference.tracer import Tracer

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

EXISTING = click.Path(exists=True, readable=False, path_type=Path)
DATA = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
_ENDINGS = {".spdx.json": "spdx", ".cdx.json": "cyclonedx", ".sarif.json": "sarif"}
_ENDINGS |= {".sarif": "sarif", ".json": "json", ".html": "html", ".htm": "html"}


class _Figure(click.Path):
    """A file to draw a plot in."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in (".png", ".svg", ".pdf"):
            self.fail(f"{value!r} must end in .png, .svg or .pdf.", param, ctx)
        return super().convert(value, param, ctx)


class _MethodName(click.Choice[str]):
    """One of the membership methods. Their table is imported only to check or to list them."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from memlens.detectors.membership.methods import METHODS

        return list(METHODS)


FIGURE = _Figure(dir_okay=False, readable=False, path_type=Path)

data_argument = click.argument("data", type=DATA)
fpr_option = click.option(
    "--fpr", type=float, metavar="P", help="Share of unseen functions to flag.  [default: 0.01]"
)
restore_option = click.option(
    "--restore-names",
    type=click.Choice(["auto", "always", "never"]),
    help="Also score each function with the names that the model expects for its variables. "
    "[default: auto, which does so except in a whole audit on a CPU]",
)
method_option = click.option(
    "--method", type=_MethodName(), help="The score behind membership findings."
)
index_option = click.option(
    "--index",
    metavar="DIR|URL",
    help="The index of sources, or its server.  [default: in the data folder]",
)
against_option = click.option(
    "--against",
    multiple=True,
    metavar="SOURCE",
    help="Also search this source, for this run only. May be repeated.",
)
secrets_option = click.option(
    "--secrets", is_flag=True, default=None, help="Also find secrets that the model writes out."
)
cache_option = click.option(
    "--no-cache", is_flag=True, help="Neither read nor write the models' results."
)
_MODEL_OPTIONS = (
    click.option(
        "--model", metavar="NAME", help="Profile, Hub id, folder or none.  [default: auto]"
    ),
    click.option(
        "--reference",
        multiple=True,
        metavar="NAME",
        help="Model to compare it with. May be repeated.",
    ),
)
_HARDWARE_OPTIONS = (
    click.option("--device", type=click.Choice(get_args(Device)), help="Where models run."),
    click.option("--precision", type=click.Choice(get_args(Precision)), help="Their arithmetic."),
    click.option("--threads", type=int, metavar="N", help="Use at most N cores."),
)
_REGENERATION_OPTIONS = (
    click.option(
        "--execute/--no-execute",
        default=None,
        help="Run Python and JavaScript beside the model's version, in a sandbox.",
    ),
    click.option(
        "--judge", metavar="NAME", help="Instruction model to ask where structure cannot tell."
    ),
    click.option(
        "--judge-url",
        metavar="URL",
        help="Send the judge's questions to this OpenAI-compatible API.",
    ),
)


def _together(options: Sequence[Decorator]) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


hardware_options = _together(_HARDWARE_OPTIONS)
model_options = _together(_MODEL_OPTIONS + _HARDWARE_OPTIONS)
regeneration_options = _together(_REGENERATION_OPTIONS)


def report_options(*forms: str) -> Decorator:
    def by_extension(context: click.Context, _option: object, form: str | None) -> str:
        output = context.params["output"]
        name = output.name.lower() if isinstance(output, Path) else ""
        named = (kind for end, kind in _ENDINGS.items() if name.endswith(end) and kind in forms)
        return form or next(named, forms[0])

    form = click.option(
        "--format",
        "form",
        type=click.Choice(forms),
        callback=by_extension,
        help=f"The report's form.  [default: by the ending of --output, or {forms[0]}]",
    )
    output = click.option(
        "--output", type=OUTPUT, is_eager=True, help="Write the report here, and not to stdout."
    )
    return _together([form, output])


fail_option = click.option(
    "--fail-on",
    type=click.Choice(["note", "warning", "never"]),
    default="never",
    show_default=True,
    help="Exit with 1 on a finding of this severity or above.",
)
ray_option = click.option(
    "--ray", metavar="ADDRESS", help="Run the models on this running Ray cluster."
)


def sample_option(default: int, meaning: str) -> Decorator:
    size = click.IntRange(min=4)
    return click.option(
        "--sample", type=size, default=default, show_default=True, metavar="N", help=meaning
    )


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that are settings. A folder in a flag is relative to the caller."""
    values: dict[str, Any] = {name: flags.get(name) for name in NAMES}
    for name in ("model", "judge"):
        values[name] = values[name] and anchored(values[name], Path.cwd())
    values["reference"] = [anchored(name, Path.cwd()) for name in values["reference"] or ()]
    values["index"] = values["index"] and anchored_index(values["index"])
    return values


def typed(flags: Mapping[str, Any]) -> dict[str, list[str]]:
    """Give each flag that was given as its words, for commands that a report suggests."""

    def words(flag: str, value: Any) -> list[str]:
        if isinstance(value, bool):
            return [flag] * value
        values = value if isinstance(value, tuple) else [value] * (value is not None)
        return [word for item in values for word in (flag, str(item))]

    return {name: words(f"--{name.replace('_', '-')}", value) for name, value in flags.items()}


def settings_for(path: Path, flags: Mapping[str, Any], locate: Locate = Path) -> Settings:
    start = path if os.path.isdir(path) else path.parent
    return load_settings(start, given(flags), "Command line", locate)


def announce_download(rows: list[Row]) -> None:
    from memlens.models.resolve import describe_download

    tell(f"Downloading {' and '.join(map(describe_download, rows))}.")


def regenerates(flags: Mapping[str, Any]) -> bool:
    return bool(flags["regenerate"] or flags["execute"] or flags["judge"])


def require_writable(output: Path | None) -> None:
    """Found out now, and not after an hour of scoring."""
    if output is None:
        return
    nearest = next(path for path in (output, *output.absolute().parents) if os.path.exists(path))
    if not os.access(nearest, os.W_OK) or not (nearest == output or nearest.is_dir()):
        raise MemlensError(f"Cannot write {output}. Check the folder and its permissions.")


def require_outputs(data: Sequence[Path], *outputs: Path | None) -> None:
    """Each can be written, and none would overwrite the data or another."""
    taken = {path.resolve() for path in data}
    for output in filter(None, outputs):
        require_writable(output)
        if output.resolve() in taken:
            raise MemlensError(f"{output} is named twice. Choose another file to write.")
        taken.add(output.resolve())


@contextmanager
def running(
    settings: Settings, flags: Mapping[str, Any], *, is_awaited: bool = False
) -> Iterator[tuple["Tracer", Progress]]:
    """Open the models, on this machine or on the cluster that --ray names.

    `is_awaited` puts their work before that of audits.
    """
    from memlens.analysis.profiles import open_models
    from memlens.inference.client import LocalHost
    from memlens.inference.cluster import Cluster
    from memlens.inference.messages import Backend, Urgency

    urgency = Urgency.WAITING if is_awaited else Urgency.BACKGROUND
    backend: Backend = LocalHost(settings.threads, urgency)
    if flags.get("ray") is not None:
        backend = Cluster(flags["ray"], settings.device, settings.threads)
    with closing(backend), showing_progress() as progress:
        cache = not flags.get("no_cache")
        tracer = open_models(settings, backend, announce_download, progress, cache=cache)
        tracer.on_notice = tell
        yield tracer, progress
