"""Draws the page at an address."""

from datetime import datetime
from functools import partial
from itertools import islice

from ordersupport.display.wording import shorten
from ordersupport_classroom.marking_page import navigation, urls
from ordersupport_classroom.marking_page.answers import LETTERS, DistinctAnswer
from ordersupport_classroom.marking_page.preview import OutputPreview
from ordersupport_classroom.marking_page.session import MarkingSession
from ordersupport_classroom.marking_page.student_files import cited_cells, coloured, shown_files
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.totals import Student, areas_of
from ordersupport_classroom.pages import rendering

DOWNLOADS = (GRADEBOOK, FEEDBACK_ZIP)
MOST_WITHOUT_LETTER = 50  # comments; the latest are offered
MOST_WITH_HALVES = 4  # points; above that, only whole marks have a button


def render(template: str, /, **values: object) -> bytes:
    helpers = {"coloured": coloured, "navigation": navigation, "shorten": shorten, "urls": urls}
    return rendering.render(template, "ordersupport_classroom.marking_page", **helpers, **values)


def page(session: MarkingSession, url: str, **shared: object) -> bytes:
    """The page at `url`. In a template, `section` is the address of the tab that it is under."""
    question = session.question_at(url)
    draw = partial(render, session=session, url=url, question=question, **shared)
    if answer := session.answers.get(url):
        return draw("answer.html", section=answer.question.url, **_answer_values(answer))
    if question:
        return draw("question.html", section=url)
    if student := session.students.get(url):
        section = urls.REVIEW if session.review.number_of(student) else urls.EVERYBODY
        return draw("student.html", section=section, **_student_values(session, student))
    if url == urls.FINISH:
        return draw("finish.html", section=url, **_finish_values(session))
    if url == urls.EVERYBODY:
        return draw("everybody.html", section=url, areas=areas_of(session.graded.students))
    return draw("review.html", section=url)


def _answer_values(answer: DistinctAnswer) -> dict[str, object]:
    question, points = answer.question, answer.question.written.points
    step = 0.5 if points <= MOST_WITH_HALVES else 1
    # From 10 up, one digit is no longer a whole mark, so marks are typed.
    buttons = [number * step for number in range(int(points / step) + 1)] if points < 10 else []
    others = (each for each in reversed(question.comments) if each not in question.letters)
    return {
        "answer": answer,
        "buttons": buttons,
        "lettered": sorted(
            question.letters, key=lambda each: LETTERS.index(question.letters[each])
        ),
        "others": list(islice(others, MOST_WITHOUT_LETTER)),
    }


def _student_values(session: MarkingSession, student: Student) -> dict[str, object]:
    roster, students = session.graded.roster, session.graded.students
    if export := roster.export:
        taken = {row for rows in roster.rows.values() for row in rows}
        people = [(export.id_in(row), export.name_in(row), row in taken) for row in export.people]
    else:
        people = [(each.id, each.name, True) for each in students if each is not student]
    files = shown_files(student)
    return {
        "student": student,
        "files": files,
        "cited_cells": cited_cells(student, files),
        "people": sorted(people, key=lambda each: each[2]),  # first, those who handed in nothing
    }


def _finish_values(session: MarkingSession) -> dict[str, object]:
    export = session.graded.folder.export_copy
    return {
        "preview": OutputPreview(session.graded),
        "export_given": export.exists() and datetime.fromtimestamp(export.stat().st_mtime),
        "downloads": [name for name in DOWNLOADS if (session.path / name).exists()],
    }
