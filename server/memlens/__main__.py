"""The program's start. It imports nothing slow, so that Ctrl-C is handled from the first."""

import os
import sys


def run() -> None:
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


if __name__ == "__main__":
    run()
