"""The text that a course file generates: contents, the map, and the links between lessons."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

from ordersupport_classroom.syllabus.course import GLOSSARY, MAP, PRIMER, Course, Entry
from ordersupport_classroom.workspace import CONTENTS

MAP_TEMPLATE = Path(__file__).with_name("templates") / "course_map.svg"
MAP_BOXES = {
    "question": "A question passes checks",
    "loop": "It enters the loop",
    "model": "The loop calls the model",
    "tools": "It also calls the tools",
    "answer": "The answer passes checks",
    "record": "Every step is recorded",
    "long_tasks": "Long tasks use all of these",
}
PREVIOUS = "Previous:"  # starts the last line of a lesson, which the book leaves out
MAP_LESSON = "notebooks/00_the_whole_system.ipynb"


def as_text(text: str) -> str:
    """Markdown that shows `text` as it is. The span stops Jupyter from finding a formula."""

    def escaped(found: re.Match[str]) -> str:
        entity = f"&#{ord(found[0])};"
        return f"<span>{entity}</span>" if found[0] in "$\\" else entity

    special = r"[\\$`*_\[\]<>|&#~!]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]"
    return re.sub(special, escaped, " ".join(text.split()))


def link(text: str, target: str, page: str) -> str:
    return f"[{as_text(text)}]({posixpath.relpath(f'/{target}', posixpath.dirname(f'/{page}'))})"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def contents_table(course: Course, page: str) -> str:
    rows = ["| Lesson | You learn | Practice | Minutes |", "|---|---|---|---|"]
    for part in course.parts:
        rows.append(f"| **{as_text(part.title)}** | {as_text(part.note)} | | |")
        for entry in part.entries:
            title = link(entry.title, entry.lesson, page) if entry.lesson else as_text(entry.title)
            if entry.page == page:
                title = f"{as_text(entry.title)} (this lesson)"
            if entry.is_optional:
                title += " (optional)"
            exercise = link("Exercise", entry.exercise, page) if entry.exercise else ""
            cells = [title, as_text(entry.summary), exercise, str(entry.minutes or "")]
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def schedule_table(course: Course) -> str:
    rows = ["| When | Lessons | Exercises | Minutes | Note |", "|---|---|---|---|---|"]
    for part in course.parts:
        lessons = _in_short([entry for entry in part.entries if entry.lesson])
        exercises = _in_short([entry for entry in part.entries if entry.exercise])
        minutes = sum(entry.minutes or 0 for entry in part.entries)
        cells = [part.title, lessons, exercises, str(minutes), part.note]
        rows.append(f"| {' | '.join(map(as_text, cells))} |")
    return "\n".join(rows)


def map_picture(course: Course) -> str:
    return Template(MAP_TEMPLATE.read_text(encoding="utf-8")).substitute(_map_labels(course))


def map_section(course: Course, page: str) -> str:
    labels = _map_labels(course)
    described = " ".join(f"{sentence} ({labels[box]})." for box, sentence in MAP_BOXES.items())
    picture = "!" + link(f"Where each lesson fits. {described}", MAP, page)
    order = "Take the lessons in this order. The times are estimates, and include the exercise."
    return f"## The map of the course\n\n{picture}\n\n{order}\n\n{contents_table(course, page)}"


def contents_page(course: Course) -> str:
    first = course.entries[0]
    return (
        f"# {as_text(course.title)}\n\n"
        f"Start with {link(first.title, first.page, CONTENTS)}. Follow this page and the links at "
        "the end of each lesson, because the list of files may have another order. "
        f"You also have a {link('Python primer', PRIMER, CONTENTS)} "
        f"and a {link('glossary', GLOSSARY, CONTENTS)}.\n\n{map_section(course, CONTENTS)}"
    )


def next_section(course: Course, page: str) -> str:
    """What to do after the lesson at `page`, or after the primer, which comes before them all."""
    entries = course.entries
    place = next((place for place, entry in enumerate(entries) if entry.page == page), -1)
    if place < 0:
        sentences = [f"You are ready for {link(entries[0].title, entries[0].page, page)}."]
    else:
        sentences = list(_next_steps(course, entries[place], entries[place + 1 :], page))
    others = []
    if earlier := [entry for entry in entries[: max(place, 0)] if not entry.is_optional]:
        others.append(f"{PREVIOUS} {link(earlier[-1].title, earlier[-1].page, page)}")
    if (contents := CONTENTS if course.is_shaped else MAP_LESSON) != page:
        others.append(link("The map of the course", contents, page))
    return "\n\n".join(filter(None, ["## Next", " ".join(sentences), " | ".join(others)]))


def _next_steps(course: Course, entry: Entry, later: Sequence[Entry], page: str) -> Iterator[str]:
    if entry.exercise:
        name = f"exercise {entry.number}" if entry.number else "the exercise"
        task = f", where you {as_text(entry.task).rstrip('.')}" if entry.task else ""
        yield f"Do {link(name, entry.exercise, page)}{task}."
    if not any(each.lesson for each in later):
        yield "This was the last lesson."
    for each in later:
        usual = "If you have time, see {link}." if each.is_optional else "Continue with {link}."
        title = link(each.title, each.page, page)
        yield as_text(each.lead_in or usual).replace("{link}", title)
        if each.lesson and not each.is_optional:  # an exercise has no links to lead a student on
            return


def _map_labels(course: Course) -> dict[str, str]:
    labels = {}
    for box in MAP_BOXES:
        inside = sorted((e for e in course.entries if box in e.map_boxes), key=lambda e: e.name)
        word = "lessons" if len(inside) > 1 else "lesson"
        labels[box] = f"{word} {_in_short(inside)}" if inside else "not in this course"
    return labels


def _in_short(entries: Sequence[Entry]) -> str:
    """Such as "02 to 04, 10, the lab"."""
    runs: list[list[str]] = []
    for entry in entries:
        before = runs[-1][-1] if runs else ""
        if not (entry.number and before.isdecimal() and int(before) + 1 == int(entry.number)):
            runs.append([])
        runs[-1].append(entry.number or entry.plain_title)
    return ", ".join(f"{run[0]} to {run[-1]}" if run[2:] else ", ".join(run) for run in runs)
