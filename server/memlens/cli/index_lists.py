"""Adding a shipped list of sources: saying first what that costs."""

import math
import sys

import click

from memlens.cli.terminal import tell
from memlens.packages.popular import popular_packages
from memlens.packages.starter import LINES, starter_projects

# For estimates: how many lines one slow core indexes in a second.
_LINES_A_SECOND = 50_000
# For estimates: the disk space that an indexed line takes.
_BYTES_A_LINE = 33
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
    minutes = math.ceil(LINES / _LINES_A_SECOND / min(cores, 4) / 60)
    tell(
        f"The starter list has {len(projects)} projects. It downloads "
        f"{sum(p.kilobytes for p in projects) / 1e3:,.0f} MB, takes about {minutes} minutes "
        f"beyond that, and needs {LINES * _BYTES_A_LINE / 1e9:.1f} GB of disk. "
        "You can interrupt it, and run it again to go on."
    )
    return [project.source for project in projects]


def announce_popular(count: int, cores: int) -> list[str]:
    packages = popular_packages(count)
    tell(f"Adding {len(packages):,} packages of the popular list, on {cores} cores.")
    return [package.source for package in packages]
