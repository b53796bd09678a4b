"""Places as they are typed: FILE:LINE, and FILE:cell3:LINE in a notebook."""

import re
from collections.abc import Sequence
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.syntax.outline import Document, read_outlines
from memlens.syntax.regions import Region

LOCATION = re.compile(r"(.+?)(?::cell(\d+))?:(\d+):?", re.DOTALL)


def paths_of(places: Sequence[str]) -> list[Path]:
    """Give the file or folder of each place, which is a path or FILE:LINE."""
    paths = []
    for place in places:
        if not place:  # as from a variable that is unset, and Path takes it for this folder
            raise MemlensError("A place is empty. Write . for the current folder.")
        location = LOCATION.fullmatch(place)
        paths.append(Path(location[1] if location and not Path(place).exists() else place))
        if not paths[-1].exists():
            hint = " A place is a path, or like src/app.py:12." if ":" in paths[-1].name else ""
            raise MemlensError(f"{place} does not exist.{hint}")
    return paths


def located(location: str) -> tuple[Path, Document, int]:
    """Read the document at a place, and give the line."""
    match = LOCATION.fullmatch(location)
    if match is None:
        raise MemlensError(f"{location!r} is not a place like src/app.py:12.")
    path, cell = Path(match[1]), int(match[2]) if match[2] else None
    outlines = read_outlines(path)
    outline = next((o for o in outlines if o.cell == cell or (o.problem and not o.cell)), None)
    if outline is None:
        cells = ", ".join(str(o.cell) for o in outlines if o.cell and o.units)
        hint = f" Write FILE:cellN:LINE; functions are in cells {cells}." if cells else ""
        raise MemlensError(f"{path} has no such code cell.{hint}")
    return path, Document(path, outline), int(match[3])


def has(region: Region, line: int) -> bool:
    return region.start_line <= line <= region.end_line
