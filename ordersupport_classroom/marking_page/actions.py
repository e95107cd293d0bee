"""What each form does. An action checks what it is given, makes one change, and says what next."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ordersupport.display.wording import counted, printable
from ordersupport.storage.tables import id_key, number_in, plain_number
from ordersupport_classroom.marking_page import places
from ordersupport_classroom.marking_page.cases import place_of
from ordersupport_classroom.marking_page.desk import Conflict, Desk
from ordersupport_classroom.marking_page.keys import key_of
from ordersupport_classroom.marking_page.piles import Given, Pile
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, GRADEBOOK
from ordersupport_classroom.marks.roster import NOBODY
from ordersupport_classroom.marks.sheet import Cell, comment_column, mark_column, version_of
from ordersupport_classroom.marks.totals import Student

MAX_COMMENT = 5_000
CHANGED_ELSEWHERE = (
    "Not saved: this was changed in another tab, in the spreadsheet or by `grade`. The page now "
    "shows how it stands. Do it again if you still want to."
)

Form = Mapping[str, str]  # it gives "" for a field that was not sent


class Refused(ValueError):
    """What was typed cannot be saved. The message says what can."""


class Done(NamedTuple):
    said: str
    place: str


def mark(desk: Desk, form: Form) -> Done:
    """For everybody who gave this answer."""
    pile, answer = places.answer_at(desk, form["place"])
    if not (pile and answer) or form["seen"] != pile.seen(answer):
        raise Conflict(CHANGED_ELSEWHERE)
    points = pile.written.points
    if form["reuse"]:
        given = _comment_called(form["reuse"], pile)
    elif form["remove"]:
        given = Given(None, "")
    else:
        given = Given(_number(form["give"] or form["mark"], "A mark", 0, points), _text(form))
    # The form cannot show several different comments, so leaving it empty does not remove them.
    keeps_comments = not (given.comment or form["remove"]) and len(pile.comments_on(answer)) > 1
    texts: dict[Cell, str] = {}
    for student in answer.students:
        own = pile.given_to(student).comment if keeps_comments else given.comment
        texts |= _cells(desk, pile, student, Given(given.mark, own))
    what = "No mark" if given.mark is None else f"{plain_number(given.mark)} of {points:g}"
    what += f"{' with a comment' * bool(given.comment)} for answer {answer.number}"
    what += f" ({len(answer.students)} students)" * (len(answer.students) > 1)
    desk.change(what, form["place"], texts)
    return Done(
        f"Saved: {what}.", form["place"] if form["remove"] else places.after(desk, form["place"])
    )


def change_comment(desk: Desk, form: Form) -> Done:
    """The words change for all who have them, and the points for all who have those too."""
    if not (pile := desk.piles.get(form["place"])):
        raise Conflict(CHANGED_ELSEWHERE)
    old = _comment_called(form["reuse"], pile)
    new = Given(_number(form["mark"], "A mark", 0, pile.written.points), _text(form))
    texts: dict[Cell, str] = {}
    others = 0
    for student in desk.graded.students:
        if (own := pile.given_to(student)).comment == old.comment:
            others += own != old
            texts |= _cells(
                desk, pile, student, new if own == old else Given(own.mark, new.comment)
            )
    what = f"Changed a comment for {counted(len(texts) // 2, 'student')}"
    desk.change(what, pile.place, texts)
    kept = f" {others} of them had another mark with it, and kept that mark." * bool(others)
    return Done(f"Saved: {what}.{kept}", pile.place)


def settle(desk: Desk, form: Form) -> Done:
    student = desk.students.get(form["place"])
    if not student or form["seen"] != seen(desk, student):
        raise Conflict(CHANGED_ELSEWHERE)
    sheet, was_open = desk.graded.sheet, student.id in desk.cases.open
    if form["how"] == "owner":
        owner = _owner(desk, student, form["owner"].strip())
        what = "Set aside the work" if owner == NOBODY else f"Gave {owner} the work"
        what, texts = f"{what} of {student.label}", {Cell(student.id, "belongs_to"): owner}
    else:
        what, columns = _decision(desk, student, form)
        what = f"{what} for {student.label}"
        texts = {sheet.cell(student, column): text for column, text in columns.items()}
    texts[sheet.cell(student, "comment")] = _text(form)
    desk.change(what, form["place"], texts)
    if form["how"] == "owner":  # the work may now be part of another student's
        found = (e for e in desk.graded.students if student.id in (e.id, *e.submission.other_ids))
        if (now := next(found, None)) and now.id in desk.cases.open:
            return Done(f"Saved: {what}.", place_of(now))
    elif not was_open or student.id in desk.cases.open:
        return Done(f"Saved: {what}.", form["place"])
    return Done(f"Saved: {what}.", places.after(desk, form["place"]))


def take_back(desk: Desk, form: Form) -> Done:
    """Empty a belongs_to. Such work may have no page of its own."""
    rows = (
        id_
        for id_, owner in desk.graded.roster.owners.items()
        if key_of(id_, owner) == form["seen"]
    )
    if (id_ := next(rows, None)) is None:
        raise Conflict(CHANGED_ELSEWHERE)
    desk.change(
        what := f"Took back whose work {id_} is", places.LOOK, {Cell(id_, "belongs_to"): ""}
    )
    return Done(f"Saved: {what}.", places.LOOK)


def undo(desk: Desk, form: Form) -> Done:
    change = desk.undo(form["seen"])
    return Done(f"Undone: {change.what}.", change.place)


def lost(desk: Desk, form: Form) -> Done:
    if form["seen"] != desk.state or not desk.lost:
        raise Conflict(CHANGED_ELSEWHERE)
    (desk.restore_lost if form["how"] == "restore" else desk.accept_lost)(form["place"])
    return Done(f"Saved: {desk.history.changes[-1].what}.", form["place"])


def write(desk: Desk, form: Form) -> Done:
    if form["seen"] != desk.state:
        raise Conflict(
            "Nothing was written: marks have changed since the preview. Here it is again."
        )
    names = f"{GRADEBOOK} and " * bool(desk.publish()) + FEEDBACK_ZIP
    return Done(f"Wrote {names}.", places.FINISH)


ACTIONS: dict[str, Callable[[Desk, Form], Done]] = {
    each.__name__: each for each in (mark, change_comment, settle, take_back, undo, lost, write)
}


def seen(desk: Desk, student: Student) -> str:
    owner = desk.graded.sheet[Cell(student.id, "belongs_to")]
    return key_of(student.marking.submission, student.score, student.class_max, student.own, owner)


def _decision(desk: Desk, student: Student, form: Form) -> tuple[str, dict[str, str]]:
    """In words, and by the sheet's columns. Each decision says that these files have been seen."""
    sheet, own, most = desk.graded.sheet, student.own, student.class_max
    looked = {"submission": version_of(student)}
    no_override = {"override": "", "override_out_of": ""} if own.override is not None else {}
    has_base = student.automatic is not None and not student.is_off_topic
    match form["how"]:
        case "override":
            total = _number(form["override"], "An override", 0, most)
            cells = {"override": sheet.spelled(total), "override_out_of": sheet.spelled(most)}
            return f"An override of {total:g} out of {most:g}", looked | cells
        case "adjust" if has_base:
            step = _number(form["adjustment"], "An adjustment", -most, most)
            cells = no_override | {"adjustment": sheet.spelled(step)}
            return f"An adjustment of {step:+g}", looked | cells
        case "accept" if own.override is not None:
            _number(plain_number(own.override), "An override", 0, student.max_score)
            return "Accepted the override", looked
        case "accept" if has_base:
            return "Accepted the mark", looked | {"adjustment": sheet.spelled(own.adjustment or 0)}
        case "reopen":
            return "Removed your decision", no_override | {"adjustment": ""}
        case "comment":
            return "A comment", {}
    raise Refused(
        f"The checks gave no mark for this assignment. Give an override from 0 to {most:g}."
    )


def _owner(desk: Desk, student: Student, text: str) -> str:
    if text.lower() == NOBODY:
        return NOBODY
    export = desk.graded.roster.export
    others = {id_key(each.id) for each in desk.graded.students if each is not student}
    for name in map(str.strip, text.split(";") if export else [text]):
        if not (export.called(name) if export else id_key(name) in others):
            where = "one person in the gradebook" if export else "another submission"
            raise Refused(f"{name[:80]!r} is not {where}. Choose an id from the list.")
    return text


def _cells(desk: Desk, pile: Pile, student: Student, given: Given) -> dict[Cell, str]:
    sheet = desk.graded.sheet
    mark = "" if given.mark is None else sheet.spelled(given.mark)
    return {
        sheet.cell(student, mark_column(pile.question)): mark,
        sheet.cell(student, comment_column(pile.question)): given.comment,
    }


def _comment_called(key: str, pile: Pile) -> Given:
    for each in (*pile.letters, *pile.comments):
        if each.key == key:
            return each
    raise Conflict(CHANGED_ELSEWHERE)


def _number(text: str, what: str, lowest: float, highest: float) -> float:
    number = number_in(text)
    if number is None or not lowest <= number <= highest:
        typed = f", and you gave {text.strip()[:20]}" * bool(text.strip())
        raise Refused(f"{what} here is a number from {lowest:g} to {highest:g}{typed}.")
    return round(number, 2)


def _text(form: Form) -> str:
    text = printable(form["comment"].replace("\r\n", "\n").replace("\r", "\n")).strip()
    if len(text) > MAX_COMMENT:
        raise Refused(f"A comment may have {MAX_COMMENT:,} characters. This has {len(text):,}.")
    return text
