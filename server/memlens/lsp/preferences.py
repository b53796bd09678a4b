"""Settings as an editor gives them, on top of the server's flags and the settings files."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.storage import config_dir
from memlens.config.extending import extended_by
from memlens.config.servers import names_a_server
from memlens.config.settings import (
    FILENAME,
    NAMES,
    WHO_NAMES_A_SERVER,
    Settings,
    load_settings,
    project_file,
)

_log = logging.getLogger(__name__)


class Preferences:
    def __init__(self, flags: dict[str, Any], initialization_options: Any) -> None:
        self._flags = flags
        self._initial = _ours(initialization_options)
        self._changed: dict[str, Any] = {}

    @property
    def ask_to_download(self) -> bool:
        return bool(self._initial.get("askToDownload", True))

    @property
    def starts_paused(self) -> bool:
        return bool(self._initial.get("paused"))

    def update(self, settings: Any) -> None:
        self._changed = _ours(settings)

    def load(self, folder: Path | None) -> Settings:
        """A workspace that is not trusted has no say."""
        editor = self._initial | self._changed
        # Editors mix a workspace's settings into those that they send later.
        if names_a_server(index := editor.get("index")) and index != self._initial.get("index"):
            raise MemlensError(
                "Editor settings: `index` names a server, which a workspace cannot do. "
                f"{WHO_NAMES_A_SERVER}"
            )
        given = {name: editor[name] for name in NAMES if editor.get(name) not in (None, "", [])}
        settings = load_settings(
            folder if self._is_trusted else None, self._flags | given, "Editor settings"
        )
        return settings if self._is_trusted else replace(settings, execute=False)

    def files(self, folders: Iterable[Path]) -> list[Path]:
        """List the settings files that bear on these folders."""
        found = map(project_file, folders) if self._is_trusted else ()
        files = dict.fromkeys([config_dir() / FILENAME, *filter(None, found)])
        return [*files, *(path for file in files for path in extended_by(file, file))]

    @property
    def _is_trusted(self) -> bool:
        return bool((self._initial | self._changed).get("trusted", True))


def _ours(settings: Any) -> dict[str, Any]:
    """Clients differ on whether they wrap settings in their section's name."""
    if isinstance(settings, dict) and isinstance(settings.get("memlens"), dict):
        settings = settings["memlens"]
    if not isinstance(settings, dict):
        return {}
    if unknown := settings.keys() - {*NAMES, "trusted", "askToDownload", "paused"}:
        _log.warning("Ignoring unknown settings: %s", ", ".join(sorted(unknown)))
    return dict(settings)
