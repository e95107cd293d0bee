"""An instructor's own exercise, as small as one can be."""

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.result import Step

KEEPS_HASH = Mistake(
    "keeps_hash",
    "Leaves the # in an order number",
    hints=["What do customers type before a number?", "See `str.removeprefix`."],
)


def drops_the_hash(attempt: Attempt) -> None:
    number = str(attempt.random.randrange(1000, 9999))
    given = Step("given", f"tidy_number('#{number}')")
    attempt.expected, attempt.observed = [given, Step("value", repr(number))], [given]
    tidied = attempt["tidy_number"](f"#{number}")
    attempt.observed.append(Step("value", repr(tidied)))
    if tidied != number:
        raise Failed(KEEPS_HASH, f"#{number} became {tidied!r}, which no order is called.")


EXERCISE = Exercise(
    "order_numbers",
    "Order numbers",
    checks=[Check("hash", "Drops a leading #", ["tidy_number"], drops_the_hash)],
    written=[Written("why_tidy", "Why tidy it in code?", model_answer="Code does it every time.")],
)
