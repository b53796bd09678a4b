"""From a text's comments to its declarations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from memlens.detectors.declared.blocks import Block, blocks_of
from memlens.detectors.declared.claims import Claim, claims_in, may_claim
from memlens.detectors.declared.cues import Commented
from memlens.detectors.declared.extent import Layout
from memlens.detectors.declared.naming import Surroundings
from memlens.detectors.declared.notices import TAG, notice_in
from memlens.detectors.declared.ownership import FileOwnership, Foreign, Ownership
from memlens.detectors.declared.snippets import Snippet, Snippets
from memlens.detectors.declared.stretches import Said, declarations_from
from memlens.findings.declarations import Declaration
from memlens.source.scope import why_generated
from memlens.syntax.comments import Comment
from memlens.syntax.outline import Outline

# Past so many notices in one text, only those with a tag, and the licences of claims, are read.
# A bundle may have thousands.
_MAX_NOTICES = 300
# A shorter name of a file is shared by chance.
_MIN_TELLING_NAME = 4
_COMMON_FILE_NAMES = ("index", "main", "util", "utils", "types", "__init__", "config", "test")
_IMPORT = re.compile(
    r"(?m)^[ \t]*+(?:(?:import|from|use|using|require|#include)\b(?! *=)|\"[\w./-]++\"$).*"
)
_IMPORTED_NAMES = re.compile(r" import .*|\{[^{}\n]*\}")
_TO_THE_END = re.compile(
    r"(?i)\b(?:rest of (?:this|the) file|everything below|all (?:the )?code below"
    r"|(?:following|these) (?:functions|methods|classes)|(?:functions|methods|classes) below)\b"
)


@dataclass
class _Passage:
    """Blocks that are read as one notice, and the claims in them."""

    block: Block
    claims: list[Claim]


def declarations_in(
    outline: Outline, commented: Commented, file: Path, ownership: Ownership
) -> list[Declaration]:
    layout = Layout(outline, commented.code)
    if not layout.has_code:
        return []
    reader = _Reader(outline, commented, layout, ownership, file)
    return declarations_from([*reader.said()], reader.owner, layout.whole)


def _terms_of_the_origin(
    block: Block, claims: Sequence[Claim], *, is_header: bool
) -> Foreign | None:
    """Find a licence that is the origin's, though the project has the same one."""
    notice = notice_in(block.text)
    if all(claim.is_a_signature for claim in claims):
        terms = notice.terms
        return Foreign([], terms, None) if terms and terms.is_a_dedication else None
    # The rest of a header, or of the project's own notice, speaks for the project.
    if is_header or notice.holders:
        notice = notice_in("\n".join(claim.quote for claim in claims))
    terms = notice.terms
    return Foreign([], terms, None) if terms and terms.is_named and terms.is_granted else None


class _Reader:
    """Reads the comments of one text."""

    def __init__(
        self,
        outline: Outline,
        commented: Commented,
        layout: Layout,
        ownership: Ownership,
        file: Path,
    ) -> None:
        assert outline.language
        self._outline, self._commented, self._layout, self._file = outline, commented, layout, file
        self.owner: FileOwnership = ownership.of(file, commented.comments)
        project = ownership.project
        self._project, self._silent = project, ownership.silent_comments
        self._around = Surroundings(
            outline.language.title,
            project.is_called,
            self._is_another_file,
            self._is_another_folder,
            project.has_person,
            project.is_home,
            self._is_in_code,
            self._is_a_dependency,
            lambda name: project.defines(name, outside=self.owner.path),
            self.owner.is_dedication_usual,
        )
        self._notices_read = 0

    def said(self) -> Iterator[Said]:
        snippets = Snippets()
        for comment in self._commented.comments:
            is_header = self._layout.is_header(comment)
            key = comment.text, self.owner.setting, is_header
            if key in self._silent:
                continue
            blocks = [*blocks_of(comment)]
            passages = self._passages([*snippets.others(comment, blocks)])
            said = [*filter(None, (self._in_passage(comment, passage) for passage in passages))]
            yield from said
            # Most headers are the project's own, and the same in file after file.
            if is_header and not (said or "Snippet" in comment.text or any(map(may_claim, blocks))):
                self._silent[key] = None
        yield from filter(None, map(self._in_snippet, snippets.found))

    def _passages(self, blocks: Sequence[Block]) -> list[_Passage]:
        """A licence that follows a copyright line or a claim belongs with it."""
        parts: list[tuple[list[Block], list[Claim]]] = []
        for block in blocks:
            claims, notice = self._claims(block), notice_in(block.text)
            if claims or notice.holders or notice.revision_mark or (notice.wording and not parts):
                parts.append(([block], claims))
            elif notice.wording:
                parts[-1][0].append(block)
        return [_Passage(Block.joined(blocks), claims) for blocks, claims in parts]

    def _claims(self, block: Block) -> list[Claim]:
        claims = [*claims_in(block, self._around)]
        # A generator's comments name its inputs.
        if claims and why_generated(self._file.name, self._outline.text):
            return [claim for claim in claims if claim.source.url]
        return claims

    def _in_passage(self, comment: Comment, passage: _Passage) -> Said | None:
        layout, block = self._layout, passage.block
        claims = [c for c in passage.claims if not c.is_bare or self._is_an_origin(c, comment)]
        is_header = layout.is_header(comment)
        foreign = self._foreign_part(block, is_expected=is_header or bool(claims))
        if not (claims or foreign):
            return None
        # Projects give away their own examples and tests.
        if foreign and foreign.is_only_a_dedication and not (claims or self.owner.is_imported):
            return None
        is_detached = not layout.is_attached(block.lines[-1].number)
        is_first = comment.line <= layout.whole[0]
        is_module_doc = is_first and comment.text.lstrip().startswith(("//!", '"""', "'''", "/*!"))
        is_whole = (
            (is_header and (is_module_doc or is_detached or (is_first and bool(foreign))))
            or any(claim.is_of_the_file for claim in claims)
            or (foreign is not None and layout.is_after_all_code(comment))
        )
        first, last = layout.whole if is_whole else layout.covered_by(comment)
        if not is_whole and any(_TO_THE_END.search(claim.quote) for claim in claims):
            last = max(last, layout.rest_of_block(first))
        foreign = foreign or _terms_of_the_origin(block, claims, is_header=is_header)
        return Said((first, last), block, claims, foreign)

    def _is_an_origin(self, bare: Claim, comment: Comment) -> bool:
        """A link alone must head a definition. A whole file that it links to must be a namesake."""
        if bare.licence or bare.source.name.startswith("gist."):
            layout = self._layout
            return layout.heads_a_definition(comment) or layout.stands_above_a_definition(comment)
        if bare.is_whole_comment and self._layout.stands_above_a_definition(comment):
            # Above mere constants, it says where they are specified.
            return not self._layout.holds_only_constants(self._layout.covered_by(comment))
        stem = PurePosixPath(bare.source.path or "").stem
        if len(stem) < _MIN_TELLING_NAME or stem in _COMMON_FILE_NAMES:
            return False
        if self._layout.is_header(comment) and stem == self._file.stem:
            return True
        first, last = self._layout.covered_by(comment)
        functions = self._outline.searched_functions
        return any(f.name == stem and first <= f.start_line <= last for f in functions)

    def _foreign_part(self, block: Block, *, is_expected: bool) -> Foreign | None:
        """In the body of a file, talk of licences counts only beside a holder, or as a grant."""
        notice = notice_in(block.text)
        is_tagged = bool(notice.wording and TAG.search(notice.wording))
        if not (notice.holders or notice.wording or notice.revision_mark):
            return None
        if not (is_expected or is_tagged or notice.holders or notice.grants):
            return None
        self._notices_read += 1
        if self._notices_read > _MAX_NOTICES and not is_tagged:
            return None
        return self.owner.foreign_part(notice)

    def _in_snippet(self, snippet: Snippet) -> Said | None:
        block, source = Block(tuple(snippet.head)), snippet.source
        lines = snippet.first, snippet.last or max(self._layout.whole[1], snippet.first)
        if source:
            notice, line = notice_in(block.text), block.line_with("Comment: From")
            claim = Claim(source, None, line, line.words)
            foreign = Foreign(notice.holders, notice.terms, None)
            return Said(lines, block, [claim], foreign, is_attribution=snippet.last is not None)
        claims, part = self._claims(block), self._foreign_part(block, is_expected=True)
        return Said(lines, block, claims, part) if claims or part else None

    def _is_another_file(self, name: str) -> bool:
        return self._may_be_own(name, self._file.stem) and self._project.has_file(name)

    def _is_another_folder(self, name: str) -> bool:
        return self._may_be_own(name, self._file.parent.name) and self._project.has_folder(name)

    def _may_be_own(self, name: str, here: str) -> bool:
        """A copy is often named after its origin, and other code after the package that it uses."""
        return name.lower() != here.lower() and not self._project.depends_on(name)

    def _is_in_code(self, name: str) -> bool:
        return name in self._names_in_code and not self._project.depends_on(name)

    def _is_a_dependency(self, name: str) -> bool:
        package = name.partition(" ")[0].lower()
        return package in self._packages or self._project.depends_on(package)

    @cached_property
    def _imports(self) -> str:
        return "\n".join(_IMPORT.findall("\n".join(self._commented.code)))

    @cached_property
    def _packages(self) -> set[str]:
        return set(re.findall(r"\w+", _IMPORTED_NAMES.sub("", self._imports)))

    @cached_property
    def _names_in_code(self) -> set[str]:
        code = re.sub(r'"[^"\n]{0,400}"', "", "\n".join(self._commented.code))
        modules = filter(str.islower, re.findall(r"\w+", self._imports))
        return set(re.findall(r"\w+", code)).difference(modules)
