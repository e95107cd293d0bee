"""Two oral questions for each student, on the work in a marks folder. None of that work is run."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from ordersupport.course.oral import HandedIn, Oral
from ordersupport.storage.redaction import has_key
from ordersupport.storage.tables import Row
from ordersupport_classroom.exam.roster import candidate_in
from ordersupport_classroom.gradebooks.export import Export, if_unique, name_key
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.starters import Starter
from ordersupport_classroom.marks.folder import locked, require_graded
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.older_folders import open_record
from ordersupport_classroom.marks.results import ExerciseMark
from ordersupport_classroom.marks.totals import Student
from ordersupport_classroom.notebook_file import statements_in
from ordersupport_classroom.oral import ON_A_FAILURE, oral_questions
from ordersupport_classroom.similarity.parts import MAX_CHARACTERS, answers_in

HOW_MANY = 2
MAX_QUOTED = 100  # characters of one condition


def course_of_marks(marks: Path) -> str:
    """The --course with which the folder was graded, if any."""
    require_graded(marks)
    with locked(marks):
        return open_record(marks).settings.course


def oral_questions_in(marks: Path, roster: Export, seed: int) -> dict[str, list[Oral]]:
    """By the id in `roster`. Nobody is asked about work that may be somebody else's."""
    require_graded(marks)
    with locked(marks):
        graded = GradedClass(open_record(marks))
        work: dict[str, list[Student]] = defaultdict(list)
        for student in graded.students:
            for row in _rows_of(student, graded, roster):
                work[candidate_in(roster, row).id].append(student)
        return {
            id_: _questions(students[0], graded.handout, Random(ascii((seed, id_))))
            for id_, students in work.items()
            if len(students) == 1
        }


def _rows_of(student: Student, graded: GradedClass, roster: Export) -> Iterator[Row]:
    gradebook = graded.roster.export
    if not gradebook:
        if not (student.owner_doubt or student.submission.names_nobody):
            yield from roster.rows_for(student.submission)
        return
    # The roster may be another export, in which the same id is another person's.
    for row in graded.roster.rows.get(student.id, []):
        name = name_key(gradebook.name_in(row))
        same_id = roster.by_id[gradebook.id_in(row)]
        if same := [each for each in same_id if name_key(roster.name_in(each)) == name]:
            yield same[0]
        elif type(roster) is not type(gradebook) and if_unique(gradebook.by_name[name]):
            yield from if_unique(roster.by_name[name])


def _questions(student: Student, handout: Handout, random: Random) -> list[Oral]:
    found: list[Oral] = []
    for exercise, mark in random.sample(student.parts, len(student.parts)):
        if mark.gradable:
            starter = handout.starter(exercise)
            cells = answers_in(student.submission.files, mark, starter).cells
            examiner = partial(_examiner, mark, cells, starter)
            work = HandedIn(mark.results, mark.written | mark.side_files, random)
            found += [
                Oral(f"From “{exercise.title}”. {each.question}", each.listen_for)
                for each in oral_questions(examiner, work)
            ]
    return list(dict.fromkeys(found))[:HOW_MANY]


def _examiner(
    mark: ExerciseMark, cells: Sequence[str], starter: Starter, work: HandedIn
) -> Iterator[Oral]:
    """Their own lines come first, because their feedback has shown them `mark.oral`."""
    given = "\n".join(starter.sources)
    cells = cells if starter.cells else []  # without the starter, any line may be the instructor's
    own = sorted({each for cell in cells for each in _conditions_in(cell) if each[1] not in given})
    for function, test in work.random.sample(own, len(own)):
        yield Oral(
            f"Your `{function}` tests `{test}`. Describe one case in which that is true, and one "
            "in which it is false. What does your code do next in each?",
            "Two concrete cases, and what follows in each, from memory or with the code in front "
            "of them. They can say why the task needs this test.",
        )
    # Questions on failures are made again from the results, which an older folder words otherwise.
    yield from (each for each in mark.oral if not each.question.startswith(ON_A_FAILURE))


def _conditions_in(cell: str) -> Iterator[tuple[str, str]]:
    """The condition of each short `if` or `elif`, after the name of its function."""
    statements = statements_in(cell[:MAX_CHARACTERS])
    for function in (each for each in statements if isinstance(each, ast.FunctionDef)):
        for test in (node.test for node in ast.walk(function) if isinstance(node, ast.If)):
            if test.lineno != test.end_lineno or isinstance(test, ast.Constant):
                continue
            text = ast.get_source_segment(cell, test) or ""
            if len(text) <= MAX_QUOTED and "`" not in text and not has_key(text):
                yield function.name, text
