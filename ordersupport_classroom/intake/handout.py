"""What a course file gave to students besides our own files. It is none of their work."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property

from ordersupport.course.exercise import Exercise
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.notebook import Cell, read_notebook


@dataclass(frozen=True, eq=False)
class Handout:
    # For each lesson's name, its files by their paths in a workspace.
    files: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)

    @cached_property
    def lessons(self) -> dict[str, list[Cell]]:
        return self._notebooks("notebooks")

    @cached_property
    def exercises(self) -> dict[str, list[Cell]]:
        return self._notebooks("exercises")

    @cached_property
    def file_names(self) -> set[str]:
        return {path.rpartition("/")[2].lower() for each in self.files.values() for path in each}

    def _notebooks(self, folder: str) -> dict[str, list[Cell]]:
        found = {}
        for name, files in self.files.items():
            with suppress(KeyError, BadFile):  # one that is too long is refused in a hand-in too
                found[name] = read_notebook(files[f"{folder}/{name}.ipynb"], name).cells
        return found


NOTHING = Handout()


@dataclass(frozen=True)
class _HandedOut(Exercise):
    handout: Handout = NOTHING


def with_handout(exercise: Exercise, handout: Handout) -> Exercise:
    """The exercise carries it, because every step of marking has the exercise at hand."""
    values = {each.name: getattr(exercise, each.name) for each in fields(Exercise)}
    return _HandedOut(**values, handout=handout) if handout.files else exercise


def handout_of(exercise: Exercise) -> Handout:
    return exercise.handout if isinstance(exercise, _HandedOut) else NOTHING
