"""Three questions for a short oral check, drawn from one student's own runs and results."""

from itertools import chain, islice

from ordersupport.course.oral import Examiner, HandedIn, Oral
from ordersupport.course.result import Result, Verdict

HOW_MANY = 3


def oral_questions(examiner: Examiner, work: HandedIn) -> list[Oral]:
    """One about a failed check, if there is one; then the exercise's own; then other checks."""
    failed = {each.mistake: each for each in work.results if each.verdict == Verdict.FAILED}
    mistakes = [*map(_about_a_failure, failed.values())]
    passes = [_about_a_pass(each) for each in work.results if each.passed]
    work.random.shuffle(passes)
    return list(islice(chain(mistakes[:1], examiner(work), mistakes[1:], passes), HOW_MANY))


def _about_a_failure(result: Result) -> Oral:
    return Oral(
        f"The check “{result.title}” reported: {result.sentence} "
        "Show where your work does that. What would you change?",
        f"The mistake: {result.mistake_title}. {' '.join(result.hints[-1:])}".strip(),
    )


def _about_a_pass(result: Result) -> Oral:
    return Oral(
        f"Your work passes “{result.title}”. Show the part that makes this true. "
        "What would a user see without it?",
        "They find the place without searching, and name a concrete failure.",
    )
