"""Filling in a page's template, which escapes every value."""

from pathlib import Path
from typing import Any

from memlens.base.wording import visible

FOLDER = Path(__file__).with_name("html")


def render_page(template: str, **values: Any) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # slow to import

    templates = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["visible"] = visible
    return templates.get_template(template).render(**values) + "\n"
