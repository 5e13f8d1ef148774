"""A size-capped store of results that can be computed again, shared by all runs of a user."""

import math
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType

from filelock import FileLock
from platformdirs import user_cache_dir

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import typed_path

DEFAULT_GIGABYTES = 10.0
_SECONDS_BETWEEN_COMMITS = 0.25
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, kind TEXT, key TEXT, checksum INTEGER, used REAL, UNIQUE (kind, key));
CREATE INDEX IF NOT EXISTS by_age ON entries (used);
-- Apart from the entries, so that marking one as used does not rewrite its content.
CREATE TABLE IF NOT EXISTS contents (
    id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, content BLOB);
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
"""


def cache_folder() -> Path:
    return typed_path(os.environ.get("GUNSPOT_CACHE") or user_cache_dir("gunspot"))


class Cache:
    """Bytes by key, for one `kind` of result. The kind must name all else that they depend on.

    Use it as a context manager, from one thread. Entries that went longest unused are dropped
    first, and a damaged entry reads as a missing one.
    """

    def __init__(self, kind: str, folder: Path | None = None) -> None:
        self._kind = kind
        self._elsewhere = "" if folder else ", or set GUNSPOT_CACHE to another folder"
        self._path = (folder or cache_folder()) / "cache-1.sqlite"
        self._limit = _byte_limit()
        self._unsaved: list[tuple[str, bytes]] = []
        self._used: list[int] = []
        self._committed = time.monotonic()
        with self._explained():
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # SQLite does not wait for a rival while it turns a new file to write-ahead logging.
            with FileLock(self._path.with_suffix(".lock")):
                self._db = sqlite3.connect(self._path, timeout=120)
                self._db.executescript(_SCHEMA)

    def __enter__(self) -> "Cache":
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        try:
            self._commit()
        finally:
            self._db.close()

    def get(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield those of `keys` that are stored, each with its content."""
        query = (
            "SELECT id, checksum, content FROM entries JOIN contents USING (id) "
            "WHERE kind = ? AND key = ?"
        )
        with self._explained():
            for key in keys:
                row = self._db.execute(query, (self._kind, key)).fetchone()
                if row and zlib.crc32(row[2]) == row[1]:
                    self._used.append(row[0])
                    yield key, row[2]

    def put(self, key: str, content: bytes) -> None:
        self._unsaved.append((key, content))
        if time.monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self._commit()

    def _commit(self) -> None:
        now = time.time()
        with self._explained(), self._db as db:
            db.executemany(
                "UPDATE entries SET used = ? WHERE id = ?", ((now, i) for i in self._used)
            )
            for key, content in self._unsaved:
                entry = db.execute(
                    "REPLACE INTO entries (kind, key, checksum, used) VALUES (?, ?, ?, ?)",
                    (self._kind, key, zlib.crc32(content), now),
                )
                db.execute("REPLACE INTO contents VALUES (?, ?)", (entry.lastrowid, content))
            while self._bytes_in_use() > self._limit:
                oldest = "SELECT id FROM entries ORDER BY used LIMIT 8"
                if not db.execute(f"DELETE FROM entries WHERE id IN ({oldest})").rowcount:
                    break
        self._unsaved.clear()
        self._used.clear()
        self._committed = time.monotonic()

    def _bytes_in_use(self) -> int:
        return self._db.execute(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise GunspotError(
                f"{self._path}: the cache cannot be used ({error}). "
                f"It is safe to delete{self._elsewhere}."
            ) from error


def _byte_limit() -> float:
    text = os.environ.get("GUNSPOT_CACHE_GB") or str(DEFAULT_GIGABYTES)
    try:
        gigabytes = float(text)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise UsageError(f"GUNSPOT_CACHE_GB must be a number of gigabytes, not {text!r}.")
    return gigabytes * 1e9
