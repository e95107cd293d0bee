"""The record of a marks folder: events and files in SQLite. Nothing in it is ever changed."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.marks import events
from ordersupport_classroom.marks.events import Change, Entry, Event, HandIn, version_of
from ordersupport_classroom.marks.results import Marking

VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE events (number INTEGER PRIMARY KEY, time TEXT, kind TEXT, data TEXT);
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB);
CREATE TABLE aside (key TEXT PRIMARY KEY, text TEXT);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Record:
    """The events so far, with indexes. Hold the folder's lock while you use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.number = 0  # of the last event
        self.upgraded_at = 0
        self.settings = events.Settings()
        self.sheet = events.SheetCopy(sha256="", columns=[])
        self.events: list[Event] = []
        self.hand_ins: dict[str, list[HandIn]] = {}  # by id
        self.markings: dict[tuple[str, str], Marking] = {}  # by id and version
        self.entries: dict[str, dict[str, list[Entry]]] = defaultdict(dict)  # by id and field
        self.exports: list[events.Export] = []
        self.undoable: list[Change] = []
        self._connection: sqlite3.Connection | None = None
        with self.connected() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise BadFile(f"{path} has format version {version}. Upgrade ordersupport.")
            if not version:
                database.executescript(SCHEMA)
            self._read_new(database)

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """The transactions inside share one connection, since opening it costs more than most."""
        outer = self._connection
        with self._clear_errors(), nullcontext(outer) if outer else self._connect() as database:
            self._connection = database
            try:
                yield database
            finally:
                self._connection = outer

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All that is added inside reaches the disk together, or none of it does."""
        with self.connected() as database:
            if database.in_transaction:
                yield database
                return
            with database:
                database.execute("BEGIN")
                yield database
            self._read_new(database)

    def add(self, *added: Event) -> None:
        now = datetime.now().isoformat(timespec="seconds")
        rows = [(now, type(e).__name__, json.dumps(e.model_dump(), default=str)) for e in added]
        with self.transaction() as database:
            database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?)", rows)

    def refresh(self) -> None:
        """Read what another process has added."""
        with self.connected() as database:
            self._read_new(database)

    def latest(self, student: str, field: str) -> Entry | None:
        return next(reversed(self.entries[student].get(field, [])), None)

    def keep(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        with self.transaction() as database:
            database.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", (sha256, content))
        return sha256

    def content(self, sha256: str) -> bytes:
        """It has a connection of its own, because the grader's threads call it."""
        with self._clear_errors(), self._connect() as database:
            found = database.execute("SELECT content FROM files WHERE sha256 = ?", [sha256])
            return bytes(found.fetchone()[0])

    def put_aside(self, key: str, text: str | None) -> None:
        """Keep a text that no mark depends on, such as a draft. It is no part of the record."""
        with self.transaction() as database:
            database.execute("DELETE FROM aside WHERE key = ?", [key])
            if text is not None:
                database.execute("INSERT INTO aside VALUES (?, ?)", (key, text))

    def aside(self, prefix: str) -> dict[str, str]:
        query = "SELECT key, text FROM aside WHERE key BETWEEN ? AND ?"
        with self.connected() as database:
            return dict(database.execute(query, (prefix, f"{prefix}\U0010ffff")))

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=60)) as database:
            # Making and deleting a journal for each mark takes longer than the mark itself.
            database.execute("PRAGMA journal_mode = PERSIST")
            yield database

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            advice = "Check that the disk has room and that you may write there, and try again."
            raise OSError(f"{self.path} cannot be used ({error}). {advice}") from None
        except sqlite3.DatabaseError as error:
            raise BadFile(f"{self.path} is damaged ({error}). Restore it from a backup.") from None

    def _read_new(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT * FROM events WHERE number > ?", [self.number])
        for number, time, kind, data in rows:
            self._index(events.KINDS[kind](**json.loads(data), number=number, time=time))
            self.number = number

    def _index(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case HandIn():
                self.hand_ins.setdefault(event.id, []).append(event)
            case events.Checked():
                self.markings[event.student, version_of(event.marking.submission)] = event.marking
            case events.Settings():
                self.settings = event
            case events.SheetCopy():
                self.sheet = event
            case events.Export():
                self.exports.append(event)
            case events.Upgraded():
                self.upgraded_at = event.number
            case Change():
                for entry in event.entries:
                    entry.number, entry.time = event.number, event.time
                    self.entries[entry.student].setdefault(entry.field, []).append(entry)
                if event.undoes:
                    self.undoable.pop()
                elif event.place:
                    self.undoable.append(event)
