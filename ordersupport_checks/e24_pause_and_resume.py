"""Resuming a run so that its action happens once."""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Message, ToolCall
from ordersupport_checks._values import wrong_return


def calls_left(messages: list[Message], flaws: Flaws = ()) -> list[ToolCall]:
    replies = [index for index, each in enumerate(messages) if each.role == "assistant"]
    if not replies:
        return []
    calls, since = list(messages[replies[-1]].calls), messages[replies[-1] + 1 :]
    results = messages if "counts_an_older_result" in flaws else since
    if "repeats_a_failed_call" in flaws:
        results = [each for each in results if not each.is_error]
    if "pairs_by_position" in flaws:
        return calls[len(results) :]
    answered = {each.call_id for each in results if each.role == "tool"}
    return [call for call in calls if call.id not in answered]


def histories(rng: CaseRandom) -> Iterator[list[Message]]:
    def result(call: ToolCall, text: str = "Done.", is_error: bool = False) -> Message:
        return Message("tool", text, call_id=call.id, tool_name=call.name, is_error=is_error)

    one, two = rng.numbers(2)
    question, answer = Message("user", "Refund my orders."), Message("assistant", "It is done.")
    asked = [("get_order_status", one), ("refund_order", two), ("refund_order", two)]
    ids = ("call_10", "call_1", "call_0")
    calls = [ToolCall(i, name, {"orderId": n}) for i, (name, n) in zip(ids, asked, strict=True)]
    for count in (2, 1, 3):
        reply = Message("assistant", calls=tuple(calls[:count]))
        for done in (each for n in (1, 0, 2, 3) for each in combinations(calls[:count], n)):
            results = [result(call) for call in done]
            yield [question, reply, *results]
            yield [question, reply, *results[::-1]]
            yield [question, reply, *(result(call, "", is_error=True) for call in done)]
    many = [ToolCall(f"call_{n}", "refund_order", {"orderId": one}) for n in range(9)]
    yield [question, Message("assistant", calls=many), *map(result, many[1:6])]
    reply = Message("assistant", untidy.TEXTS[1], calls[:2])
    finished = [question, reply, *map(result, calls[:2])]
    yield [*finished, reply]
    yield [Message("system", "Be brief."), *finished, answer, question, reply, result(calls[0])]
    yield [question, Message("assistant", calls=calls[2:]), question, reply]
    yield from ([], [question], [question, answer], [*finished, answer])
    yield [question, reply, question, answer]
    yield from ([question, reply, question], [question, reply, result(calls[1]), question])


def read_history(answer: Any, messages: list[Message], notes: Transcript) -> None:
    for each in messages:
        about = ", ".join(f"{call.id}: {call.name}" for call in each.calls) or repr(each.text)
        failed = ", is_error" if each.is_error else ""
        notes.given(f"{each.role}: {f'{each.call_id}{failed}' if each.call_id else about}")
    got = notes.call(answer, messages)
    if not (isinstance(got, list | tuple) and all(isinstance(each, ToolCall) for each in got)):
        raise wrong_return(got, "a list of calls")
    notes.value(str([each.id for each in got]), "The ids of the calls", key=[list(got)])


Paused = dict[str, str] | None


def next_step(
    paused: Paused, user: str, approved: object, effect_now: str | None, flaws: Flaws = ()
) -> str:
    if paused is None or (paused["user"] != user and "resumes_for_another_user" not in flaws):
        return "not_found"
    if not (approved if "takes_any_value_as_yes" in flaws else approved is True):
        return "denied"
    if effect_now is None:
        return "refused"
    is_changed = effect_now != paused["effect"] and "runs_a_changed_effect" not in flaws
    return "ask_again" if is_changed else "run"


def decisions(rng: CaseRandom) -> Iterator[tuple[Paused, str, object, str | None]]:
    number, order = rng.numbers(2)
    user, effect = f"C-{number}", f"Pay 124.50 for order {order}."
    paused = {"user": user, "effect": effect}
    effects = (effect.replace("124", "104"), effect, None)
    for run, who in [(paused, user), (paused, "C-1"), (None, user)]:
        yield from product([run], [who], (True, False, None, "no", "True", 1), effects)
    for other in (user.lower(), f"{user}0", user[:-1], ""):
        yield paused, other, True, effect
    for shown, now in [(effect, f"{effect} Add 5."), (f"{effect} Add 5.", effect), (effect, "")]:
        yield {"user": user, "effect": shown}, user, True, now
    for shown, now in [("", ""), ("a", "A"), ("a", "a "), *zip(*[untidy.TEXTS] * 2, strict=True)]:
        yield {"user": user, "effect": shown}, user, True, "".join(list(now))


def decide(answer: Any, case: tuple[Any, ...], notes: Transcript) -> None:
    notes.given("paused={!r}, user={!r}, approved={!r}, effect_now={!r}".format(*case))
    notes.value(notes.call(answer, *case))


class Journal:
    def __init__(self) -> None:
        self._results: dict[str, str | None] = {}

    def claim(self, key: str) -> bool:
        is_first = key not in self._results
        self._results.setdefault(key, None)
        return is_first

    def finish(self, key: str, result: str) -> None:
        self._results[key] = result

    def result(self, key: str) -> str | None:
        return self._results.get(key)


def run_once(
    journal: Journal, key: str, action: Callable[[], str], flaws: Flaws = ()
) -> tuple[str, str | None]:
    is_new = journal.claim(key)
    if is_new or ("repeats_an_unknown_action" in flaws and journal.result(key) is None):
        result = action()
        if "does_not_store_the_result" not in flaws:
            journal.finish(key, result)
        return "ran", result
    stored = journal.result(key)
    return ("unknown", None) if stored is None else ("repeat", stored)


# Each click has a key, what happens during it, and the action's result.
Clicks = tuple[tuple[str, str, str], ...]
WORKS, RAISES, RACES, DIES = "works", "raises", "races", "dies"


def click_sequences(rng: CaseRandom) -> Iterator[Clicks]:
    one, two = (f"call_{number}" for number in rng.numbers(2))
    for first, key in product((WORKS, DIES, RAISES, RACES), (one, two)):
        clicks = ((one, first, "Refunded."), (key, WORKS, "Refunded again."))
        yield clicks
        yield (*clicks, (one, WORKS, "Refunded a third time."))
    for text in (*untidy.EMPTY_TEXTS, *untidy.TEXTS, "unknown"):
        yield (one, WORKS, text), (one, WORKS, "Refunded again.")


def click_each(answer: Any, clicks: Clicks, notes: Transcript) -> None:
    journal = Journal()

    def click(key: str, event: str, result: str) -> None:
        def action() -> str:
            notes.add("given", f"The action runs for {key}")
            if event == RAISES:
                raise ConnectionError
            if event == RACES:
                notes.given("Meanwhile, another process gets a second click")
                click(key, WORKS, "Refunded again.")
            return result

        notes.given(f"run_once(journal, {key!r}, action)")
        try:
            got = answer(journal, key, action)
        except ConnectionError:
            notes.value("the action's ConnectionError", key="raised")
        else:
            notes.value(tuple(got) if isinstance(got, list) else got)

    for key, event, result in clicks:
        if event == DIES:
            notes.given(f"Another process claims {key}, and is killed")
            journal.claim(key)
        else:
            click(key, event, result)


def has_earlier_replies(notes: Transcript) -> bool:
    return sum(each.role == "assistant" for each in notes.case) != 1


LEFT = FunctionTask(
    "calls_left",
    calls_left,
    histories,
    read_history,
    flaws=["counts_an_older_result", "repeats_a_failed_call", "pairs_by_position"],
    essential=lambda notes: len(notes.case) == 3 and calls_left(notes.case),
)
STEP = FunctionTask(
    "next_step",
    next_step,
    decisions,
    decide,
    flaws=["resumes_for_another_user", "takes_any_value_as_yes", "runs_a_changed_effect"],
    essential=lambda notes: next_step(*notes.case) == "ask_again",
)
ONCE = FunctionTask(
    "run_once",
    run_once,
    click_sequences,
    click_each,
    flaws=["repeats_an_unknown_action", "does_not_store_the_result"],
    essential=lambda notes: notes.case[0][:2] == notes.case[1][:2],
)

EXERCISE = Exercise(
    "24_pause_and_resume",
    "Pause and resume",
    checks=[
        *LEFT.checks(
            Part("one_reply", "Is right for a history with one reply"),
            Part("other_histories", "Is right for no reply, or several", has_earlier_replies),
        ),
        *STEP.checks(
            Part("yes", "Is right after a yes for the user's own run"),
            Part(
                "no",
                "Is right without a yes, or for another user",
                lambda notes: next_step(*notes.case) in ("denied", "not_found"),
            ),
        ),
        *ONCE.checks(
            Part("clicks", "Is right when one click follows another"),
            Part(
                "interrupted",
                "Is right after a crash, an exception or a race",
                lambda notes: notes.case[0][1] != WORKS,
            ),
        ),
    ],
    written=[Written("after_a_crash", "What happens after a run ends with an unknown effect?")],
)
