"""Writes what course.toml and schedules/ generate, in the lessons, the README and the manual."""

import re
from collections.abc import Iterator

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.notebook_file import notebook_bytes, read_notebook
from ordersupport_classroom.syllabus import load_course, writing
from ordersupport_classroom.syllabus.course import MAP, PRIMER
from ordersupport_classroom.syllabus.fitting import fit_lesson

GENERATED = re.compile(
    r"(<!-- BEGIN (COURSE|SCHEDULE) ([\w-]+) .*?-->\n).*?(<!-- END \2 -->)", re.S
)


def generated_files() -> Iterator[tuple[str, bytes]]:
    course = load_course()
    yield MAP, writing.map_picture(course).encode()
    for name in [PRIMER, *(entry.lesson for entry in course.entries if entry.lesson)]:
        yield name, notebook_bytes(fit_lesson(read_notebook(COURSE_ROOT / name), course, name))
    for name in ("README.md", "docs/instructors.md"):
        yield name, with_tables(name).encode()


def with_tables(page: str) -> str:
    def filled(found: re.Match[str]) -> str:
        begin, kind, source, end = found.groups()
        course = load_course(source)
        is_whole = kind == "COURSE"
        table = writing.contents_table(course, page) if is_whole else writing.schedule_table(course)
        return f"{begin}\n{table}\n\n{end}"

    return GENERATED.sub(filled, (COURSE_ROOT / page).read_text(encoding="utf-8"))


def outdated() -> dict[str, bytes]:
    def present(name: str) -> bytes:
        return (COURSE_ROOT / name).read_text(encoding="utf-8").encode()  # with any line endings

    return {name: content for name, content in generated_files() if content != present(name)}


if __name__ == "__main__":
    for name, content in outdated().items():
        (COURSE_ROOT / name).write_bytes(content)
        print(name)
