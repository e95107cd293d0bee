"""Turns a course file into a `Course`, and refuses one whose lessons do not fit together."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from ordersupport.course.registry import exercise_names
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.syllabus.course import FULL, Course, Entry, Part, Sources
from ordersupport_classroom.syllabus.course_file import (
    CourseFile,
    LessonTable,
    read_course_file,
    suggestion,
)

FILE_NAME = "course.toml"
MAX_LESSONS = 200


def ready_courses() -> dict[str, Path]:
    """The course files that come with the package, by the name that --course takes."""
    schedules = sorted((COURSE_ROOT / "schedules").glob("*.toml"))
    return {FULL: COURSE_ROOT / FILE_NAME} | {path.stem: path for path in schedules}


def load_course(source: str | Path | None = None) -> Course:
    """`source` is a course file, its folder, or a ready course's name. Ours is the default."""
    path = _find(FULL if source is None else source)
    ready = {file.resolve(): name for name, file in ready_courses().items()}
    ours, content = read_course_file(COURSE_ROOT / FILE_NAME), read_course_file(path)
    try:
        entries = _entries(content, ours, path.parent)
        parts = _parts(content, entries)
        _check_needs([entry for part in parts for entry in part.entries], entries)
    except BadFile as error:
        raise BadFile(f"{path}: {error}") from None
    return Course(content.title, parts, path, ready.get(path, str(path)), tuple(entries.values()))


def _find(source: str | Path) -> Path:
    ready, path = ready_courses(), Path(source).expanduser()
    if source in ready:  # a workspace of the same name must not take its place
        return ready[str(source)].resolve()
    if path.suffix.lower() == ".zip":
        raise BadFile(f"{path} is a zip file. Unpack it, and give the {FILE_NAME} inside.")
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise BadFile(
            f"There is no course file {path}. Give --course its path, "
            f"or the name of a ready one: {', '.join(ready)}."
        )
    return path.parent.resolve() / path.name


def _entries(content: CourseFile, ours: CourseFile, folder: Path) -> dict[str, Entry]:
    if len(content.lessons) > MAX_LESSONS:
        raise BadFile(f"it describes over {MAX_LESSONS} lessons. Split it into two courses.")
    in_our_order = [name for part in ours.parts for name in part.lessons if name in ours.lessons]
    entries: dict[str, Entry] = {}
    for name in dict.fromkeys([*in_our_order, *ours.lessons, *content.lessons]):
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
            raise BadFile(
                f"the lesson name {name!r} cannot be a file name on every computer. "
                "Use up to 60 small letters, digits, _ and -."
            )
        given = content.lessons.get(name, LessonTable.model_validate({}))
        table = ours.lessons.get(name, given).model_copy(
            update=given.model_dump(exclude_unset=True)
        )
        try:
            entries[name] = _entry(name, table, folder, list(ours.lessons))
        except BadFile as error:
            raise BadFile(f"[lessons.{name}] {error}") from None
    return entries


def _entry(name: str, table: LessonTable, folder: Path, our_names: Sequence[str]) -> Entry:
    def path_of(key: str, *suffixes: str) -> Path | None:
        text = getattr(table, key)
        return _inside(folder, key, text, suffixes) if text and isinstance(text, str) else None

    def ours(kind: str) -> Path | None:
        path = COURSE_ROOT / kind / f"{name}.ipynb"
        # An exercise that a student has renamed in their clone is still in the course.
        can_be_made = kind == "exercises" and name in exercise_names()
        return path if name in our_names and (path.is_file() or can_be_made) else None

    sources = Sources(
        path_of("notebook", ".ipynb") or ours("notebooks"),
        (path_of("exercise", ".ipynb") or ours("exercises")) if table.exercise else None,
        tuple(_inside(folder, "files", each) for each in table.files),
        path_of("checks", ".py"),
        path_of("solution", ".ipynb"),
        path_of("private_checks", ".py"),
    )
    if name in our_names and not (sources.notebook or sources.exercise):
        raise BadFile("is only an exercise. To leave it out, remove its name from its part.")
    if not (sources.notebook or sources.exercise):
        raise BadFile(
            "has no notebook and no exercise, and is not one of ours. For a lesson of your own, "
            f'add notebook = "PATH". For one of ours: {suggestion(name, our_names)}'
        )
    for key in ("notebook", "exercise", "solution"):
        path = getattr(sources, key)
        if path and path.stem != name:  # links, hand-ins and side folders go by this name
            raise BadFile(
                f"has the {key} {path.name}, but students' files take the table's name. "
                f"Call it {name}.ipynb, or rename the table too."
            )
    if sources.solution and not isinstance(table.exercise, str) and sources.exercise:
        raise BadFile(f'has its own solution, so add exercise = "exercises/{name}.ipynb".')
    if not table.title:
        raise BadFile('has no title. Add one, as in title = "Refunds".')
    if table.lead_in and table.lead_in.count("{link}") != 1:
        raise BadFile("has a lead_in without one {link}. Write that where the title belongs.")
    if table.exercise and not sources.exercise and (sources.solution or sources.checks):
        raise BadFile(f'has no exercise. Add exercise = "exercises/{name}.ipynb".')
    entry = Entry(
        name,
        table.title,
        table.summary,
        table.minutes,
        tuple(table.needs),
        table.optional,
        table.lead_in,
        table.task,
        tuple(table.map),
        name in our_names,
        sources,
    )
    if entry.map_boxes and not entry.number:
        raise BadFile(f"has no number for the map. Remove `map`, or name it like 30_{name}.")
    return entry


def _inside(folder: Path, key: str, text: str, suffixes: Sequence[str] = ()) -> Path:
    """A course file travels with its folder, and may come from somebody else."""
    if not text.isprintable():
        raise BadFile(f"has {key} = {text!r}, with a special character. Write paths with /.")
    written = PureWindowsPath(text)  # which takes both kinds of slash
    path = folder.joinpath(*written.parts)
    if written.anchor or ".." in written.parts or not path.resolve().is_relative_to(folder):
        raise BadFile(
            f"has {key} = {text!r}, which leads out of {folder}. "
            "Copy it into that folder, and give its path from there."
        )
    if suffixes and path.suffix not in suffixes:
        raise BadFile(f"has {key} = {text!r}. Give a file whose name ends in {suffixes[0]}.")
    return path


def _parts(content: CourseFile, entries: Mapping[str, Entry]) -> tuple[Part, ...]:
    seen: dict[str, str] = {}
    for part in content.parts:
        for name in part.lessons:
            if name not in entries:
                raise BadFile(
                    f"the part {part.title!r} lists {name!r}, and there is no such lesson. "
                    f"{suggestion(name, entries)} Your own lesson needs a [lessons.NAME] table."
                )
            if name in seen:
                raise BadFile(
                    f"{name} is listed twice, in {seen[name]!r} and in {part.title!r}. Remove one."
                )
            seen[name] = part.title
    if not seen:
        raise BadFile('no part has a lesson. Add one, as in lessons = ["00_the_whole_system"].')
    return tuple(
        Part(part.title, part.note, tuple(entries[name] for name in part.lessons))
        for part in content.parts
    )


def _check_needs(listed: Sequence[Entry], entries: Mapping[str, Entry]) -> None:
    places = {entry.name: place for place, entry in enumerate(listed)}
    problems = []
    for entry in listed:
        for need in entry.needs:
            if need not in entries or need == entry.name:
                others = suggestion(need, (name for name in entries if name != entry.name))
                raise BadFile(f"{entry.name} needs {need!r}, which is no other lesson. {others}")
            if need not in places:
                problems.append(f"{entry.name} needs {need}, which is left out. Add it earlier.")
            elif places[need] > places[entry.name]:
                problems.append(f"{entry.name} needs {need}, which comes later. Move it earlier.")
    if problems:
        advice = "If your students know it already, set `needs` under [lessons.NAME] without it."
        raise BadFile("\n".join([*problems, advice]))
