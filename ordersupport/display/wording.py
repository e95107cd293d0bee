"""The words that every view uses for a duration, a call and an ending, and how to fit them."""

import json
import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable
from typing import Literal

from ordersupport.messages import ERRORS, Outcome, ToolCall
from ordersupport.run import Ending, Run, Status

# "no" is a working part that declined. "stopped" is work that was not done or not finished.
Tone = Literal["plain", "good", "no", "stopped", "error"]
MARKS: dict[Tone, str] = {"plain": "", "good": "✓", "no": "○", "stopped": "■", "error": "✕"}

WHY_NO_ANSWER = {
    "output_limit": "The reply was cut off at the output limit.",
    "refusal": "The model refused.",
    "leaked_call": "The model wrote a tool call as text.",
    "unknown_stop": "The model stopped for a reason that the loop does not know.",
    "empty_reply": "The model's reply was empty.",
    "missing_call": "The model said that it wanted a tool, but sent no tool call.",
    "tool_use": "The model asked for a tool, and the loop ended without running it.",
    "turn_cap": "The model was still asking for tools on its last allowed turn.",
    "tool_cap": "The model asked for more tool calls than one run may make.",
    "deadline": "The run reached its deadline.",
    "cancelled": "The run was stopped.",
    "invalid_output": "The answer did not fit the schema.",
    "blocked": "The application blocked the answer.",
    "escalated": "The application escalated the question to a person.",
}

MAX_CHARACTERS_PER_COLUMN = 8  # accents have no width, so columns alone do not limit a text

# Control characters and lone surrogates, which neither XML nor UTF-8 can carry.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def columns(line: str) -> int:
    """How wide a printable line is, counted in Latin letters."""
    if line.isascii():
        return len(line)
    from wcwidth import wcswidth  # imported late: its tables are slow to load

    return wcswidth(line)


def shorten(text: str, width: int) -> str:
    """The text as one printable line of at most `width` columns."""
    whole = printable(" ".join(text.split()))
    line = whole[: width * MAX_CHARACTERS_PER_COLUMN]
    if line == whole and columns(line) <= width:
        return line
    too_long = bisect_left(range(len(line)), width, key=lambda length: columns(line[:length]))
    return f"{line[: too_long - 1]}…"


def wrap(text: str, width: int, most_lines: int) -> list[str]:
    """The text as lines of at most `width` columns. An ellipsis ends them if there was more."""
    text = shorten(text, width * most_lines + 1)
    letters = width * len(text) // max(columns(text), 1)  # fewer, in a wide script
    text = re.sub(r"(?<=\d) (?=m?s\b)", "\N{NO-BREAK SPACE}", text)  # a time keeps its unit
    lines = textwrap.wrap(text, max(letters, 1))
    lines[most_lines - 1 :] = [" ".join(lines[most_lines - 1 :])]
    return [shorten(line, width) for line in lines if line]


def duration(milliseconds: float) -> str:
    if milliseconds < 1:
        return "<1 ms"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:,.1f} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def asked_by(user: str | None) -> str:
    return f"{user} asked" if user else "Question"


def call_as_text(call: ToolCall) -> str:
    if call.unreadable_arguments is not None:
        return f"{call.name}({call.unreadable_arguments})"
    arguments = (
        f"{name}={json.dumps(value, ensure_ascii=False, default=repr)}"
        for name, value in call.arguments.items()
    )
    return f"{call.name}({', '.join(arguments)})"


def status_of(ending: Ending) -> str:
    return f"{ending.status} ({ending.reason})" if ending.reason else str(ending.status)


def why_no_answer(ending: Ending) -> str:
    return ending.message or WHY_NO_ANSWER.get(ending.reason or "", "The loop stopped early.")


def model_labels(runs: Iterable[Run]) -> str:
    return "; ".join(dict.fromkeys(run.model.label for run in runs))


def tone_of_ending(ending: Ending) -> Tone:
    if ending.status == Status.ERROR:
        return "error"
    if ending.status == Status.UNFINISHED:
        return "stopped"
    return "good" if ending.status == Status.COMPLETED else "no"


def tone_of_outcome(outcome: str) -> Tone:
    if outcome in ERRORS:
        return "error"
    if outcome == Outcome.NOT_RUN:
        return "stopped"
    return "good" if outcome == Outcome.OK else "no"
