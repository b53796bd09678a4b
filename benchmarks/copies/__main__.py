"""Run the copy benchmarks, or those named. Each result is kept, so a second run resumes."""

import sys
from collections.abc import Callable, Iterator

from benchmarks.copies import accuracy, credit, debian, peers, public, scancode, speed

_PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "recall": lambda: accuracy.recall("test"),
    "public": public.report,
    "credit": credit.report,
    "debian": lambda: debian.report("test"),
    "scancode": lambda: scancode.report("test"),
    "speed": speed.report,
    "peers": peers.report,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or _PARTS:
        print(f"## {name}\n", *_PARTS[name](), sep="\n", flush=True)
