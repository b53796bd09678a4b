"""The code that the copy benchmarks use, in a half for tuning and a half for measuring."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memlens.base.errors import MemlensError
from memlens.base.storage import cache_dir, write_atomically
from memlens.detectors.copies.matching import copies_in, looked_up
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.detectors.membership.samples.sources import PINNED_SOURCES, checkout, read_sources
from memlens.findings.copies import Copy
from memlens.index.build import building
from memlens.index.searcher import together
from memlens.index.store.reader import Index
from memlens.index.store.store import File
from memlens.index.store.writer import writing
from memlens.index.store_searcher import StoreSearcher
from memlens.packages.locations import fetched, location_of
from memlens.packages.starter import starter_projects
from memlens.source.decoding import read_source
from memlens.source.discovery import discover
from memlens.source.scope import why_generated
from memlens.source.vendoring import is_derived, vendored
from memlens.syntax.languages import TITLES, detect_language, has_grammar
from memlens.syntax.outline import Document, Outline, Outliner

Half = Literal["tuning", "test"]
HOME = cache_dir() / "benchmarks" / "copies"


class Text(NamedTuple):
    project: str
    language: str
    path: str
    text: str

    @property
    def outline(self) -> Outline:
        return Outliner(self.path).outline(self.text)


def kept(name: str, measure: Callable[[], Any]) -> Any:
    """Measure once. Delete the file to measure again."""
    path = HOME / f"{name}.json"
    if not path.exists():
        write_atomically(path, json.dumps(measure(), indent=1).encode())
    return json.loads(path.read_text())


def index_of(name: str, sources: Sequence[str], threads: int = 0) -> Index:
    """Index these sources, and keep both the downloads and the index."""
    (HOME / "downloads").mkdir(parents=True, exist_ok=True)
    with writing(HOME / name) as writer, building.workers(threads) as pool:
        have = {about.location for about in writer.sources().values()}
        packages = fetched([s for s in sources if location_of(s) not in have], HOME / "downloads")
        for outcome in building.add(writer, packages, pool):
            if outcome.error:
                print(f"Left out {outcome.location}. {outcome.error}")
    return Index(HOME / name)


@cache
def starter() -> Index:
    return index_of("starter", [project.source for project in starter_projects()])


def indexed(half: Half, language: str) -> Iterator[tuple[str, list[File]]]:
    """Give every other starter project of a language, with its own files in a seeded order."""
    index, own = starter(), [p.source for p in starter_projects() if p.language == language]
    numbers = {about.location: number for number, about in index.sources.items()}
    for source in sorted(map(location_of, own), key=seeded_rank)[half == "test" :: 2]:
        files = [
            file
            for file in index.files_in(numbers.get(source, 0))
            if _is_in(language, file.path) and not vendored(file.path) and not is_derived(file.path)
        ]
        if files:
            yield files[0].about.name, sorted(files, key=lambda file: seeded_rank(file.path))


def _is_in(language: str, path: str) -> bool:
    own = detect_language(path, "")
    return own is not None and (own.name == language or (language, path[-2:]) == ("cpp", ".h"))


@cache
def unseen(half: Half) -> list[Text]:
    """Read projects that began after every indexed release. One in each language is for tuning."""
    texts = []
    for language in TITLES:
        own = [source for source in read_sources(PINNED_SOURCES) if source.language == language]
        own.sort(key=lambda source: seeded_rank(source.name))
        for source in own[:1] if half == "tuning" else own[1:]:
            root = checkout(source)
            left_out = [root / folder[1:] for folder in source.folders if folder[0] == "!"]
            for path in discover([root / f for f in source.folders if f[0] != "!"], has_grammar):
                if isinstance(path, Path) and not any(map(path.is_relative_to, left_out)):
                    name = path.relative_to(root).as_posix()
                    texts += _readable(source.name, language, name, path)
    return texts


def _readable(project: str, language: str, name: str, path: Path) -> list[Text]:
    try:
        text = read_source(path)
    except MemlensError:
        return []
    return [] if why_generated(path.name, text) else [Text(project, language, name, text)]


def copies(outline: Outline, *indexes: Index) -> list[Copy]:
    return [match for match in matches(outline, *indexes) if not match.is_similar]


def matches(outline: Outline, *indexes: Index) -> list[Copy]:
    """Find the copies, and the matches that are only similar."""
    searcher = together(*map(StoreSearcher, indexes))
    if outline.problem or not searcher:
        return []
    (search,) = looked_up([Document(None, outline)], searcher)
    return list(copies_in(search, searcher, lambda _: False))


def names(copy: Copy) -> list[str]:
    """List the indexed projects that a finding cites, the origin first."""
    return [(s.found_in or s.name).split()[0] for s in (copy.source, *copy.others)]
