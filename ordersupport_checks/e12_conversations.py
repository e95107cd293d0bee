"""Making a history smaller, and keeping it valid."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import chain, permutations, product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.history import fit_history
from ordersupport.messages import Message, ToolCall
from ordersupport_checks._values import noting_error, wrong_return

History = list[Message]
CLEARED = "[cleared]"

# One exchange each. A number is a reply with that many calls, and 0 is an answer.
SHAPES = ((0,), (1, 0), (2, 0), (1, 1, 0))
UNANSWERED = ((), (1,))  # the newest exchange, at the moment when the model is asked


def history(rng: CaseRandom, shapes: Sequence[Sequence[int]], system: bool = True) -> History:
    messages = [Message("system", "Be very brief.")] if system else []
    numbers = iter(rng.numbers(sum(map(sum, shapes))))
    for shape in shapes:
        messages.append(Message("user", rng.shape.choice(["Any news?", "And the other one?"])))
        for count in shape:
            calls = [ToolCall(f"call_{next(numbers)}", "track") for _ in range(count)]
            text = rng.shape.choice(["", "Let me look."]) if calls else "It is on its way."
            messages.append(Message("assistant", text, tuple(calls), native={"id": len(messages)}))
            for call in calls:
                failed = rng.shape.random() < 0.3
                text = "No reply in time." if failed else "It is at the depot."
                messages.append(Message("tool", text, (), call.id, call.name, failed))
    return messages


def describe(message: Message) -> str:
    if message.calls:
        return f"assistant asks for {', '.join(call.id for call in message.calls)}"
    who = f"result of {message.call_id}" if message.role == "tool" else message.role
    return f"{who}: {message.text!r}"


def as_history(value: object) -> History:
    if not (isinstance(value, list | tuple) and all(isinstance(m, Message) for m in value)):
        raise wrong_return(value, "a list of messages")
    return list(value)


def broken_pairs(messages: History, flaws: Flaws = ()) -> set[str]:
    calls, results, paired, waiting = set[str](), set[str](), set[str](), set[str]()
    for message in messages:
        if message.role == "tool":
            results.add(message.call_id)
            paired |= waiting & {message.call_id}
        else:
            waiting = {call.id for call in message.calls}
            calls |= waiting
    if "pairs_at_any_distance" in flaws:
        paired = calls & results
    if "misses_lone_call" in flaws:
        return results - paired
    return (calls if "misses_lone_result" in flaws else calls | results) - paired


def damaged_histories(rng: CaseRandom) -> Iterator[History]:
    """Valid histories, and each with its start or end cut, one message gone, or two swapped."""
    yield []
    for shapes in ([(0,)], [(1, 0)], [(4, 0)], [(1, 1, 0)], [(2, 0), (1, 0)]):
        whole = history(rng, shapes)
        yield whole
        for at in range(1, len(whole)):
            before, here, after = whole[:at], whole[at], whole[at + 1 :]
            yield from (before, whole[at:], before + after)
            yield [*before[:-1], here, before[-1], *after]
            yield [*before, Message("user", "Hello?"), here, *after]
    first, second = ([ToolCall(f"call_{n}", "track") for n in each] for each in ((1, 10), (2,)))
    parts = [Message("assistant", calls=first), Message("assistant", calls=second)]
    parts += [Message("tool", "", call_id=call.id) for call in (*first, *second)]
    yield from map(list, permutations(parts))
    yield [parts[1], Message("system", "Be brief."), parts[-1]]


def find_pairs(function: Any, messages: History, notes: Transcript) -> None:
    notes.given(*map(describe, messages))
    ids = function(list(messages))
    if not isinstance(ids, Set):
        raise wrong_return(ids, "a set")
    notes.value(sorted(ids, key=str), "The set of broken ids")


def count_tokens(messages: Sequence[Message]) -> int:
    return sum(2 + len(each.text.split()) + 5 * len(each.calls) for each in messages)


def fit_to_budget(
    messages: History, max_tokens: int, count: Callable[[History], int], flaws: Flaws = ()
) -> History:
    system = [each for each in messages if each.role == "system"]
    rest = messages[len(system) :]
    system = [] if "drops_system_prompt" in flaws else system
    counted = [] if "system_prompt_is_free" in flaws else system
    budget = max_tokens - int("budget_edge" in flaws)
    starts = [i for i, m in enumerate(rest) if m.role == "user" or "splits_exchange" in flaws]
    kept: History = []
    for start, end in reversed(list(zip(starts, [*starts[1:], len(rest)], strict=True))):
        fits = count(counted + rest[start:end] + kept) <= budget
        if fits or (not kept and "sends_too_much" in flaws):
            kept = rest[start:end] + kept
        elif not kept or "leaves_a_gap" not in flaws:
            break
    if not kept and "drops_the_question" not in flaws:
        raise ValueError("The newest exchange does not fit.")
    return system + kept


def budgets(rng: CaseRandom) -> Iterator[tuple[History, int]]:
    """Budgets at the edge of each place where a history could be cut."""
    earlier = [(), *product(SHAPES[:2]), ((0,), (2, 0)), ((1, 1, 0), (0,)), ((0,),) * 4]
    kinds = [*product(earlier[:3], UNANSWERED, (True, False))]
    kinds += zip(earlier[3:], ((), (1,), ()), (True, False, True), strict=True)
    for before, newest, system in kinds:
        messages = history(rng, [*before, newest], system)
        prompt = messages[:1] if system else []
        sizes = {count_tokens(prompt + messages[i:]) for i in range(1, len(messages))}
        sizes |= {count_tokens(messages), 1, 1000}
        for budget in sorted({*sizes, *(size - 1 for size in sizes)}):
            yield messages, budget
    for text in ("Again?", ""):  # equal messages cannot be told apart by searching for them
        again = [Message("user", text), Message("assistant", text)] * 3
        yield from ((again, count_tokens(again[start:])) for start in range(len(again)))
    yield from ((again, 0), (again[:1], 2))
    yield [Message("user", text) for text in ("Hello?", "Anyone?", "Please!")], 6


def fit(function: Any, case: tuple[History, int], notes: Transcript) -> None:
    messages, budget = case
    for number, message in enumerate(messages, start=1):
        notes.given(f"{number}. {describe(message)} ({count_tokens([message])} tokens)")
    notes.given(f"max_tokens is {budget}")
    with noting_error(ValueError, notes):
        kept = as_history(notes.call(function, messages, budget, count_tokens, must_be_new=True))
        numbers = {id(each): str(number) for number, each in enumerate(notes.lent[0][1], start=1)}
        listed = ", ".join(numbers.get(id(each)) or f"({describe(each)})" for each in kept)
        notes.value(f"messages {listed}" if kept else "an empty list", key=[kept])


def clear_old_results(messages: History, flaws: Flaws = ()) -> History:
    newest = max(at for at, each in enumerate(messages) if each.role == "user")
    result = list(messages)
    for at, each in enumerate(messages if "clears_newest_results" in flaws else messages[:newest]):
        is_long = len(each.text) > len(CLEARED) or "clears_short_results" in flaws
        if each.role == "tool" and is_long:
            result[at] = replace(each, text=CLEARED)
    return result


def long_and_short_results(rng: CaseRandom) -> Iterator[History]:
    earlier = [(), *product(SHAPES), ((1, 0), (2, 0))]
    for before, newest, system in product(earlier, chain(UNANSWERED, SHAPES), (True, False)):
        yield history(rng, [*before, newest], system)
    edges = ("Delivered.", "Delivered", "   Sent   ", "Größe 大号", CLEARED)
    for text in (*edges, *untidy.EMPTY_TEXTS, *untidy.TEXTS):
        messages = history(rng, [(2, 0), ()])
        messages[3] = replace(messages[3], text=text, native={"id": 3})
        yield messages
    messages = history(rng, [(1, 0), (1, 0), (1,)])
    yield [replace(each, text="And now?") if each.role == "user" else each for each in messages]


def clear(function: Any, messages: History, notes: Transcript) -> None:
    notes.given(*(f"{number}. {describe(each)}" for number, each in enumerate(messages, start=1)))
    result = as_history(notes.call(function, messages, must_be_new=True))
    if len(result) != len(messages):
        sentence = f"It was given {len(messages)} messages, and returned {len(result)}."
        raise fault("removes_messages", sentence, about=RETURN)
    for number, (before, after) in enumerate(zip(messages, result, strict=True), start=1):
        if others := [k for k, v in vars(after).items() if k != "text" and v != vars(before)[k]]:
            sentence = f"Message {number} has a different `{others[0]}`."
            raise fault("changes_other_fields", sentence, about=RETURN)
        notes.value(after.text, f"The text of message {number}")


def _has_a_lone_result(notes: Transcript) -> bool:
    return bool(broken_pairs(notes.case, ["misses_lone_call"]))


PAIRS = FunctionTask(
    "broken_pairs",
    broken_pairs,
    damaged_histories,
    find_pairs,
    flaws=["misses_lone_call", "misses_lone_result", "pairs_at_any_distance"],
    essential=lambda notes: len(notes.case) > 3 and not broken_pairs(notes.case),
)
BUDGET = FunctionTask(
    "fit_to_budget",
    fit_to_budget,
    budgets,
    fit,
    flaws=["splits_exchange", "drops_system_prompt", "system_prompt_is_free", "budget_edge"]
    + ["leaves_a_gap", "sends_too_much", "drops_the_question"],
    forbidden=[fit_history],
    essential=lambda notes: notes.rows[-1].key not in (ValueError, [notes.case[0]]),
)
CLEARING = FunctionTask(
    "clear_old_results",
    clear_old_results,
    long_and_short_results,
    clear,
    flaws=["clears_newest_results", "clears_short_results"],
)

EXERCISE = Exercise(
    "12_conversations",
    "Conversations",
    [
        *PAIRS.checks(
            Part("calls", "Is right when every result follows its call"),
            Part("results", "Is right when a result does not follow its call", _has_a_lone_result),
        ),
        *BUDGET.checks(
            Part("fits", "Is right when the newest exchange fits", points=2),
            Part(
                "too_large",
                "Is right when the newest exchange does not fit",
                lambda notes: notes.rows[-1].key is ValueError,
            ),
        ),
        CLEARING.check("clears", "Gives a new history with the old results cleared"),
    ],
    [Written("where_to_keep_it", "Where should the shop keep a fact that must not be lost?")],
)
