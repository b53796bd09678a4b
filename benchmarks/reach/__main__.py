"""Run the benchmarks of the index's reach, or those named. The large index takes about an hour."""

import sys
from collections.abc import Callable, Iterator

from benchmarks.reach import cited, languages, large, precision, serving

_PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "large": large.report,
    "precision": precision.report,
    "speed": precision.speed,
    "cited": cited.report,
    "languages": languages.report,
    "serving": serving.report,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or _PARTS:
        print(f"## {name}\n", *_PARTS[name](), sep="\n", flush=True)
