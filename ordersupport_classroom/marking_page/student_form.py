"""The form on a student's page. Each of its buttons saves every field that was changed."""

from collections.abc import Iterator

from ordersupport_classroom.marking_page.forms import Form, InvalidEntry
from ordersupport_classroom.marks.decisions import OUT_OF
from ordersupport_classroom.marks.events import Value
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.hand_ins import NOBODY
from ordersupport_classroom.marks.totals import Student
from ordersupport_classroom.spreadsheets import id_key, plain_number

Decision = tuple[str, dict[str, Value]]  # in words, and by field


def shown_values(student: Student) -> dict[str, str]:
    """An override out of another maximum is left out, since the field is out of today's."""
    entered = student.entered
    override = entered.override if student.max_score == student.class_max else None
    return {
        "adjustment": plain_number(entered.adjustment or None),
        "override": plain_number(override),
        "comment": entered.comment,
    }


def decisions_in(form: Form, student: Student, graded: GradedClass) -> Decision:
    """What was typed goes before what the button does, where both set one field."""
    typed = list(_typed(form, student, graded))
    has_number = any(values.keys() & {"adjustment", "override"} for _, values in typed)
    decisions = [*_pressed(form["how"], student, has_number), *typed]
    values = {field: value for _, some in decisions for field, value in some.items()}
    override = values.get("override", student.entered.override)
    if form.has_changed("adjustment", shown_values(student)["adjustment"]) and values["adjustment"]:
        if override is not None:
            raise InvalidEntry(
                "An override is the whole total, so it takes no adjustment. Remove one of the two."
            )
        if not student.has_automatic_mark:
            raise _needs_an_override(student)
    return ", and ".join(words for words, _ in decisions), values


def _typed(form: Form, student: Student, graded: GradedClass) -> Iterator[Decision]:
    shown, most = shown_values(student), student.class_max
    if form.has_changed("adjustment", shown["adjustment"]):
        step = form.number("adjustment", "An adjustment", -most, most) or 0.0
        yield f"an adjustment of {step:+g}", _without_older_total(student) | {"adjustment": step}
    if form.has_changed("override", shown["override"]):
        total = form.number("override", "An override", 0, most)
        words = "no override" if total is None else f"an override of {total:g} out of {most:g}"
        yield words, _without_older_total(student) | {"override": total}
    if form.has_changed("comment", shown["comment"]):
        yield "a comment" if form.comment() else "no comment", {"comment": form.comment()}
    if owner := _checked_owner(form["owner"].strip(), student, graded):
        words = "the work set aside" if owner == NOBODY else f"the owner {owner}"
        yield words, {"belongs_to": owner}


def _pressed(button: str, student: Student, has_number: bool) -> Iterator[Decision]:
    older = {field: each for field, each in student.older.items() if not each.answer}
    if button == "accept" and not has_number:
        words, values = _accepted(student)
        yield words, dict.fromkeys(older) | values
    elif button == "reopen":
        yield "no adjustment or override", {"adjustment": None, "override": None}
    elif button == "keep":
        values = {field: each.value for field, each in older.items()}
        words = "your earlier decisions, on this work"
        if "override" in older:
            words += f" (the override is out of {student.class_max:g})"
        yield words, values
    elif button == "drop":
        yield "your earlier decisions removed", dict.fromkeys(older)


def _accepted(student: Student) -> Decision:
    """The total that the page shows is given again, which answers the questions about it."""
    entered, total = student.entered, f"{plain_number(student.score)} of {student.max_score:g}"
    if entered.override is None and student.has_automatic_mark:
        return f"{total} accepted", {"adjustment": entered.adjustment or 0.0}
    lacks_points = student.is_override_overtaken and student.max_score != student.class_max
    if entered.override is None or student.is_above_maximum or lacks_points:
        raise _needs_an_override(student)
    return f"{total} accepted", {"override": entered.override, OUT_OF: float(student.max_score)}


def _without_older_total(student: Student) -> dict[str, Value]:
    return dict.fromkeys(student.older.keys() & {"adjustment", "override"})


def _needs_an_override(student: Student) -> InvalidEntry:
    is_first = student.entered.override is None
    why = "The checks gave no mark" if is_first else "That override no longer fits"
    return InvalidEntry(f"{why}. Give an override from 0 to {student.class_max:g}.")


def _checked_owner(text: str, student: Student, graded: GradedClass) -> str:
    if text.lower() in ("", NOBODY):
        return text.lower()
    export = graded.roster.export
    others = {id_key(each.id) for each in graded.students if each is not student}
    for name in map(str.strip, text.split(";") if export else [text]):
        if not (export.called(name) if export else id_key(name) in others):
            where = "one person in the gradebook" if export else "another submission"
            raise InvalidEntry(f"{name[:80]!r} is not {where}. Choose an id from the list.")
    return text
