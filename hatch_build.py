"""The build step that compiles ScanCode's licence data into the tables that memlens ships."""

import hashlib
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_DATA_VERSION = "33.0.0"  # of ScanCode's licensedcode-data
_COMPILER = ("compiling.py", "rulebook.py", "words.py")
_PACKAGE = Path(__file__).parent / "server/memlens/licences"
_STAMP = _PACKAGE / "tables/MADE-FROM"


class LicenceTables(BuildHookInterface):  # type: ignore[misc]
    """Writes them into the source tree, where an editable install finds them too."""

    def dependencies(self) -> list[str]:
        """The data has tens of thousands of files, so it is installed only if it will be read."""
        if _are_current():
            return []
        return [f"licensedcode-data=={_DATA_VERSION}", "numpy>=1.26", "pyyaml>=6"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if _are_current():
            return
        sys.path.insert(0, str(Path(self.root, "server")))
        from memlens.licences.compiling import compile_tables

        data = distribution("licensedcode-data")
        compile_tables(Path(str(data.locate_file("licensedcode/data"))), _STAMP.parent)
        _STAMP.write_text(_made_from(data.version))


def _are_current() -> bool:
    return _STAMP.exists() and _STAMP.read_text() == _made_from(_DATA_VERSION)


def _made_from(data_version: str) -> str:
    code = b"".join((_PACKAGE / name).read_bytes() for name in _COMPILER)
    return f"{data_version} {hashlib.sha256(code).hexdigest()}\n"
