"""What grading found for one student. It is saved as it arrives, and holds no person's marks."""

from pydantic import BaseModel

from ordersupport.course.result import Result

VERSION = 1  # of results.json and of the saved marks beside it
GRADING_SEED = 1  # not the notebook's 0, so that copying the values shown there earns nothing


class ExerciseMark(BaseModel):
    exercise: str
    file: str
    results: list[Result]
    written: dict[str, str]
    notes: list[str]  # what the student should know of how their notebook was read
    review: list[str]  # why a person should look
    gradable: bool

    @property
    def score(self) -> float | None:
        return sum(result.points for result in self.results) if self.gradable else None


class Marking(BaseModel):
    version: int = VERSION
    submission: str = ""  # a digest of the student's files
    checks: str = ""  # a digest of all else that the mark depends on; empty to have it tried again
    exercises: list[ExerciseMark] = []
    review: list[str] = []  # about the submission as a whole
