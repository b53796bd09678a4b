"""Filling in a page's template, which escapes every value. The page's own policy backs that."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode

from memlens.base.version import __version__
from memlens.base.wording import counted, place, visible
from memlens.source.secrets import masked

FOLDER = Path(__file__).with_name("html")
_QUOTED_CODE = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Outcome:
    """The verdict that a page leads with."""

    tone: Literal["stop", "caution", "calm"]
    headline: str
    sentences: Sequence[str]


def render_page(template: str, script: str | None = None, **values: Any) -> str:
    """`script` names the file of the only script that the page may run."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # slow to import
    from markupsafe import Markup, escape

    def shown(value: object) -> object:
        """No value can hide or reorder text, whether or not its template thinks of that."""
        return value if isinstance(value, Markup) else visible(str(value))

    def prose(sentence: str) -> Markup:
        """Set as code what one of our own sentences has in backticks."""
        return Markup(_QUOTED_CODE.sub(r"<code>\1</code>", str(escape(visible(sentence)))))

    def query(values: Mapping[str, str]) -> str:
        """Spell each value as the page does, so that a link's filter finds it."""
        return urlencode({name: visible(value) for name, value in values.items()})

    templates = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        finalize=shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"prose": prose, "counted": counted, "masked": masked, "query": query}
    templates.globals |= {"place": place, "version": __version__}
    code = (FOLDER / script).read_text(encoding="utf-8") if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    page = templates.get_template(template).render(script=Markup(code), digest=digest, **values)
    return page + "\n"
