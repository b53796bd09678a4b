"""The build step that compiles ScanCode's licence data into the tables that memlens ships."""

import hashlib
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_COMPILER = ("compiling.py", "rulebook.py", "words.py")


class LicenceTables(BuildHookInterface):  # type: ignore[misc]
    """Writes them into the source tree, where an editable install finds them too."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source, data = Path(self.root, "server"), distribution("licensedcode-data")
        package = source / "memlens" / "licences"
        code = b"".join((package / name).read_bytes() for name in _COMPILER)
        made_from = f"{data.version} {hashlib.sha256(code).hexdigest()}\n"
        stamp = package / "tables" / "MADE-FROM"
        if stamp.exists() and stamp.read_text() == made_from:
            return
        sys.path.insert(0, str(source))
        from memlens.licences.compiling import compile_tables

        compile_tables(Path(str(data.locate_file("licensedcode/data"))), stamp.parent)
        stamp.write_text(made_from)
