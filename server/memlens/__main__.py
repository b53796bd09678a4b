"""The program's start. It imports nothing slow, so that Ctrl-C is handled from the first."""

import gc
import os
import sys

# Objects made between two searches for garbage. At Python's 700, importing sets off hundreds.
_OBJECTS_PER_COLLECTION = 50_000


def run() -> None:
    """Run the command line, and leave with its exit status."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        from memlens.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError:  # not even a message about wrong usage could be written
        sys.exit(2)
    finally:
        # Python would turn any status into 120 on finding that it cannot flush a stream.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        gc.freeze()  # or Python would spend a tenth of a short run collecting garbage as it exits


if __name__ == "__main__":
    run()
