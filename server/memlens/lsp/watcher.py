"""Following the disk. Few files matter, so they are polled, and no client has to watch them."""

import asyncio
import os
from pathlib import Path

from lsprotocol import types

from memlens.base.storage import file_stamp
from memlens.detectors.membership.places import probe_path
from memlens.detectors.membership.store import user_path
from memlens.lsp.session import Session
from memlens.lsp.uris import file_key

_POLL_SECONDS = 2


class Watcher:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settings = self._settings_stamps()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self.look()

    def files_changed(self, params: types.DidChangeWatchedFilesParams) -> None:
        """A deleted or renamed folder is reported without the files in it."""
        keys = {file_key(change.uri) for change in params.changes}
        folders = tuple(key + os.sep for key in keys)
        audited = self._session.audited
        audited.check([key for key in audited.keys if key in keys or key.startswith(folders)])
        audited.stirred.set()
        self.look()

    def look(self) -> None:
        session = self._session
        tracer = session.runtime.tracer
        if tracer and not tracer.models.is_current:
            session.runtime.restart()
        if (settings := self._settings_stamps()) != self._settings:
            self._settings = settings
            session.runtime.configure()
        session.runtime.indexes.look()
        if not session.runtime.environment.baselines.is_current:
            session.reread_baselines()
        session.audited.check(session.audited.with_findings())

    def _settings_stamps(self) -> dict[Path, object]:
        session = self._session
        folders = {*session.editor.folders, *(d.path.parent for d in session.documents if d.path)}
        files = session.preferences.files(folders)
        if tracer := session.runtime.tracer:
            files += [
                user_path(tracer.models.identities),
                probe_path(tracer.models.target.identity),
            ]
        return {path: stamp for path in files if (stamp := file_stamp(path))}
