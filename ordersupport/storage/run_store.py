"""Conversations and paused runs, in SQLite. docs/formats.md describes the file.

Its content goes back to a model, a tool or the user, so nothing in it is redacted.
"""

import hashlib
import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, TypeVar

from pydantic import ValidationError

from ordersupport.messages import Message
from ordersupport.run import Run
from ordersupport.storage.database import DAMAGED, Database
from ordersupport.storage.database import StoreError as StoreError
from ordersupport.storage.journal import Journal, as_json
from ordersupport.storage.jsonfile import adapter_for, first_problem

T = TypeVar("T")

SCHEMA = [
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        trace_id TEXT NOT NULL UNIQUE,
        user TEXT NOT NULL,
        conversation TEXT,
        status TEXT NOT NULL,
        reason TEXT,
        resumed_as TEXT,
        kept INTEGER NOT NULL,
        messages TEXT NOT NULL,
        run TEXT NOT NULL,
        journal TEXT
    )""",
    "CREATE INDEX by_user ON runs (user, conversation)",
    "CREATE INDEX still_waiting ON runs (number) WHERE journal IS NOT NULL",
    "CREATE TABLE deletions (user_sha256 TEXT PRIMARY KEY, time_ns INTEGER NOT NULL)",
]
ROWS_AT_ONCE = 200  # a long read would keep every writer waiting
INTERRUPTED = "A resume has started a call, and has not ended. Resume again to learn the result."
CHANGED = "no longer has this conversation as it was. Its user may have been deleted"


@dataclass(frozen=True)
class StoredRun:
    run: Run
    conversation: str | None = None
    resumed_as: str | None = None  # the trace id of the run that went on from this one
    journal: str | None = None  # as it is stored, while the run waits


class RunStore:
    """A file of runs, which any number of threads and processes on one computer can share."""

    def __init__(self, path: str | Path, *, create: bool = True) -> None:
        if str(path) == ":memory:":
            raise ValueError("A RunStore is always a file. For a test, use a temporary folder.")
        self.path = Path(path).expanduser().resolve()
        self._database = Database(self.path)
        if create:
            self._database.create(SCHEMA)

    def runs(self, user: str, conversation: str | None = None) -> list[Run]:
        """A user's runs, or those of one of their conversations, oldest first."""
        _require_a_user(user)
        if conversation is None:
            rows = self._select("user = ?", _text(user))
        else:
            rows = self._select("user = ? AND conversation = ?", _text(user), _text(conversation))
        return [self._stored(*each).run for each in self._with_histories(rows)]

    def waiting(self) -> list[Run]:
        """Every user's runs that still wait for a decision, oldest first. This is for staff."""
        with self._database.transaction() as database:
            query = "SELECT trace_id FROM runs WHERE journal IS NOT NULL ORDER BY number"
            ids = database.execute(query).fetchall()
        runs = []
        for (trace_id,) in ids:
            if (found := self.find(trace_id)) and found.journal:
                journal = self.journal_of(found)
                has_begun = len(journal.steps) > journal.reported
                runs.append(replace(found.run, message=INTERRUPTED) if has_begun else found.run)
        return runs

    def delete_user(self, user: str) -> int:
        """Erase all of a user's runs, waiting or not. Returns how many there were."""
        _require_a_user(user)
        return self._delete(str(user))

    def delete_visitors(self) -> int:
        """The same for every run that had no user."""
        return self._delete("")

    # The rest is for Agent and for `ordersupport runs`. It does not check who is asking.

    def check(self) -> None:
        with self._database.transaction():
            pass

    def find(self, trace_id: str) -> StoredRun | None:
        rows = self._select("trace_id = ?", _text(trace_id))
        if rows and rows[0]["kept"]:
            same = "user = ? AND conversation = ? AND number <= ?"
            rows = self._select(same, rows[0]["user"], rows[0]["conversation"], rows[0]["number"])
        return self._last_of(rows)

    def latest(self, user: str, conversation: str) -> StoredRun | None:
        return self._last_of(
            self._select("user = ? AND conversation = ?", _text(user), conversation)
        )

    def newest_first(
        self, user: str | None, ending: str | None, id_start: str | None
    ) -> Iterator[StoredRun]:
        """The runs that may fit these filters. To be quick, they lack their earlier messages."""
        conditions = ["number < :before"]
        conditions += [] if user is None else ["user = :user"]
        conditions += [] if ending is None else [":ending IN (status, reason)"]
        conditions += [] if id_start is None else ["trace_id BETWEEN :id AND :id || 'g'"]
        query = f"SELECT * FROM runs WHERE {' AND '.join(conditions)} ORDER BY number DESC"
        values = {"before": 2**63 - 1, "user": _text(user), "ending": _text(ending)}
        values["id"] = _text(id_start)
        while True:
            with self._database.transaction() as database:
                rows = database.execute(f"{query} LIMIT {ROWS_AT_ONCE}", values).fetchall()
            if not rows:
                return
            values["before"] = rows[-1]["number"]
            yield from (self._stored(row, self._parsed(row["messages"])) for row in rows)

    def add(
        self,
        run: Run,
        journal: Journal | None = None,
        conversation: str | None = None,
        previous: StoredRun | None = None,
    ) -> None:
        """Store a run, with its journal if it waits. It follows `previous`, or has resumed it."""
        # Only the messages that are new are written, or a conversation would cost its square.
        system, messages = _split(run.messages)
        kept = (
            _common(_split(previous.run.messages)[1], messages) if conversation and previous else 0
        )
        row = {
            "trace_id": run.trace_id,
            "user": _text(run.customer_id),
            "conversation": conversation,
            "status": str(run.status),
            "reason": run.reason and _text(run.reason),
            "kept": kept,
            "messages": self._written(messages[kept:], list[Message]),
            "run": self._written(replace(run, messages=system), Run),
            "journal": journal and self._written(journal, Journal),
        }
        with self._database.transaction(writes=True) as database:
            query = "SELECT 1 FROM deletions WHERE user_sha256 = ? AND time_ns > ?"
            values = [_sha256(run.customer_id), run.spans[0].start_ns]
            if database.execute(query, values).fetchone():
                raise self._database.error("did not keep this run, because its user was deleted")
            if previous:
                resumed_as = run.trace_id if previous.journal else None
                self._replace_journal(database, previous, None, resumed_as)
            names, places = ", ".join(row), ", ".join("?" * len(row))
            database.execute(f"INSERT INTO runs ({names}) VALUES ({places})", [*row.values()])

    def journal_of(self, paused: StoredRun) -> Journal:
        return self._validated(self._parsed(paused.journal or ""), Journal)

    def update(self, paused: StoredRun, journal: Journal) -> StoredRun:
        text = self._written(journal, Journal)
        with self._database.transaction(writes=True) as database:
            self._replace_journal(database, paused, text, None)
        return replace(paused, journal=text)

    @contextmanager
    def lock(
        self, name: object, seconds: float, is_cancelled: Callable[[], bool] | None = None
    ) -> Iterator[None]:
        """Wait until nobody else works on `name`. The system frees the lock of a dead process."""
        from filelock import FileLock, Timeout  # slow to import, and a reader needs none

        path = self.path.with_name(f"{self.path.name}-{_sha256(ascii(name))[:32]}.lock")
        try:
            held = FileLock(path, mode=0o600).acquire(seconds, cancel_check=is_cancelled)
        except Timeout:
            problem = "is busy with another run of this conversation. Try again when that has ended"
            raise self._database.error(problem) from None
        except OSError as error:
            problem = f"cannot be locked: {error.strerror}. Check its folder and its disk"
            raise self._database.error(problem) from None
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # on Windows, filelock removes it
                    path.unlink()

    def _replace_journal(
        self, database: Connection, old: StoredRun, journal: str | None, resumed_as: str | None
    ) -> None:
        """Of two writers that read the same row, only the first succeeds."""
        query = (
            "UPDATE runs SET journal = ?, resumed_as = ?"
            " WHERE trace_id = ? AND journal IS ? AND resumed_as IS NULL"
        )
        values = [journal, resumed_as, old.run.trace_id, old.journal]
        if not database.execute(query, values).rowcount:
            raise self._database.error(CHANGED)

    def _delete(self, user: str) -> int:
        with self._database.transaction(writes=True) as database:
            # So that a run which is in progress is not stored afterwards.
            database.execute(
                "REPLACE INTO deletions VALUES (?, ?)", [_sha256(user), time.time_ns()]
            )
            return database.execute("DELETE FROM runs WHERE user = ?", [_text(user)]).rowcount

    def _select(self, condition: str, *values: object) -> list[Row]:
        with self._database.transaction() as database:
            query = f"SELECT * FROM runs WHERE {condition} ORDER BY number"
            return database.execute(query, values).fetchall()

    def _with_histories(self, rows: list[Row]) -> Iterator[tuple[Row, list[Any]]]:
        """Each row with all its messages, of which earlier rows of its conversation have some."""
        histories: dict[str | None, list[Any]] = {}
        for row in rows:
            earlier = histories.get(row["conversation"], [])
            try:
                history = [*earlier[: row["kept"]], *self._parsed(row["messages"])]
            except TypeError:
                raise self._database.error(DAMAGED) from None
            if row["kept"] > len(earlier):
                raise self._database.error(DAMAGED)
            histories[row["conversation"]] = history
            yield row, history

    def _last_of(self, rows: list[Row]) -> StoredRun | None:
        last = deque(self._with_histories(rows), maxlen=1)
        return self._stored(*last[0]) if last else None

    def _stored(self, row: Row, history: list[Any]) -> StoredRun:
        run = self._validated(self._parsed(row["run"]), Run)
        run.messages.extend(self._validated(history, list[Message]))
        return StoredRun(run, row["conversation"], row["resumed_as"], row["journal"])

    def _parsed(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError, RecursionError):
            raise self._database.error(DAMAGED) from None

    def _validated(self, data: object, shape: type[T]) -> T:
        try:
            value: T = adapter_for(shape).validate_python(data)
        except ValidationError:
            raise self._database.error(DAMAGED) from None
        return value

    def _written(self, value: T, shape: type[T]) -> str:
        """JSON that can be read again. A custom loop or model may leave anything in a run."""
        try:
            text = as_json(value)
            adapter_for(shape).validate_python(json.loads(text))
        except (ValueError, TypeError, RecursionError) as error:
            why = first_problem(error) if isinstance(error, ValidationError) else error
            raise self._database.error(f"cannot hold this run ({why}). Correct that") from None
        return text

    def __repr__(self) -> str:
        return f"RunStore({str(self.path)!r})"


def _require_a_user(user: str | None) -> None:
    if not _text(user):  # all visitors have the same id
        raise ValueError("A visitor has no runs of their own. Pass a user's id.")


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _text(value: object) -> str | bytes:
    """An id as SQLite can take it. One with half of a surrogate pair is no text to SQLite."""
    text = "" if value is None else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def _split(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The instructions, which may differ for each question, and the rest."""
    start = 1 if messages and messages[0].role == "system" else 0
    return messages[:start], messages[start:]


def _common(old: list[Message], new: list[Message]) -> int:
    """How many messages at the start of both are the same."""
    same = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
    return len(list(same))
