"""Adding sources: threads fetch them, processes tokenize them, and one writer stores them.

A package's files are read in batches. Those whose text the index lacks go to the workers, and the
reading runs a few batches ahead of the writer, across packages, so that no worker is idle. The
writer takes the batches in order, commits every so often, and finishes a source after its last.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal
from typing import NamedTuple

from memlens.base.errors import MemlensError
from memlens.base.machine import memory_headroom, usable_cores
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.index.store.texts import Packed, digest_of, pack_each
from memlens.index.store.versions import SAME_SOURCE_SHARE
from memlens.index.store.writer import Writer
from memlens.inference.cluster import connect
from memlens.packages.locations import fetched, location_of, read_ahead
from memlens.packages.package import Entry, Package, SourceMetadata
from memlens.packages.trees import Tree

# A worker is sent about this much at once: enough to repay the sending.
_BATCH_BYTES = 1_000_000
# A file counts for this much more than its content, so that a batch of tiny files has an end.
_ENTRY_BYTES = 200
# Files are committed once this much is waiting. It is the most work that a kill loses.
_COMMIT_BYTES = 16_000_000
# The room that is kept for each worker, with its share of the batches in flight.
_WORKER_BYTES = 200_000_000
_MAX_WINDOWS_WORKERS = 61  # Python refuses a larger pool there

_Work = Sequence[tuple[Entry, bool]]  # each file, and whether it is private
_Packing = Future[list[Packed | None]]


@dataclass(frozen=True)
class Workers:
    """The processes that tokenize files."""

    submit: Callable[[_Work], _Packing]
    count: int


@dataclass
class Outcome:
    """What came of adding one source."""

    location: str
    about: SourceMetadata | None = None  # if it is now in the index
    error: str | None = None
    left_out: int = 0  # files that are binary, minified or too large
    skipped: int = 0  # files of tests' data, or that were built
    new_lines: int = 0
    was_there: bool = False
    omissions: Sequence[str] = ()  # sentences on what was left out, such as a submodule


@dataclass
class _Job:
    """A source that is being added."""

    package: Package
    source: int
    outcome: Outcome
    ready: list[tuple[Entry, bytes, Packed | None]] = field(default_factory=list)  # to commit

    def work(self, entry: Entry) -> tuple[Entry, bool]:
        return entry, self.package.is_private

    def digest(self, entry: Entry) -> bytes:
        return digest_of(entry, self.package.is_private)


class _Step(NamedTuple):
    """A batch of a job's files that the workers have been sent, or else the job's end."""

    job: _Job
    batch: list[tuple[Entry, bool]]  # each file, and whether its text is new to the index
    packing: _Packing | None  # of the new ones; None at the end


def default_workers() -> int:
    """Count one for each core, or as many as a container's memory has room for."""
    count = max(min(usable_cores(), memory_headroom() // _WORKER_BYTES), 1)
    return min(count, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else count


@contextmanager
def workers(threads: int = 0, ray_address: str | None = None) -> Iterator[Workers]:
    """Start processes on this machine, or else use a Ray cluster's."""
    if ray_address is not None:
        ray = connect(ray_address)
        try:
            task, cores = ray.remote(pack_each), int(ray.cluster_resources().get("CPU", 0))
            if not cores:
                raise MemlensError("The Ray cluster has no core to index with. See `ray status`.")
            yield Workers(lambda work: task.remote(work).future(), cores)
        finally:
            ray.shutdown()
        return
    count = threads or default_workers()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)

    def submit(work: _Work) -> _Packing:
        if count > 1 and sum(len(entry.content) for entry, _ in work) > _BATCH_BYTES / 4:
            return pool.submit(pack_each, work)
        done: _Packing = Future()  # starting a process would take longer
        done.set_result(pack_each(work))
        return done

    try:
        yield Workers(submit, count)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """End with the parent, even if that is killed, and leave Ctrl-C to it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal(SIGINT, SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def add_sources(
    writer: Writer,
    sources: Sequence[str],
    pool: Workers,
    progress: Progress = silent,
    licence: str | None = None,
    popular: Sequence[str] = (),
) -> Iterator[Outcome]:
    """Fetch and index what a user names. A release that is here already is not fetched again.

    `popular` are further sources, of which tests' data and built bundles are skipped.
    """
    writer.check()
    releases = {s.location: s for s in writer.sources().values() if s.is_fixed}
    unfinished = set(writer.unfinished().values())
    licences: dict[str, str | None] = {}
    named = {location_of(source): source for source in sources}
    listed = {at: source for source in popular if (at := location_of(source)) not in named}
    for location, source in (named | listed).items():
        release = releases.get(location)
        if release is None:
            licences[source] = licence
        elif (
            release.is_current
            and location not in unfinished
            and licence in (None, release.stated_licence)
        ):
            yield Outcome(location, release, was_there=True)
        else:
            licences[source] = licence or release.stated_licence
    yield from fetch_and_add(writer, licences, pool, progress, own_code_only=listed.keys())


def fetch_and_add(
    writer: Writer,
    licences: Mapping[str, str | None],
    pool: Workers,
    progress: Progress,
    own_code_only: Container[str] = (),
) -> Iterator[Outcome]:
    """Index each source in `licences`, under the licence that the user stated for it."""
    with (
        writer.planning([location_of(source) for source in licences]),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        packages = _then_deleted(fetched(licences, Path(scratch), licences), Path(scratch))
        yield from add(writer, _narrowed(packages, own_code_only), pool, progress, len(licences))


def _narrowed(packages: Iterable[Package], locations: Container[str]) -> Iterator[Package]:
    for package in packages:
        if isinstance(package, Tree):
            package.is_own_code_only = package.location in locations
        yield package


def _then_deleted(packages: Iterable[Package], downloads: Path) -> Iterator[Package]:
    """Delete each download once it has been read, so that they do not fill the disk."""
    for package in packages:
        yield package
        if isinstance(package, Tree) and downloads in package.path.parents:
            package.path.unlink(missing_ok=True)


def add(
    writer: Writer,
    packages: Iterable[Package],
    pool: Workers,
    progress: Progress = silent,
    total: int = 1,
) -> Iterator[Outcome]:
    """Index each package. One that fails changes nothing, and the others go on."""
    writer.check()
    done = 0
    for job, batch, packing in read_ahead(_submitted(writer, packages, pool), 2 * pool.count):
        progress("Indexing", (done + job.package.share_read) / total)
        if packing:
            _collect(writer, job, batch, packing)
        if not packing or sum(len(entry.content) for entry, *_ in job.ready) > _COMMIT_BYTES:
            writer.store(job.source, job.ready)
            job.ready = []
        if not packing:
            done += 1
            yield _finish(writer, job)


def _collect(writer: Writer, job: _Job, batch: list[tuple[Entry, bool]], packing: _Packing) -> None:
    """Wait for a batch's new texts, and make all its files ready to commit."""
    results = iter(packing.result())
    for entry, is_new in batch:
        packed = next(results) if is_new else None
        if not is_new and writer.text_with(job.digest(entry)) is None:
            # The source that had this text was removed after the batch was sent.
            (packed,) = pack_each([job.work(entry)])
        job.ready.append((entry, job.digest(entry), packed))
        if packed:
            job.outcome.new_lines += packed.lines
        elif is_new:
            job.outcome.left_out += 1


def _submitted(writer: Writer, packages: Iterable[Package], pool: Workers) -> Iterator[_Step]:
    """Give each package's batches as they are sent to the workers, and then a step with none."""
    begun = set()
    for package in packages:
        if package.location in begun:  # as when one release is named with and without its version
            continue
        begun.add(package.location)
        job = _Job(package, writer.begin(package.location), Outcome(package.location))
        try:
            for entries in batches(
                package.entries(), _BATCH_BYTES, lambda e: len(e.content) + _ENTRY_BYTES
            ):
                batch = [(entry, writer.text_with(job.digest(entry)) is None) for entry in entries]
                work = [job.work(entry) for entry, is_new in batch if is_new]
                yield _Step(job, batch, pool.submit(work))
        except MemlensError as error:
            job.outcome.error = str(error)
        yield _Step(job, [], None)


def _finish(writer: Writer, job: _Job) -> Outcome:
    """Show a source to readers, or else remove what was stored of it and say why."""
    outcome, package = job.outcome, job.package
    outcome.left_out += package.too_large
    if isinstance(package, Tree):
        outcome.skipped = package.skipped
    outcome.omissions = package.omissions
    if outcome.error is None and _is_another_package(writer, job):
        outcome.error = (
            "The registry has other code under that name than the index has, which was kept. "
            "Name the right one with ?repository_url= or ?file_name=, or remove the source first."
        )
    if outcome.error is None:
        outcome.about = writer.finish(job.source, package.about(), package.top_folder)
    if outcome.about is None:
        if outcome.error is None and isinstance(package, Tree) and package.is_own_code_only:
            # The user did not ask for this one by name, so it is no failure.
            outcome.omissions = [f"Passed over {outcome.location}: it has no code of its own."]
        elif outcome.error is None:
            outcome.error = "It holds no source code in a language that memlens reads."
        writer.remove([job.source])
    return outcome


def _is_another_package(writer: Writer, job: _Job) -> bool:
    """Notice a namesake of an indexed release, whose location does not say what registry had it."""
    return any(
        writer.share_kept(number, job.source) <= SAME_SOURCE_SHARE
        for number, metadata in writer.sources().items()
        if metadata.kind == "package" and metadata.location == job.package.location
    )
