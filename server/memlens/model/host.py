"""The child process in which models live. It ends as soon as its parent's pipe closes."""

import os
import queue
import signal
import threading
import traceback
from typing import BinaryIO

from memlens.errors import Interrupted, MemlensError
from memlens.model import frames
from memlens.stdio import claim_standard_streams


def _listen(stream: BinaryIO, requests: "queue.Queue[frames.Frame]", stop: threading.Event) -> None:
    try:
        for frame in frames.receive(stream):
            if frame["op"] == "interrupt":
                stop.set()
            else:
                stop.clear()
                requests.put(frame)
    finally:
        os._exit(0)  # in the middle of a forward pass, if need be


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    incoming, outgoing = claim_standard_streams(buffered=False)
    requests: queue.Queue[frames.Frame] = queue.Queue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(incoming, requests, stop), daemon=True).start()

    from memlens.model.engine.service import Engine  # only now may a library print

    def checkpoint() -> None:
        if stop.is_set():
            raise Interrupted

    engine = Engine(checkpoint)
    while True:
        request = requests.get()
        reply: frames.Frame
        try:
            reply = {"result": engine.answer(request)}
        except Interrupted:
            reply = {"interrupted": True}
        except MemlensError as error:
            reply = {"error": str(error)}
        except Exception as error:
            traceback.print_exc()
            summary = " ".join(str(error).split())[:400]
            reply = {"error": f"The model failed to run: {type(error).__name__}: {summary}"}
        frames.send(outgoing, reply)


if __name__ == "__main__":
    main()
