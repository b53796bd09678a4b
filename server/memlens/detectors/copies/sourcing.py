"""From the files that hold some code to its origin, versions and licence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from memlens.detectors.copies.citations import cites, covering, is_about, names_origin
from memlens.detectors.copies.grounds import CITED
from memlens.detectors.copies.judging import Judgement
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Source
from memlens.index.search.matches import Holder
from memlens.index.search.naming import source_of
from memlens.index.search.origins import rank
from memlens.index.search.releases import Releases, by_project
from memlens.index.searcher import Searcher
from memlens.licences.licence import Licence


class Sourcing:
    """Names the origins of one text's matches. `declarations` are that text's own."""

    def __init__(self, text: str, declarations: Sequence[Declaration], searcher: Searcher) -> None:
        self._text, self._declarations, self._searcher = text, declarations, searcher

    def sourced(
        self, lines: range, holders: Sequence[Holder], judgement: Judgement
    ) -> tuple[Copy, Holder]:
        """Give a copy that lacks only its matched lines, and the holder that is its origin."""
        from memlens.index.search.licensing import licence_of  # slow to import, and seldom needed

        declarations = covering(self._declarations, lines)
        projects, why = rank(
            by_project(holders, self._text), lambda f: any(cites(d, f) for d in declarations)
        )
        origin, files = projects[0].cited, [project.cited.file for project in projects]
        # A comment that names the source makes a copy of a match. Any other only supports one.
        evidence = [d for d in declarations if any(cites(d, file) for file in files)]
        if judgement.is_copy:
            evidence += (d for d in declarations if is_about(d, lines))
        declaration = next(iter(evidence), None)
        source, *others = map(self._source_of, projects)
        first_line, last_line = source.ranges[0][0], source.ranges[-1][1]
        licence = licence_of(origin.file, first_line, last_line)
        copy = Copy(
            lines=(lines[0], lines[-1]),
            source=source,
            licence=licence,
            text="\n".join(origin.file.read().split("\n")[first_line - 1 : last_line]),
            why=why,
            others=tuple(others),
            relicensed=self._relicensed(projects[0], licence),
            grounds=CITED if evidence and not judgement.is_copy else judgement.grounds,
            weight=judgement.strength,
            is_similar=not judgement.is_copy,
            declaration=declaration,
            replaces_declaration=declaration is not None
            and (
                is_about(declaration, lines) or any(map(partial(names_origin, declaration), files))
            ),
        )
        return copy, origin

    def _source_of(self, project: Releases) -> Source:
        """Cite one release, with the versions of all that have the same code."""
        source = source_of(project.cited, self._searcher.sources_named)
        if len(project.alike) == 1:
            return source
        each = (source_of(holder, self._searcher.sources_named).version for holder in project.alike)
        versions = tuple(dict.fromkeys(filter(None, each)))
        return replace(source, versions=versions if len(versions) > 1 else ())

    def _relicensed(self, project: Releases, licence: Licence) -> str:
        """Say so, if the first or the last release that has the same code has another licence."""
        from memlens.index.search.licensing import licence_of

        for holder in (project.alike[0], project.alike[-1]):
            if holder is not project.cited:
                source = source_of(holder, self._searcher.sources_named)
                other = licence_of(holder.file, source.ranges[0][0], source.ranges[-1][1])
                if other.expression != licence.expression:
                    return f"In {source.title} its licence is {other.expression}."
        return ""
