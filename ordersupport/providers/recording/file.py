"""A recording's file, which several threads and programs may add to at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from ordersupport.model import ModelError
from ordersupport.providers.recording.format import (
    LAST_LINE,
    RecordedExchange,
    Recording,
    decode_recording,
    encode_exchange,
    encode_recording,
    is_in_lines,
)
from ordersupport.storage import jsonfile
from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, decode_json, read_bytes

LOCK_SECONDS = 60
COMPARED_BYTES = 4096  # how much of the file's known end shows that it is still the same file


class RecordingFile:
    """Keeps `recording` equal to the file. Each step reads and writes only what is new."""

    def __init__(self, path: Path, recording: Recording) -> None:
        self.path, self.recording = path, recording
        self._lock = Lock()
        # Where the file's last line starts, and what comes before it. 0 until we can add there.
        self._end, self._before_end = 0, b""

    def refresh(self) -> None:
        """Take in what other recorders have added."""
        with self._locked():
            self._read()

    def add(self, exchange: RecordedExchange) -> None:
        """The exchange is on the disk when this returns. If not, it raises a ModelError."""
        with self._locked():
            self._read()
            if self._end:
                self._append(b"," + encode_exchange(exchange))
            else:
                self._write_whole(exchange)
            self.recording.exchanges.append(exchange)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock  # a replay must not need it

        try:
            target = self.path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            among_programs = FileLock(target.with_name(f".{target.name}.lock"), LOCK_SECONDS)
            with self._lock, among_programs.acquire(poll_interval=0.005):
                yield
        except OSError as error:
            problem = f"Cannot add to {self.path}: {error.strerror or error}."
            advice = "Correct that, and ask again. What the file holds is unchanged."
            raise ModelError("not_recorded", f"{problem} {advice}") from None
        except BadFile as error:
            raise ModelError("not_recorded", str(error)) from None

    def _read(self) -> None:
        if not self.path.exists():
            self._end, self.recording.exchanges = 0, []
            return
        if self._end:
            with self.path.open("rb") as stream:
                stream.seek(self._end - len(self._before_end))
                is_the_same = stream.read(len(self._before_end)) == self._before_end
                rest = stream.read()
            if is_the_same and (b"\n" + rest).endswith(b"\n" + LAST_LINE):
                self._take_lines(rest.removesuffix(LAST_LINE))
                return
        self._read_whole()

    def _take_lines(self, lines: bytes) -> None:
        if lines:
            as_list = b"[" + lines.removeprefix(b",") + b"]"
            added = decode_json(as_list, self.path, list[RecordedExchange], "a recording")
            self.recording.exchanges.extend(added)
            self._move_past(lines)

    def _read_whole(self) -> None:
        raw = read_bytes(self.path, "a recording")
        found = decode_recording(raw, self.path)
        if found.model != self.recording.model:
            models = f"{found.model}, not {self.recording.model}"
            raise BadFile(f"{self.path} was made with {models}. Record into another file.")
        self.recording.exchanges = found.exchanges
        self._end, self._before_end = 0, b""
        if found.exchanges and is_in_lines(raw) and raw.endswith(b"\n" + LAST_LINE):
            self._move_past(raw.removesuffix(LAST_LINE))

    def _write_whole(self, exchange: RecordedExchange) -> None:
        """For a new file, one in another layout, and one whose last write was interrupted."""
        exchanges = [*self.recording.exchanges, exchange]
        raw = encode_recording(self.recording.model_copy(update={"exchanges": exchanges}))
        self._check_size(len(raw))
        write_file(self.path, raw)
        self._before_end = b""
        self._move_past(raw.removesuffix(LAST_LINE))

    def _append(self, line: bytes) -> None:
        self._check_size(self._end + len(line + LAST_LINE))
        try:
            self._replace_last_line(line + LAST_LINE)
        except BaseException:  # a full disk, or Ctrl-C
            self._replace_last_line(LAST_LINE)
            raise
        self._move_past(line)

    def _replace_last_line(self, content: bytes) -> None:
        with self.path.open("r+b") as stream:
            stream.seek(self._end)
            stream.write(content)
            stream.truncate()
            os.fsync(stream.fileno())

    def _move_past(self, lines: bytes) -> None:
        self._end += len(lines)
        self._before_end = (self._before_end + lines)[-COMPARED_BYTES:]

    def _check_size(self, size: int) -> None:
        if size > jsonfile.MAX_FILE_BYTES:
            limit = f"over {jsonfile.MAX_FILE_BYTES // 10**6} MB, which is too large to open again"
            raise BadFile(f"{self.path} would be {limit}. Record the rest into another file.")
