"""Audits against the starter index, from its folder and from its server on loopback."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.copies.corpus import kept
from benchmarks.rates import table
from benchmarks.real.audits import checkout, projects, starter_of
from memlens.index.served.protocol import TOKEN_VARIABLE

# About 100,000 lines, and one with 75,000 and many copies.
_LARGE = "helix", "caddy"
# A project, and the folder of it that each of many clients audits.
_SMALL = "caddy", "modules/caddyhttp/reverseproxy"
_TURNS = 3
_CLIENTS = 20


class _Run(NamedTuple):
    """Some audits of one folder that ran at once."""

    reports: list[str]
    seconds: float
    client_cpu: float  # of them all
    server_cpu: float


def _checkout(name: str) -> Path:
    return checkout(next(p for p in (*projects("tuning"), *projects("test")) if p.name == name))


@contextmanager
def _serving(index: Path) -> Iterator[tuple[str, psutil.Process]]:
    os.environ[TOKEN_VARIABLE] = secrets.token_hex(32)
    command = sys.executable, "-m", "memlens", "index", "serve", f"--index={index}", "--port=0"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            started = next(line for line in server.stderr if line.startswith("Serving"))
            yield started.split()[-1], psutil.Process(server.pid)
        finally:
            server.terminate()


def _audit(folder: Path, index: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "report.json")
        options = "--model=none", f"--index={index}", f"--output={output}"
        command = sys.executable, "-m", "memlens", "audit", *options
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return output.read_text(encoding="utf-8").replace(index, "INDEX")


def _run(folder: Path, index: str, server: psutil.Process, clients: int = 1) -> _Run:
    def clocks() -> tuple[float, float, float]:
        ours, theirs = os.times(), server.cpu_times()
        children = ours.children_user + ours.children_system
        return time.perf_counter(), children, theirs.user + theirs.system

    before = clocks()
    with ThreadPoolExecutor(clients) as pool:
        reports = list(pool.map(_audit, [folder] * clients, [index] * clients))
    return _Run(reports, *(end - start for start, end in zip(before, clocks(), strict=True)))


def _row(title: str, local: list[_Run], served: list[_Run]) -> list[str]:
    reports = [report for run in (*local, *served) for report in run.reports]
    first = json.loads(reports[0])
    seconds = [median(run.seconds for run in runs) for runs in (local, served)]
    cpu = [median(run.client_cpu for run in runs) for runs in (local, served)]
    server_cpu = median(run.server_cpu for run in served)
    return [
        title,
        f"{first['coverage']['code_lines']:,}",
        str(len(first["findings"])),
        "yes" if len(set(reports)) == 1 else "NO",
        *(f"{value:.1f} s" for value in seconds),
        f"{seconds[1] / seconds[0]:.2f}",
        f"{cpu[0]:.1f} s",
        f"{cpu[1]:.1f} s + {server_cpu:.1f} s",
        f"{(cpu[1] + server_cpu) / cpu[0]:.2f}",
    ]


def _measure() -> list[list[str]]:
    index, rows = starter_of("today"), []
    small = _checkout(_SMALL[0]) / _SMALL[1]
    cases = [(name, _checkout(name), 1, _TURNS) for name in _LARGE]
    cases.append((f"{small.name}", small, 1, _TURNS))
    cases.append((f"{small.name}, {_CLIENTS} at once", small, _CLIENTS, 1))
    with _serving(index) as (url, server):
        for title, folder, clients, turns in cases:
            local, served = [], []
            for _ in range(turns):
                local.append(_run(folder, str(index), server, clients))
                served.append(_run(folder, url, server, clients))
            rows.append(_row(title, local, served))
    return rows


def report() -> Iterator[str]:
    sizes = "project", "lines", "findings", "equal reports"
    times = "local", "served", "ratio", "local CPU", "client + server CPU", "CPU ratio"
    yield table([*sizes, *times], kept("reach/serving", _measure))
