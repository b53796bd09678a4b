"""Run the benchmarks of the hook, or those named. A replay resumes."""

import sys

from benchmarks.agents import replay, speed

_PARTS = {"speed": speed.report, "replay": replay.report}

if __name__ == "__main__":
    for name in sys.argv[1:] or _PARTS:
        print(f"## {name}\n", *_PARTS[name](), sep="\n", flush=True)
