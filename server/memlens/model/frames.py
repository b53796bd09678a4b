"""The wire between memlens and its model host: msgpack maps, one to a message."""

from enum import IntEnum
from multiprocessing.connection import Connection
from typing import Any

import msgpack

Frame = dict[str, Any]


class Urgency(IntEnum):
    """The lowest number goes first, whichever client it comes from."""

    EDIT = 0  # the function under the cursor
    WAITING = 1  # other things that somebody is looking at
    BACKGROUND = 2


def send(connection: Connection, frame: Frame) -> None:
    connection.send_bytes(msgpack.packb(frame, use_single_float=True))


def receive(connection: Connection) -> Frame:
    """Never `Connection.recv`, which unpickles."""
    frame: Frame = msgpack.unpackb(connection.recv_bytes())
    return frame
