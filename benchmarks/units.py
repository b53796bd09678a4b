"""How much real code lies in units, and how many of the functions that Universal Ctags lists.

The projects are those of the frozen sample. Ctags must be on PATH.
"""

import json
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.frozen import copied_projects
from benchmarks.rates import table
from memlens.analysis.workspace import Workspace
from memlens.config.settings import Settings
from memlens.detectors.membership.samples.sources import PINNED_SOURCES, checkout, read_sources
from memlens.syntax.languages import TITLES
from memlens.syntax.lexicons import blanked
from memlens.syntax.outline import Outline
from memlens.syntax.units import MIN_CHARACTERS

_KINDS = {
    "function",
    "method",
    "func",
    "member",
    "singletonMethod",
    "generator",
    "getter",
    "setter",
}
_BRACE = re.compile(r"[{};]")


def listed(path: Path, outline: Outline) -> Iterator[tuple[int, int]]:
    """Give each function's first and last line. Where Ctags gives no last, count the braces."""
    assert outline.language
    name, title = outline.language.name, outline.language.title
    command = [
        "ctags",
        "--output-format=json",
        "--fields=neK",
        f"--language-force={title}",
        "-f-",
        str(path),
    ]
    tags = subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")
    code = blanked(outline.text, name)
    for tag in map(json.loads, tags.split("\n")[:-1]):
        if tag.get("kind") not in _KINDS or (tag["kind"] == "member" and name != "python"):
            continue
        if "end" in tag:
            yield tag["line"], tag["end"]
        elif end := _closing(code, outline.lines.offset(tag["line"] - 1, 0, "utf-32")):
            yield tag["line"], outline.lines.line_of(end) + 1


def _closing(code: str, start: int) -> int | None:
    """A declaration without a body has none."""
    depth = 0
    for match in _BRACE.finditer(code, start):
        depth += {"{": 1, "}": -1, ";": 0}[match[0]]
        if depth <= 0:
            return match.start() if depth == 0 and match[0] == "}" else None
    return None


def missed(path: Path, outline: Outline) -> Iterator[tuple[int, bool]]:
    for first, last in listed(path, outline):
        yield first, not any(u.start_line <= first and last <= u.end_line for u in outline.units)


def _lines(outline: Outline) -> Counter[str]:
    """A line is long enough to judge if its function is, or its run between long functions."""
    texts, code = outline.text.split("\n"), set(outline.code_lines)
    long = [f for f in outline.functions if not f.is_too_short]
    inside = {n for f in long for n in range(f.start_line, f.end_line + 1)}
    edges = [1, *(edge for f in long for edge in (f.start_line, f.end_line + 1)), len(texts) + 1]
    for first, end in zip(edges[::2], edges[1::2], strict=True):
        run = code.intersection(range(first, end))
        inside |= run if sum(len(texts[n - 1]) + 1 for n in run) > MIN_CHARACTERS else set()

    def within(kinds: set[str]) -> set[int]:
        units = (u for u in outline.units if u.is_scorable and u.kind in kinds)
        return code & {n for u in units for n in range(u.start_line, u.end_line + 1)}

    scored = within({"function", "block"})
    return Counter(
        code=len(code),
        functions=len(within({"function"})),
        scored=len(scored),
        long=len(code & inside),
        both=len(scored & inside),
    )


def main() -> None:
    projects = [(checkout(s), s.folders) for s in read_sources(PINNED_SOURCES)]
    projects += [(root, folders) for _, root, folders in copied_projects()]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for root, folders in projects:
        workspace = Workspace([root / f for f in folders if f[0] != "!"], Settings())
        for path in (item for item in workspace.files() if isinstance(item, Path)):
            for outline in workspace.read(path):
                if outline.language and not (outline.problem or outline.cell or outline.scripts):
                    misses = [is_missed for _, is_missed in missed(path, outline)]
                    own = _lines(outline) + Counter(listed=len(misses), whole=misses.count(False))
                    counts[outline.language.title] += own
                    counts["All"] += own

    def row(own: Counter[str]) -> list[str]:
        pairs = ("functions", "code"), ("scored", "code"), ("both", "long"), ("whole", "listed")
        shares = [f"{own[part] / own[whole]:.1%}" for part, whole in pairs]
        return [f"{own['code']:,}", *shares[:3], f"{own['listed']:,}", shares[3]]

    headings = ["language", "code lines", "in long functions", "in scorable units"]
    headings += ["of those long enough", "listed by Ctags", "whole in a unit"]
    print(f"{len(projects)} projects.\n")
    print(table(headings, ([title, *row(counts[title])] for title in (*TITLES.values(), "All"))))


if __name__ == "__main__":
    main()
