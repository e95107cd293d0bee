"""A course: its parts, and their lessons in order."""

import re
from dataclasses import dataclass
from pathlib import Path

FULL = "full"  # the name of our own course, for --course

# Paths in a workspace.
MAP = "notebooks/images/course_map.svg"
PRIMER = "notebooks/python_primer.ipynb"
GLOSSARY = "notebooks/glossary.md"


@dataclass(frozen=True)
class Sources:
    """Where an entry's files are on this computer."""

    notebook: Path | None = None
    exercise: Path | None = None
    files: tuple[Path, ...] = ()
    checks: Path | None = None
    # A student's copy of the course file names these two, but does not come with them.
    solution: Path | None = None
    private_checks: Path | None = None


@dataclass(frozen=True)
class Entry:
    """A lesson with its exercise. The lab has only an exercise, and a lesson may have none."""

    name: str  # the stem of both notebooks, in any course
    plain_title: str
    summary: str
    minutes: int | None
    needs: tuple[str, ...]
    is_optional: bool
    lead_in: str
    task: str
    map_boxes: tuple[str, ...]
    is_ours: bool
    sources: Sources

    @property
    def number(self) -> str:
        """07 for 07_on_the_wire. Lessons mention each other by number, so it never changes."""
        found = re.match(r"\d+(?=_)", self.name)
        return found[0] if found else ""

    @property
    def title(self) -> str:
        return f"{self.number} · {self.plain_title}" if self.number else self.plain_title

    @property
    def lesson(self) -> str | None:
        """The lesson's path in a workspace."""
        return f"notebooks/{self.name}.ipynb" if self.sources.notebook else None

    @property
    def exercise(self) -> str | None:
        """The exercise's path in a workspace."""
        return f"exercises/{self.name}.ipynb" if self.sources.exercise else None

    @property
    def page(self) -> str:
        """Where a link to this entry leads."""
        return self.lesson or f"exercises/{self.name}.ipynb"


@dataclass(frozen=True)
class Part:
    title: str
    note: str
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Course:
    title: str
    parts: tuple[Part, ...]
    file: Path
    source: str  # what --course takes to find it again: a ready course's name, or an absolute path
    known: tuple[Entry, ...]  # ours in our order, then the file's own, in the course or not

    @property
    def entries(self) -> list[Entry]:
        return [entry for part in self.parts for entry in part.entries]

    @property
    def is_shaped(self) -> bool:
        return self.source != FULL
