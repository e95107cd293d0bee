"""`grade` compares the hand-ins and keeps what it finds, so that the pages need not read them."""

from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from ordersupport.display.wording import counted
from ordersupport.storage.tables import plain_key
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student
from ordersupport_classroom.similarity.hand_ins import SimilarWork, find_similar
from ordersupport_classroom.spreadsheets import id_key

KEY = "similar work, version 1"
_AS_JSON = TypeAdapter(list[SimilarWork])

Found = list[tuple[SimilarWork, list[Student]]]


def save_similar_work(graded: GradedClass, solutions: Callable[[str], Path]) -> None:
    found = find_similar(graded, solutions, _groups_of(graded))
    graded.record.put_aside(KEY, _AS_JSON.dump_json(found).decode())


def similar_work_in(graded: GradedClass) -> Found:
    """What was found, without work that has since been replaced, set aside or joined to another."""
    found = []
    for work in _AS_JSON.validate_json(graded.record.aside(KEY).get(KEY, "[]")):
        students = [
            student
            for id_, digest in work.students.items()
            if (student := graded.by_id.get(id_)) and student.submission.digest == digest
            if any(exercise.name == work.exercise for exercise, _ in student.parts)
        ]
        if len(students) + work.is_solution > 1:
            found.append((work, students))
    return found


def similar_work_notes(graded: GradedClass) -> list[str]:
    if not (ids := {each.id for _, students in similar_work_in(graded) for each in students}):
        return []
    return [
        f"Nearly the same as other work or as the solution: {counted(len(ids), 'hand-in')}. This "
        "changes no mark. Compare them under Similar work, in `ordersupport mark`."
    ]


def _groups_of(graded: GradedClass) -> dict[str, str]:
    """Each student's group, by id. Members may have handed in under their own names."""
    roster = graded.roster
    members = [(name, group) for group, names in roster.groups.items() for name in names]
    by_id = {id_key(name): group for name, group in members}
    export = roster.export
    by_row = {row: group for name, group in members if export for row in export.called(name)}
    groups = {}
    for each in graded.students:
        named = plain_key(each.name) if plain_key(each.name) in roster.groups else None
        of_rows = map(by_row.get, roster.rows.get(each.id, []))
        if group := next(filter(None, [*of_rows, by_id.get(id_key(each.id)), named]), None):
            groups[each.id] = group
    return groups
