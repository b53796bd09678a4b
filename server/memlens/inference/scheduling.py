"""Whose request has the models. Urgent work sets other work aside, and none of it is lost."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memlens.base.errors import Interrupted

_arrivals = itertools.count()


@dataclass(order=True)
class Ticket:
    urgency: int
    arrival: int = field(default_factory=lambda: next(_arrivals))
    is_cancelled: bool = field(default=False, compare=False)


class Scheduler:
    """Each request runs on a thread of its own, and one of them at a time is awake."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Ticket] = []
        self._holder: Ticket | None = None

    @contextmanager
    def turn(self, ticket: Ticket) -> Iterator[None]:
        try:
            with self._changed:
                self._wait(ticket)
            yield
        finally:
            with self._changed:
                if self._holder is ticket:
                    self._holder = None
                self._changed.notify_all()

    def checkpoint(self) -> None:
        """For the thread whose turn it is: stop if cancelled, or wait for more urgent work."""
        with self._changed:
            ticket = self._holder
            assert ticket is not None
            if ticket.is_cancelled or any(w.urgency < ticket.urgency for w in self._waiting):
                self._holder = None
                self._changed.notify_all()
                self._wait(ticket)

    def cancel(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.is_cancelled = True
            self._changed.notify_all()

    def _wait(self, ticket: Ticket) -> None:
        self._waiting.append(ticket)
        self._changed.wait_for(
            lambda: ticket.is_cancelled or (self._holder is None and min(self._waiting) is ticket)
        )
        self._waiting.remove(ticket)
        if ticket.is_cancelled:
            raise Interrupted
        self._holder = ticket
