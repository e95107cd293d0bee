"""A student's feedback page and the class page. Each is one file, with no script."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

from markdown_it import MarkdownIt
from markupsafe import Markup

from ordersupport.course import feedback
from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import GENERATED
from ordersupport.course.result import Result, Stage, Verdict
from ordersupport.course.rubric import rubric
from ordersupport.display.templating import environment, templates_of
from ordersupport.display.wording import counted, printable
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.marks.exports import MarkChange
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.totals import Student, areas_of, exercises_of, review_groups
from ordersupport_classroom.similarity.saved import Found
from ordersupport_classroom.spreadsheets import plain_number

MOST_BARS = 21
MOST_MISTAKES = 12
# HTML, links and pictures stay text. So does indentation, which a string in a notebook often has.
MARKDOWN = MarkdownIt("js-default").disable(["link", "autolink", "image", "reference", "code"])


@dataclass
class CommonMistake:
    example: Result
    students: list[Student]


def render(template: str, *packages: str, **values: object) -> bytes:
    """A page from one of these packages' templates, or from one of this package's."""
    found = templates_of(*packages, "ordersupport_classroom.pages").get_template(template)
    return printable(found.render(values)).encode()


def page_name(student: Student) -> str:
    if student.submission.names_nobody and student.gradebook_ids:  # such as late.ipynb
        return file_name(student.id, f"{' '.join(student.gradebook_ids)} {student.name}")
    return file_name(student.id)


def file_name(id_: str, start: str = "") -> str:
    """A page's name that every system allows, and that no other id has in any letter case."""
    if not start and re.fullmatch(
        r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,60}", id_
    ):
        return f"{id_}.html"
    readable = re.sub(r"[^A-Za-z0-9]+", "_", start or id_)[:40].strip("_")
    return f"{readable}_{sha256(ascii(id_).encode())[:8]}.html"


def feedback_page(student: Student) -> bytes:
    return render("feedback.html", student=student)


def class_page(
    students: Sequence[Student],
    filled: FilledGradebook | None,
    notes: Sequence[str],
    changes: Sequence[MarkChange],
    similar: Found,
) -> bytes:
    exercises = exercises_of(students)
    scored = [each for each in students if each.score is not None and not each.is_off_topic]
    scores = [each.score or 0 for each in scored]
    return render(
        "class.html",
        students=students,
        exercises=exercises,
        review_groups=review_groups(students),
        areas=areas_of(students),
        filled=filled,
        notes=notes,
        changes=changes,
        similar=similar,
        scores=scores,
        median=median(scores) if scores else None,
        bars=_bars(scores, max((each.max_score for each in scored), default=0)),
        mistakes=_most_common_mistakes(students),
    )


def _bars(scores: Sequence[float], out_of: float) -> list[tuple[str, int]]:
    """A label and a count for each whole mark, or for each few where there are many."""
    top = int(max([out_of, *scores]))
    step = top // MOST_BARS + 1
    counts = Counter(int(score) // step * step for score in scores)
    return [
        (str(low) if step == 1 else f"{low}–{min(low + step - 1, top)}", counts[low])
        for low in range(0, top + 1, step)
    ]


def _most_common_mistakes(students: Sequence[Student]) -> list[CommonMistake]:
    """A student counts once for a mistake, however many checks it failed."""
    made: dict[tuple[str, str], dict[str, tuple[Student, Result]]] = defaultdict(dict)
    for student in students:
        for result in (result for _, mark in student.parts for result in mark.results):
            if result.verdict == Verdict.FAILED and student.automatic is not None:
                made[result.mistake, result.lesson].setdefault(student.id, (student, result))
    groups = sorted((list(each.values()) for each in made.values()), key=len, reverse=True)
    return [
        CommonMistake(group[0][1], [who for who, _ in group]) for group in groups[:MOST_MISTAKES]
    ]


def _stages_by_task(exercise: Exercise, results: Sequence[Result]) -> list[tuple[str, str]]:
    """The rubric's stages for an exercise whose checks belong to none of its areas."""
    if any(check.area for check in exercise.checks):
        return []
    tasks: dict[str, set[Verdict]] = defaultdict(set)
    needs = {check.id: check.needs for check in exercise.checks}
    for result in results:
        tasks[", ".join(needs.get(result.check, ())) or result.title].add(result.verdict)
    return [(task, _stage(verdicts)) for task, verdicts in tasks.items()]


def _stage(verdicts: set[Verdict]) -> str:
    if Verdict.PASSED in verdicts:
        return _with_dots(Stage.DEMONSTRATED if len(verdicts) == 1 else Stage.PARTLY)
    return _with_dots(Stage.ANOTHER_PASS if Verdict.FAILED in verdicts else "Not attempted")


def _with_dots(stage: str | None) -> str:
    reached = next((number for number, each in enumerate(Stage, 1) if each == stage), 0)
    return f"{'●' * reached:○<3} {stage}" if stage else "–"


def _prose(text: str) -> tuple[Markup, Markup]:
    """A person's words, and what a program added to them."""
    generated = "\n".join(block["body"].strip() for block in GENERATED.finditer(text))
    return _markdown(GENERATED.sub("", text).strip()), _markdown(generated)


@lru_cache(maxsize=1000)  # each answer is on two pages
def _markdown(text: str) -> Markup:
    return Markup(MARKDOWN.render(text))


def _rubric_html(results: Sequence[Result]) -> Markup:
    standings = rubric(results)
    return Markup(feedback.rubric_html(standings) if standings else "")


def _results_html(results: Sequence[Result]) -> Markup:
    """The notebook's own feedback, which escapes what it is given. Each mistake is drawn once."""
    return Markup("".join(map(feedback.result_html, feedback.each_cause_once(results))))


environment.filters |= {
    "counted": counted,
    "number": plain_number,
    "page_name": page_name,
    "prose": _prose,
    "results": _results_html,
    "rubric": _rubric_html,
    "stages_by_task": _stages_by_task,
    "with_dots": _with_dots,
    "with_code": feedback.with_code,
}
