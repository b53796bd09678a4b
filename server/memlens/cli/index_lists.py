"""Adding a shipped list of sources: saying first what that costs."""

import math
import sys

import click

from memlens.base.wording import counted
from memlens.cli.terminal import tell
from memlens.packages.popular import popular_packages
from memlens.packages.starter import LINES, starter_projects

# For estimates: how many lines one slow core indexes in a second.
_LINES_A_SECOND = 50_000
# For estimates: the disk space that an indexed line takes.
_BYTES_A_LINE = 33
# For estimates: one process reads the archives and writes the index, and it keeps so many busy.
_MAX_USEFUL_CORES = 4
_RESUMING = "You can interrupt it, and run it again to go on."
_WHOLE_LIST = "all"


def _count(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    """Read the N of --popular. A SOURCE that follows a bare --popular lands here too."""
    if text is None:
        return None
    if text == _WHOLE_LIST:
        return sys.maxsize
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise click.BadParameter(
            f"{text!r} is not a number of packages, from 1 up. "
            "If it is a SOURCE, put it before --popular."
        )
    return int(text)


popular_option = click.option(
    "--popular",
    is_flag=False,
    flag_value=_WHOLE_LIST,
    callback=_count,
    metavar="[N]",
    help="Add the N most used packages of each ecosystem that the starter lacks, or all listed.",
)


def announce_starter(cores: int) -> list[str]:
    projects = starter_projects()
    cost = _cost(sum(project.kilobytes for project in projects), LINES, cores)
    tell(f"The starter list has {len(projects)} projects. {cost} {_RESUMING}")
    return [project.source for project in projects]


def announce_popular(count: int, cores: int) -> list[str]:
    packages = popular_packages(count)
    ecosystems = counted(len({package.ecosystem for package in packages}), "ecosystem")
    lines = sum(package.likely_lines for package in packages)
    cost = _cost(sum(package.likely_kilobytes for package in packages), lines, cores)
    tell(
        f"--popular adds {counted(len(packages), 'package')} of {ecosystems}, beyond those of "
        f"--starter. {cost} These are rough estimates, for an index that has none of them yet. "
        f"{_RESUMING}"
    )
    return [package.source for package in packages]


def _cost(kilobytes: int, lines: int, cores: int) -> str:
    minutes = math.ceil(lines / _LINES_A_SECOND / min(cores, _MAX_USEFUL_CORES) / 60)
    return (
        f"It downloads {_size(kilobytes * 1_000)}, takes about {counted(minutes, 'minute')} "
        f"beyond that, and needs {_size(lines * _BYTES_A_LINE)} of disk."
    )


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"
