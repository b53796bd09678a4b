"""The names of the files that state licences. An index keeps these beside a source's code."""

import re

from memlens.source.manifests import states_a_licence
from memlens.syntax.languages import detect_language

REUSE_TOML = "REUSE.toml"
DEP5 = ".reuse/dep5"
SIDECAR_SUFFIX = ".license"
PLAIN_LICENCE_FILE = re.compile(r"(?i)(licen[cs]e|copying)(\.(txt|md|rst|markdown))?")
CREDITS_FILE = re.compile(r"NOTICE(\.txt|\.md)?")  # which Apache-2.0 has its users pass on
README = re.compile(r"(?i)readme([.-]\w+)*")
_LICENCE_FILE = re.compile(
    r"(?i)(?:[\w.-]+[._-])?(?:(?:un)?licen[cs](?:e|ing)|copying|copyright)[\w.+-]*"
)
# Terms under another name, such as EULA.txt or gpl-3.0.txt.
OTHER_TERMS = re.compile(
    r"(?i)(?:[\w.-]+[._-])?(?:eula|terms|legal|[al]?gpl(?:-?v?\d(?:\.\d)?)?)(?:\.(?:txt|md|rst))?"
)
# In LICENSE.PHP or COPYING.lua, what looks like an extension says whose licence it is.
_NAMED_LICENCE = re.compile(r"(?:LICEN[CS]E|COPYING)\.\w+")
_VENDOR_LIST = re.compile(r"(?i)vendor(ed)?\.txt")  # gives the versions of vendored packages


def is_licence_file(name: str) -> bool:
    """Whether it may give the licence of its folder."""
    return bool(_LICENCE_FILE.fullmatch(name)) and not _is_code(name)


def _is_code(name: str) -> bool:
    language = detect_language(name, "")
    return language is not None and bool(language.grammar or not _NAMED_LICENCE.fullmatch(name))


def is_notice(path: str) -> bool:
    """Whether licence reading may need this file, which is no code."""
    *folders, name = path.split("/")
    if _is_code(name):
        return False
    if name == REUSE_TOML or path.endswith(DEP5) or folders[-1:] == ["LICENSES"]:
        return True
    patterns = _LICENCE_FILE, OTHER_TERMS, CREDITS_FILE, README, _VENDOR_LIST
    return states_a_licence(name) or any(pattern.fullmatch(name) for pattern in patterns)
