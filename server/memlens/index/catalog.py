"""An index's catalog: the SQLite file that holds its sources and texts, and names its segments."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from memlens.base.errors import MemlensError
from memlens.base.storage import data_dir, write_atomically
from memlens.config.settings import Settings

FILENAME, FORMAT = "catalog.sqlite", 1
_APPLICATION = int.from_bytes(b"mlns")
_PATIENCE_SECONDS = 120  # for another process's transaction
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {_APPLICATION};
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


def index_folder(settings: Settings) -> Path:
    return Path(settings.index) if settings.index else data_dir() / "index"


def create(path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as blank:
        blank.executescript(_SCHEMA)
        write_atomically(path, blank.serialize())


def connect(path: Path) -> sqlite3.Connection:
    """Open a catalog that exists. A reader too may write, to roll back a killed writer's work."""
    with checked(path):
        database = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw",
            _PATIENCE_SECONDS,
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )
        application, version, page_size, pages = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "page_size", "page_count")
        )
        # SQLite notices lost pages, and not a part of the last one.
        if not pages or path.stat().st_size % page_size:
            raise sqlite3.DatabaseError("it is cut short")
    if application != _APPLICATION:
        raise MemlensError(f"{path} is not a memlens index.")
    if version != FORMAT:
        raise MemlensError(
            f"{path} has format {version}, and this memlens reads format {FORMAT}. Upgrade memlens."
        )
    return database


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    database.execute(f"BEGIN {kind}")
    with database:
        yield


@contextmanager
def checked(path: Path) -> Iterator[None]:
    """Turn the errors of a damaged or unusable catalog into words."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise MemlensError(f"Cannot use the index {path}: {error}.") from error
    except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
        raise MemlensError(
            f"The index {path} is damaged or cut short ({error}). It was left as it is. "
            "Restore it from a copy, or move it away and add its sources again."
        ) from error
