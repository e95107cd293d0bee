"""What each form does. An action checks its input, makes one change, and names the next page."""

from collections.abc import Callable
from typing import NamedTuple

from ordersupport.display.wording import counted
from ordersupport_classroom.marking_page.answers import AnswerMark, DistinctAnswer, WrittenQuestion
from ordersupport_classroom.marking_page.drafts import Draft
from ordersupport_classroom.marking_page.forms import Form, InvalidEntry
from ordersupport_classroom.marking_page.navigation import url_after
from ordersupport_classroom.marking_page.session import MarkingSession, PageOutOfDate
from ordersupport_classroom.marking_page.student_form import decisions_in
from ordersupport_classroom.marking_page.urls import FINISH, REVIEW, key_of, student_url
from ordersupport_classroom.marks.events import Value
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.totals import columns_of
from ordersupport_classroom.spreadsheets import plain_number

TYPED_FIELDS = ("mark", "comment", "adjustment", "override", "owner")
CHANGED_ELSEWHERE = (
    "Not saved: this was changed in another tab, in the spreadsheet or by `grade`. The page now "
    "shows how it stands, and what you typed is kept as a draft."
)


class ActionResult(NamedTuple):
    message: str
    url: str


def mark(session: MarkingSession, form: Form) -> ActionResult:
    """Give a mark and a comment to everybody who gave this answer."""
    answer = session.answers.get(form["url"])
    if not answer or form["seen"] != answer.state:
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    question, given = answer.question, _given(form, answer)
    # The form cannot show several different comments, so leaving it empty does not remove them.
    keeps_comments = not (given.comment or form["remove"]) and len(answer.comments) > 1
    values = {}
    for student in answer.students:
        comment = question.mark_of(student).comment if keeps_comments else given.comment
        values[student.id] = _by_column(question, given.mark, comment)
    points = question.written.points
    what = "No mark" if given.mark is None else f"{plain_number(given.mark)} of {points:g}"
    if given.comment:
        what += " with a comment"
    what += f" for answer {answer.number}"
    if len(answer.students) > 1:
        what += f" ({len(answer.students)} students)"
    _save(session, form, what, values)
    return _saved(what, answer.url if given.mark is None else question.next_url(answer.number))


def change_comment(session: MarkingSession, form: Form) -> ActionResult:
    """Change a comment for all who have it, and its mark for all who have that mark too."""
    if not (question := session.questions.get(form["url"])):
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    old = _reused_comment(form["row"], question)
    new = AnswerMark(_typed_mark(form, "mark", question), form.comment())
    if new.mark is None:
        raise _needs_a_mark(question)
    values, others = {}, 0
    for answer in question.answers:
        for student in answer.students:
            if (had := question.mark_of(student)).comment == old.comment:
                others += had != old
                points = new.mark if had == old else had.mark
                values[student.id] = _by_column(question, points, new.comment)
    what = f"Changed a comment for {counted(len(values), 'student')}"
    _save(session, form, what, values)
    if others:
        what += f". {others} of them had another mark with it, and kept that mark"
    return _saved(what, question.url)


def settle(session: MarkingSession, form: Form) -> ActionResult:
    """Save the decisions on a student's total, their comment, and whose work it is."""
    url = form["url"]
    student = session.students.get(url)
    if not student or form["seen"] != session.state_of(student):
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    words, values = decisions_in(form, student, session.graded)
    if not values:
        raise InvalidEntry("Nothing was changed.")
    what, was_open = f"{student.label}: {words}", student.id in session.review.open
    _save(session, form, what, {student.id: values})
    for each in session.review.students:  # the work may now be part of another student's
        if student.id in each.ids and each.id in session.review.open:
            return _saved(what, student_url(each))
    return _saved(what, url_after(session, url) if was_open or url not in session.students else url)


def choose_hand_in(session: MarkingSession, form: Form) -> ActionResult:
    student = session.histories.get(form["url"])
    if student and form["seen"] == session.state_of(student):
        for each in session.graded.roster.hand_ins.get(student.id, []):
            if str(each.number) == form["number"]:
                what = f"{student.label}: hand-in {each.version} counts"
                session.change(what, form["url"], {each.id: {"counts": each.version}})
                return _saved(what, form["url"])
    raise PageOutOfDate(CHANGED_ELSEWHERE)


def take_back(session: MarkingSession, form: Form) -> ActionResult:
    """Remove an owner that was chosen. The work that it was for may have no page of its own."""
    for id_, owner in session.graded.roster.owners.items():
        if key_of(id_, owner) == form["seen"]:
            what = f"Took back whose work {id_} is"
            session.change(what, REVIEW, {id_: {"belongs_to": None}})
            return _saved(what, REVIEW)
    raise PageOutOfDate(CHANGED_ELSEWHERE)


def discard(session: MarkingSession, form: Form) -> ActionResult:
    session.drafts.drop(each for each in session.drafts.all() if each.key in form["seen"].split())
    return ActionResult("Discarded what was typed and not saved.", form["url"])


def undo(session: MarkingSession, form: Form) -> ActionResult:
    change = session.undo(form["seen"])
    return ActionResult(f"Undone: {change.what}.", change.place)


def write(session: MarkingSession, form: Form) -> ActionResult:
    if form["seen"] != session.state:
        raise PageOutOfDate(
            "Nothing was written: marks have changed since the preview. Here it is again."
        )
    if not (written := session.write_outputs()):
        return ActionResult(f"Wrote {FEEDBACK_ZIP}. The gradebook was not filled in.", FINISH)
    names = f"{GRADEBOOK} and {FEEDBACK_ZIP}" if written.filled else FEEDBACK_ZIP
    changed = counted(len(written.changes), "mark")
    return ActionResult(f"Wrote {names}. {changed} changed since the export before.", FINISH)


ACTIONS: dict[str, Callable[[MarkingSession, Form], ActionResult]] = {
    each.__name__: each
    for each in (mark, change_comment, settle, choose_hand_in, take_back, discard, undo, write)
}


def _save(
    session: MarkingSession, form: Form, what: str, values: dict[str, dict[str, Value]]
) -> None:
    row = f"-{form['row']}" if form["row"] else ""
    typed = (name for name in TYPED_FIELDS if name in form)
    drafts = [Draft(url=form["url"], field=name + row, text=form.text(name)) for name in typed]
    session.change(what, form["url"], values, drafts)


def _saved(what: str, url: str) -> ActionResult:
    return ActionResult(f"Saved: {what}.", url)


def _given(form: Form, answer: DistinctAnswer) -> AnswerMark:
    """A button never drops typed words. A typed mark goes before a reused comment's own."""
    question, saved = answer.question, answer.saved
    typed = form.comment() if form.has_changed("comment", saved.comment) else ""
    if form["remove"]:
        return AnswerMark(None, typed)
    points = _typed_mark(form, "give" if form["give"] else "mark", question)
    if form["reuse"]:
        reused = _reused_comment(form["reuse"], question)
        is_typed = points is not None and points != saved.mark
        comment = typed if reused.comment in typed else f"{typed}\n{reused.comment}".strip()
        return AnswerMark(points if is_typed else reused.mark, comment)
    if points is None and not (typed and answer.marks.keys() == {None}):
        raise _needs_a_mark(question)
    return AnswerMark(points, form.comment())


def _typed_mark(form: Form, name: str, question: WrittenQuestion) -> float | None:
    return form.number(name, "A mark", 0, question.written.points)


def _needs_a_mark(question: WrittenQuestion) -> InvalidEntry:
    return InvalidEntry(f"A mark here is a number from 0 to {question.written.points:g}.")


def _by_column(question: WrittenQuestion, points: float | None, comment: str) -> dict[str, Value]:
    return dict(zip(columns_of(question.id), (points, comment), strict=True))


def _reused_comment(key: str, question: WrittenQuestion) -> AnswerMark:
    for each in (*question.letters, *question.comments):
        if each.key == key:
            return each
    raise PageOutOfDate(CHANGED_ELSEWHERE)
