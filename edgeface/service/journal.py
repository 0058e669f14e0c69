"""The journal: who was seen where and when, in SQLite. It holds no pictures and no boxes."""

import logging
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import msgspec

from edgeface.config import JournalSettings
from edgeface.errors import EdgefaceError
from edgeface.records import Event
from edgeface.transport.messages import HISTORY_PAGE, split_id

_log = logging.getLogger(__name__)
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS runs (
    run INTEGER PRIMARY KEY AUTOINCREMENT, start TEXT UNIQUE NOT NULL, worker TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (
    run INTEGER NOT NULL, seq INTEGER NOT NULL, stored_s REAL NOT NULL, person TEXT, event BLOB NOT NULL,
    PRIMARY KEY (run, seq)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS events_by_age ON events (stored_s);
"""
_UPKEEP_EVERY_S = 600.0
_LAST = 2**62


def _open(path: Path, timeout_s: float) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=timeout_s)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


class Journal:
    """One run's access to the journal. A failed write is counted and logged, and never raised.

    Workers may share a file: each sees only the runs with its own `worker` name.
    """

    def __init__(self, settings: JournalSettings, worker: str, start: str) -> None:
        self._settings, self._worker, self._start = settings, worker, start
        self._connection: sqlite3.Connection | None = None
        self._run = 0
        self._upkeep_s = float("-inf")
        self._failing = False
        self.errors = 0

    def append(self, event: Event) -> None:
        """When this returns, the event survives the death of the process."""
        bare = msgspec.structs.replace(event, box=None, situation=None, tags=(), history=True)
        self._write(
            "INSERT INTO events VALUES (:run, :seq, :now, :person, :event)",
            seq=event.seq,
            person=event.person,
            event=msgspec.json.encode(bare),
        )

    def tick(self, now_s: float) -> None:
        """Now and then, delete what is past its time."""
        if now_s - self._upkeep_s >= _UPKEEP_EVERY_S:
            self._upkeep_s = now_s
            self._write(
                "DELETE FROM events WHERE stored_s < :now - :keep", keep=86400 * self._settings.keep_days
            )
            # A run without events is kept for a while: a subscriber's place may be in it.
            self._write("DELETE FROM runs WHERE run < :run - 1000 AND run NOT IN (SELECT run FROM events)")
            self._write("PRAGMA wal_checkpoint(TRUNCATE)")

    def read(self, after: str | None, until: str | None, last: int | None) -> list[Event]:
        """One page, oldest first. An id whose run is no longer known sets no bound."""
        if not self._settings.enabled:
            raise EdgefaceError("the journal is off; set journal.enabled to keep events")
        order = "DESC" if last else "ASC"
        try:
            rows = self._connect().execute(
                "SELECT event FROM events WHERE (run, seq) > (?, ?) AND (run, seq) <= (?, ?)"
                " AND (SELECT worker FROM runs WHERE runs.run = events.run) = ?"
                f" ORDER BY run {order}, seq {order} LIMIT ?",
                (*self._place(after, 0), *self._place(until, _LAST), self._worker, last or HISTORY_PAGE),
            )
            events = [msgspec.json.decode(row[0], type=Event) for row in rows]
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            raise EdgefaceError(f"the journal cannot be read ({error}); run `edgeface doctor`") from None
        return events[::-1] if last else events

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _place(self, event_id: str | None, otherwise: int) -> tuple[int, int]:
        start, seq = split_id(event_id) if event_id else ("", 0)
        row = self._connect().execute("SELECT run FROM runs WHERE start = ?", (start,)).fetchone()
        return (row[0], seq) if row else (otherwise, 0)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            path = self._settings.path
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its side files the same mode.
            self._connection, self._run = _open(path, timeout_s=0.5), 0
        if not self._run:
            with self._connection as connection:
                connection.execute(
                    "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?)", (self._start, self._worker)
                )
                (run,) = connection.execute("SELECT run FROM runs WHERE start = ?", (self._start,)).fetchone()
            self._run = run
        return self._connection

    def _write(self, statement: str, **values: object) -> None:
        if not self._settings.enabled:
            return
        try:
            with self._connect() as connection:
                written = connection.execute(
                    statement, {"run": self._run, "now": time.time(), **values}
                ).rowcount
        except (sqlite3.Error, OSError) as error:
            if not self._failing:
                _log.warning(
                    "cannot write %s (%s); live events go on, unjournalled", self._settings.path, error
                )
            self._failing = True
            self.errors += 1
            self.close()
        else:
            if self._failing and written > 0:
                self._failing = False
                _log.info("the journal is being written again")


def check_journal(path: Path) -> None:
    """Raise `EdgefaceError` if the file is not a sound journal."""
    try:
        with closing(_open(path, timeout_s=10)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise EdgefaceError(f"{path}: {' '.join(verdict.split())}; free some space, or delete the file")


def erase_person(path: Path, person: str) -> int:
    """Delete a person's events, and overwrite every trace in the files. A worker may be running.

    Returns how many there were.
    """
    if not path.exists():
        return 0
    try:
        with closing(_open(path, timeout_s=10)) as connection:
            with connection:
                count = connection.execute("DELETE FROM events WHERE person = ?", (person,)).rowcount
            connection.execute("VACUUM")  # Splitting a page can leave copies that deletion does not reach.
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program is reading it")
    except sqlite3.Error as error:
        raise EdgefaceError(f"{path}: not erased ({error}); check its permissions and try again") from None
    return count
