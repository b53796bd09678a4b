"""SPDX snippets, which mark the first and the last line of the code that they declare."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memlens.detectors.declared.blocks import Block, Line
from memlens.findings.provenance import Source
from memlens.syntax.comments import Comment

_MARK = re.compile(r"SPDX-Snippet(Begin|End)\b")
# As `attribute` writes it: the source and its version, its file and lines, and its package URL.
_FROM = re.compile(
    r"SPDX-Snippet"
    r"Comment: From (?P<name>[^,(\n]+?)(?: (?P<version>v?\d[^\s,]*|[0-9a-f]{7,64}))?"
    r"(?:, (?:row \d+|(?P<path>[^\s:]+):\d)[^(\n]*)?(?: ?\((?P<purl>pkg:[^\s)]+)\))?$",
    re.MULTILINE,
)


@dataclass
class Snippet:
    """The lines from a snippet's opening mark to its closing one."""

    first: int
    last: int | None = None  # None if it never ends
    head: list[Line] = field(default_factory=list)  # the comment lines that open it

    @property
    def source(self) -> Source | None:
        """The origin, if it is given in the form that `attribute` writes."""
        match = _FROM.search(Block(tuple(self.head)).text)
        if not match or not (match["path"] or match["purl"] or ", row " in match[0]):
            return None
        return Source(match["name"], match["version"], match["purl"], match["path"])


class Snippets:
    """Takes the snippets' heads out of a text's comments, which it must be given in order."""

    def __init__(self) -> None:
        self.found: list[Snippet] = []
        self._open: list[Snippet] = []

    def others(self, comment: Comment, blocks: list[Block]) -> Iterator[Block]:
        """Give what remains of a comment's blocks."""
        if not _MARK.search(comment.text):
            yield from blocks
            return
        heading: Snippet | None = None
        for block in blocks:
            outside: list[Line] = []
            for line in block.lines:
                mark = _MARK.match(line.words)
                if mark and mark[1] == "Begin":
                    heading = Snippet(line.opening)
                    self.found.append(heading)
                    self._open.append(heading)
                elif mark and self._open:
                    self._open.pop().last, heading = line.number, None
                    continue
                (heading.head if heading else outside).append(line)
            if any(line.words for line in outside):
                yield Block(tuple(outside))
