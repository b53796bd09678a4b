"""Adding a shipped list of sources: saying first what that costs."""

import math

from memlens.cli.terminal import tell
from memlens.packages.starter import LINES, starter_projects

# For estimates: how many lines one slow core indexes in a second.
_LINES_A_SECOND = 50_000
# For estimates: the disk space that an indexed line takes.
_BYTES_A_LINE = 25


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
