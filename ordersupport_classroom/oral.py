"""Three questions for a short oral check, drawn from one student's own runs and results."""

from itertools import chain, islice, takewhile

from ordersupport.course.mistakes import DIFFERS
from ordersupport.course.oral import Examiner, HandedIn, Oral
from ordersupport.course.result import NEEDS_MAIN_CASE, Result, Verdict
from ordersupport.display.wording import shorten

HOW_MANY = 3
ON_A_FAILURE = "The check “"
MAX_STEPS, MAX_QUOTED = 10, 250  # of a case, and characters of one step


def oral_questions(examiner: Examiner, work: HandedIn) -> list[Oral]:
    """One about a failed check, if there is one; then the exercise's own; then other checks."""
    failed = {each.mistake: each for each in work.results if each.verdict == Verdict.FAILED}
    mistakes = [*map(_about_a_failure, failed.values())]
    passes = [_about_a_pass(each) for each in work.results if each.passed]
    work.random.shuffle(passes)
    return list(islice(chain(mistakes[:1], examiner(work), mistakes[1:], passes), HOW_MANY))


def _about_a_failure(result: Result) -> Oral:
    listen_for = "They find the place where it goes wrong, and name a change that corrects it."
    if result.mistake_title not in ("", DIFFERS.title):
        listen_for += f" The mistake: {result.mistake_title}. {' '.join(result.hints[-1:])}"
    answer = f" for `{result.answer}`" if result.answer else ""
    sentence = result.sentence.removeprefix(NEEDS_MAIN_CASE).strip()
    return Oral(
        f"{ON_A_FAILURE}{result.title}” failed{answer}. {_case_of(result)}The check reported: "
        f"{sentence} Show where your work does that. What would you change?",
        listen_for.strip(),
    )


def _case_of(result: Result) -> str:
    """The steps before the first difference, for a reader who does not have the feedback page."""
    pairs = zip(result.expected, result.observed, strict=False)
    steps = [
        f"{step.kind} `{shorten(step.text.replace('`', ''), MAX_QUOTED)}`"
        for step, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)
    ]
    if len(steps) > MAX_STEPS:
        steps[2 : 3 - MAX_STEPS] = ["…"]
    return f"The case: {'; '.join(steps)}. " if steps else ""


def _about_a_pass(result: Result) -> Oral:
    return Oral(
        f"Your work passes “{result.title}”. Show the part that makes this true. "
        "What would a user see without it?",
        "They find the place without searching, and name a concrete failure.",
    )
