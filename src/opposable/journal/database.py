"""The journal's SQLite file: its schema, its version, and safe use from many threads."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opposable.core.errors import OpposableError

# One entry a format version. A released entry never changes: add another.
MIGRATIONS = (
    """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, title TEXT NOT NULL,
        source TEXT NOT NULL, device TEXT NOT NULL, started REAL NOT NULL, ended REAL NOT NULL,
        outcome TEXT NOT NULL, summary TEXT NOT NULL, steps INTEGER NOT NULL,
        tokens INTEGER NOT NULL);
    CREATE INDEX runs_by_source ON runs (source);
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, device TEXT NOT NULL,
        started REAL NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX steps_by_run ON steps (run);
    CREATE INDEX steps_by_device ON steps (device, tool, started);
    CREATE INDEX steps_running ON steps (outcome) WHERE outcome = 'running';
    CREATE TABLE requests (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        step INTEGER REFERENCES steps ON DELETE CASCADE, device TEXT NOT NULL,
        started REAL NOT NULL, record TEXT NOT NULL);
    CREATE INDEX requests_by_step ON requests (step);
    CREATE INDEX requests_by_device ON requests (device, id);
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, app TEXT NOT NULL, text TEXT NOT NULL,
        written REAL NOT NULL, UNIQUE (app, text))
    """,
)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explained():
            path.touch(0o600)  # SQLite gives its side files the same mode
            self._connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            # NORMAL survives a killed process; only a power cut can cost the last steps.
            self._connection.executescript(
                "PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL;"
                "PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"
            )
        if self._version() != len(MIGRATIONS):
            self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection:
            yield self._connection

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def flush(self) -> None:
        """Gives freed space back, and leaves no overwritten text in the write-ahead log."""
        with self.transaction() as connection:
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        with self.transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise OpposableError(
                    f"{self.path} was written by a newer Opposable.", "Upgrade to read it."
                )
            for statement in ";".join(MIGRATIONS[version:]).split(";"):
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version={len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OpposableError(
                f"The journal {self.path} can't be used: {error}.",
                "If the disk is full, free some space. If the file is damaged, move it away.",
            ) from None
