"""Named mistakes. Each has three hints: where to look, the idea, and nearly the fix.

The TOML files in this folder hold those that the engine names, and each exercise's own are beside
its checks. A title and its hints must be true of every answer that gets them.
"""

import tomllib
from pathlib import Path

from ordersupport.course.exercise import Failed, Mistake
from ordersupport.course.result import Area, Stage
from ordersupport.course.watchdog import Stop

NAMED: dict[str, Mistake] = {}


def add_mistakes(folder: Path) -> None:
    """Make the mistakes in every TOML file under `folder` known by name."""
    for path in sorted(folder.rglob("*.toml")):
        for name, entry in tomllib.loads(path.read_text(encoding="utf-8")).items():
            hints = [entry["look"], entry["idea"], entry["fix"]]
            stages = {Area[area]: Stage[stage] for area, stage in entry.get("stages", {}).items()}
            NAMED[name] = Mistake(name, entry["title"], hints, entry.get("lesson", ""), stages)


add_mistakes(Path(__file__).parent)

# For a difference that no named mistake explains. It has no hints, because they would be guesses.
DIFFERS = Mistake("differs", "Differs from what the task describes")


def fault(name: str, sentence: str, cause: BaseException | None = None) -> Failed:
    """A failure with a named mistake, or none for "". The line of `cause` is shown with it."""
    failed = Failed(NAMED[name] if name else DIFFERS, sentence)
    failed.__cause__ = cause
    return failed


def fault_of(error: BaseException) -> Failed:
    """The failure that an exception from an answer stands for."""
    if isinstance(error, Failed):
        return error
    if isinstance(error, Stop):
        return fault("never_ends", "It did not return, so it was stopped.", error)
    return fault("crashed", f"It raised {type(error).__name__}: {error}", error)
