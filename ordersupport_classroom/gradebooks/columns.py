"""Finds the column of an export that takes the marks. That column is never a guess."""

import re
from collections.abc import Sequence

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import exercise_names
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import plain_key
from ordersupport_classroom.gradebooks.export import EXCUSED, NO_MARK, Export

FILLER_WORDS = {"exercise", "the"}


def choose_column(export: Export, exercises: Sequence[Exercise], heading: str = "") -> int:
    """The column with this heading, or an exercise's name, or else the only one that can be it."""
    titles = export.assignments()
    # A Canvas export with no assignment lacks the column that we added to it last time.
    if heading and (titles or export.table.header.has(heading)):
        return column_named(export, heading)
    fixed = export.fixed_column(", ".join(each.title for each in exercises) or "Exercise")
    if fixed is not None:
        return fixed
    exact = [at for at in titles if any(_is_called(titles[at], each) for each in exercises)]
    if len(exact) == 1:
        return exact[0]
    fitting = [at for at in titles if any(_mentions(titles[at], each) for each in exercises)]
    match fitting or list(titles):
        case [column] if not _is_another(titles[column], exercises) and all(
            row[column] in NO_MARK or row[column].lower() in EXCUSED for row in export.people
        ):
            return column
    raise _undecided(export, "does not show which assignment these marks belong to")


def column_named(export: Export, name: str) -> int:
    """The column with this heading or title, or with the same LMS id after a change of title."""
    lms_id = re.search(r"(\(\d+\)|\|\d+)$", name)
    wanted = plain_key(name.partition(" Points Grade")[0])
    found = [
        at
        for at, title in export.assignments().items()
        if plain_key(title) == wanted or (lms_id and export.table.header[at].endswith(lms_id[0]))
    ]
    column = found[0] if len(found) == 1 else export.table.column(name)
    if column is None or column in (*export.id_columns, *export.name_columns):
        raise _undecided(export, f"has no column of marks called {name!r}")
    return column


def _undecided(export: Export, problem: str) -> BadFile:
    choices = ", ".join(repr(export.table.header[at]) for at in export.assignments())
    advice = f"Choose with --column from: {choices}" if choices else "Export it with points"
    return BadFile(f"{export.table.path} {problem}. {advice}.")


def _words(text: str) -> set[str]:
    """The words and numbers of a title. 06 and 6 are the same word."""
    found = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    return {word.lstrip("0") or "0" for word in found} - FILLER_WORDS


def _names_of(exercise: Exercise) -> list[set[str]]:
    """The words of its file's name, and those of its title."""
    name = {word for word in _words(exercise.name) if not word.isdigit()}
    return [words for words in (name, _words(exercise.title)) if words]


def _is_called(title: str, exercise: Exercise) -> bool:
    """Whether the title is like "Turn cap" or "Exercise 6: The turn cap", not "Turn cap quiz"."""
    words, whole = _words(title), _words(f"{exercise.name} {exercise.title}")
    return any(name <= words <= whole for name in _names_of(exercise))


def _mentions(title: str, exercise: Exercise) -> bool:
    """Whether the title contains the name. One word, such as "lab", is in too many titles."""
    return any(len(name) > 1 and name <= _words(title) for name in _names_of(exercise))


def _is_another(title: str, exercises: Sequence[Exercise]) -> bool:
    """Whether the title has the name or the number of another of the course's exercises."""
    others = set(exercise_names()) - {each.name for each in exercises}
    number = re.search(r"(?i)exercise\D{0,3}(\d+)", title)
    return any(
        _words(name.lstrip("0123456789")) <= _words(title)
        or (number and name.startswith(f"{int(number[1]):02}_"))
        for name in others
    )
