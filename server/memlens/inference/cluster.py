"""A Ray cluster in the place of the local host. Its machines need no disk in common with ours."""

import logging
import os
import queue
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.extras import require_extra
from memlens.inference.address import build
from memlens.inference.messages import Answer, Request
from memlens.inference.worker import Worker
from memlens.models import folders

_CHUNK_BYTES = 32_000_000
_MAX_ROUNDS = 3  # of hiring workers, with no answer between
_PATIENCE_SECONDS = 300  # for the cluster to find room for a first worker
_log = logging.getLogger(__name__)

_Job = tuple[Request, Future[Answer[Any]]]


class Cluster:
    """A backend in which each worker takes requests from one queue. A dead one's goes back."""

    is_parallel = True

    def __init__(self, address: str, device: str, threads: int) -> None:
        self.threads, self._closed = threads, False
        self.place, self._device = f"ray {address}", device
        self._ray = connect(address)
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._drivers: list[threading.Thread] = []
        self._ready: set[threading.Thread] = set()
        self._refused: set[Future[Any]] = set()
        self._rounds, self._last_loss = 0, ""

    def ask_each(self, requests: Iterable[Request]) -> Iterator[Answer[Any]]:
        jobs: list[_Job] = [(request, Future()) for request in requests]
        for job in jobs:
            self._jobs.put(job)
        for _, answer in jobs:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not answer.done():
                is_whole = self._drivers and all(driver.is_alive() for driver in self._drivers)
                if not self._ready and not is_whole:
                    self._hire()
                if self._ready:
                    deadline = time.monotonic() + _PATIENCE_SECONDS
                elif time.monotonic() > deadline:
                    raise MemlensError(
                        f"The Ray cluster found no room for a worker in {_PATIENCE_SECONDS} s. "
                        "See `ray status`, or ask for fewer cores with --threads."
                    )
                wait([answer], timeout=1)
            yield answer.result()

    def release(self) -> None:
        """Do nothing: the workers keep their models until `close`."""

    def close(self) -> None:
        self._closed = True
        for _ in self._drivers:
            self._jobs.put(None)
        self._ray.shutdown()

    def _hire(self) -> None:
        """A worker for each GPU, or else for each machine."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [node for node in self._ray.nodes() if node["Alive"]]
        has_gpus = self._device != "cpu" and any(node["Resources"].get("GPU") for node in nodes)
        kind = "GPU" if has_gpus else "CPU"
        nodes = [node for node in nodes if node["Resources"].get(kind, 0) >= 1]
        self._rounds += 1
        if not nodes or self._rounds > _MAX_ROUNDS:
            raise MemlensError(
                f"The Ray cluster has no worker left{self._last_loss}. Each machine needs a core "
                "or a GPU, and this memlens. Run this again to go on from the cache."
            )
        self._drivers = []
        for node in nodes:
            count = int(node["Resources"][kind])
            here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            needs = {"num_gpus": 1} if has_gpus else {"num_cpus": min(self.threads or count, count)}
            hire = self._ray.remote(Worker).options(scheduling_strategy=here, **needs).remote
            for _ in range(count if has_gpus else 1):
                given = hire(self.threads), node["NodeManagerAddress"]
                self._drivers.append(threading.Thread(target=self._drive, args=given, daemon=True))
                self._drivers[-1].start()

    def _drive(self, worker: Any, machine: str) -> None:
        job: _Job | None = None
        sent: dict[str, str] = {}
        try:
            if tuple(self._ray.get(worker.release.remote())) != build()[:2]:
                raise MemlensError("it has another version of memlens")
            self._ready.add(threading.current_thread())
            while (job := self._jobs.get()) and not self._closed:
                request, answer = job
                if spec := request.model:
                    folder = self._send(worker, spec.folder, sent)
                    adapter = spec.adapter and self._send(worker, spec.adapter, sent)
                    request = replace(request, model=replace(spec, folder=folder, adapter=adapter))
                result, error = self._ray.get(worker.ask.remote(request))
                if error is None:
                    answer.set_result(result)
                    self._rounds = 0
                elif answer in self._refused:  # on two workers, so it is the request's fault
                    answer.set_exception(MemlensError(error))
                else:
                    self._refused.add(answer)
                    raise MemlensError(error)
        except Exception as error:  # whatever is wrong with one machine, the others may go on
            cause = str(error).strip().rpartition("\n")[2].rstrip(".")
            self._last_loss = f" (the last, on {machine}: {cause})"
            if job:
                self._jobs.put(job)
            if not self._closed:
                _log.warning("Going on without a worker on %s: %s", machine, cause)
        finally:
            self._ready.discard(threading.current_thread())

    def _send(self, worker: Any, folder: str, sent: dict[str, str]) -> str:
        """Where the worker keeps this model. It is sent once, and stays in that machine's cache."""
        if folder not in sent:
            fingerprint = folders.fingerprint(Path(folder))
            if (place := self._ray.get(worker.find.remote(fingerprint))) is None:
                for path in folders.model_files(Path(folder)):
                    with path.open("rb") as file:
                        while chunk := file.read(_CHUNK_BYTES):
                            self._ray.get(worker.append.remote(path.name, chunk))
                place = self._ray.get(worker.finish.remote(fingerprint))
            sent[folder] = place
        return sent[folder]


def connect(address: str) -> Any:
    """Join a running cluster. Ray would start one for "local", or for no address."""
    require_extra("ray", "--ray")
    if address != "auto":
        _require_listener(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise MemlensError(f"Cannot join the Ray cluster at {address}: {error}") from error
    return ray


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise MemlensError(
            f"--ray takes a running cluster's HOST:PORT, ray://HOST:PORT or auto, not {address!r}."
        ) from None
    except OSError as error:
        raise MemlensError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). memlens never "
            "starts one: use `ray start --head`."
        ) from None
