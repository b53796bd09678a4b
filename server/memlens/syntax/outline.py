"""From a file or a notebook cell to its units: its functions, and the blocks between them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

from memlens.base.errors import Unscorable
from memlens.source import markup, notebooks
from memlens.source.decoding import MAX_SEARCHED_BYTES, read_source
from memlens.source.lines import LineIndex
from memlens.source.scope import is_tool_script
from memlens.syntax.blocks import Block, find_blocks
from memlens.syntax.definitions import Definition, update_definitions
from memlens.syntax.foreign import CONFIGURATION, Foreign, foreign_language, is_configuration
from memlens.syntax.functions import Function, find_functions
from memlens.syntax.ignores import ignores_above
from memlens.syntax.languages import Language, detect_language, is_source
from memlens.syntax.lexicons import blanked
from memlens.syntax.oversized import check_searchable, functions_past_limits
from memlens.syntax.parsing import Parsed, parse
from memlens.syntax.patterned_functions import patterned_functions
from memlens.syntax.regions import Region
from memlens.syntax.units import Unit

NOT_READ = "not in a language that memlens reads"


@dataclass(frozen=True)
class Outline:
    """One text and its units, or the reason why it cannot be scored.

    A text that cannot be scored is still searched for copies, unless it `is_lost`.
    """

    text: str
    language: Language | None = None
    functions: tuple[Function, ...] = ()
    problem: str | None = None
    cell: int | None = None
    narrowed_from: "Outline | None" = None
    earlier: str | None = None  # the file's text before the change that is being audited
    kept: Callable[[Unit], bool] | None = None  # by the narrowing
    scripts: tuple[tuple[int, int], ...] | None = None  # the spans that are code, in markup
    foreign: Foreign | None = None  # its language, if memlens does not read that
    is_lost: bool = False  # it is in a language that memlens reads, and cannot even be searched
    # Under a change, the texts that this one comes from, in each earlier version of its file.
    predecessors: "tuple[tuple[Outline, ...], ...]" = ()

    @property
    def is_searchable(self) -> bool:
        return self.language is not None and not self.is_lost

    @property
    def lacks_grammar(self) -> bool:
        """Whether it is searched in a language that no model reads."""
        return self.language is not None and not self.language.grammar and not self.is_lost

    @cached_property
    def searched_functions(self) -> Sequence[Function]:
        """All of its functions, even those that no model scores."""
        if self.narrowed_from:
            return self.narrowed_from.searched_functions
        if self.language and self.lacks_grammar:
            return patterned_functions(self.language, self.code)
        if self.problem and self.language and not self.is_lost:
            return functions_past_limits(self.language, self.code)
        return self.functions

    def unscored(self, reason: str) -> "Outline":
        """The same, for a model to pass over."""
        return replace(self, functions=(), problem=reason, narrowed_from=self.whole)

    @property
    def whole(self) -> "Outline":
        """The same, with all of its units."""
        return self.narrowed_from or self

    def narrowed(self, kept: Callable[[Unit], bool], earlier: str | None = None) -> "Outline":
        own = tuple(filter(kept, self.functions))
        return replace(self, functions=own, narrowed_from=self.whole, earlier=earlier, kept=kept)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        if self.problem or not self.language:
            return ()
        if self.narrowed_from:
            return tuple(filter(self.kept, self.narrowed_from.blocks))
        parts = ((0, len(self.text)),) if self.scripts is None else self.scripts
        return tuple(find_blocks(self.text, self.language, self.functions, parts))

    @cached_property
    def units(self) -> list[Unit]:
        return sorted((*self.blocks, *self.functions), key=lambda unit: unit.start)

    @property
    def code(self) -> str:
        """The text, with any markup and NULs blanked."""
        text = self.text.replace("\0", " ")
        return text if self.scripts is None else markup.only(text, self.scripts)

    @cached_property
    def code_lines(self) -> list[int]:
        """Number those that are neither blank nor only a comment. In a change, only new ones."""
        if self.foreign:
            code = self.foreign.without_comments(self.text)
        else:
            code = blanked(self.code, self.language.name) if self.language else self.code
        known = set(map(str.strip, (self.earlier or "").split("\n")))
        pairs = enumerate(zip(code.split("\n"), self.text.split("\n"), strict=True), start=1)
        return [n for n, (own, line) in pairs if own.strip() and line.strip() not in known]

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    def function_at(self, offset: int) -> Function | None:
        return next((f for f in reversed(self.functions) if f.start <= offset <= f.end), None)

    def unit_at(self, offset: int) -> Unit | None:
        """A short function gives way to the block that it is scored in."""
        return next(
            (b for b in self.blocks if b.start <= offset <= b.end), self.function_at(offset)
        )

    def region(self, name: str, first: int, last: int) -> Region:
        """Take these whole lines. Ignore comments above them, or their function, apply."""
        assert self.language
        start, end = self.lines.span(first - 1, last - 1)
        functions = reversed(self.searched_functions)
        around = next((f for f in functions if f.start <= start <= f.end), None)
        ignores = dict(around.ignores) if around and last <= around.end_line else {}
        ignores |= ignores_above(self.text, start, self.language.comment)
        mark = self.lines.span(first - 1, first - 1)
        return Region(name, self.language, self.text[start:end], start, mark, first, last, ignores)


@dataclass(frozen=True)
class Document:
    """What a detector examines: a file or a notebook's cell. An unsaved one has no path."""

    path: Path | None
    outline: Outline

    def only(self, unit: Unit) -> "Document":
        return Document(self.path, self.outline.narrowed(lambda other: other is unit))


class Outliner:
    """Outlines successive versions of one file or cell, editing the tree of the one before."""

    def __init__(self, filename: str, editor_id: str = "", *, is_cell: bool = False) -> None:
        self._filename, self._editor_id, self._is_cell = filename, editor_id, is_cell
        self._parsed: Parsed | None = None
        self._definitions: list[Definition] = []

    def outline(self, text: str) -> Outline:
        scripts, code = None, text
        if self._is_cell:
            language_id = notebooks.cell_language(self._editor_id, text)
            language = detect_language("", "", language_id)
            if language is None:
                problem = f"a {language_id} cell, which is not a language that memlens reads"
                return Outline(text, problem=problem, foreign=Foreign(language_id, "#"))
            code = notebooks.without_magics(text, language.comment)
        elif markup.is_markup(self._filename):
            language_id, scripts = markup.find_scripts(text)
            if not scripts:
                return Outline(text, scripts=())
            language, code = detect_language("", "", language_id), markup.only(text, scripts)
        else:
            language = detect_language(self._filename, text, self._editor_id)
        if language is None:
            foreign = foreign_language(self._filename, text)
            if not foreign and is_configuration(PurePath(self._filename).name):
                foreign = CONFIGURATION
            return Outline(text, problem=NOT_READ, foreign=foreign)
        try:
            check_searchable(code)
        except Unscorable as error:
            return Outline(text, language, problem=str(error), scripts=scripts, is_lost=True)
        if not language.grammar and is_tool_script(PurePath(self._filename).name, text):
            return Outline(text, problem="a script that a build tool installs")
        if not language.grammar:
            name = language_id if self._is_cell else language.title
            return Outline(text, language, problem=f"no model reads {name}")
        try:
            self._parsed = parse(language, code.replace("\0", " "), self._parsed)
        except Unscorable as error:
            return Outline(text, language, problem=str(error), scripts=scripts)
        self._definitions = update_definitions(self._parsed, self._definitions)
        functions = find_functions(self._parsed, self._definitions)
        if (
            self._is_cell and code != text
        ) or "\0" in text:  # the masked text serves the parser alone
            functions = [replace(f, text=text[f.start : f.end]) for f in functions]
        if scripts:
            functions = list(_within(functions, scripts))
        return Outline(text, language, tuple(functions), scripts=scripts)


def _within(functions: list[Function], scripts: Sequence[tuple[int, int]]) -> Iterator[Function]:
    """Cut off the markup on a function's first line, and drop one that leaves its script."""
    for function in functions:
        start, end = scripts[max(bisect_right(scripts, (function.name_span[0] + 1,)) - 1, 0)]
        if function.end <= end:
            cut, (a, b) = max(start - function.start, 0), function.signature_span
            text, signature = function.text[cut:], (a - cut, b - cut)
            yield replace(function, text=text, start=function.start + cut, signature_span=signature)


def is_code(path: Path) -> bool:
    """Whether an audit reads this file, or at least counts its lines."""
    first_line = "" if path.suffix else _first_line(path)
    return _is_supported(path) or foreign_language(path.name, first_line) is not None


def _is_supported(path: Path) -> bool:
    """Whether its name, or else its #! line, is that of a language that memlens reads."""
    name = path.name
    if path.suffix:
        return is_source(name) or notebooks.is_notebook(name) or markup.is_markup(name)
    return detect_language(name, _first_line(path)) is not None


def _first_line(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return file.read(200).replace(b"\0", b"").decode("ascii", "ignore")
    return ""


def read_outlines(path: Path) -> list[Outline]:
    """One outline for a source file, and one for each code cell of a notebook."""
    try:
        if not notebooks.is_notebook(path.name):
            return [Outliner(path.name).outline(read_source(path, MAX_SEARCHED_BYTES))]
        cells = notebooks.read_code_cells(path)
    except Unscorable as error:
        if markup.is_own_report(path):  # which may be larger than any code that is searched
            return [Outline("", scripts=())]
        return [Outline("", problem=str(error), is_lost=_is_supported(path))]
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
        return [read_source(path, MAX_SEARCHED_BYTES)] == [outline.text for outline in outlines]
    except Unscorable:
        return not any(outline.text for outline in outlines)
