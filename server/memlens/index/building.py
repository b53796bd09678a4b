"""Adding sources: threads fetch them, processes tokenize them, and one writer stores them."""

import multiprocessing
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.corpora.locations import fetched, location_of
from memlens.corpora.packages import About, Entry, Package, Tree
from memlens.index import catalog
from memlens.index.store import read_sources
from memlens.index.texts import Packed, pack_each, unpack_text
from memlens.index.writer import Writer
from memlens.inference.cluster import connect

_SQLITE = b"SQLite format 3\0"
_BATCH_BYTES = 1_000_000
_COMMIT_BYTES = 16_000_000  # the most work that a kill loses

_Work = Sequence[tuple[bytes, str, bool]]
_Packing = Future[list[Packed | None]]


@dataclass(frozen=True)
class Workers:
    submit: Callable[[_Work], _Packing]
    count: int


@dataclass
class Outcome:
    location: str
    about: About | None = None
    error: str | None = None
    left_out: int = 0  # files that are binary, minified or too large
    new_lines: int = 0
    was_there: bool = False


@dataclass
class _Job:
    package: Package
    source: int
    outcome: Outcome
    ready: list[tuple[Entry, Packed | None]] = field(default_factory=list)

    def work(self, entry: Entry) -> tuple[bytes, str, bool]:
        return entry.content, entry.language, self.package.is_private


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
        if count > 1 and sum(len(content) for content, *_ in work) > _BATCH_BYTES / 4:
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
    have, wanted = {about.location: about for about in writer.sources().values()}, []
    for location, source in {location_of(source): source for source in sources}.items():
        about = have.get(location)
        if about and about.kind == "package" and licence in (None, about.stated_licence):
            yield Outcome(location, about, was_there=True)
        else:
            wanted.append(source)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        packages = fetched(wanted, Path(scratch), licence)
        yield from add(writer, _then_deleted(packages, Path(scratch)), pool, progress, len(wanted))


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
                if not is_new and writer.text_with(entry.digest) is None:
                    (own,) = pack_each([job.work(entry)])  # its source just went
                job.ready.append((entry, own))
                job.outcome.left_out += is_new and own is None
                job.outcome.new_lines += own.lines if own else 0
        if not packing or sum(len(entry.content) for entry, _ in job.ready) > _COMMIT_BYTES:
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
                batch = [(entry, writer.text_with(entry.digest) is None) for entry in entries]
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
    if outcome.error is None:
        outcome.about = writer.finish(job.source, package.about(), package.top_folder)
    if outcome.about is None:
        outcome.error = outcome.error or "It holds no source code in a language that memlens reads."
        writer.remove([job.source])
    return outcome


def exported(path: Path) -> list[Package]:
    """Read an export's sources as packages. Their texts are tokenized again, so none is trusted."""
    with path.open("rb") as file:
        if file.read(len(_SQLITE)) != _SQLITE:
            raise MemlensError(f"{path} is not a file that `memlens index export` wrote.")
    with closing(catalog.connect(path)) as database, catalog.checked(path):
        return [_Exported(path, *source) for source in read_sources(database).items()]


class _Exported(Package):
    def __init__(self, path: Path, source: int, about: About) -> None:
        super().__init__(about)
        self._path, self._source = path, source

    def entries(self) -> Iterator[Entry]:
        query = """SELECT path, texts.text, language, row, licence
            FROM files JOIN texts ON texts.id = files.text WHERE source = ? ORDER BY files.rowid"""
        with closing(catalog.connect(self._path)) as database, catalog.checked(self._path):
            for path, text, *rest in database.execute(query, [self._source]):
                yield Entry(path, unpack_text(text).encode(), *rest)
