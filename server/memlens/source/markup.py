"""The scripts inside an HTML page, or a Vue or Svelte component."""

import re
from typing import NamedTuple

_SCRIPT = re.compile(
    r"<!--.*?(?:-->|\Z)|<script\b((?:[^>\"']|\"[^\"]*\"|'[^']*')*+)>(.*?)(?:</script\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""(?:^|\s)(?:type|lang)\s*=\s*["']?([\w/+-]+)""", re.IGNORECASE)
_TYPESCRIPT = {"ts": "typescript", "typescript": "typescript", "tsx": "tsx"}
_JAVASCRIPT = {"", "module", "js", "jsx", "javascript", "babel", "ecmascript"}


class Scripts(NamedTuple):
    language_id: str
    spans: tuple[tuple[int, int], ...]


def is_markup(filename: str) -> bool:
    return filename.lower().endswith((".html", ".htm", ".xhtml", ".vue", ".svelte"))


def find_scripts(text: str) -> Scripts:
    """Data, templates and commented-out scripts are left out."""
    language_id, spans = "javascript", []
    for match in _SCRIPT.finditer(text):
        named = _ATTRIBUTE.search(match[1] or "")
        kind = named[1].lower().rpartition("/")[2] if named else ""
        if match[2] and match[2].strip() and (kind in _JAVASCRIPT or kind in _TYPESCRIPT):
            language_id = _TYPESCRIPT.get(kind, language_id)
            spans.append(match.span(2))
    return Scripts(language_id, tuple(spans))


def only(text: str, spans: tuple[tuple[int, int], ...]) -> str:
    """Blank all else, and move no character."""
    parts, taken = list[str](), 0
    for start, end in (*spans, (len(text), len(text))):
        parts += re.sub(".", " ", text[taken:start]), text[start:end]
        taken = end
    return "".join(parts)
