"""The files of a folder or a zip, listed within limits and read only when they are wanted."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath

from ordersupport.storage.jsonfile import MAX_FILE_BYTES, BadFile

MAX_ZIP_DEPTH = 2  # zips inside one student's work
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db", "desktop.ini"}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Allowance:
    files: int
    megabytes: int  # unpacked

    def enforce(self, what: str, files: int, size: int) -> None:
        if files > self.files or size > self.megabytes * 10**6:
            raise BadFile(
                f"{what} holds more than {self.files:,} files or {self.megabytes:,} MB. "
                "Take out what is not needed for marking, or split it."
            )


ONE_CLASS = Allowance(files=50_000, megabytes=4_000)
ONE_STUDENT = Allowance(files=2_000, megabytes=200)


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]
    size: int
    saved: tuple[int, ...]  # year, month, day, hour, minute, second
    load: Callable[[], bytes]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def suffix(self) -> str:
        return Path(self.parts[-1]).suffix.lower()

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise BadFile(
                f"{self.path} is over {MAX_FILE_BYTES // 10**6} MB. "
                "If it is a notebook, clear its outputs and save it again."
            )
        try:
            return self.load()
        except ZIP_ERRORS as error:
            raise BadFile(f"{self.path} cannot be read ({error}). Get a new copy.") from None


@contextmanager
def files_in(source: Path, leave_out: Path | None = None) -> Iterator[list[File]]:
    """The files of a folder or a zip, or one file alone. Nothing is unpacked to disk."""
    if not source.exists():
        raise BadFile(f"{source} does not exist. Check the path.")
    if source.is_dir():
        yield _folder_files(source, leave_out)
    elif source.suffix.lower() == ".ipynb":
        yield [disk_file(source, (source.name,))]
    else:
        with _open_zip(source, str(source)) as archive:
            yield _zip_files(archive, str(source), ONE_CLASS)


def with_zips_opened(files: Iterable[File]) -> list[File]:
    """One student's files, with each zip replaced by a folder of its contents."""
    opened: list[File] = []
    waiting = [(file, 0) for file in files]
    count, size = len(waiting), sum(file.size for file, _ in waiting)
    while waiting:
        ONE_STUDENT.enforce("This submission", count, size)
        file, depth = waiting.pop()
        if file.suffix != ".zip":
            opened.append(file)
            continue
        if depth == MAX_ZIP_DEPTH:
            raise BadFile(f"{file.path} is a zip inside {depth} others. Unpack it.")
        archive = _open_zip(io.BytesIO(file.read()), file.path)
        inside = _zip_files(archive, file.path, ONE_STUDENT, file.parts)
        count, size = count + len(inside), size + sum(each.size for each in inside)
        waiting += [(each, depth + 1) for each in inside]
    return sorted(opened, key=lambda file: file.parts)


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in CLUTTER


def _composed(parts: Iterable[str]) -> tuple[str, ...]:
    """macOS spells an accented letter in a file name as two characters."""
    return tuple(unicodedata.normalize("NFC", part) for part in parts)


def disk_file(path: Path, parts: Iterable[str]) -> File:
    facts = path.stat()
    saved = datetime.fromtimestamp(facts.st_mtime).timetuple()[:6]
    return File(_composed(parts), facts.st_size, saved, path.read_bytes)


def _folder_files(folder: Path, leave_out: Path | None) -> list[File]:
    files: list[File] = []
    skipped = leave_out and leave_out.resolve()
    for parent, folders, names in os.walk(folder.resolve()):
        here = Path(parent)
        folders[:] = [name for name in folders if not _is_clutter(name) and here / name != skipped]
        for path in (here / name for name in names if not _is_clutter(name)):
            if path.is_file() and not path.is_symlink():  # a link could point at a solution
                files.append(disk_file(path, path.relative_to(folder.resolve()).parts))
        ONE_CLASS.enforce(str(folder), len(files), 0)
    return files


def _open_zip(source: Path | io.BytesIO, what: str) -> zipfile.ZipFile:
    try:
        try:
            return zipfile.ZipFile(source, metadata_encoding="utf-8")
        except UnicodeDecodeError:  # the names are in the format's own code page after all
            return zipfile.ZipFile(source)
    except ZIP_ERRORS as error:
        raise BadFile(f"{what} is not a readable zip ({error}). Get a new copy.") from None


def _zip_files(
    archive: zipfile.ZipFile, what: str, allowance: Allowance, under: tuple[str, ...] = ()
) -> list[File]:
    entries = archive.infolist()
    allowance.enforce(what, len(entries), sum(entry.file_size for entry in entries))
    files = []
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        parts = _composed(part for part in name.split("/") if part not in ("", "."))
        if name.startswith("/") or ".." in parts or PureWindowsPath(name).root:
            raise BadFile(
                f"{what} holds the path {entry.filename!r}, which leads outside it. "
                "Zip the files again without it."
            )
        if parts and not name.endswith("/") and not any(map(_is_clutter, parts)):
            load = partial(_read_entry, archive, entry)
            files.append(File((*under, *parts), entry.file_size, entry.date_time, load))
    return files


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # zipfile can stop these two methods at the declared size, and no others.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not packed with the ordinary Deflate method")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)
