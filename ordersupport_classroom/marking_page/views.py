"""Draws the page at an address."""

from functools import partial
from itertools import groupby, islice

from ordersupport.display.wording import shorten
from ordersupport_classroom.marking_page import navigation, urls
from ordersupport_classroom.marking_page.answers import LETTERS, DistinctAnswer
from ordersupport_classroom.marking_page.session import MarkingSession
from ordersupport_classroom.marking_page.student_files import cited_cells, coloured, shown_files
from ordersupport_classroom.marking_page.student_form import shown_values
from ordersupport_classroom.marks.exports import Preview
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.history import history
from ordersupport_classroom.marks.totals import Student, areas_of, shown
from ordersupport_classroom.pages import rendering

DOWNLOADS = (GRADEBOOK, FEEDBACK_ZIP)
MOST_WITHOUT_LETTER = 50  # comments; the latest are offered
MOST_WITH_HALVES = 4  # points; above that, only whole marks have a button
MOST_WITH_BUTTONS = 10


def render(template: str, /, **values: object) -> bytes:
    helpers = {"coloured": coloured, "navigation": navigation, "shorten": shorten, "urls": urls}
    return rendering.render(template, "ordersupport_classroom.marking_page", **helpers, **values)


def page(session: MarkingSession, url: str, **shared: object) -> bytes:
    """The page at `url`. In a template, `section` is the address of the tab that it is under."""
    question, all_drafts = session.question_at(url), session.drafts.all()
    drafts = [each for each in all_drafts if each.url == url]
    shared |= {"all_drafts": all_drafts, "drafts": drafts, "restored": []}
    draw = partial(render, session=session, url=url, question=question, **shared)
    if answer := session.answers.get(url):
        return draw("answer.html", section=answer.question.url, **_answer_values(answer))
    if question:
        return draw("question.html", section=url)
    if student := session.students.get(url):
        section = urls.REVIEW if session.review.number_of(student) else urls.EVERYBODY
        return draw("student.html", section=section, **_student_values(session, student))
    if student := session.histories.get(url):
        lines = history(session.graded, student)
        return draw("history.html", section=urls.EVERYBODY, student=student, lines=lines)
    if comparison := session.comparisons.get(url):
        return draw("comparison.html", section=urls.SIMILAR, comparison=comparison)
    if url == urls.SIMILAR:
        sets = groupby(session.comparisons.values(), key=lambda each: each.work)
        return draw("similar.html", section=url, sets=[list(some) for _, some in sets])
    if url == urls.FINISH:
        return draw("finish.html", section=url, **_finish_values(session))
    if url == urls.EVERYBODY:
        return draw("everybody.html", section=url, areas=areas_of(session.graded.students))
    return draw("review.html", section=url)


def _answer_values(answer: DistinctAnswer) -> dict[str, object]:
    question, points = answer.question, answer.question.written.points
    step = 0.5 if points <= MOST_WITH_HALVES else 1
    count = int(points / step) + 1 if points < MOST_WITH_BUTTONS else 0
    others = (each for each in reversed(question.comments) if each not in question.letters)
    return {
        "answer": answer,
        "buttons": [number * step for number in range(count)],
        "lettered": sorted(
            question.letters, key=lambda each: LETTERS.index(question.letters[each])
        ),
        "others": list(islice(others, MOST_WITHOUT_LETTER)),
    }


def _student_values(session: MarkingSession, student: Student) -> dict[str, object]:
    graded = session.graded
    if export := graded.roster.export:
        free = {row for each in graded.absent for row in graded.roster.rows[each.id]}
        people = [(export.id_in(r), export.name_in(r), r not in free) for r in export.people]
    else:
        people = [(each.id, each.name, True) for each in graded.students if each is not student]
    files = shown_files(student, graded.handout)
    return {
        "student": student,
        "saved": shown_values(student),
        "older": {name: shown(e.value) for name, e in student.older.items() if not e.answer},
        "files": files,
        "cited_cells": cited_cells(student, files),
        "people": sorted(people, key=lambda each: each[2]),  # first, those who handed in nothing
    }


def _finish_values(session: MarkingSession) -> dict[str, object]:
    graded, preview = session.graded, Preview(session.graded)
    return {
        "filled": preview.filled,
        "problem": preview.problem,
        "changes": preview.changes,
        "waiting": [each for each in graded.reported if not each.is_ready],
        # Without a new gradebook file, the old one stays in the folder, and has the old marks.
        "downloads": DOWNLOADS if preview.filled else [FEEDBACK_ZIP],
    }
