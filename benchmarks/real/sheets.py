"""Write a sheet for each finding that has no label, for a reader who must not see its score.

    python -m benchmarks.real.sheets test|tuning|peers FOLDER

A match's sheet has both texts. It does not say which release found it, or whether today's code
takes it for a copy. A declaration's sheet has the comment and the code below it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.copies.corpus import Half, starter
from benchmarks.real import peers
from benchmarks.real.audits import Found, Project, checkout, findings, projects
from benchmarks.real.labels import DECLARED, MATCHES, PEERS, is_same_match, label_of
from memlens.index.store.reader import Index
from memlens.source.decoding import MAX_SEARCHED_BYTES, read_source

_CONTEXT_LINES = 8
# Of a longer text, the sheet has only the start and the end. The files are named for the rest.
_MAX_LINES = 110
_MAX_LINE_CHARACTERS = 160


def _read(path: Path) -> str:
    return read_source(path, MAX_SEARCHED_BYTES)


def excerpt(text: str, first: int, last: int) -> str:
    """Number these lines and those around them, and mark these."""
    lines = text.split("\n")
    around = range(max(first - _CONTEXT_LINES, 1), min(last + _CONTEXT_LINES // 2, len(lines)) + 1)
    shown = [
        f"{'>' if first <= n <= last else ' '}{n} {lines[n - 1].strip()[:_MAX_LINE_CHARACTERS]}"
        for n in around
        if lines[n - 1].strip()
    ]
    if len(shown) > _MAX_LINES:
        shown[_MAX_LINES * 3 // 4 : -_MAX_LINES // 4] = ["[...]"]
    return "\n".join(shown)


def match_sheet(project: Project, found: Found, fields: dict[str, Any], index: Index) -> str:
    source = fields["source"]
    title = source.get("found_in") or source["name"]
    holders = (n for n, about in index.sources.items() if title in (about.name, about.title))
    file = next(f for n in holders for f in index.files_in(n, source["path"]))
    ours = excerpt(_read(checkout(project) / found.path), found.first, found.last)
    theirs = excerpt(file.read(), source["start_line"], source["end_line"])
    return f"A: {checkout(project) / found.path}\n{ours}\n\nB: {title}, {file.path}\n{theirs}\n"


def _project_sheets(half: Half) -> Iterator[tuple[str, Found, str]]:
    for project in projects(half):
        listed: list[Found] = []
        matches = findings(project, "release", "copied") | findings(project, "today", "copied")
        for found, fields in sorted(matches.items()):
            if not label_of(found, MATCHES) and not any(is_same_match(found, f) for f in listed):
                listed.append(found)
                yield "match", found, match_sheet(project, found, fields, starter())
        for found, fields in findings(project, "today", "declared").items():
            if not label_of(found, DECLARED):
                path, line = checkout(project) / found.path, fields["declaration"]["line"]
                text = excerpt(_read(path), line, line + 2 * _CONTEXT_LINES)
                yield "declared", found, f"{path}, comment at line {line}\n{text}\n"


def _peer_sheets() -> Iterator[tuple[str, Found, str]]:
    folders = {project.name: checkout(project) for project in projects("test")}
    sampled = {
        r.found: r.source for trial in peers.compared().values() for r in peers.others(trial)[1]
    }
    for found, (source, *lines) in sorted(sampled.items()):
        if not label_of(found, PEERS):
            path = folders[found.project] / found.path
            ours = excerpt(_read(path), found.first, found.last)
            theirs = excerpt(_read(Path(source)), *lines)
            yield "peer", found, f"A: {path}\n{ours}\n\nB: {source}\n{theirs}\n"


def main(part: str, folder: Path) -> None:
    """Each sheet's first line is its row of the labels, less the label."""
    half: Half = "tuning" if part == "tuning" else "test"
    folder.mkdir(parents=True, exist_ok=True)
    sheets = _peer_sheets() if part == "peers" else _project_sheets(half)
    for number, (kind, found, sheet) in enumerate(sheets):
        row = "\t".join(map(str, found))
        (folder / f"{kind}-{number:04}.txt").write_text(f"{row}\n{sheet}", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
