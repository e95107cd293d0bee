"""What each form does. An action checks its input, makes one change, and names the next page."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ordersupport.display.wording import counted, printable
from ordersupport.storage.tables import id_key, number_in, plain_number
from ordersupport_classroom.marking_page.answers import AnswerMark, WrittenQuestion
from ordersupport_classroom.marking_page.navigation import url_after
from ordersupport_classroom.marking_page.session import MarkingSession, PageOutOfDate
from ordersupport_classroom.marking_page.urls import FINISH, REVIEW, key_of, student_url
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.roster import NOBODY
from ordersupport_classroom.marks.sheet import (
    Entry,
    SheetCell,
    comment_column,
    mark_column,
    version_of,
)
from ordersupport_classroom.marks.totals import Student

MAX_COMMENT = 5_000
CHANGED_ELSEWHERE = (
    "Not saved: this was changed in another tab, in the spreadsheet or by `grade`. The page now "
    "shows how it stands. Do it again if you still want to."
)

Form = Mapping[str, str]  # it gives "" for a field that was not sent


class InvalidEntry(ValueError):
    """What was typed cannot be saved. The message says what can."""


class ActionResult(NamedTuple):
    message: str
    url: str


def mark(session: MarkingSession, form: Form) -> ActionResult:
    """Give a mark and a comment to everybody who gave this answer."""
    answer = session.answers.get(form["url"])
    if not answer or form["seen"] != answer.state:
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    question, points = answer.question, answer.question.written.points
    if form["reuse"]:
        given = _reused_comment(form["reuse"], question)
    elif form["remove"]:
        given = AnswerMark(None, "")
    else:
        given = AnswerMark(_number(form["give"] or form["mark"], "A mark", 0, points), _text(form))
    # The form cannot show several different comments, so leaving it empty does not remove them.
    keeps_comments = not (given.comment or form["remove"]) and len(answer.comments) > 1
    entries: dict[SheetCell, Entry] = {}
    for student in answer.students:
        comment = question.mark_of(student).comment if keeps_comments else given.comment
        entries |= session.graded.sheet.cells(student, _by_column(question, given.mark, comment))
    what = "No mark" if given.mark is None else f"{plain_number(given.mark)} of {points:g}"
    if given.comment:
        what += " with a comment"
    what += f" for answer {answer.number}"
    if len(answer.students) > 1:
        what += f" ({len(answer.students)} students)"
    session.change(what, answer.url, entries)
    return _saved(what, answer.url if form["remove"] else question.next_url(answer.number))


def change_comment(session: MarkingSession, form: Form) -> ActionResult:
    """Change a comment for all who have it, and its mark for all who have that mark too."""
    if not (question := session.questions.get(form["url"])):
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    old = _reused_comment(form["reuse"], question)
    new = AnswerMark(_number(form["mark"], "A mark", 0, question.written.points), _text(form))
    entries: dict[SheetCell, Entry] = {}
    others = 0
    for student in session.graded.students:
        if (had := question.mark_of(student)).comment == old.comment:
            others += had != old
            points = new.mark if had == old else had.mark
            entries |= session.graded.sheet.cells(
                student, _by_column(question, points, new.comment)
            )
    what = f"Changed a comment for {counted(len(entries) // 2, 'student')}"
    session.change(what, question.url, entries)
    if others:
        what += f". {others} of them had another mark with it, and kept that mark"
    return _saved(what, question.url)


def settle(session: MarkingSession, form: Form) -> ActionResult:
    """Save a decision on a student's total or on whose work it is, with the comment."""
    url = form["url"]
    student = session.students.get(url)
    if not student or form["seen"] != session.state_of(student):
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    if form["how"] == "owner":
        return _give_to_owner(session, student, form)
    was_open = student.id in session.review.open
    what, columns = _decision(student, form)
    what = f"{what} for {student.label}"
    session.change(
        what, url, session.graded.sheet.cells(student, columns | {"comment": _text(form)})
    )
    is_just_settled = was_open and student.id not in session.review.open
    return _saved(what, url_after(session, url) if is_just_settled else url)


def take_back(session: MarkingSession, form: Form) -> ActionResult:
    """Empty a belongs_to cell. The work that it was for may have no page of its own."""
    for id_, owner in session.graded.roster.owners.items():
        if key_of(id_, owner) == form["seen"]:
            what = f"Took back whose work {id_} is"
            session.change(what, REVIEW, {SheetCell(id_, "belongs_to"): ""})
            return _saved(what, REVIEW)
    raise PageOutOfDate(CHANGED_ELSEWHERE)


def undo(session: MarkingSession, form: Form) -> ActionResult:
    change = session.undo(form["seen"])
    return ActionResult(f"Undone: {change.what}.", change.place)


def lost(session: MarkingSession, form: Form) -> ActionResult:
    """Put back the cells that an old copy of the sheet has overwritten, or accept their loss."""
    if form["seen"] != session.state or not session.lost:
        raise PageOutOfDate(CHANGED_ELSEWHERE)
    (session.restore_lost if form["how"] == "restore" else session.accept_lost)(form["url"])
    return _saved(session.log.changes[-1].what, form["url"])


def write(session: MarkingSession, form: Form) -> ActionResult:
    if form["seen"] != session.state:
        raise PageOutOfDate(
            "Nothing was written: marks have changed since the preview. Here it is again."
        )
    names = f"{GRADEBOOK} and {FEEDBACK_ZIP}" if session.write_outputs() else FEEDBACK_ZIP
    return ActionResult(f"Wrote {names}.", FINISH)


ACTIONS: dict[str, Callable[[MarkingSession, Form], ActionResult]] = {
    each.__name__: each for each in (mark, change_comment, settle, take_back, undo, lost, write)
}


def _saved(what: str, url: str) -> ActionResult:
    return ActionResult(f"Saved: {what}.", url)


def _decision(student: Student, form: Form) -> tuple[str, dict[str, Entry]]:
    """The decision in words, and as entries by column. It records which files it was made on."""
    entered, most = student.entered, student.class_max
    version: dict[str, Entry] = {"submission": version_of(student)}
    no_override = {"override": "", "override_out_of": ""} if entered.override is not None else {}
    match form["how"]:
        case "override":
            total = _number(form["override"], "An override", 0, most)
            override = {"override": total, "override_out_of": most}
            return f"An override of {total:g} out of {most:g}", version | override
        case "adjust" if student.has_automatic_mark:
            step = _number(form["adjustment"], "An adjustment", -most, most)
            return f"An adjustment of {step:+g}", {**version, **no_override, "adjustment": step}
        case "accept" if entered.override is not None:
            _number(plain_number(entered.override), "An override", 0, student.max_score)
            return "Accepted the override", version
        case "accept" if student.has_automatic_mark:
            return "Accepted the mark", version | {"adjustment": entered.adjustment or 0}
        case "reopen":
            return "Removed your decision", {**no_override, "adjustment": ""}
        case "comment":
            return "A comment", {}
    raise InvalidEntry(
        f"The checks gave no mark for this assignment. Give an override from 0 to {most:g}."
    )


def _give_to_owner(session: MarkingSession, student: Student, form: Form) -> ActionResult:
    owner = _checked_owner(session, student, form["owner"].strip())
    what = "Set aside the work" if owner == NOBODY else f"Gave {owner} the work"
    what = f"{what} of {student.label}"
    comment = session.graded.sheet.cells(student, {"comment": _text(form)})
    session.change(what, form["url"], {SheetCell(student.id, "belongs_to"): owner, **comment})
    for each in session.review.students:  # the work may now be part of another student's
        if student.id in (each.id, *each.submission.other_ids) and each.id in session.review.open:
            return _saved(what, student_url(each))
    return _saved(what, url_after(session, form["url"]))


def _checked_owner(session: MarkingSession, student: Student, text: str) -> str:
    if text.lower() == NOBODY:
        return NOBODY
    export = session.graded.roster.export
    others = {id_key(each.id) for each in session.graded.students if each is not student}
    for name in map(str.strip, text.split(";") if export else [text]):
        if not (export.called(name) if export else id_key(name) in others):
            where = "one person in the gradebook" if export else "another submission"
            raise InvalidEntry(f"{name[:80]!r} is not {where}. Choose an id from the list.")
    return text


def _by_column(question: WrittenQuestion, points: float | None, comment: str) -> dict[str, Entry]:
    return {mark_column(question.id): points, comment_column(question.id): comment}


def _reused_comment(key: str, question: WrittenQuestion) -> AnswerMark:
    for each in (*question.letters, *question.comments):
        if each.key == key:
            return each
    raise PageOutOfDate(CHANGED_ELSEWHERE)


def _number(text: str, what: str, lowest: float, highest: float) -> float:
    number = number_in(text)
    if number is None or not lowest <= number <= highest:
        typed = f", and you gave {text.strip()[:20]}" if text.strip() else ""
        raise InvalidEntry(f"{what} here is a number from {lowest:g} to {highest:g}{typed}.")
    return round(number, 2)


def _text(form: Form) -> str:
    text = printable(form["comment"].replace("\r\n", "\n").replace("\r", "\n")).strip()
    if len(text) > MAX_COMMENT:
        raise InvalidEntry(
            f"A comment may have {MAX_COMMENT:,} characters. This has {len(text):,}."
        )
    return text
