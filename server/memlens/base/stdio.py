"""Keeping a protocol's streams away from libraries that print."""

import os
import sys
from typing import BinaryIO


def claim_standard_streams(*, buffered: bool) -> tuple[BinaryIO, BinaryIO]:
    """Take private copies of stdin and stdout. Whatever writes to descriptor 1 reaches stderr."""
    sys.stdout.flush()
    buffering = -1 if buffered else 0
    streams = os.fdopen(os.dup(0), "rb", buffering), os.fdopen(os.dup(1), "wb", buffering)
    os.dup2(2, 1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return streams
