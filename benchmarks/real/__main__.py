"""Run the benchmarks on real projects, or those named. Each audit is kept, so a run resumes."""

import sys
from collections.abc import Callable, Iterator

from benchmarks.real import accuracy, documents, peers, speed

_PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "copies": lambda: accuracy.copies("test"),
    "declared": lambda: accuracy.declarations("test"),
    "documents": documents.report,
    "peers": peers.report,
    "speed": speed.report,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or _PARTS:
        parts = accuracy.copies("tuning") if name == "tuning" else _PARTS[name]()
        print(f"## {name}\n", *parts, sep="\n", flush=True)
