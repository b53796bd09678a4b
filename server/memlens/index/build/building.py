"""Adding sources: threads fetch them, processes tokenize them, and one writer stores them."""

import multiprocessing
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.index.store.texts import Packed, digest_of, pack_each
from memlens.index.store.versions import SAME_SOURCE_SHARE
from memlens.index.store.writer import Writer
from memlens.inference.cluster import connect
from memlens.packages.locations import Checkout, fetched, location_of
from memlens.packages.package import Entry, Package, SourceMetadata, Tree

_BATCH_BYTES = 1_000_000
_COMMIT_BYTES = 16_000_000  # the most work that a kill loses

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
    about: SourceMetadata | None = None
    error: str | None = None
    left_out: int = 0  # files that are binary, minified or too large
    new_lines: int = 0
    was_there: bool = False
    omissions: Sequence[str] = ()  # a sentence on each submodule that was left out


@dataclass
class _Job:
    """A source that is being added."""

    package: Package
    source: int
    outcome: Outcome
    ready: list[tuple[Entry, bytes, Packed | None]] = field(default_factory=list)

    def work(self, entry: Entry) -> tuple[Entry, bool]:
        return entry, self.package.is_private

    def digest(self, entry: Entry) -> bytes:
        return digest_of(entry, self.package.is_private)


@contextmanager
def workers(threads: int = 0, ray_address: str | None = None) -> Iterator[Workers]:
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
    count = threads or os.cpu_count() or 1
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
) -> Iterator[Outcome]:
    """Fetch and index what a user names. A release that is here already is not fetched again."""
    writer.check()
    releases = {a.location: a for a in writer.sources().values() if a.kind == "package"}
    unfinished = set(writer.unfinished().values())
    licences: dict[str, str | None] = {}
    for location, source in {location_of(source): source for source in sources}.items():
        about = releases.get(location)
        if about is None:
            licences[source] = licence
            continue
        is_current = about.has_current_notices and location not in unfinished
        if is_current and licence in (None, about.stated_licence):
            yield Outcome(location, about, was_there=True)
        else:
            licences[source] = licence or about.stated_licence
    yield from fetch_and_add(writer, licences, pool, progress)


def fetch_and_add(
    writer: Writer, licences: Mapping[str, str | None], pool: Workers, progress: Progress
) -> Iterator[Outcome]:
    """Index each source in `licences`, under the licence that the user stated for it."""
    with (
        writer.planning([location_of(source) for source in licences]),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        packages = _then_deleted(fetched(licences, Path(scratch), licences), Path(scratch))
        yield from add(writer, packages, pool, progress, len(licences))


def _then_deleted(packages: Iterable[Package], downloads: Path) -> Iterator[Package]:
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
    for job, batch, packing in _ahead(_submitted(writer, packages, pool), 2 * pool.count):
        progress("Indexing", (done + job.package.share_read) / total)
        if packing:
            packed = iter(packing.result())
            for entry, is_new in batch:
                own = next(packed) if is_new else None
                if not is_new and writer.text_with(job.digest(entry)) is None:
                    (own,) = pack_each([job.work(entry)])  # its source just went
                job.ready.append((entry, job.digest(entry), own))
                job.outcome.left_out += is_new and own is None
                job.outcome.new_lines += own.lines if own else 0
        if not packing or sum(len(entry.content) for entry, *_ in job.ready) > _COMMIT_BYTES:
            writer.store(job.source, job.ready)
            job.ready = []
        if not packing:
            done += 1
            yield _finish(writer, job)


_Step = tuple[_Job, list[tuple[Entry, bool]], _Packing | None]


def _submitted(writer: Writer, packages: Iterable[Package], pool: Workers) -> Iterator[_Step]:
    """Give each package's batches as they are sent to the workers, and then a step with none."""
    begun = set()
    for package in packages:
        if package.location in begun:  # as when one release is named with and without its version
            continue
        begun.add(package.location)
        job = _Job(package, writer.begin(package.location), Outcome(package.location))
        try:
            for entries in batches(package.entries(), _BATCH_BYTES, lambda e: len(e.content) + 200):
                batch = [(entry, writer.text_with(job.digest(entry)) is None) for entry in entries]
                work = [job.work(entry) for entry, is_new in batch if is_new]
                yield job, batch, pool.submit(work)
        except MemlensError as error:
            job.outcome.error = str(error)
        yield job, [], None


def _ahead(steps: Iterator[_Step], count: int) -> Iterator[_Step]:
    waiting: deque[_Step] = deque()
    for step in steps:
        waiting.append(step)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def _finish(writer: Writer, job: _Job) -> Outcome:
    outcome, package = job.outcome, job.package
    outcome.left_out += package.too_large
    if isinstance(package, Checkout):
        outcome.omissions = package.omissions
    if outcome.error is None and _is_another_package(writer, job):
        outcome.error = (
            "The registry has other code under that name than the index has, which was kept. "
            "Name the right one with ?repository_url= or ?file_name=, or remove the source first."
        )
    if outcome.error is None:
        outcome.about = writer.finish(job.source, package.about(), package.top_folder)
    if outcome.about is None:
        outcome.error = outcome.error or "It holds no source code in a language that memlens reads."
        writer.remove([job.source])
    return outcome


def _is_another_package(writer: Writer, job: _Job) -> bool:
    """Notice a namesake of an indexed release, whose location does not say what registry had it."""
    return any(
        writer.share_kept(number, job.source) <= SAME_SOURCE_SHARE
        for number, about in writer.sources().items()
        if about.kind == "package" and about.location == job.package.location
    )
