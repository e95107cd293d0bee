"""Giving tools to a program without losing identity, approval or limits. It needs no sandbox."""

from collections.abc import Callable, Collection, Iterator
from itertools import count, product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.tools import Tool, ToolAnswer, Toolbox
from ordersupport_checks._values import wrong_return

Arguments = dict[str, Any]


def by_name(names: list[str], values: tuple[Any, ...], named: Arguments) -> Arguments:
    arguments = dict(zip(names, values, strict=False))
    if len(values) > len(names) or arguments.keys() & named.keys():
        raise TypeError("These arguments do not fit.")
    return arguments | named


WrittenCall = tuple[list[str], tuple[Any, ...], Arguments]


def written_calls(rng: CaseRandom) -> Iterator[WrittenCall]:
    item = f"I-{rng.numbers(1)[0]}"
    all_names = [["item_id", "size"], ["size", "item_id", "note"], ["item_id"], []]
    all_values = ((item,), (item, "L"), (), (item, "L", "gift"))
    all_named: tuple[Arguments, ...]
    all_named = ({"size": "M"}, {}, {"item_id": "I-1"}, {"customer": "C-2"}, {"z": 1, "size": "S"})
    yield from product(all_names, all_values, all_named)
    many = list("abcdef")
    yield from ((many, (1, 2), dict.fromkeys(keys, 3)) for keys in ("fedc", "fedcb"))
    for value in (None, *untidy.FALSY, untidy.NESTED, *untidy.TEXTS):
        yield ["item_id", "size"], (value,), {"size": value}
        yield ["item_id", "size"], (value,), {"item_id": value}
        yield ["item_id"], (item, value), {}


def use_by_name(answer: Any, case: WrittenCall, notes: Transcript) -> None:
    notes.given("names={}, values={}, named={}".format(*case))
    names, values, named = case
    try:
        got = notes.call(answer, *case)
    except TypeError:
        if len(values) <= len(names) and named.keys().isdisjoint(names[: len(values)]):
            raise  # so that the feedback shows the line
        notes.value("a TypeError", key="TypeError")
    else:
        notes.value(repr(got), key=[got])


def expose(toolbox: Toolbox, max_calls: int, flaws: Flaws = ()) -> dict[str, Callable[..., str]]:
    shared = count(1)

    def function_for(name: str) -> Callable[..., str]:
        numbers = count(1) if "a_budget_for_each_tool" in flaws else shared

        def function(**arguments: Any) -> str:
            number = next(numbers)
            call = ToolCall(f"{name}_{number}", name, arguments)
            result = toolbox.run(call) if number <= max_calls else toolbox.skip(call, "tool_cap")
            if result.is_error if "a_no_is_a_value" in flaws else result.outcome != Outcome.OK:
                raise RuntimeError(result.content)
            return result.content

        return function

    return {name: function_for(name) for name in toolbox.tools}


class WatchedToolbox(Toolbox):
    """Notes each call that goes through it, and each handler that is entered without it."""

    def __init__(self, notes: Transcript) -> None:
        self.notes, self.is_running = notes, False
        self.ids: list[str] = []
        refuse = ToolAnswer("This was not approved.", Outcome.DENIED)
        super().__init__(
            [
                Tool(self.find_orders, same_thread=True),
                Tool(self.return_item, same_thread=True, gate=lambda call: refuse),
                Tool(self.get_order, same_thread=True),
                Tool(self.find_orders, same_thread=True, name="find_gifts"),
            ]
        )

    def find_orders(self, name: str) -> str:
        """Find orders by the name of a product."""
        self._require_the_toolbox("find_orders")
        return f" Error-free orders of {name}\n"

    def return_item(self, item_id: str) -> str:
        """Refund an item."""
        self._require_the_toolbox("return_item")
        return "Refunded."

    def get_order(self, order_id: str = "") -> ToolAnswer:
        """Get an order."""
        self._require_the_toolbox("get_order")
        if not order_id:
            raise ConnectionError("The database is down.")
        return ToolAnswer("No such order.", Outcome.NOT_FOUND)

    def run(self, call: ToolCall) -> ToolResult:
        self._note("run", call)
        self.is_running = True
        try:
            return super().run(call)
        finally:
            self.is_running = False

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        self._note("skip", call)
        return super().skip(call, reason)

    def _note(self, method: str, call: ToolCall) -> None:
        if not (isinstance(call, ToolCall) and isinstance(call.id, str) and call.id):
            raise fault("", f"`toolbox.{method}` got {call!r}. It needs a ToolCall with a text id.")
        if call.id in self.ids:
            raise fault("calls_share_an_id", f"Two calls had the id {call.id!r}.")
        self.ids.append(call.id)
        arguments = dict(sorted(call.arguments.items()))
        self.notes.add("tool", f"toolbox.{method} of {call.name} with {arguments}")

    def _require_the_toolbox(self, name: str) -> None:
        if not self.is_running:
            raise fault("goes_around_the_toolbox", f"{name} was entered without `toolbox.run`.")


# The budget, and the calls that a program makes.
Program = tuple[int, tuple[tuple[str, Arguments], ...]]
FIND = ("find_orders", {"name": "coat"})


def programs(rng: CaseRandom) -> Iterator[Program]:
    order, item = rng.numbers(2)
    calls: list[tuple[str, Arguments]] = [
        FIND,
        ("return_item", {"item_id": f"I-{item}"}),
        ("get_order", {"order_id": order}),
        ("get_order", {}),
        ("find_orders", {"name": "coat", "customer": "C-2"}),
    ]
    for length, budget in product((1, 2), (9, 2, 1, 0)):
        yield from ((budget, each) for each in product(calls, repeat=length))
    yield from ((2, (each, FIND, each, FIND)) for each in calls)
    yield from ((9, (("find_orders", {"name": text}),)) for text in untidy.TEXTS)
    yield from ((9, (("find_orders", {"name": each}),)) for each in (None, untidy.NESTED))
    yield 14, (FIND,) * 16


def run_program(answer: Any, program: Program, notes: Transcript) -> None:
    budget, calls = program
    toolbox = WatchedToolbox(notes)
    notes.given(f"expose(toolbox, {budget})")
    functions = answer(toolbox, budget)
    if not (isinstance(functions, dict) and all(map(callable, functions.values()))):
        raise fault("", f"It returned {functions!r}, and not a dict of functions.", about=RETURN)
    if functions.keys() != toolbox.tools.keys():
        sentence = f"The keys should be {list(toolbox.tools)}, but were {list(functions)}."
        raise fault("", sentence, about=RETURN)
    for number, (name, arguments) in enumerate(calls):
        if number == 2:
            notes.given("expose(another_toolbox, 50), for another run")
            answer(WatchedToolbox(notes), 50)
        notes.given(f"{name}({', '.join(f'{key}={each!r}' for key, each in arguments.items())})")
        try:
            result = repr(functions[name](**arguments))
        except (NotImplementedError, RecursionError):  # both are kinds of RuntimeError
            raise
        except RuntimeError as error:
            result = f"a raised RuntimeError({str(error)!r})"
        notes.value(result, key=result)


def make_guard(
    private: Collection[str],
    untrusted: Collection[str],
    outgoing: Collection[str],
    flaws: Flaws = (),
) -> Callable[[str], bool]:
    allowed: set[str] = set()

    def allow(name: str) -> bool:
        has_read = [not allowed.isdisjoint(private), not allowed.isdisjoint(untrusted)]
        is_at_risk = any(has_read) if "blocks_on_one_of_the_two" in flaws else all(has_read)
        if name in outgoing and is_at_risk:
            return False
        allowed.add(name)
        return True

    return allow


KINDS = (
    {"get_address", "read_inbox", "forward_invoice"},
    {"read_reviews", "read_inbox", "open_page"},
    {"send_email", "open_page", "forward_invoice"},
)


def sequences(rng: CaseRandom) -> Iterator[tuple[str, ...]]:
    plain = ("get_address", "read_reviews", "send_email", "get_time")
    names = (*plain, "read_inbox", "open_page", "forward_invoice")
    for length in (1, 2, 3):
        yield from product(names, repeat=length)
    yield from (tuple(rng.shape.choices(plain, k=8)) for _ in range(20))


def use_guard(maker: Any, names: tuple[str, ...], notes: Transcript) -> None:
    notes.given("private={}, untrusted={}, outgoing={}".format(*map(sorted, KINDS)))
    if not callable(allow := notes.call(maker, *KINDS)):
        raise wrong_return(allow, "a function")
    for number, name in enumerate(names):
        if number == 4:
            notes.given("make_guard(...), for another run")
            notes.call(maker, *KINDS)
        notes.given(f"allow({name!r})")
        notes.value(allow(name))


def has_several_kinds(notes: Transcript) -> bool:
    return any(sum(name in kind for kind in KINDS) > 1 for name in notes.case)


BY_NAME = FunctionTask(
    "by_name",
    by_name,
    written_calls,
    use_by_name,
    essential=lambda notes: len(notes.case[1]) == 1 and notes.case[2] == {"size": "M"},
)
EXPOSE = FunctionTask(
    "expose",
    expose,
    programs,
    run_program,
    flaws=["a_no_is_a_value", "a_budget_for_each_tool"],
    essential=lambda notes: notes.case == (9, (FIND,)),
)
GUARD = FunctionTask(
    "make_guard",
    make_guard,
    sequences,
    use_guard,
    flaws=["blocks_on_one_of_the_two"],
    essential=lambda notes: notes.case == ("get_address", "read_reviews", "send_email"),
)

EXERCISE = Exercise(
    "22_code_as_action",
    "Code as action",
    checks=[
        BY_NAME.check("names", "Gives each argument its name, or raises"),
        *EXPOSE.checks(
            Part("works", "Is right for calls that work"),
            Part(
                "budget",
                "Is right when a program makes too many calls",
                lambda notes: len(notes.case[1]) > notes.case[0],
            ),
            Part(
                "refused",
                "Is right for calls that are refused or fail",
                lambda notes: any("RuntimeError" in row.text for row in notes.rows),
            ),
        ),
        *GUARD.checks(
            Part("one_kind", "Is right when no tool is of two kinds"),
            Part("two_kinds", "Is right for a tool of two kinds", has_several_kinds),
        ),
    ],
    written=[Written("what_the_sandbox_misses", "What can still go wrong inside a sandbox?")],
)
