"""Two questions on a history: pair its results with its calls, and trim it to a budget."""

from collections.abc import Sequence
from dataclasses import replace

from ordersupport.course.loops.scenario import call_text
from ordersupport.course.loops.writer import Writer
from ordersupport.history import exchanges, fit_history
from ordersupport.messages import Message
from ordersupport_checks import e12_conversations
from ordersupport_checks.e03_multiple_tools import unpaired_calls
from ordersupport_classroom.exam.question import Part, Question, Table, as_code
from ordersupport_classroom.exam.scripts import run_script

TOKENS = {"system": (20, 40), "user": (10, 20), "assistant": (15, 45), "tool": (20, 60)}


def pairing_question(write: Writer) -> Question:
    random = write.random
    # For the letters, see `Writer.call`. No result repeats its question, so only its id tells.
    contents = dict(zip("ab", random.sample(["Shipped.", "Packed.", "Paid."], 2), strict=True))
    contents["t"] = random.choice(["At the depot.", "In the van."])
    contents |= zip("pq", (f"{n} euros" for n in random.sample(range(11, 99), 2)), strict=True)
    lookups, prices = (
        [write.call(request=each, content=contents[each]) for each in random.sample(word, size)]
        for word, size in (("aabt", 4), ("pq", 2))
    )
    run = run_script(write.scenario(write.asks(*lookups, text=""), write.asks(*prices, text="")))
    _, _, first, *results, second, one_price, other_price, _ = run.messages

    _lost, repeated, *others = random.sample(results, len(results))
    history = [
        Message("user", "Where are my orders, and what did I pay?"),
        first,
        *random.sample([repeated, repeated, *others], len(results)),
        second,
        *random.sample([one_price, other_price], 2),
    ]
    answered = [message.call_id for message in history]
    without, twice = sorted(unpaired_calls(history), key=answered.count)
    asked = random.choice(prices).call
    price = next(each.text for each in run.messages if each.call_id == asked.id)
    parts = [
        Part("Which call has no result? Give its id.", f"`{without}`"),
        Part("Which call has more than one result? Give its id.", f"`{twice}`"),
        Part(f"What is the price of line {asked.arguments['line']} of the order?", price),
        Part(
            "Which results does a right loop add after message 2? Give their call ids, in order.",
            as_code(each.call_id for each in results),
            is_long=True,
        ),
    ]
    opening = "A loop with several bugs left this history. Each result still has the right id."
    working = (
        f"`{asked.id}` asks for that price. Every call gets one result, in the order of the "
        "calls, also when two calls ask the same."
    )
    return Question(
        [opening, Table(["Message", "Role", "Content"], _rows(history))], parts, working
    )


def trimming_question(write: Writer) -> Question:
    random = write.random
    shapes = [*random.sample([(0,), (1, 0), (1, 0)], 3), ()]
    history = [
        replace(each, native={"tokens": random.randrange(*TOKENS[each.role], 5)})
        for each in e12_conversations.history(write, shapes)
    ]
    groups, numbers = exchanges(history), {id(each): n for n, each in enumerate(history, 1)}
    # The budget ends inside an exchange, where trimming by messages would keep more.
    split = random.randrange(len(groups) - 2)
    newer = [each for group in groups[split + 1 :] for each in group]
    budget = _tokens([history[0], groups[split][-1], *newer]) + 5
    kept = fit_history(history, budget, _tokens)
    cuts = [
        n for n in range(2, len(history) + 1) if e12_conversations.broken_pairs(history[n - 1 :])
    ]
    parts = [
        Part(
            f"The budget is {budget} tokens. Trim as lesson 12 does, and keep as much as fits. "
            "Which messages are sent? Give their numbers.",
            ", ".join(str(numbers[id(each)]) for each in kept),
            points=2,
        ),
        Part("How many tokens do those messages have together?", str(_tokens(kept))),
        Part(
            "Another program sends message 1, and then every message from number n to the end. "
            "Give each n for which it sends a result without its call.",
            ", ".join(map(str, cuts)),
        ),
    ]
    rows = [[*row, str(_tokens([m]))] for row, m in zip(_rows(history), history, strict=True)]
    sizes = ", ".join(str(_tokens(group)) for group in groups)
    return Question(
        [
            "This history is about to be sent to a model. Count only the tokens in the table.",
            Table(["Message", "Role", "Content", "Tokens"], rows),
        ],
        parts,
        f"The system prompt stays. The exchanges have {sizes} tokens, and the oldest go whole.",
    )


def _tokens(messages: Sequence[Message]) -> int:
    return sum(each.native["tokens"] for each in messages)


def _rows(history: Sequence[Message]) -> list[list[str]]:
    return [[str(n), f"`{each.role}`", _content(each)] for n, each in enumerate(history, 1)]


def _content(message: Message) -> str:
    if message.calls:
        return "\n".join(f"`{call.id} {call_text(call)}`" for call in message.calls)
    return f"`{message.call_id}` “{message.text}”" if message.call_id else f"“{message.text}”"
