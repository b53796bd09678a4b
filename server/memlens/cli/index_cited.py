"""`memlens index add --cited`: showing what the comments link to, and asking before any fetch."""

import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import click

from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.terminal import console, showing_progress, tell
from memlens.packages.citations import CitedPackage, CitedRepository, NotFetched, cited_by

if TYPE_CHECKING:
    from memlens.analysis.cited import Citation
    from memlens.packages.resolving import Resolved

_Fetchable = CitedRepository | CitedPackage
# Enough to hide a forge's delay, and few enough to be polite to it.
_REPOSITORIES_AT_ONCE = 4


def cited_sources(path: Path, *, is_agreed: bool) -> list["Resolved"]:
    """List the links, and give their sources once the user has said yes."""
    from memlens.analysis.cited import citations_in

    with showing_progress() as progress:
        citations = [*citations_in(path, options.settings_for(path, {}), progress)]
    links, lines = _listed(sorted(citations, key=lambda citation: citation.place))
    for line in lines:
        console().print(visible(line), soft_wrap=True)
    if links and not is_agreed:
        _ask(lines)
    return _resolved(links) if links else []


def _ask(lines: list[str]) -> None:
    if not _has_terminal():
        raise MemlensError("Nothing was fetched. To fetch what is listed, give --yes.")
    for line in () if console().is_terminal else lines:  # whoever answers must see the list
        tell(line)
    if not click.confirm("Fetch these?", err=True):
        raise MemlensError("Nothing was fetched.")


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _listed(citations: list["Citation"]) -> tuple[list[_Fetchable], list[str]]:
    """Give the links that would be fetched, and lines that show each link with its first place."""
    from memlens.source.secrets import masked

    links: list[_Fetchable] = []
    fetched: dict[str, list[str]] = defaultdict(list)
    left: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for source, place in citations:
        if not source.url:
            continue
        link = cited_by(source.url)
        if isinstance(link, NotFetched):
            left[link.reason][masked(source.url)].append(place)
        else:
            links.append(link)
            fetched[_title(link)].append(place)
    lines = []
    for reason, places in sorted(left.items()):
        lines += [f"Will not fetch {counted(len(places), 'link')} ({reason}):", *_rows(places)]
    if unlinked := sum(not citation.source.url for citation in citations):
        lines.append(f"There is no link in {counted(unlinked, 'declaration')}.")
    if fetched:
        lines.append("To fetch, whole, from public forges with no login and from your registries:")
    else:
        lines.append("No comment links to a repository or a package that memlens would fetch.")
    return list(dict.fromkeys(links)), lines + _rows(fetched)


def _title(link: _Fetchable) -> str:
    if isinstance(link, CitedPackage):
        return unquote(link.purl)
    return f"{link.url} at {link.place}" if link.place else link.url


def _rows(places: dict[str, list[str]]) -> list[str]:
    return [
        f"  {title}  ({first}{f' and {len(others):,} more' if others else ''})"
        for title, (first, *others) in sorted(places.items())
    ]


def _resolved(links: list[_Fetchable]) -> list["Resolved"]:
    from memlens.packages.anonymous_git import sources_of
    from memlens.packages.registries import TYPES_WITH_LATEST
    from memlens.packages.resolving import RANGE, resolve_ranges

    purls, by_repository = set(), defaultdict(list)
    for link in links:
        if isinstance(link, CitedRepository):
            by_repository[link.url.lower()].append(link)
        elif link.version or link.kind in TYPES_WITH_LATEST:
            purls.add(link.purl)
        else:
            purls.add(f"{link.purl}?{RANGE}=*")
    resolved = resolve_ranges(sorted(purls))
    pool = ThreadPoolExecutor(_REPOSITORIES_AT_ONCE)
    try:
        with showing_progress() as progress:
            for done, sources in enumerate(pool.map(sources_of, by_repository.values())):
                progress("Finding revisions", done / len(by_repository))
                resolved += sources
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return list(dict.fromkeys(resolved))
