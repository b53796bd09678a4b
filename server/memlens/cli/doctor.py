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

from memlens import __version__
from memlens.analysis import method_for
from memlens.cli import options
from memlens.cli.terminal import console
from memlens.errors import MemlensError
from memlens.functional.execution import differential
from memlens.functional.execution.sandboxes import sandbox_for
from memlens.model.address import Address
from memlens.model.choice import choose_model
from memlens.model.client import Host
from memlens.model.frames import Urgency
from memlens.model.inventory import NotDownloaded, local_pair
from memlens.model.resolve import describe_download
from memlens.model.tracer import Tracer
from memlens.profiles import calibrated_references
from memlens.report.wording import visible
from memlens.settings import Settings, project_file
from memlens.storage import cache_dir, config_dir, data_dir
from memlens.syntax.languages import LANGUAGES, TITLES, function_query
from memlens.verdicts import Judge

_SAMPLE = "".join(f"def step_{n}(total):\n    return total * {n} + {n * n}\n" for n in range(12))


@click.command()
@options.model_options
def doctor(**flags: Any) -> None:
    """Check this installation, and try the model if it is here. Downloads nothing."""
    terminal, settings = console(), options.settings_for(Path(), flags)
    with closing(Host(settings.threads, Urgency.WAITING)) as host:
        for topic, state in _checks(settings, host):
            terminal.print(f"{topic:<13}{visible(state)}", soft_wrap=True)


def _checks(settings: Settings, host: Host) -> Iterator[tuple[str, str]]:
    yield "memlens", f"{__version__} on Python {platform.python_version()} ({sys.executable})"
    for language in LANGUAGES:
        function_query(language)
    yield "languages", ", ".join(TITLES.values())
    yield (
        "git",
        shutil.which("git") or "not found; `memlens calibrate` needs it to fetch or date code",
    )
    yield "sandboxes", ", ".join(map(_sandbox, differential.LANGUAGES))
    yield "settings", str(project_file(Path()) or "no project file")
    yield "config", str(config_dir())
    yield "data", _writable(data_dir())
    yield "cache", _writable(cache_dir())
    yield "host", Address.find().endpoint
    hardware = host.ask({"op": "hardware", "device": settings.device})
    yield "libraries", f"torch {hardware['torch']}, transformers {hardware['transformers']}"
    fast = ", ".join(hardware["fast_modes"]) or "none"
    yield (
        "device",
        f"{hardware['device']}, {hardware['free_gb']:.1f} GB free, fast arithmetic: {fast}",
    )
    try:
        name = choose_model(settings.model, settings.device, host)
        pair = local_pair(name, settings.reference or calibrated_references(name))
    except NotDownloaded as absent:
        yield from (
            ("model", f"downloads on first use: {describe_download(r)}") for r in absent.rows
        )
        return
    yield "model", pair.target.identity
    yield from (("reference", reference.identity) for reference in pair.references)
    judge = Judge.find(pair, method_for(pair, settings.method), settings.fpr)
    if stored := judge.stored:
        yield (
            "calibration",
            f"{stored.origin}, {stored.calibration.size:,} functions ({stored.path})",
        )
    else:
        yield "calibration", judge.uncalibrated_notice
    tracer = Tracer(pair, host, settings.device, settings.precision, cache=False)
    tracer.load()
    started = time.monotonic()
    ((trace, *_),) = tracer.trace([_SAMPLE])
    speed = math.ceil(len(trace.log_probs) / (time.monotonic() - started))
    yield "trial", f"the models run on {tracer.mode}, at about {speed:,} tokens a second"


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
