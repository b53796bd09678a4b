"""Indexing again the sources that lack some languages, or files that licence reading needs."""

from collections.abc import Iterator

from memlens.base.progress import Progress, silent
from memlens.index.build.building import Outcome, Workers, fetch_and_add
from memlens.index.store.versions import is_on_another_machine, label
from memlens.index.store.writer import Writer
from memlens.packages.locations import location_of
from memlens.packages.starter import starter_projects


def refresh_sources(
    writer: Writer, pool: Workers, progress: Progress = silent
) -> Iterator[Outcome]:
    """Fetch each such source from its location. One that cannot be fetched stays as it is."""
    writer.check()
    # A location has no qualifiers, and a starter package needs its file's name.
    starter = {location_of(project.source): project.source for project in starter_projects()}
    licences: dict[str, str | None] = {}
    for metadata in writer.sources().values():
        if metadata.is_current:
            continue
        if is_on_another_machine(metadata):
            advice = "Import a newer export, or add it from where it is on this machine."
            yield Outcome(label(metadata), error=f"Its path is another machine's. {advice}")
        elif metadata.kind == "package" and metadata.location not in starter:
            # The index does not say which registry it came from, and its name may be private.
            advice = "Add it again as you did before, so that it comes from the same registry."
            yield Outcome(label(metadata), error=advice)
        else:
            licences[starter.get(metadata.location, metadata.location)] = metadata.stated_licence
    yield from fetch_and_add(writer, licences, pool, progress)
