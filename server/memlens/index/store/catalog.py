"""An index's catalog: the SQLite file that holds its sources and texts, and names its segments."""

import hashlib
import os
import platform
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from memlens.base.errors import MemlensError
from memlens.base.storage import data_dir, write_atomically
from memlens.config.servers import names_a_server
from memlens.config.settings import Settings
from memlens.packages.package import SourceMetadata

FILENAME = "catalog.sqlite"
# The version of an index, and of an export. A change to the schema, tokens or postings raises it.
# Format 1 has the same tables, with other segments and, for a few files, other tokens.
FORMAT = 2
SEGMENT_SUFFIX = ".postings"
_IDENTITY_FILENAME = "identity"
# In SQLite's header, where it tells a catalog from any other database.
_APPLICATION_ID = int.from_bytes(b"mlns")
# How long to wait for another process's transaction, which may be merging large segments.
_BUSY_TIMEOUT_SECONDS = 120
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
-- `about` is null until all of a source's files are in.
CREATE TABLE sources (id INTEGER PRIMARY KEY AUTOINCREMENT, location TEXT NOT NULL, about TEXT);
-- A text's id is its first slot. Equal files share one text.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, digest BLOB UNIQUE NOT NULL, language TEXT NOT NULL,
    lines INTEGER NOT NULL, codes BLOB NOT NULL, layout BLOB NOT NULL, text BLOB NOT NULL
);
CREATE TABLE files (
    source INTEGER NOT NULL, path TEXT NOT NULL, text INTEGER NOT NULL, row INTEGER, licence TEXT
);
CREATE INDEX files_by_path ON files (source, path);
CREATE INDEX files_by_text ON files (text);
CREATE TABLE segments (name TEXT NOT NULL, postings INTEGER NOT NULL, texts INTEGER NOT NULL);
CREATE TABLE next_slot (slot INTEGER NOT NULL);
INSERT INTO next_slot VALUES (0);
"""


class Damage(Exception):
    """Something stored is not as memlens wrote it. `checked` turns this into advice."""


def index_folder(settings: Settings) -> Path:
    if names_a_server(settings.index):
        raise MemlensError(
            f"{settings.index} is a served index, which can only be searched and listed. "
            "Run this on the server's machine, or name a folder with --index."
        )
    return Path(settings.index) if settings.index else data_dir() / "index"


def require_index(folder: Path) -> None:
    if (folder / FILENAME).exists():
        return
    if has_segments(folder):
        raise MemlensError(
            f"The index {folder} is damaged: its {FILENAME} is missing. "
            "Restore it from a copy, or add its sources again."
        )
    raise MemlensError(
        f"{folder} has no index. Correct --index or the `index` setting, "
        "or make the index with `memlens index add` or `memlens index import`."
    )


def has_segments(folder: Path) -> bool:
    return any(folder.glob(f"*{SEGMENT_SUFFIX}"))


def blank() -> bytes:
    """Give the content of a catalog that has no source."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        return database.serialize()


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def create(folder: Path) -> None:
    """Make an empty index."""
    write_atomically(folder / _IDENTITY_FILENAME, os.urandom(16))
    write_atomically(folder / FILENAME, blank())


def identity(folder: Path) -> str:
    """Name an index, so that an import can tell its newer export from another index's."""
    try:
        seed = (folder / _IDENTITY_FILENAME).read_bytes()
    except OSError:
        seed = platform.node().encode() + bytes(folder.resolve())
    return hashlib.sha256(seed).hexdigest()[:12]


def has_expected_schema(database: sqlite3.Connection) -> bool:
    query = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_stat_' ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as expected:
        expected.executescript(_SCHEMA)
        return database.execute(query).fetchall() == expected.execute(query).fetchall()


def read_sources(database: sqlite3.Connection) -> dict[int, SourceMetadata]:
    """Give the sources whose files are all in, by their ids."""
    rows = database.execute("SELECT id, about FROM sources WHERE about IS NOT NULL")
    return {source: msgspec.json.decode(str(json), type=SourceMetadata) for source, json in rows}


def read_unfinished(database: sqlite3.Connection) -> dict[int, str]:
    """Give the location of each source whose files are not all in."""
    return dict(database.execute("SELECT id, location FROM sources WHERE about IS NULL"))


def connect(path: Path, *, is_export: bool = False) -> sqlite3.Connection:
    """Open a catalog that exists. A reader too may write, to roll back a killed writer's work."""
    with checked(path, is_export=is_export):
        database = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={'ro' if is_export else 'rw'}",
            _BUSY_TIMEOUT_SECONDS,
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )
        application, page_size, pages = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "page_size", "page_count")
        )
        # SQLite notices lost pages, and not a part of the last one.
        if not pages or path.stat().st_size % page_size:
            raise Damage("it is cut short")
    if application != _APPLICATION_ID:
        raise MemlensError(f"{path} is not a memlens index.")
    if not 1 <= (version := format_of(database)) <= FORMAT:
        raise MemlensError(
            f"{path} has format {version}, and this memlens reads format {FORMAT}. Upgrade memlens."
        )
    return database


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    database.execute(f"BEGIN {kind}")
    with database:
        yield


@contextmanager
def checked(path: Path, *, is_export: bool = False) -> Iterator[None]:
    """Turn the errors of a damaged or unusable catalog into words."""
    kind = "export" if is_export else "index"
    try:
        yield
    except (
        Damage,
        sqlite3.DatabaseError,
        zlib.error,
        msgspec.DecodeError,
        UnicodeDecodeError,
    ) as error:
        # A missing table has the general code, and text that is not UTF-8 has none.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            raise MemlensError(f"Cannot use the {kind} {path}: {error}.") from error
        cause = "it has text that is not UTF-8" if "utf-8" in str(error).lower() else error
        if is_export:
            advice = "Copy it or export it again."
        else:
            advice = (
                "It was left as it is. "
                "Restore it from a copy, or move it away and add its sources again."
            )
        raise MemlensError(
            f"The {kind} {path} is damaged or cut short ({cause}). {advice}"
        ) from error
