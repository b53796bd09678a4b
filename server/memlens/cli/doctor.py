"""`memlens doctor`"""

import math
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from memlens.analysis.profiles import open_models
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.extras import MODULES, has_extra, install_command, require_extra
from memlens.base.storage import cache_dir, config_dir, data_dir
from memlens.base.version import __version__
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.examining import open_index
from memlens.cli.terminal import console
from memlens.config.extending import extended_by
from memlens.config.settings import NO_MODEL, Settings, project_file, users_file
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.regeneration.execution import differential
from memlens.detectors.regeneration.execution.sandboxes import sandbox_for
from memlens.index.searcher import place_of_index
from memlens.inference.address import Address
from memlens.inference.client import LocalHost
from memlens.inference.messages import Inspect, Request, Urgency
from memlens.models.inventory import NotDownloaded, refuse
from memlens.models.resolve import describe_download
from memlens.syntax.languages import LANGUAGES, TITLES, function_query

_SAMPLE = "".join(f"def step_{n}(total):\n    return total * {n} + {n * n}\n" for n in range(12))


@click.command()
@options.index_option
@options.model_options
def doctor(**flags: Any) -> None:
    """Check this installation, and try the model if it is here. Downloads nothing."""
    terminal, settings = console(), options.settings_for(Path(), flags)
    with closing(LocalHost(settings.threads, Urgency.WAITING)) as host:
        for topic, state in _checks(settings, host):
            terminal.print(f"{topic:<13}{visible(state)}", soft_wrap=True)


def _checks(settings: Settings, host: LocalHost) -> Iterator[tuple[str, str]]:
    yield "memlens", f"{__version__} on Python {platform.python_version()} ({sys.executable})"
    for language in LANGUAGES:
        function_query(language)
    yield "languages", ", ".join(TITLES.values())
    yield (
        "git",
        shutil.which("git") or "not found; `memlens calibrate` needs it to fetch or date code",
    )
    yield "extras", ", ".join(filter(has_extra, MODULES)) or "none"
    if has_extra("model"):
        yield "sandboxes", ", ".join(map(_sandbox, differential.LANGUAGES))
    yield "settings", str(project_file(Path()) or "no project file")
    for file in filter(None, (project_file(Path()), users_file())):
        yield from (("extends", str(path.resolve())) for path in extended_by(file, file))
    yield "config", str(config_dir())
    yield "data", _writable(data_dir())
    yield "cache", _writable(cache_dir())
    library, folder = open_index(settings), place_of_index(settings)
    yield "index", f"{folder} ({counted(len(library.sources), 'source')})" if library else NO_INDEX
    if settings.model == NO_MODEL:
        return
    if settings.model == "auto" and not has_extra("model"):
        yield "model", f"none, as memlens[model] is not installed: {install_command('model')}"
        return
    require_extra("model", "Running a model")
    yield "host", Address.find().endpoint
    answer = host.ask(Request(Inspect(), settings.device))
    hardware, fast = answer.result, ", ".join(answer.result.fast_modes) or "none"
    yield "libraries", hardware.libraries
    yield "device", f"{answer.device}, {hardware.free_gb:.1f} GB free, fast arithmetic: {fast}"
    if answer.notice:
        yield "GPU", answer.notice
    try:
        tracer = open_models(settings, host, refuse, cache=False)
    except NotDownloaded as absent:
        yield from (
            ("model", f"downloads on first use: {describe_download(r)}") for r in absent.rows
        )
        return
    models = tracer.models
    yield "model", models.target.identity
    yield from (("reference", reference.identity) for reference in models.references)
    test = MembershipTest.find(models, settings.fpr, settings.method)
    if stored := test.stored:
        yield (
            "calibration",
            f"{stored.origin}, {stored.calibration.size:,} functions ({stored.path})",
        )
    else:
        yield "calibration", test.uncalibrated_notice
    tracer.load()
    started = time.monotonic()
    ((trace, *_),) = tracer.trace([_SAMPLE])
    speed = math.ceil(len(trace.log_probs) / (time.monotonic() - started))
    yield "trial", f"the models run on {tracer.mode}, at about {speed:,} tokens a second"
    yield "arithmetic", ", ".join(f"{m.title} {tracer.mode_of(m)}" for m in models.all)


def _sandbox(language: str) -> str:
    try:
        return f"{sandbox_for(language).name} for {TITLES[language]}"
    except MemlensError:
        return f"none for {TITLES[language]}"


def _writable(folder: Path) -> str:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MemlensError(
            f"Cannot write in {folder}: {error.strerror}. "
            "Set MEMLENS_DATA_DIR or MEMLENS_CACHE_DIR to a folder that you can write."
        ) from error
    return f"{folder} ({shutil.disk_usage(folder).free / 1e9:.0f} GB free)"
