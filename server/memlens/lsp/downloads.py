"""Downloading models for an editor: with consent and progress, and able to pause or stop."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence

from memlens.base.errors import Interrupted, MemlensError
from memlens.base.progress import Progress, part_of
from memlens.config.catalog import Row
from memlens.lsp.editor import Editor
from memlens.lsp.tasks import in_thread
from memlens.models import hub
from memlens.models.inventory import NotDownloaded
from memlens.models.resolve import describe_download

TITLE = "memlens download"  # VS Code's client knows its progress by this
_DOWNLOAD = "Download"
_ASK_AGAIN = "Restart memlens to be asked again."
# A download stops or pauses between two pieces of this size.
_PIECE_BYTES = 256 * 1024
# A paused download keeps its unfinished file, and so the lock that another program may be waiting
# for. After this long it gives both up.
_MAX_HOLD_SECONDS = 600
_LOOK_SECONDS = 0.1


class Declined(MemlensError):
    """The user knows already, so no error is shown."""


class Downloads:
    """Asks before a download, and remembers the answer for a retry."""

    def __init__(self, editor: Editor, report: Progress, is_paused: Callable[[], bool]) -> None:
        self._editor, self._report, self._is_paused = editor, report, is_paused
        self._approved: list[Row] = []

    async def fetch(self, absent: NotDownloaded, *, may_ask: bool) -> bool:
        """Download these models. Give False if a long pause has ended that."""
        if any(row not in self._approved for row in absent.rows):
            await self._get_consent(absent, may_ask=may_ask)
        loop, stopped = asyncio.get_running_loop(), threading.Event()
        async with self._editor.activity(TITLE, cancel=lambda: work.cancel()) as show:

            def shown(activity: str, share: float | None) -> None:
                if not stopped.is_set():
                    show(activity if share is None else f"{activity}: {share:.0%}", share)
                    self._report(activity, share)

            def relay(activity: str, share: float | None) -> None:
                loop.call_soon_threadsafe(shown, activity, share)

            work = in_thread(_Transfer(absent.rows, relay, self._is_paused, stopped).run)
            try:
                await asyncio.wait([work])
            finally:
                stopped.set()
                work.cancel()
        if work.cancelled():
            self._approved.clear()
            raise Declined(f"The download was cancelled. {_ASK_AGAIN}")
        return work.result()

    async def _get_consent(self, absent: NotDownloaded, *, may_ask: bool) -> None:
        what = " and ".join(map(describe_download, absent.rows))
        if total := _total(absent.rows):
            what = f"{total}: {what}"
        self._report("Waiting for permission to download", None)
        answer = None
        if may_ask:
            question = f"Download {what}? Your code stays on this machine."
            answer = await self._editor.ask(question, [_DOWNLOAD, "Not now"], unable="")
        if answer == "":
            self._editor.tell(f"Downloading {what}.")
        elif answer != _DOWNLOAD:
            raise Declined(f"{absent} {_ASK_AGAIN}")
        self._approved += absent.rows


class _Transfer:
    """One download of some models, in its own thread."""

    def __init__(
        self,
        rows: Sequence[Row],
        progress: Progress,
        is_paused: Callable[[], bool],
        stopped: threading.Event,
    ) -> None:
        self._rows, self._progress = rows, progress
        self._is_paused, self._stopped = is_paused, stopped
        self._whole = ""  # where the present model stands among them all
        self._last: object = None

    def run(self) -> bool:
        """Say whether all are there."""
        from huggingface_hub import constants  # slow to import

        # Xet downloads in threads of its own, which nothing here could hold or stop.
        constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = True, _PIECE_BYTES
        rows, total = self._rows, _total(self._rows)
        sizes = [row.download_gb or 1 for row in rows] if total else [1.0] * len(rows)
        try:
            for number, row in enumerate(rows):
                if len(rows) > 1:
                    self._whole = f", model {number + 1} of {len(rows)}"
                    self._whole += f", {total}" if total else ""
                before, share = sum(sizes[:number]) / sum(sizes), sizes[number] / sum(sizes)
                folder = hub.download(row.id, row.revision, part_of(self._step, before, share))
                hub.pin(row.id, row.revision, folder.name)
        except (Interrupted, MemlensError):
            if not self._stopped.is_set():
                raise
            return False
        return True

    def _step(self, activity: str, share: float | None) -> None:
        if self._is_paused():
            self._show("Paused", share)
        deadline = time.monotonic() + _MAX_HOLD_SECONDS
        while self._is_paused() and not self._stopped.wait(_LOOK_SECONDS):
            if time.monotonic() > deadline:
                self._stopped.set()
        if self._stopped.is_set():
            raise Interrupted
        self._show(activity + self._whole, share)

    def _show(self, activity: str, share: float | None) -> None:
        if (shown := (activity, share and round(share, 2))) != self._last:
            self._last = shown
            self._progress(activity, share)


def _total(rows: Sequence[Row]) -> str | None:
    """Give the size of several downloads together, if each is known."""
    sizes = [row.download_gb for row in rows if row.download_gb]
    return f"{sum(sizes):.1f} GB in all" if len(sizes) == len(rows) > 1 else None
