"""How soon commands answer, as multiples of `python -c "import click"`.

    python -m benchmarks.speed.startup --index DIR

DIR holds the starter index. Each round runs every command once, so that a machine's changing pace
meets them all alike, and each figure is a median over the rounds.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import memlens

_BASELINE = 'python -c "import click"'
_COMMITTED = '''\
"""Fares on a river ferry."""


def base_fare(passengers, is_weekend):
    fare = 4 * passengers
    return fare + 2 if is_weekend else fare
'''
_TEN_LINES = """\
def crossing_surcharge(vehicles, river_level, season):
    surcharge = 0
    for vehicle in vehicles:
        if vehicle.axles > 2 and river_level < season.shallow_mark:
            surcharge += 7 * vehicle.axles
        elif vehicle.has_trailer:
            surcharge += season.trailer_rate
    if river_level > season.flood_mark:
        surcharge *= 1.25
    return round(surcharge, 2)
"""


def _stage_a_change(project: Path) -> None:
    def git(*arguments: str) -> None:
        identity = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"
        subprocess.run(["git", *identity, *arguments], cwd=project, check=True)

    git("init", "--quiet")
    (project / "fares.py").write_text(_COMMITTED)
    git("add", ".")
    git("commit", "--quiet", "--message", "Begin")
    (project / "fares.py").write_text(f"{_COMMITTED}\n\n{_TEN_LINES}")
    git("add", ".")


def _seconds(command: list[str], project: Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", required=True, type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=31)
    arguments = parser.parse_args()
    # pip does this when it installs a wheel, and has done it for click.
    compileall.compile_dir(Path(memlens.__file__).parent, quiet=1)
    program = str(Path(sys.executable).with_name("memlens"))
    audit = "audit --staged --model none"
    commands = {
        _BASELINE: [sys.executable, "-c", "import click"],
        "memlens --version": [program, "--version"],
        f"memlens {audit}": [program, *audit.split(), "--index", arguments.index],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        _stage_a_change(project := Path(folder))
        for _ in range(arguments.rounds):
            for name, command in commands.items():
                times[name].append(_seconds(command, project))
    print("| Command | Seconds | Times the first |\n| --- | --- | --- |")
    for name, seconds in times.items():
        ratio = median(seconds) / median(times[_BASELINE])
        print(f"| `{name}` | {median(seconds):.3f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
