"""The scripts inside an HTML page, or a Vue or Svelte component."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlens.source.decoding import normalize
from memlens.source.own_reports import is_own_script

_SCRIPT = re.compile(
    r"<!--.*?(?:-->|\Z)|<script\b((?:[^>\"']|\"[^\"]*\"|'[^']*')*+)>(.*?)(?:</script\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""(?:^|\s)(?:type|lang)\s*=\s*["']?([\w/+-]+)""", re.IGNORECASE)
_TYPESCRIPT = {"ts": "typescript", "typescript": "typescript", "tsx": "tsx"}
_JAVASCRIPT = {"", "module", "js", "jsx", "javascript", "babel", "ecmascript"}
# A report with tens of thousands of findings is smaller.
_MAX_REPORT_BYTES = 200_000_000
# Within its first bytes. It only spares other pages from being read.
_REPORT_TITLE = b"<title>memlens audit"


class Scripts(NamedTuple):
    language_id: str
    spans: tuple[tuple[int, int], ...]


def is_markup(filename: str) -> bool:
    return filename.lower().endswith((".html", ".htm", ".xhtml", ".vue", ".svelte"))


def find_scripts(text: str) -> Scripts:
    """Data, templates, commented-out scripts and the script of memlens's report are left out."""
    language_id, spans = "javascript", []
    for match in _SCRIPT.finditer(text):
        named = _ATTRIBUTE.search(match[1] or "")
        kind = named[1].lower().rpartition("/")[2] if named else ""
        is_code = kind in _JAVASCRIPT or kind in _TYPESCRIPT
        if is_code and match[2] and match[2].strip() and not is_own_script(match[2]):
            language_id = _TYPESCRIPT.get(kind, language_id)
            spans.append(match.span(2))
    return Scripts(language_id, tuple(spans))


def is_own_report(path: Path) -> bool:
    """Whether a file is a page that memlens wrote, and has no code but memlens's own."""
    with suppress(OSError):
        if is_markup(path.name) and path.is_file() and path.stat().st_size <= _MAX_REPORT_BYTES:
            with path.open("rb") as file:
                if _REPORT_TITLE not in file.read(1_000):
                    return False
            text = normalize(path.read_text(encoding="utf-8", errors="replace"))
            # With a NUL, a part of it may be in an encoding in which no script would be seen.
            return "\0" not in text and not find_scripts(text).spans
    return False


def only(text: str, spans: tuple[tuple[int, int], ...]) -> str:
    """Blank all else, and move no character."""
    parts, taken = list[str](), 0
    for start, end in (*spans, (len(text), len(text))):
        parts += re.sub(".", " ", text[taken:start]), text[start:end]
        taken = end
    return "".join(parts)
