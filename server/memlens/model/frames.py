"""The wire between memlens and its model host: a stream of msgpack maps."""

from collections.abc import Iterator
from typing import IO, Any

import msgpack

Frame = dict[str, Any]


def send(stream: IO[bytes], frame: Frame) -> None:
    pending = memoryview(msgpack.packb(frame, use_single_float=True))
    while pending:  # an unbuffered pipe may take part of a write
        pending = pending[stream.write(pending) :]


def receive(stream: IO[bytes]) -> Iterator[Frame]:
    """The stream must be unbuffered, so that a read returns what has arrived."""
    unpacker = msgpack.Unpacker(max_buffer_size=2**30)
    while data := stream.read(1 << 16):
        unpacker.feed(data)
        yield from unpacker
