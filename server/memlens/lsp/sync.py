"""Notifications that open, change, save and close documents and notebooks."""

from collections.abc import Iterable

from lsprotocol import types

from memlens.lsp.session import Session
from memlens.lsp.uris import file_key


def did_open(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    session.close([params.text_document.uri])  # a client may open one twice
    session.opened(session.documents.open(params.text_document))


def did_change(
    session: Session,
    params: types.DidChangeTextDocumentParams | types.NotebookDocumentCellContentChanges,
) -> None:
    if isinstance(params, types.DidChangeTextDocumentParams):
        identifier, changes = params.text_document, params.content_changes
    else:
        identifier, changes = params.document, params.changes
    if document := session.documents.get(identifier.uri):
        document.change(identifier.version, changes, session.editor.encoding)
        session.edited(document)


async def did_save(session: Session, params: types.DidSaveTextDocumentParams) -> None:
    if document := await session.document(params.text_document.uri):
        session.regenerations.saved(document)


def did_save_notebook(session: Session, params: types.DidSaveNotebookDocumentParams) -> None:
    for cell in session.documents.of_file(file_key(params.notebook_document.uri)):
        session.regenerations.saved(cell)


def did_close(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    session.close([params.text_document.uri])


def did_open_notebook(session: Session, params: types.DidOpenNotebookDocumentParams) -> None:
    uri = params.notebook_document.uri
    session.documents.cell_order(uri)[:] = [
        cell.document for cell in params.notebook_document.cells
    ]
    for cell in [session.documents.open(item, uri) for item in _code(params.cell_text_documents)]:
        session.opened(cell)


def did_change_notebook(session: Session, params: types.DidChangeNotebookDocumentParams) -> None:
    uri, cells = params.notebook_document.uri, params.change.cells
    if cells is None:
        return
    if structure := cells.structure:
        splice = structure.array
        added = [cell.document for cell in splice.cells or ()]
        # A cell that changes its language is closed and opened again under the same URI.
        session.close([cell.uri for cell in structure.did_close or ()])
        session.documents.cell_order(uri)[splice.start : splice.start + splice.delete_count] = added
        for item in _code(structure.did_open or ()):
            session.opened(session.documents.open(item, uri))
        session.audited.update([file_key(uri)])
    for change in cells.text_content or ():
        did_change(session, change)


def did_close_notebook(session: Session, params: types.DidCloseNotebookDocumentParams) -> None:
    uri = params.notebook_document.uri
    session.close([cell.uri for cell in session.documents if cell.file == file_key(uri)], uri)


def _code(cells: Iterable[types.TextDocumentItem]) -> list[types.TextDocumentItem]:
    return [cell for cell in cells if cell.language_id not in ("markdown", "raw")]
