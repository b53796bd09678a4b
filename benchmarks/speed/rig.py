"""What the speed benchmarks share: code to score, a fresh start, and results that are kept."""

import hashlib
import json
import os
import platform
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import memlens
from benchmarks.packages import unpacked
from benchmarks.scoring import PROFILE
from memlens.base.progress import silent
from memlens.base.storage import cache_dir, write_atomically
from memlens.cli.options import announce_download
from memlens.models.resolve import ModelSet, resolve_models
from memlens.syntax.functions import Function
from memlens.syntax.outline import read_outlines

Figures = dict[str, float]
_INDEXED = "pypi:Werkzeug==0.14.1", "pypi:requests==2.18.4", "pypi:six==1.12.0"


def default_models() -> ModelSet:
    return resolve_models(PROFILE, (), announce_download, silent)


def source_files() -> list[Path]:
    """Sphinx's Python files, in a seeded order."""
    files = sorted(unpacked("pypi:Sphinx==1.8.5").rglob("*.py"))
    return random.Random(0).sample(files, len(files))


def long_file() -> Path:
    """The one that is nearest to 1,000 lines."""
    return min(source_files(), key=lambda file: abs(file.read_bytes().count(b"\n") - 1_000))


def functions_in(files: Sequence[Path]) -> list[Function]:
    return [f for file in files for outline in read_outlines(file) for f in outline.functions]


def scorable_texts(files: Sequence[Path]) -> list[str]:
    return list(dict.fromkeys(f.text for f in functions_in(files) if f.is_scorable))


def first_files(functions: int) -> list[Path]:
    """As few as hold this many functions."""
    files = []
    for file in source_files():
        if functions > 0:
            files.append(file)
            functions -= len(functions_in([file]))
    return files


def kept(name: str, measure: Callable[[], Figures]) -> Figures:
    """A finished part is measured again only on other code or another machine."""
    digest = hashlib.sha256(repr(platform.uname()).encode())
    for folder in (Path(memlens.__file__).parent, Path(__file__).parent):
        for file in sorted(folder.rglob("*.py")):
            digest.update(file.read_bytes())
    path = cache_dir() / "speed" / digest.hexdigest()[:16] / f"{name}.json"
    if not path.exists():
        write_atomically(path, json.dumps(measure()).encode())
    figures: Figures = json.loads(path.read_text())
    print(name, {key: float(f"{value:.4g}") for key, value in figures.items()}, file=sys.stderr)
    return figures


@dataclass(frozen=True)
class Scratch:
    """An empty cache, a host of its own, and a workspace."""

    home: Path

    @property
    def workspace(self) -> Path:
        return self.home / "workspace"

    @property
    def environment(self) -> dict[str, str]:
        kinds = ("CACHE", "CONFIG", "DATA", "RUNTIME")
        return os.environ | {f"MEMLENS_{kind}_DIR": str(self.home) for kind in kinds}

    def hosts(self) -> list[psutil.Process]:
        return hosts(self.home)

    def wait_for_exit(self) -> None:
        while self.hosts():
            time.sleep(0.2)

    def start(self, *arguments: str) -> psutil.Popen:
        command = [sys.executable, "-P", "-m", "memlens", *arguments]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        return psutil.Popen(command, env=self.environment, stdin=pipe, stdout=pipe, stderr=nowhere)

    @property
    def report(self) -> Path:
        return self.home / "report"

    def fill_index(self) -> None:
        for package in _INDEXED:
            with self.start("index", "add", str(unpacked(package))) as command:
                command.communicate()
            assert command.returncode == 0

    def audit(self, *options: str, verb: str = "audit") -> Figures:
        figures = self.run(verb, "json", *options)
        content = json.loads(self.report.read_text())
        scored = content["summary"]["scored" if verb == "audit" else "examined"]
        return figures | {"functions": len(content.get("functions", ())), "scored": scored}

    def run(self, verb: str, form: str, *options: str) -> Figures:
        """Seconds from start to exit, and the peak memory of the command and of its host."""
        started = time.perf_counter()
        arguments = str(self.workspace), "--format", form, "--output", str(self.report), *options
        peaks, looked = {"command": 0.0, "host": 0.0}, started
        running: list[psutil.Process] = []
        with self.start(verb, *arguments) as command:
            while command.poll() is None:
                if not running and time.perf_counter() > looked + 0.5:
                    running, looked = self.hosts(), time.perf_counter()
                for name, process in zip(peaks, [command, *running], strict=False):
                    peaks[name] = max(peaks[name], peak_gb(process))
                time.sleep(0.05)
        return {"seconds": time.perf_counter() - started, "hosts": len(self.hosts()), **peaks}


def hosts(folder: Path) -> list[psutil.Process]:
    """The live model hosts whose sockets are in this folder."""
    lines = {p: " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])}
    return [p for p, line in lines.items() if f"memlens.inference.host {folder}" in line]


def peak_gb(process: psutil.Process) -> float:
    """The kernel's own high-water mark of resident memory, where it keeps one."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1_024 / 1e9
    with suppress(psutil.Error):
        return process.memory_info().rss / 1e9
    return 0.0


@contextmanager
def scratch(files: Sequence[Path] = (), *, with_index: bool = False) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as home:
        place = Scratch(Path(home))
        place.workspace.mkdir()
        for number, file in enumerate(files):
            shutil.copy(file, place.workspace / f"{number:04}{file.suffix}")
        if with_index:
            place.fill_index()
        yield place
        place.wait_for_exit()
