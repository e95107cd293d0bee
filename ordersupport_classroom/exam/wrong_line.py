"""Find the line at which a loop goes wrong. The loop is `tool_loop`, with one line changed."""

import inspect
from functools import cache
from itertools import pairwise
from typing import NamedTuple, cast

from ordersupport import loop
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.loops.writer import Writer
from ordersupport.messages import Message, Outcome
from ordersupport_classroom.exam import scripts
from ordersupport_classroom.exam.endings import ending_of
from ordersupport_classroom.exam.question import Listing, Part, Question, Table

MOST_TRIES = 2_000  # about one script in twenty shows the rarest change


class Change(NamedTuple):
    right: str  # the first line that has this text is changed
    wrong: str


# No change to one other line repairs any of these. That rules out `turn > limits.max_turns`,
# for example, which `turn = 1` repairs.
CHANGES = [
    Change("not reply.is_empty", "reply.text"),
    Change("reply.message", 'Message("assistant", reply.text)'),
    Change("not in NORMAL_STOPS", "in ABNORMAL_REASONS"),
    Change("not in NORMAL_STOPS", "not in NORMAL_STOPS and not reply.calls"),
    Change("not reply.calls and reply.stop", "reply.stop"),
    Change("each.is_error", "each.outcome != Outcome.OK"),
    Change("turn >= limits", "len(results) >= limits"),
    Change("len(results) + len(reply.calls)", "len(reply.calls)"),
    Change("len(results) + len(reply.calls)", "len(results)"),
    Change("for call in reply.calls", "for call in reply.calls[:1]"),
    Change("toolbox.skip(call, reason)", "toolbox.run(call)"),
]


def wrong_line_question(write: Writer) -> Question:
    change = write.random.choice(CHANGES)
    number, lines, wrong_loop = changed_loop(change)
    scenario = _script_that_shows(write, wrong_loop)
    right, wrong = scripts.run_script(scenario), scripts.run_script(scenario, wrong_loop)
    given: list[str | Table | Listing] = [
        "One line of this loop is wrong. `NORMAL_STOPS` has `end_turn` and `tool_use`. The keys "
        "of `ABNORMAL_REASONS` are `output_limit`, `refusal` and `leaked_call`.",
        Listing(lines),
        f"The loop ran on this script, with {scripts.limits_of(scenario)}.",
        scripts.script_table(scenario),
        Table(
            ["Reply", "What the loop added to the history"],
            [[str(at), added] for at, added in enumerate(_added(wrong), 1)],
        ),
        f"The run ended {ending_of(wrong)}.",
    ]
    parts = [
        Part("Which line is wrong?", str(number), points=2),
        Part(
            "Write that line correctly.",
            f"`{_right_lines()[number - 1].strip()}`, or code that does the same",
            is_long=True,
            points=2,
        ),
    ]
    return Question(given, parts, _working(right, wrong))


@cache
def changed_loop(change: Change) -> tuple[int, list[str], loop.Loop]:
    """The number of the changed line, all the lines, and the function that they define."""
    lines = list(_right_lines())
    at = next(at for at, line in enumerate(lines) if change.right in line)
    lines[at] = lines[at].replace(change.right, change.wrong)
    names = {**vars(loop), "Outcome": Outcome}
    exec("\n".join(lines), names)  # what is printed is what runs
    return at + 1, lines, cast(loop.Loop, names["loop"])


@cache
def _right_lines() -> list[str]:
    """The loop as lesson 06 has it. A comment could give the changed line away."""
    _header, _docstring, *body = inspect.getsource(loop.tool_loop).splitlines()
    code = (line.partition("#")[0].rstrip().replace(": list[ToolResult]", "") for line in body)
    return ["def loop(model, toolbox, messages, limits):", *filter(None, code)]


def _script_that_shows(write: Writer, wrong_loop: loop.Loop) -> Scenario:
    for _ in range(MOST_TRIES):
        scenario = write.random.choice([scripts.with_odd_reply, scripts.near_its_limits])(write)
        right, wrong = scripts.run_script(scenario), scripts.run_script(scenario, wrong_loop)
        if (_added(right), ending_of(right)) != (_added(wrong), ending_of(wrong)):
            return scenario
    raise AssertionError("No script shows this change to the loop. Take it out of CHANGES.")


def _added(run: Simulation) -> list[str]:
    """For each model call, the messages that the loop added after it."""
    starts = [*(len(each.sent) for each in run.exchanges), len(run.messages)]
    added = []
    for exchange, (start, end) in zip(run.exchanges, pairwise(starts), strict=True):
        ran = {planned.call.id for planned, _ in exchange.tries}
        described = (_described(message, ran) for message in run.messages[start:end])
        added.append("; ".join(described) or "nothing")
    return added


def _described(message: Message, ran: set[str]) -> str:
    if message.role == "tool":
        what = "ran" if message.call_id in ran else "was skipped"
        return f"a result for `{message.call_id}`, which {what}"
    count = len(message.calls)
    return f"a reply with {count or 'no'} {'call' if count == 1 else 'calls'}"


def _working(right: Simulation, wrong: Simulation) -> str:
    pairs = enumerate(zip(_added(right), _added(wrong), strict=False), 1)
    steps = (f"After reply {at}, a right loop adds {a}. " for at, (a, b) in pairs if a != b)
    return f"{next(steps, '')}A right run ends {ending_of(right)}, at reply {len(right.exchanges)}."
