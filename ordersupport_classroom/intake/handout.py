"""What students were given: our own files, and those of a course file. It is none of their work."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ordersupport.course.exercise import Exercise
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode
from ordersupport_classroom.intake import starters
from ordersupport_classroom.intake.notebook import Cell, read_notebook
from ordersupport_classroom.intake.starters import Starter


@dataclass(frozen=True)
class Handout:
    # A course file's own files: for each lesson's name, by their paths in a workspace.
    files: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)

    def starter(self, exercise: Exercise) -> Starter:
        """The blank exercise as students got it. One that only --checks defines has no cells."""
        return self._own_starters.get(exercise.name) or starters.our_starter(exercise.name)

    def templates(self, exercise: Exercise) -> dict[str, str]:
        """The exercise's side files as students got them."""
        if exercise.name not in self._own_starters:
            return starters.our_templates(exercise)
        given = self.files[exercise.name]
        own = {name: given.get(f"exercises/{exercise.name}/{name}") for name in exercise.side_files}
        return {name: decode(raw, name).text for name, raw in own.items() if raw is not None}

    @cached_property
    def lessons(self) -> dict[str, Starter]:
        own = {name: Starter(cells) for name, cells in self.own_notebooks("notebooks").items()}
        return starters.our_lessons() | own

    @cached_property
    def file_names(self) -> set[str]:
        """A zip of a whole workspace has these files besides the student's work."""
        own = {path.rpartition("/")[2].lower() for each in self.files.values() for path in each}
        return starters.our_file_names() | own

    def own_notebooks(self, folder: str) -> dict[str, list[Cell]]:
        found = {}
        for name, files in self.files.items():
            with suppress(KeyError, BadFile):  # one that is too long is refused in a hand-in too
                found[name] = read_notebook(files[f"{folder}/{name}.ipynb"], name).cells
        return found

    @cached_property
    def _own_starters(self) -> dict[str, Starter]:
        own = self.own_notebooks("exercises")
        return {name: Starter(own[name], starters.our_starter(name).given) for name in own}
