"""Declarations that a change removes or weakens, while the code that they covered stays.

Code is followed by its lines, into any file of the change, since git does not see a rename once
enough of a file has gone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memlens.detectors.declared.cues import Commented, commented_text
from memlens.detectors.declared.folders import is_folder_licence, names_in, text_of
from memlens.detectors.declared.reader import Reader
from memlens.findings.declarations import Declaration
from memlens.source.changes import Change
from memlens.syntax.languages import detect_language
from memlens.syntax.outline import Outline, is_code, read_outlines

if TYPE_CHECKING:
    from memlens.detectors.declared.extent import Layout

# A shorter line, such as "return None", is in all kinds of code.
_MIN_TELLING_CHARACTERS = 12
# The code stays if this share of its lines does.
_STAYING_SHARE = 0.5
# Or if so many do, which no chance explains.
_STAYING_LINES = 20


class Removal(NamedTuple):
    """Code that is no longer declared as it was."""

    file: Path
    line: int | None
    cell: int | None
    message: str


@dataclass
class _Text:
    """A file or a cell, as it was or as it is now."""

    file: Path
    outline: Outline
    reader: Reader
    root: Path

    @cached_property
    def comments(self) -> Commented:
        assert self.outline.language
        return commented_text(self.outline.code, self.outline.language.name)

    @cached_property
    def layout(self) -> "Layout":
        from memlens.detectors.declared.extent import Layout  # most changes do not need it

        return Layout(self.outline, self.comments.code)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return self.reader.declarations(self.outline, self.file, self.root)

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        numbers = self.layout.numbers_in(self.layout.whole) if self.layout.has_code else ()
        return [(number, self.layout.squeezed(number)) for number in numbers]


def removals(change: Change) -> Iterator[Removal]:
    texts = _Texts(change)
    for file in change.files:
        # A renamed file is listed under both names, and is taken under the new one.
        is_renamed = file in change.removed and texts.successors(file) != {file}
        if is_folder_licence(file.name) and file.parent != change.root:
            yield from _of_a_licence_file(change, file, texts.reader)
        elif not is_renamed and _may_have_lost_one(change, file):
            for old in texts.earlier(file):
                yield from filter(None, (_of(one, old, texts) for one in old.declarations))


class _Texts:
    """The texts of a change's files, each read when it is first needed."""

    def __init__(self, change: Change) -> None:
        self._change = change

    @cached_property
    def reader(self) -> Reader:
        rules = self._change.rules
        return Reader(rules.top_folder if rules else None)

    def earlier(self, file: Path) -> list[_Text]:
        return [t for path, copy in self._change.earlier(file) for t in self._read(path, copy)]

    @cached_property
    def places(self) -> dict[str, list[tuple[_Text, int, bool]]]:
        """Where each line of code is now, and whether it is new to that file."""
        places: dict[str, list[tuple[_Text, int, bool]]] = defaultdict(list)
        for file in filter(self._change.has, self._change.files):
            texts = self._read(file, self._change.later(file))
            earlier = self.earlier(file) if texts else []
            known = {line for old in earlier for _, line in old.lines}
            for text in texts:
                for number, line in text.lines:
                    places[line].append((text, number, line not in known))
        return places

    def successors(self, path: Path) -> set[Path]:
        """Give the files that had this path before the change."""
        return self._successors[path]

    @cached_property
    def _successors(self) -> dict[Path, set[Path]]:
        successors: dict[Path, set[Path]] = defaultdict(set)
        for file, versions in self._change.files.items():
            for version in versions:
                successors[self._change.root / version.name].add(file)
        return successors

    def _read(self, file: Path, copy: Path) -> list[_Text]:
        outlines = read_outlines(copy) if is_code(copy) else []
        root = self._change.root
        return [_Text(file, o, self.reader, root) for o in outlines if o.is_searchable]


def _may_have_lost_one(change: Change, file: Path) -> bool:
    """Compare the comments alone, which needs no parser and reads no licence."""
    if not change.files[file] or (file.suffix and not is_code(file)):
        return False
    later = change.later(file)
    now = _comments_of(later) if later.is_file() else Counter[str]()
    for path, copy in change.earlier(file):
        if path.parent != file.parent or _comments_of(copy) - now:
            return True
    return False


def _comments_of(file: Path) -> Counter[str]:
    """Give each comment that may declare something, with the next line of code."""
    text = text_of(file)
    language = detect_language(file.name, text)
    if language:
        parted = [commented_text(text, language.name)]
    else:  # a notebook or a page
        outlines = read_outlines(file) if is_code(file) else []
        parted = [commented_text(o.code, o.language.name) for o in outlines if o.language]
    found = Counter[str]()
    for comments, code in parted:
        for comment in comments:
            below = (code[at] for at in range(comment.line - 1, len(code)) if code[at].strip())
            found[f"{comment.text}\n{next(below, '')}"] += 1
    return found


def _of(declaration: Declaration, old: _Text, texts: _Texts) -> Removal | None:
    code = set(old.layout.code_in(declaration.lines))
    telling = {line for line in code if len(line) >= _MIN_TELLING_CHARACTERS} or code
    # What the file also had outside the declaration may stay.
    first, last = declaration.lines
    telling -= {line for number, line in old.lines if not first <= number <= last}
    successors = texts.successors(old.file)
    bare: list[tuple[_Text, int]] = []
    for line in telling:
        places = [
            (text, number)
            for text, number, is_new in texts.places.get(line, ())
            if is_new or text.file in successors
        ]
        if places and not any(_is_declared(declaration, *place) for place in places):
            bare.append(places[0])
    if not bare or len(bare) < min(_STAYING_SHARE * len(telling), _STAYING_LINES):
        return None
    text, number = min(
        bare, key=lambda place: (place[0].file, place[0].outline.cell or 0, place[1])
    )
    origin = f"{declaration.source.title} ({declaration.licence.label})"
    message = f"code that stays is no longer declared to come from {origin}"
    return Removal(text.file, number, text.outline.cell, message)


def _is_declared(before: Declaration, text: _Text, line: int) -> bool:
    around = (now for now in text.declarations if now.lines[0] <= line <= now.lines[1])
    return any(_says_as_much(now, before) for now in around)


def _says_as_much(now: Declaration, before: Declaration) -> bool:
    if before.licence.copyright and not now.licence.copyright:
        return False
    if not before.states_terms:
        return True
    return now.states_terms and _asks_as_much(now.licence.expression, before.licence.expression)


def _asks_as_much(now: str, before: str) -> bool:
    """Whether each way to meet the new licence meets the old one, or the new one is stricter."""
    from memlens.licences.expressions import choices  # slow to import
    from memlens.licences.obligations import is_stricter

    old_ways = [*map(set, choices(before))]
    is_kept = all(any(old <= set(way) for old in old_ways) for way in choices(now))
    return is_kept or is_stricter(now, before)


def _of_a_licence_file(change: Change, file: Path, reader: Reader) -> Iterator[Removal]:
    """A vendored folder's licence file is the declaration of every file in it."""
    from memlens.licences.inherited import project_licence  # slow to import

    later = change.later(file)
    now = project_licence(later.parent, only=later.name) if later.is_file() else None
    for path, copy in change.earlier(file):
        before = project_licence(copy.parent, only=copy.name)
        if path != file or before is None or (now and _asks_as_much(now, before)):
            continue
        others = (file.with_name(name) for name in names_in(file.parent) if name != file.name)
        staying = [other for other in others if other.is_dir() or change.has(other)]
        is_renamed = any(
            is_folder_licence(other.name) and other in change.files for other in staying
        )
        has_code = any(other.is_dir() or is_code(other) for other in staying)
        if has_code and not is_renamed and before != reader.ownership(change.root).project.licence:
            yield Removal(file, None, None, f"the code in its folder is no longer under {before}")
