"""Changing an index. Each step is one transaction, so a kill leaves the index whole.

A source is begun as a row without metadata, which readers pass over. Its files are stored in
batches, and each batch's postings become a new segment, or are merged into the newest ones.
Finishing writes the metadata and deletes the source's earlier versions, in one transaction. A
segment's file is written before the catalog names it, and deleted only once it no longer does.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

import msgspec

from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.base.wording import visible
from memlens.index.store import catalog, integrity, locking, shards, versions
from memlens.index.store.segments import Segment
from memlens.index.store.shards import Fingerprints
from memlens.index.store.texts import Packed, fingerprints_of, pack_each, unpack_text
from memlens.packages.package import Entry, SourceMetadata
from memlens.syntax.lexicons import has_new_tokens

# A repair holds about this many postings in memory: 32 MB.
_REPAIR_POSTINGS = 4_000_000


@contextmanager
def writing(folder: Path, progress: Progress = silent) -> Iterator["Writer"]:
    """Open an index in today's format, or make one. A second writer waits here for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / catalog.FILENAME
    with locking.sole_writer(folder, progress):
        if not path.exists():
            catalog.create(folder)
        with closing(catalog.connect(path)) as database, catalog.checked(path):
            database.execute("PRAGMA secure_delete = ON")  # a removed source may be private
            writer = Writer(folder, database)
            if catalog.format_of(database) < catalog.FORMAT:
                writer.upgrade(progress)
            yield writer


class Writer:
    """The one process that may change an index."""

    def __init__(self, folder: Path, database: Connection) -> None:
        self._folder, self._database = folder, database
        self._is_checked = False
        self._planned: dict[str, int] = {}  # sources that have a row, and are not yet begun

    def check(self) -> None:
        """Refuse a damaged index, or a merge would give its damage a new checksum."""
        if not self._is_checked:
            integrity.check_index(self._database, self._folder, self._segments())
            self._is_checked = True

    def sources(self) -> dict[int, SourceMetadata]:
        return catalog.read_sources(self._database)

    def unfinished(self) -> dict[int, str]:
        return catalog.read_unfinished(self._database)

    def labels(self) -> dict[int, str]:
        """Say where each source came from, the unfinished ones too."""
        return dict(self._database.execute("SELECT id, location FROM sources"))

    def code_of(self, source: int) -> set[bytes]:
        return versions.code_of(self._database, source)

    def contents_of(self, source: int) -> bytes:
        return versions.contents_of(self._database, source)

    def share_kept(self, earlier: int, source: int) -> float:
        """Give the share of an earlier source's files whose code this one has too."""
        code = self.code_of(earlier)
        return len(code & self.code_of(source)) / len(code)

    @contextmanager
    def planning(self, labels: Sequence[str]) -> Iterator[None]:
        """Record what is about to be added, so that a kill even between sources is noticed."""
        database = self._database
        (last,) = database.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()
        never_begun = """DELETE FROM sources WHERE location = ? AND about IS NULL
            AND NOT EXISTS (SELECT 1 FROM files WHERE source = sources.id)"""
        with locking.adding_from(self._folder, (last or 0) + 1):
            with catalog.transaction(database):
                database.executemany(never_begun, ([label] for label in labels))
                self._planned = {label: self.begin(label) for label in labels}
            yield
            # A package that was named without its version was begun under another label.
            if self._planned:
                self.remove(list(self._planned.values()))
            self._planned = {}

    def text_with(self, digest: bytes) -> int | None:
        """Give the id of the text that has this digest, if it is stored."""
        row = self._database.execute("SELECT id FROM texts WHERE digest = ?", [digest]).fetchone()
        return int(row[0]) if row else None

    def begin(self, label: str) -> int:
        """Start a source. Readers see nothing of it until `finish`."""
        if label in self._planned:
            return self._planned.pop(label)
        cursor = self._database.execute("INSERT INTO sources (location) VALUES (?)", [label])
        return cursor.lastrowid or 0

    def store(self, source: int, files: Iterable[tuple[Entry, bytes, Packed | None]]) -> None:
        """Add files, each with its digest, and the packed form of any text that is new."""
        database, new = self._database, {}
        with catalog.transaction(database):
            for entry, digest, packed in files:
                text = self.text_with(digest)
                if text is None and packed:
                    text = self._insert(digest, entry.language, packed)
                    new[text] = packed.fingerprints
                if text is not None:
                    row = source, entry.path, text, entry.row, entry.licence
                    database.execute("INSERT INTO files VALUES (?,?,?,?,?)", row)
            self._append(new)
        self._delete_unused_segments()

    def finish(
        self, source: int, metadata: SourceMetadata, top_folder: str
    ) -> SourceMetadata | None:
        """Show a source to readers, in place of its earlier versions.

        `top_folder` is cut from the start of its paths. A source without code is not finished.
        """
        database = self._database
        files, lines = database.execute(
            """SELECT count(*), sum(lines) FROM files JOIN texts ON texts.id = files.text
            WHERE source = ? AND language != ''""",
            [source],
        ).fetchone()
        if not files:
            return None
        metadata = msgspec.structs.replace(metadata, files=files, lines=lines)
        earlier = self._earlier_versions(source, metadata)
        with catalog.transaction(database):
            database.execute(
                "UPDATE files SET path = substr(path, ?) WHERE source = ?",
                [len(top_folder) + 1, source],
            )
            database.execute(
                "UPDATE sources SET about = ? WHERE id = ?",
                [msgspec.json.encode(metadata).decode(), source],
            )
            self._delete(earlier)
        self._delete_unused_segments()
        return metadata

    def remove(self, sources: Sequence[int]) -> None:
        self.check()
        with catalog.transaction(self._database):
            self._delete(sources)
        self._delete_unused_segments()

    def repair(self, progress: Progress = silent) -> None:
        """Make the segments again, from the texts in the catalog."""
        integrity.check_catalog(self._database)
        with catalog.transaction(self._database):
            self._rebuild(progress, "Making the fingerprints again")
        self._delete_unused_segments()

    def upgrade(self, progress: Progress) -> None:
        """Bring an index of format 1 up to date. It has all that this needs."""
        activity = "Upgrading the index, once"
        logging.getLogger("memlens").warning(
            visible(f"Upgrading the index {self._folder} to format {catalog.FORMAT}, once.")
        )
        progress(activity, None)
        integrity.check_catalog(self._database)
        with catalog.transaction(self._database):
            self._tokenize_again()
            self._rebuild(progress, activity)
            self._database.execute(f"PRAGMA user_version = {catalog.FORMAT}")
        self._delete_unused_segments()

    def _tokenize_again(self) -> None:
        """Give new tokens, and so new slots, to the texts that format 1 misread."""
        database = self._database
        rows = database.execute("SELECT id, language, text FROM texts WHERE language != ''")
        misread = [n for n, language, text in rows if has_new_tokens(unpack_text(text), language)]
        for old in misread:
            query = "SELECT digest, language, text FROM texts WHERE id = ?"
            digest, language, text = database.execute(query, [old]).fetchone()
            if packed := pack_each([(Entry("", unpack_text(text).encode(), language), False)])[0]:
                database.execute("DELETE FROM texts WHERE id = ?", [old])
                new = self._insert(digest, language, packed)
                database.execute("UPDATE files SET text = ? WHERE text = ?", [new, old])

    def _rebuild(self, progress: Progress, activity: str) -> None:
        committed = self._segment_names()
        self._database.execute("DELETE FROM segments")
        (slots,) = self._database.execute("SELECT slot FROM next_slot").fetchone()
        rows = self._database.execute("SELECT id, language, codes, text FROM texts ORDER BY id")
        made = ((text, fingerprints_of(*stored)) for text, *stored in rows)
        for batch in batches(made, _REPAIR_POSTINGS, lambda item: 1 + len(item[1].postings)):
            self._append(dict(batch))
            self._delete_unused_segments(committed)
            progress(activity, batch[-1][0] / max(slots, 1))

    def _insert(self, digest: bytes, language: str, packed: Packed) -> int:
        """Store a text in the next free slots, and give its id."""
        database = self._database
        (text,) = database.execute("SELECT slot FROM next_slot").fetchone()
        row = text, digest, language, packed.lines, packed.codes, packed.layout, packed.text
        database.execute("INSERT INTO texts VALUES (?,?,?,?,?,?,?)", row)
        database.execute("UPDATE next_slot SET slot = slot + ?", [packed.fingerprints.slots])
        return int(text)

    def _earlier_versions(self, source: int, metadata: SourceMetadata) -> list[int]:
        labels = self.labels()
        earlier = {n for n, label in labels.items() if label == labels[source] and n != source}
        for number, other in self.sources().items():
            is_alike = other.imported and other.location == metadata.location
            if (
                is_alike
                and number not in earlier
                and versions.replaces_import(metadata, other, self.share_kept(number, source))
            ):
                earlier.add(number)
        return sorted(earlier)

    def _append(self, new: Mapping[int, Fingerprints]) -> None:
        if new:
            self._set_segments(shards.with_texts(self._folder, self._segments(), new))

    def _delete(self, sources: Sequence[int]) -> None:
        """Delete sources, with the texts and postings that no other source has."""
        database, texts = self._database, set[tuple[int]]()
        for source in sources:
            database.execute("DELETE FROM sources WHERE id = ?", [source])
            texts.update(database.execute("SELECT text FROM files WHERE source = ?", [source]))
            database.execute("DELETE FROM files WHERE source = ?", [source])
        unused = (
            "DELETE FROM texts WHERE id = ? AND id NOT IN (SELECT text FROM files WHERE text = ?)"
        )
        gone = [text for (text,) in texts if database.execute(unused, (text, text)).rowcount]
        self._set_segments(shards.without_texts(self._folder, self._segments(), gone))

    def _segments(self) -> list[Segment]:
        return integrity.read_segments(self._database, self._folder)

    def _set_segments(self, kept: Sequence[Segment]) -> None:
        self._database.execute("DELETE FROM segments")
        rows = [(s.name, len(s.postings), len(s.texts)) for s in kept]
        self._database.executemany("INSERT INTO segments VALUES (?,?,?)", rows)

    def _segment_names(self) -> set[str]:
        return {name for (name,) in self._database.execute("SELECT name FROM segments")}

    def _delete_unused_segments(self, also_kept: Iterable[str] = ()) -> None:
        """Delete the segments that were replaced, or that a killed writer left."""
        named = self._segment_names().union(also_kept)
        for path in self._folder.glob(f"*{catalog.SEGMENT_SUFFIX}"):
            if path.name not in named:
                with suppress(PermissionError):  # on Windows, while a reader has it mapped
                    path.unlink()
