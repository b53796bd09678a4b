"""Files that a source keeps only to test with. Many are another project's code."""

import re
from posixpath import basename

from memlens.index.store.store import File
from memlens.source.manifests import project_key
from memlens.source.vendoring import Vendored, split_version

# Nobody writes a longer file for a test. It was taken from somewhere.
_MAX_WRITTEN_LINES = 2_000
# A library's banner, with its name and version, stands within this many characters of the top.
_BANNER_CHARACTERS = 300

_FOLDER = re.compile(r"(?i)(?:^|/)_*(?:fixtures?|test[-_]?(?:data|files|fixtures))_*/")


def is_fixture(path: str) -> bool:
    return bool(_FOLDER.search(path))


def project_in_fixture(file: File) -> Vendored | None:
    """Name the library that a fixture is a copy of, if its name, banner or size shows one."""
    if file.row or not is_fixture(file.path):
        return None
    stem = re.sub(r"([.-]min)?\.\w+$", "", basename(file.path))
    (name, version), text = split_version(stem), file.read()
    banner = re.search(
        rf"(?i)\b{re.escape(name)}\b[^\n]{{0,40}}?\bv?(\d+\.\d+\.\d+)", text[:_BANNER_CHARACTERS]
    )
    is_taken = version or banner or text.count("\n") > _MAX_WRITTEN_LINES
    if not is_taken or project_key(name) in file.about.names:
        return None
    return Vendored(name, version or (banner[1] if banner else None), file.path, file.path)
