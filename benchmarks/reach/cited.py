"""How often the origin of a real copy is named, once the comments that cite it are gone.

Of the popular list, only the packages that these copies come from are indexed. They are kept in an
index of their own and searched together with the other, which thus stays as it is.
"""

import argparse
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.copies.corpus import HOME, starter
from benchmarks.rates import share, table
from benchmarks.reach.citations import Citation, citations, copy_uncited
from benchmarks.reach.large import large
from benchmarks.reach.projects import projects
from benchmarks.real.audits import checkout
from memlens.analysis import auditing
from memlens.analysis.environment import Environment
from memlens.analysis.projects import Projects
from memlens.config.settings import NO_MODEL, load_settings
from memlens.findings.copies import Copy
from memlens.index.build import building
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from memlens.index.store_searcher import StoreSearcher
from memlens.packages.popular import popular_packages
from memlens.packages.starter import starter_projects

_LISTED = HOME / "cited-sources"


class Result(NamedTuple):
    """What one search reported on the lines of a declared copy."""

    citation: Citation
    matches: Sequence[Copy]

    @property
    def naming(self) -> list[Copy]:
        """The matches that name the origin first, but for its own copy of the audited project."""
        return [
            match
            for match in self.matches
            if any(self.citation.is_named(source.name) for source in match.source.spellings)
            and self.citation.project not in (match.source.path or "").split("/")
        ]

    @property
    def is_finding(self) -> bool:
        return any(not match.is_similar for match in self.naming)

    def __str__(self) -> str:
        if self.naming:
            return "finding" if self.is_finding else "similar"
        others = sorted({match.source.name for match in self.matches})
        return f"names {', '.join(others)}" if others else "nothing"


def _entries(cited: Sequence[Citation]) -> set[str]:
    return {entry for citation in cited for entry in citation.entries.split()}


def listed_sources(cited: Sequence[Citation]) -> Index:
    """Index those of the origins that are on the popular list, as `--popular` would."""
    wanted = _entries(cited)
    popular = {p.source.partition("@")[0]: p.source for p in popular_packages()}
    in_starter = {project.source.partition("@")[0] for project in starter_projects()}
    if unlisted := wanted - popular.keys() - in_starter:
        raise SystemExit(f"cited.tsv has entries that no list has: {', '.join(sorted(unlisted))}")
    sources = [popular[entry] for entry in sorted(wanted & popular.keys())]
    with writing(_LISTED) as writer, building.workers() as pool:
        for outcome in building.add_sources(writer, [], pool, popular=sources):
            if outcome.error:
                print(f"Left out {outcome.location}. {outcome.error}", flush=True)
    return Index(_LISTED)


def _audit(
    root: Path, files: Sequence[Path], index: Index, added: Index | None
) -> Iterator[tuple[Path, Copy]]:
    """Give the copies and the similar matches, settled or not, as `memlens audit` finds them."""
    given = {"model": NO_MODEL, "index": str(index.folder), "similar": True}
    environment = Environment(lambda folder: load_settings(folder, given, "memlens"), print)
    environment.against = StoreSearcher(added, added.folder) if added else None
    opened = Projects(files, environment)
    audit = auditing.audit(opened, opened.workspace())
    for finding in (*audit.findings, *audit.settled):
        if isinstance(finding.evidence, Copy) and finding.place.path:
            yield finding.place.path.resolve().relative_to(root), finding.evidence


def measure(searches: Mapping[str, tuple[Index, Index | None]]) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {title: [] for title in searches}
    for project in projects():
        cited = [citation for citation in citations() if citation.project == project.name]
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, project.name).resolve()
            files = copy_uncited(checkout(project), root, cited)
            for title, indexes in searches.items():
                found = list(_audit(root, files, *indexes))
                for citation in cited:
                    matches = [copy for path, copy in found if citation.covers(path, *copy.lines)]
                    results[title].append(Result(citation, matches))
    return results


def _of(count: int, total: int) -> str:
    return f"{count} of {total}: {share(count, total)}"


def _shares(results: Sequence[Result]) -> tuple[str, str]:
    findings = sum(result.is_finding for result in results)
    named = sum(bool(result.naming) for result in results)
    return _of(findings, len(results)), _of(named, len(results))


def report(*, with_large: bool = True) -> Iterator[str]:
    cited = citations()
    added = listed_sources(cited)
    searches = {"starter": (starter(), None), "starter and listed sources": (starter(), added)}
    if with_large:
        searches["large index and listed sources"] = large(), added
    results = measure(searches)
    each = [
        [same[0].citation.place, same[0].citation.origin, same[0].citation.list or "none", *same]
        for same in zip(*results.values(), strict=True)
    ]
    yield table(["copy", "origin", "list", *results], each)
    rows = []
    for title, of_search in results.items():
        rows.append([title, "all", *_shares(of_search)])
        rows.append([title, "on a list", *_shares([r for r in of_search if r.citation.list])])
    yield table(["searched", "copies", "named first by a finding", "or as similar"], rows)
    on_a_list = sum(bool(citation.list) for citation in cited)
    in_starter = sum(citation.list == "starter" for citation in cited)
    yield (
        f"The origin is on a list for {_of(on_a_list, len(cited))}, and in the starter for "
        f"{_of(in_starter, len(cited))}. Intervals are Wilson's, at 95%, and treat copies as "
        "independent.\n"
    )
    indexes = added, starter()
    held = {about.location.partition("@")[0] for i in indexes for about in i.sources.values()}
    if absent := sorted(_entries(cited) - held):
        yield f"Could not be added, so their copies count as missed: {', '.join(absent)}.\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-large", action="store_true", help="Leave the large index out.")
    print(*report(with_large=not parser.parse_args().without_large), sep="\n")
