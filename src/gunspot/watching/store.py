"""A site's events, their files, and the messages that wait to be delivered."""

import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.media.boxes import Box
from gunspot.watching.events import Event, Message, Record

Stored = TypeVar("Stored", Event, Message)

FORMAT = 1
SECONDS_A_DAY = 86_400

_ROW_BYTES = 4096
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
BEGIN IMMEDIATE;
-- The verdict stands apart, since another process may give it while the event goes on.
CREATE TABLE IF NOT EXISTS events (
    id TEXT PRIMARY KEY, camera TEXT, started REAL, ended REAL, bytes INTEGER, verdict TEXT,
    record TEXT);
CREATE INDEX IF NOT EXISTS by_start ON events (started);
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, target TEXT, event TEXT, type TEXT, queued REAL,
    message TEXT);
CREATE TABLE IF NOT EXISTS mutes (id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, box TEXT);
CREATE TABLE IF NOT EXISTS thresholds (
    model TEXT, camera TEXT, threshold REAL, PRIMARY KEY (model, camera));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class StoreError(GunspotError):
    """The site's folder cannot be read or written."""


class Mute(Record):
    id: int
    camera: str
    box: tuple[float, float, float, float]
    """As fractions of the frame."""


class Store:
    """Any thread may use it, and so may several processes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "events.sqlite"
        self._lock = threading.RLock()
        self._damaged: set[bytes] = set()
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # It holds pictures of people.
            self._db = sqlite3.connect(self.file, timeout=10, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise StoreError(f"{self.file}: written by a newer gunspot. Upgrade to use it.")
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def files(self, event: str) -> Path:
        return self.folder / "events" / event

    def snapshot(self, event: str) -> Path:
        """With its boxes drawn."""
        return self.files(event) / "snapshot.jpg"

    def frame(self, event: str, frame_time: float) -> Path:
        """The snapshot as the camera gave it. The name tells it from one that replaces it."""
        return self.files(event) / f"frame-{frame_time:.3f}.jpg"

    def clip(self, event: str) -> Path:
        return self.files(event) / "clip.mp4"

    def save(self, event: Event, message: Message | None = None, to: Sequence[str] = ()) -> None:
        """The event and its messages are stored together, or neither is."""
        record = event.model_dump_json()
        with self._transaction() as db:
            size = _ROW_BYTES + sum(
                file.stat().st_size for file in self.files(event.id).glob("[!.]*")
            )
            db.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, NULL, ?) ON CONFLICT (id) DO UPDATE SET"
                " ended = excluded.ended, bytes = excluded.bytes, record = excluded.record",
                (event.id, event.camera, event.start_time, event.end_time, size, record),
            )
            for target in to:
                assert message
                # However long a target is down, it has three messages at most for an event.
                db.execute(
                    "DELETE FROM outbox WHERE target = ? AND event = ? AND type = 'update'",
                    (target, event.id),
                )
                db.execute(
                    "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?)",
                    (target, event.id, message.type, time.time(), message.model_dump_json()),
                )

    def event(self, event: str) -> Event | None:
        return next(iter(self._events("id = ?", event)), None)

    def events(
        self,
        camera: str | None = None,
        before: float | None = None,
        unreviewed: bool = False,
        limit: int = -1,
    ) -> list[Event]:
        """The newest first."""
        return self._events(
            "camera = coalesce(?, camera) AND started < coalesce(?, 1e99)"
            " AND (verdict IS NULL OR NOT ?) ORDER BY started DESC LIMIT ?",
            *(camera, before, unreviewed, limit),
        )

    def open_events(self, camera: str) -> list[Event]:
        return self._events("camera = ? AND ended IS NULL", camera)

    def judge(self, event: str, verdict: str | None) -> None:
        self._run("UPDATE events SET verdict = ? WHERE id = ?", verdict, event)

    def waiting(self, target: str, after: int) -> tuple[int, Message] | None:
        query = "SELECT number, CAST(message AS BLOB) FROM outbox WHERE target = ? AND number > ?"
        while rows := self._run(f"{query} ORDER BY number LIMIT 1", target, after):
            ((after, content),) = rows
            if message := self._read(Message, content):
                return after, message
            self.delivered(after)  # Or it would hold up every later alarm.
        return None

    def backlog(self, target: str) -> int:
        return self._run("SELECT count(*) FROM outbox WHERE target = ?", target)[0][0]

    def delivered(self, number: int) -> None:
        self._run("DELETE FROM outbox WHERE number = ?", number)

    def mutes(self, camera: str | None = None) -> list[Mute]:
        rows = self._run("SELECT * FROM mutes WHERE camera = coalesce(?, camera)", camera)
        return [Mute(id=number, camera=name, box=json.loads(box)) for number, name, box in rows]

    def mute(self, camera: str, box: Box) -> None:
        if all(mute.box != tuple(box) for mute in self.mutes(camera)):
            self._run("INSERT INTO mutes VALUES (NULL, ?, ?)", camera, json.dumps(box))

    def unmute(self, mute: int) -> None:
        self._run("DELETE FROM mutes WHERE id = ?", mute)

    def threshold(self, model: str, camera: str) -> float | None:
        query = "SELECT threshold FROM thresholds WHERE model = ? AND camera = ?"
        return next((row[0] for row in self._run(query, model, camera)), None)

    def set_threshold(self, model: str, camera: str, threshold: float) -> None:
        self._run("REPLACE INTO thresholds VALUES (?, ?, ?)", model, camera, threshold)

    def prune(self, max_days: float, max_bytes: float) -> None:
        """Delete what is too old, and then the oldest. Open and true alarms go last."""
        oldest = time.time() - max_days * SECONDS_A_DAY
        self._run("DELETE FROM outbox WHERE queued < ?", oldest)
        rows = self._run(
            "SELECT id FROM (SELECT id, started, ended, sum(bytes) OVER (ORDER BY"
            " ended IS NULL DESC, verdict IS 'true' DESC, started DESC) AS total FROM events)"
            " WHERE coalesce(ended, started) < ? OR (total > ? AND ended IS NOT NULL)",
            *(oldest, max_bytes),
        )
        with self._transaction() as db:
            for (event,) in rows:
                shutil.rmtree(self.files(event), ignore_errors=True)
                db.execute("DELETE FROM events WHERE id = ?", (event,))
            known = {event for (event,) in db.execute("SELECT id FROM events")}
            # Only what is named as an event is, since the folder may hold files of the user's.
            for left_by_a_kill in self.files("").glob("[0-9a-f]" * 16):
                if left_by_a_kill.name not in known and left_by_a_kill.stat().st_mtime < oldest:
                    shutil.rmtree(left_by_a_kill, ignore_errors=True)

    def _events(self, where: str, *values: Any) -> list[Event]:
        rows = self._run(f"SELECT CAST(record AS BLOB), verdict FROM events WHERE {where}", *values)
        return [
            event.changed(verdict=verdict, false_positive=verdict == "false")
            for record, verdict in rows
            if (event := self._read(Event, record))
        ]

    def _read(self, kind: type[Stored], content: bytes) -> Stored | None:
        """SQLite does not notice damage within a value."""
        try:
            return kind.model_validate_json(content)
        except ValidationError:
            if content not in self._damaged:
                self._damaged.add(content)
                log.error("%s: a damaged %s is left out.", self.file, kind.__name__.lower())
            return None

    def _run(self, query: str, *values: Any) -> list[Any]:
        with self._transaction() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db:
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"{self.file}: {cause}. Make room there, or choose a folder with --site."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self.file}: {error}. Move the file away to start anew. Snapshots, clips and the "
                "data set are files of their own, and stay."
            ) from error
