"""The course's named mistakes. Each has three hints: where to look, the idea, nearly the fix.

They are prose, so they are kept in the TOML files beside this one. A title and its hints must be
true of every answer that gets them.
"""

import tomllib
from pathlib import Path

from ordersupport.course.exercise import Failed, Mistake
from ordersupport.course.result import Area, Stage


def _read(path: Path) -> dict[str, Mistake]:
    return {
        name: Mistake(
            name,
            entry["title"],
            [entry["look"], entry["idea"], entry["fix"]],
            entry.get("lesson", ""),
            {Area[area]: Stage[stage] for area, stage in entry.get("stages", {}).items()},
        )
        for name, entry in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


NAMED: dict[str, Mistake] = {}


def add_mistakes(folder: Path) -> None:
    """Make the mistakes in every TOML file under `folder` known by name."""
    for path in sorted(folder.rglob("*.toml")):
        NAMED.update(_read(path))


add_mistakes(Path(__file__).parent)

# For a difference that no named mistake explains. It has no hints, because they would be guesses.
DIFFERS = Mistake("differs", "Differs from what the task describes")


def fault(name: str, sentence: str, cause: BaseException | None = None) -> Failed:
    """A failure with a named mistake, or none for "". The line of `cause` is shown with it."""
    failed = Failed(NAMED[name] if name else DIFFERS, sentence)
    failed.__cause__ = cause
    return failed
