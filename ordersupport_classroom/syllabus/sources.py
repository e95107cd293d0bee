"""Finds the file on this computer for each path in a student's workspace."""

from collections.abc import Iterator
from pathlib import Path

from ordersupport.course.registry import checks_file
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.file_sets import is_hidden
from ordersupport_classroom.syllabus.blanks import has_our_exercise, released_files
from ordersupport_classroom.syllabus.course import GLOSSARY, PRIMER, Course, Entry
from ordersupport_classroom.syllabus.course_file import suggestion

MAX_FILES = 2000


def source_files(course: Course) -> dict[str, Path]:
    shared = [COURSE_ROOT / PRIMER, COURSE_ROOT / GLOSSARY]
    shared += [*files_in(COURSE_ROOT / "notebooks/images"), *files_in(COURSE_ROOT / "data")]
    found = {path.relative_to(COURSE_ROOT).as_posix(): path for path in shared}
    taken = {name.casefold(): path for name, path in found.items()}  # as on Windows and macOS
    for entry in course.entries:
        for name, path in files_of(course, entry):
            if taken.setdefault(name.casefold(), path) != path:
                raise BadFile(
                    f"{path} and {taken[name.casefold()]} would both be {name} in a workspace. "
                    "Rename yours."
                )
            found[name] = path
            if len(found) > MAX_FILES:
                raise BadFile(f"{course.file} hands out over {MAX_FILES} files. Shorten `files`.")
    return found


def own_files(course: Course, entry: Entry) -> Iterator[tuple[str, Path]]:
    """Those of an entry's files that do not come with the package."""
    for name, path in files_of(course, entry):
        is_listed = any(path.is_relative_to(each) for each in entry.sources.files)
        if is_listed or not (entry.is_ours and path == COURSE_ROOT / name):
            yield name, path


def files_of(course: Course, entry: Entry) -> Iterator[tuple[str, Path]]:
    """What belongs to one entry. Each of its `files` keeps its place beside its notebook."""
    sources = entry.sources
    beside = {}
    if sources.notebook:
        beside["notebooks"] = sources.notebook.parent
        yield entry.page, existing(course, entry, "notebook", sources.notebook)
    if sources.exercise and entry.exercise:
        beside["exercises"] = folder = sources.exercise.parent
        if has_our_exercise(entry):
            yield from released_files(entry.name).items()
        else:
            yield entry.exercise, existing(course, entry, "exercise", sources.exercise)
            for path in files_in(folder / entry.name):
                yield f"exercises/{path.relative_to(folder).as_posix()}", path
        if sources.checks:
            yield checks_file(entry.name), existing(course, entry, "checks", sources.checks)
    for given in sources.files:
        existing(course, entry, "files", given)
        places = {kind: folder for kind, folder in beside.items() if given.is_relative_to(folder)}
        if not places:
            raise BadFile(
                f"{course.file}: [lessons.{entry.name}] lists {given}, which is not beside its "
                "notebook or its exercise. Move it into the folder of the one that uses it."
            )
        for path in files_in(given) if given.is_dir() else [given]:
            for kind, folder in places.items():
                yield f"{kind}/{path.relative_to(folder).as_posix()}", path


def existing(course: Course, entry: Entry, key: str, path: Path) -> Path:
    if path.is_file() or (key == "files" and path.is_dir()):
        return path
    others = [each.name for each in path.parent.glob(f"*{path.suffix}") if each != path]
    advice = "Paths start from the course file's folder."
    if others:
        advice += f" {suggestion(path.name, others[:20])}"
    if key == "exercise" and entry.sources.solution and entry.sources.solution.is_file():
        advice = f"Make it with `ordersupport release --course {course.file}`."
    raise BadFile(
        f"{course.file}: `{key}` in [lessons.{entry.name}] names {path}, "
        f"and there is no such file. {advice}"
    )


def files_in(folder: Path) -> Iterator[Path]:
    """Hidden files, checkpoints and caches stay behind."""
    for path in sorted(folder.rglob("*")):
        if is_hidden(path.relative_to(folder).as_posix()):
            continue
        if path.is_symlink() and not path.is_relative_to(COURSE_ROOT):  # an installer may link ours
            raise BadFile(f"{path} is a link, which may lead anywhere. Put a copy in its place.")
        if path.is_file():
            yield path
