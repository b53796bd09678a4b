"""A function with its local variables left blank. Any renaming of them gives the same blanks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memlens.syntax.scopes import locals_and_others
from memlens.syntax.snippets import Snippet


@dataclass(frozen=True)
class Blanked:
    """Text in pieces, with a variable between each two. They are numbered by their first use."""

    pieces: tuple[str, ...]
    variables: tuple[int, ...]
    names: tuple[str, ...]  # that they have now
    others: tuple[str, ...]  # names that the code uses for something else

    def filled(self, names: Sequence[str]) -> str:
        pairs = zip(self.variables, self.pieces[1:], strict=True)
        return self.pieces[0] + "".join(names[variable] + piece for variable, piece in pairs)

    def spans(self, names: Sequence[str]) -> list[tuple[int, int]]:
        """Say where each use lies in the filled text."""
        spans, end = [], 0
        for piece, variable in zip(self.pieces, self.variables, strict=False):
            start = end + len(piece)
            spans.append((start, end := start + len(names[variable])))
        return spans

    def over(self, text: str) -> "Blanked":
        """Leave the same places blank in a text that is as long as the written one."""
        return replace(self, pieces=_between(text, self.spans(self.names)))

    def cut(self, characters: int) -> "Blanked":
        """Keep the lines that begin within so many characters. Names do not count."""
        for number, piece in enumerate(self.pieces):
            if (end := piece.find("\n", max(characters, 0))) >= 0:
                variables = self.variables[:number]
                pieces = *self.pieces[:number], piece[:end].rstrip()
                return Blanked(pieces, variables, self.names[: len(set(variables))], self.others)
            characters -= len(piece)
        return self


def blanked(snippet: Snippet) -> Blanked:
    variables, others = locals_and_others(snippet)
    uses = sorted({(span, name) for name, spans in variables.items() for span in spans})
    numbers = {name: number for number, name in enumerate(dict.fromkeys(name for _, name in uses))}
    pieces = _between(snippet.text, [span for span, _ in uses])
    return Blanked(
        pieces, tuple(numbers[n] for _, n in uses), tuple(numbers), tuple(sorted(others))
    )


def _between(text: str, spans: Sequence[tuple[int, int]]) -> tuple[str, ...]:
    """Give the pieces of a text that lie around these spans."""
    ends = [0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(text)]
    return tuple(text[end:start] for end, start in zip(ends, starts, strict=True))
