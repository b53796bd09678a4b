"""From a file or a notebook cell to its functions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.source import notebooks
from memlens.source.decoding import read_source
from memlens.source.lines import LineIndex
from memlens.syntax.definitions import Definition, update_definitions
from memlens.syntax.functions import Function, find_functions
from memlens.syntax.ignores import ignores_above
from memlens.syntax.languages import Language, detect_language, is_source
from memlens.syntax.parsing import Parsed, parse
from memlens.syntax.regions import Region


@dataclass(frozen=True)
class Outline:
    """One text and its functions, or the reason why it cannot be scored."""

    text: str
    language: Language | None = None
    functions: tuple[Function, ...] = ()
    problem: str | None = None
    cell: int | None = None
    narrowed_from: "Outline | None" = None
    earlier: str | None = None  # the file's text before the change that is being audited

    @property
    def whole(self) -> "Outline":
        """The same, with all of its functions."""
        return self.narrowed_from or self

    def narrowed(self, functions: Iterable[Function], earlier: str | None = None) -> "Outline":
        return replace(self, functions=tuple(functions), narrowed_from=self.whole, earlier=earlier)

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    def function_at(self, offset: int) -> Function | None:
        return next((f for f in reversed(self.functions) if f.start <= offset <= f.end), None)

    def region(self, name: str, first: int, last: int) -> Region:
        """Take these whole lines. Ignore comments above them, or their function, apply."""
        assert self.language
        start, end = self.lines.span(first - 1, last - 1)
        around = self.function_at(start)
        ignores = dict(around.ignores) if around and last <= around.end_line else {}
        ignores |= ignores_above(self.text, start, self.language.comment)
        mark = self.lines.span(first - 1, first - 1)
        return Region(name, self.language, self.text[start:end], start, mark, first, last, ignores)


@dataclass(frozen=True)
class Document:
    """What a detector examines: a file or a notebook's cell. An unsaved one has no path."""

    path: Path | None
    outline: Outline

    def only(self, function: Function) -> "Document":
        return Document(self.path, self.outline.narrowed([function]))


class Outliner:
    """Outlines successive versions of one file or cell, editing the tree of the one before."""

    def __init__(self, filename: str, editor_id: str = "", *, is_cell: bool = False) -> None:
        self._filename, self._editor_id, self._is_cell = filename, editor_id, is_cell
        self._parsed: Parsed | None = None
        self._definitions: list[Definition] = []

    def outline(self, text: str) -> Outline:
        if self._is_cell:
            language_id = notebooks.cell_language(self._editor_id, text)
            language = detect_language("", text, language_id)
            problem = f"a {language_id} cell, which is not a language that memlens reads"
        else:
            language = detect_language(self._filename, text, self._editor_id)
            problem = "not in a language that memlens reads"
        if language is None:
            return Outline(text, problem=problem)
        code = notebooks.without_magics(text, language.comment) if self._is_cell else text
        try:
            self._parsed = parse(language, code, self._parsed)
        except Unscorable as error:
            return Outline(text, language, problem=str(error))
        self._definitions = update_definitions(self._parsed, self._definitions)
        functions = find_functions(self._parsed, self._definitions)
        if code != text:  # the masked text serves the parser alone
            functions = [replace(f, text=text[f.start : f.end]) for f in functions]
        return Outline(text, language, tuple(functions))


def is_auditable(filename: str) -> bool:
    return is_source(filename) or notebooks.is_notebook(filename)


def read_outlines(path: Path) -> list[Outline]:
    """One outline for a source file, and one for each code cell of a notebook."""
    try:
        if not notebooks.is_notebook(path.name):
            return [Outliner(path.name).outline(read_source(path))]
        cells = notebooks.read_code_cells(path)
    except Unscorable as error:
        return [Outline("", problem=str(error))]
    return [
        replace(Outliner("", cell.language_id, is_cell=True).outline(cell.text), cell=cell.number)
        for cell in cells
    ]


def still_holds(path: Path, outlines: Sequence[Outline]) -> bool:
    """Whether the file has the texts of these outlines. It is not parsed."""
    try:
        if notebooks.is_notebook(path.name):
            cells = [(c.number, c.text) for c in notebooks.read_code_cells(path) if c.text]
            return cells == [(outline.cell, outline.text) for outline in outlines if outline.text]
        return [read_source(path)] == [outline.text for outline in outlines]
    except Unscorable:
        return not any(outline.text for outline in outlines)
