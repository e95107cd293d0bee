"""Draws the page for a place."""

from datetime import datetime
from itertools import islice

from ordersupport.display.wording import printable, shorten
from ordersupport_classroom.marking_page import actions, places
from ordersupport_classroom.marking_page.cases import place_of
from ordersupport_classroom.marking_page.desk import Desk
from ordersupport_classroom.marking_page.keys import key_of
from ordersupport_classroom.marking_page.piles import LETTERS, Answer, Pile
from ordersupport_classroom.marking_page.preview import preview_of
from ordersupport_classroom.marking_page.work import cells_named, coloured, work_of
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.totals import Student, areas_of
from ordersupport_classroom.pages.rendering import environment

DOWNLOADS = (GRADEBOOK, FEEDBACK_ZIP)
MOST_WITHOUT_LETTER = 50  # comments; the latest are offered
MOST_WITH_HALVES = 4  # points; above that, only whole marks have a button

Values = dict[str, object]


def exists(desk: Desk, place: str) -> bool:
    pile, answer = places.answer_at(desk, place)
    fixed = (
        places.LOOK,
        places.EVERYBODY,
        places.FINISH,
        pile and answer and pile.place_of(answer),
    )
    return place in fixed or place in desk.piles or place in desk.students


def nearest(desk: Desk, place: str) -> str:
    """An answer or a student may be gone after a run of `grade`."""
    pile, _ = places.answer_at(desk, place)
    return place if exists(desk, place) else pile.place if pile else places.LOOK


def page(desk: Desk, place: str, **shared: object) -> bytes:
    pile, answer = places.answer_at(desk, place)
    values: Values = {}
    if pile and answer:
        template, section, values = "answer.html", pile.place, _answer(pile, answer)
    elif pile:
        template, section = "question.html", pile.place
    elif student := desk.students.get(place):
        section = places.LOOK if desk.cases.number_of(student) else places.EVERYBODY
        template, values = "student.html", _student(desk, student)
    else:
        template, section = f"{place.removeprefix('/')}.html", place
        values = _finish(desk) if place == places.FINISH else {}
    return render(template, desk=desk, place=place, section=section, pile=pile, **values, **shared)


def render(template: str, **values: object) -> bytes:
    helpers = {
        "areas_of": areas_of,
        "coloured": coloured,
        "key_of": key_of,
        "place_of": place_of,
        "places": places,
        "shorten": shorten,
    }
    found = environment("ordersupport_classroom.marking_page").get_template(template)
    return printable(found.render(helpers | values)).encode()


def _answer(pile: Pile, answer: Answer) -> Values:
    points = pile.written.points
    step = 0.5 if points <= MOST_WITH_HALVES else 1
    # From 10 up, one digit is no longer a whole mark, so marks are typed.
    buttons = [number * step for number in range(int(points / step) + 1)] if points < 10 else []
    lettered = sorted(pile.letters, key=lambda each: LETTERS.index(pile.letters[each]))
    others = (each for each in reversed(pile.comments) if each not in pile.letters)
    return {
        "answer": answer,
        "buttons": buttons,
        "lettered": lettered,
        "others": list(islice(others, MOST_WITHOUT_LETTER)),
    }


def _student(desk: Desk, student: Student) -> Values:
    roster = desk.graded.roster
    if export := roster.export:
        taken = {row for rows in roster.rows.values() for row in rows}
        people = [(export.id_in(row), export.name_in(row), row in taken) for row in export.people]
    else:
        people = [
            (each.id, each.name, True) for each in desk.graded.students if each is not student
        ]
    files = list(work_of(student))
    return {
        "student": student,
        "seen": actions.seen(desk, student),
        "files": files,
        "named_cells": cells_named(student, files),
        "people": sorted(people, key=lambda each: each[2]),
    }


def _finish(desk: Desk) -> Values:
    export = desk.graded.folder.export_copy
    return {
        "preview": preview_of(desk.graded),
        "export_given": export.exists() and datetime.fromtimestamp(export.stat().st_mtime),
        "downloads": [name for name in DOWNLOADS if (desk.path / name).exists()],
    }
