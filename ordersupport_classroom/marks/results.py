"""A Marking is what grading found for one student. It holds none of the instructor's marks."""

from pydantic import BaseModel

from ordersupport.course.oral import Oral
from ordersupport.course.result import Result

VERSION = 1  # of results.json and of a Marking
GRADING_SEED = 1  # not the notebook's 0, so that copying the values shown there earns nothing


class ExerciseMark(BaseModel):
    exercise: str
    file: str
    results: list[Result]
    written: dict[str, str]
    notes: list[str]  # what the student should know of how their notebook was read
    review: list[str]  # why a person should look
    gradable: bool
    blank: list[str] = []  # written answers; for these, `written` has any other prose that we found
    cited_cells: list[int] = []  # the cells that `review` names
    side_files: dict[str, str] = {}  # those that hold answers and are not prose
    unread: list[str] = []  # files that were handed in and played no part
    oral: list[Oral] = []  # questions for a short oral check, if the exercise has them
    is_settled: bool = True  # if not, it may change when this machine gains a library or a file

    @property
    def score(self) -> float | None:
        return sum(result.points for result in self.results) if self.gradable else None


class Marking(BaseModel):
    version: int = VERSION
    submission: str = ""  # a digest of the student's files
    checks: str = ""  # a digest of all else that the mark depends on; empty to have it tried again
    exercises: list[ExerciseMark] = []
    review: list[str] = []  # about the submission as a whole
    is_our_failure: bool = False  # such a marking has no exercises, and is tried again
