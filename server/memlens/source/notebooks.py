"""The code cells of a Jupyter notebook."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.source.decoding import normalize, read_source

# Outputs such as plots make a notebook far larger than its code.
MAX_NOTEBOOK_BYTES = 50_000_000

_MAGIC_LINE = re.compile(r"^([ \t]*)(?:%(?=[%A-Za-z])|!(?!=))", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_KERNEL_NAME = re.compile(r"^i?(python|c\+\+)[\d.]*$", re.IGNORECASE)  # ipython3, C++17
_PYTHON_MAGICS = {"time", "timeit", "capture", "prun", "debug", "python", "python3", "writefile"}


@dataclass(frozen=True)
class Cell:
    number: int  # counts from 1, over cells of every kind
    language_id: str
    text: str


def is_notebook(filename: str) -> bool:
    return filename.lower().endswith(".ipynb")


def read_code_cells(path: Path) -> list[Cell]:
    notebook = read_source(path, MAX_NOTEBOOK_BYTES)
    if not notebook.strip():  # as an editor makes it
        return []
    try:
        content = json.loads(notebook)
        about = content.get("metadata", {})
        language = about.get("kernelspec", {}).get("language")
        language = language or about.get("language_info", {}).get("name") or "python"
        return [
            Cell(
                number,
                str(cell.get("metadata", {}).get("vscode", {}).get("languageId", language)),
                normalize("".join(cell["source"])),
            )
            for number, cell in enumerate(content["cells"], start=1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Unscorable(f"not a Jupyter notebook of format 4: {error!r:.80}") from error


def cell_language(language_id: str, text: str) -> str:
    """A first line such as %%bash or %%javascript overrides the kernel's language."""
    magic = _CELL_MAGIC.match(text)
    if magic and magic[1] not in _PYTHON_MAGICS:
        return {"js": "javascript"}.get(magic[1], magic[1])
    return _KERNEL_NAME.sub(r"\1", language_id)


def without_magics(text: str, comment: str) -> str:
    """Turn `%time` and `!ls` lines into comments, and move no character."""
    if comment == "#":
        return _MAGIC_LINE.sub(r"\1#", text)
    return re.sub(r"\A(\s*)%%", rf"\1{comment}", text)
