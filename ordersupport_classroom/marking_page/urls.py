"""The page's addresses. They are made of digests, so that they give away no student's name."""

from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.marks.totals import Student

REVIEW, SIMILAR, EVERYBODY, FINISH = "/look", "/similar", "/everybody", "/finish"
STUDENTS, HISTORIES, QUESTIONS = "/student/", "/history/", "/question/"


def key_of(*facts: object) -> str:
    """A short digest. Forms carry one too, by which a page that is out of date is noticed."""
    return sha256(ascii(facts).encode())[:16]


def student_url(student: Student) -> str:
    return STUDENTS + key_of(student.id)


def history_url(student: Student) -> str:
    return HISTORIES + key_of(student.id)
