"""A marks folder belongs to one assignment, and to one command at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ordersupport.storage.jsonfile import BadFile

RECORD, SHEET, LOCK = "record.sqlite", "your_marks.csv", ".lock"
RESULTS, MARKS, CLASS_PAGE = "results.json", "marks.csv", "class.html"
GRADEBOOK, FEEDBACK, FEEDBACK_ZIP = "gradebook_filled.csv", "feedback", "feedback.zip"
OUTPUT_FILES = (GRADEBOOK, FEEDBACK_ZIP, MARKS, CLASS_PAGE, RESULTS)
LOCK_SECONDS = 5  # long enough to wait for the marking page, which locks for one request


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock the folder. The system drops the lock however the command ends."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK, timeout=LOCK_SECONDS).acquire()
    except Timeout:
        raise BadFile(f"Another command is using {path}. Wait for it to end.") from None
    with lock:
        yield


def check_destination(out: Path, given: Sequence[Path]) -> None:
    """Refuse to write over the instructor's own files. `given` starts with the submissions."""
    ours = [(out / name).resolve() for name in (*OUTPUT_FILES, FEEDBACK)]
    if out.is_file() or out.resolve() == given[0].resolve():
        raise BadFile(f"The marks cannot go into {out}. Give --out a folder of its own.")
    for path in given:
        if path.resolve() in ours:
            raise BadFile(f"{path} would be written over. Move it, or choose another --out.")
    if not is_graded(out) and (taken := next(filter(Path.exists, ours), None)):
        raise BadFile(
            f"{taken} is not from an earlier run, or {out / RECORD} is gone. Restore that, or move "
            "the file, or choose another --out."
        )


def require_graded(out: Path) -> None:
    if not is_graded(out):
        raise BadFile(f"{out} is not a graded folder. Give the --out of `ordersupport grade`.")


def is_graded(out: Path) -> bool:
    """Whether a run of this release or of an earlier one has used this folder."""
    return (out / RECORD).exists() or is_older(out)


def is_older(out: Path) -> bool:
    """Where release 1.0.0's saved results were deleted, only its outputs and its sheet are left."""
    has_outputs = all((out / name).exists() for name in (RESULTS, SHEET, CLASS_PAGE))
    return has_outputs or (out / ".assignment.json").exists() or (out / ".saved").is_dir()
