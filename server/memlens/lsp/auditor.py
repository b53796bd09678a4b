"""When the workspace audit runs: on request, and again once its results are outdated."""

import asyncio
import math
import time
from typing import Any

from lsprotocol import types

from memlens.base.errors import MemlensError
from memlens.lsp.session import Session
from memlens.lsp.workspace_audit import audit_workspace, why_no_audit

# Adding many sources changes the index again and again. A restart that closely follows another
# waits until nothing has changed for a while, which is longer than the watcher's round.
_CLOSELY_SECONDS = 10
_STEADY_SECONDS = 3


class Auditor:
    """Runs one audit at a time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._task: asyncio.Task[None] | None = None
        self._was_asked_for = False
        self._restarted_at = -math.inf

    async def run(self, token: types.ProgressToken | None) -> dict[str, Any]:
        """Audit because the user asks, which also ends a pause. Give the report."""
        if self._is_running and self._was_asked_for:
            raise MemlensError("An audit is already running.")
        session, editor = self._session, self._session.editor
        session.runtime.want()
        session.runtime.retry()
        session.runtime.pause(False)
        is_finished = await self._audit(token, was_asked_for=True)
        session.send_findings.now()
        report = session.audited.report()
        if is_finished and not editor.is_ours:
            skipped = f" {len(report['skipped'])} skipped." if report["skipped"] else ""
            whole = f" {report['workspace']['message']}" if report["workspace"] else ""
            editor.tell(f"{report['headline']}{skipped}{whole} {report['coverage']['message']}")
        return report

    async def clear(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self._session.audited.reset("none")

    async def keep_current(self) -> None:
        """Run an outdated audit again, as soon as that can be done."""
        session, runtime = self._session, self._session.runtime
        while True:
            await session.until(self._is_due)
            try:
                await self._audit(None, was_asked_for=False)
            except Exception as error:  # the next change is to be followed all the same
                runtime.search_failed(error)

    @property
    def _is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def _is_due(self) -> bool:
        runtime = self._session.runtime
        is_held = self._is_running or runtime.is_paused or why_no_audit(runtime)
        return self._session.audited.is_owed and not is_held

    async def _audit(self, token: types.ProgressToken | None, *, was_asked_for: bool) -> bool:
        """Take the place of any audit that is running. Say whether this one was finished."""
        earlier = self._task
        task = self._task = asyncio.create_task(self._until_done(earlier, token))
        self._was_asked_for = was_asked_for
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()  # if the request itself was cancelled
        self._session.refresh()
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    async def _until_done(
        self, earlier: asyncio.Task[None] | None, token: types.ProgressToken | None
    ) -> None:
        session, task = self._session, asyncio.current_task()
        assert task
        try:
            if earlier and earlier.cancel():
                await asyncio.wait([earlier])
            async with session.editor.activity("memlens audit", token, task.cancel) as progress:
                while True:
                    if session.audited.is_owed:
                        progress("Starting again", None)
                        await self._steady()
                    if await audit_workspace(session, progress):
                        return
        except asyncio.CancelledError:
            if session.audited.is_owed:
                session.audited.reset("cancelled")
            raise

    async def _steady(self) -> None:
        audited, seen = self._session.audited, None
        if time.monotonic() < self._restarted_at + _CLOSELY_SECONDS:
            while seen != audited.round:
                seen = audited.round
                await asyncio.sleep(_STEADY_SECONDS)
        self._restarted_at = time.monotonic()
