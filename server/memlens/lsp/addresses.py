"""How a command's argument names a document, and a place in it."""

from collections.abc import Sequence
from typing import Any, TypeVar

from memlens.base.errors import MemlensError
from memlens.lsp.documents import OpenDocument
from memlens.lsp.session import Session
from memlens.lsp.uris import path_of
from memlens.syntax.functions import Function
from memlens.syntax.regions import Region

R = TypeVar("R", bound=Region)


def uri_in(argument: dict[str, Any]) -> str:
    if not isinstance(uri := argument.get("uri"), str):
        raise MemlensError("This command needs the `uri` of an open document.")
    return uri


def open_document(session: Session, argument: dict[str, Any]) -> OpenDocument:
    if document := session.documents.get(uri := uri_in(argument)):
        return document
    name = path.name if (path := path_of(uri)) else "This text"
    raise MemlensError(f"{name} is not open as code. Put the cursor in a source file first.")


def named(region: Region) -> dict[str, Any]:
    """Give an address that outlives edits."""
    return {"name": region.name, "line": region.start_line - 1}


def addressed(argument: dict[str, Any], regions: Sequence[R]) -> R:
    if "name" in argument:
        line = near if isinstance(near := argument.get("line"), int) else 0
        alike = [region for region in regions if region.name == argument["name"]]
        # A block's name is one of its lines, which an edit may change.
        alike = alike or [
            r
            for r in regions
            if not isinstance(r, Function) and r.start_line <= line + 1 <= r.end_line
        ]
        if not alike:
            raise MemlensError(f"{argument['name']} is no longer in this file.")
        return min(alike, key=lambda region: abs(region.start_line - 1 - line))
    for region in regions:
        is_on_line = argument.get("line") in range(region.start_line - 1, region.end_line)
        if is_on_line or region.fingerprint == argument.get("fingerprint"):
            return region
    if "line" in argument:
        raise MemlensError("There is no function on this line.")
    raise MemlensError("That function has changed, and will be checked again.")
