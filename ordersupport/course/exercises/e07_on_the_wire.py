"""From a server's raw response to a Reply, and which responses are worth another try."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import FrameType
from typing import Any

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.exercises._retries import gives_up, retries
from ordersupport.course.loops.ending_mistakes import BORROWED
from ordersupport.course.loops.writer import Writer
from ordersupport.course.values import try_out
from ordersupport.messages import Reply, StopReason, ToolCall

Body = dict[str, Any]
Case = tuple[tuple[Any, ...], Reply]  # what the reader is given, and what it should return

MISREADS_TOKENS = Mistake(
    "misreads_tokens",
    "Misreads the token counts",
    ["A count that was not sent is unknown. That is `None`, not 0."],
)
MISREAD = {
    "stop": Mistake(
        "maps_stop_wrongly",
        "Maps a server's stop reason to the wrong StopReason",
        ["Look each word up in the task's table. A word that is not there is `UNKNOWN`."],
    ),
    "text": Mistake(
        "misreads_text",
        "Loses text, or takes in what is not text",
        ["`text` is always a string: all of the text and nothing else, or `''` for none."],
    ),
    "calls": Mistake(
        "misreads_calls",
        "Misreads a call or its arguments",
        ["`arguments` is always a dictionary. Does this server send one, or JSON text?"],
    ),
    "raw_stop": Mistake(
        "loses_raw_stop",
        "Does not keep the server's own stop reason",
        ["When `stop` is UNKNOWN, `raw_stop` is the only clue. Keep it as it came."],
    ),
    "prompt_tokens": MISREADS_TOKENS,
    "output_tokens": MISREADS_TOKENS,
}
TRUSTS_LABEL = Mistake(
    "trusts_label",
    "Believes a label that the rest of the response contradicts",
    ["Work out `stop` from the label first. Then correct it by the token count and the calls."],
)
NOT_A_REPLY = Mistake("not_a_reply", "Returns something other than a Reply")


def anthropic_case(reply: Reply, thinking: bool = False) -> Case:
    half = len(reply.text) // 2
    blocks: list[Body] = [{"type": "thinking", "thinking": "Private.", "signature": "x"}] * thinking
    blocks += [{"type": "text", "text": t} for t in (reply.text[:half], reply.text[half:]) if t]
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": dict(call.arguments)}
        for call in reply.calls
    ]
    body: Body = {"content": blocks, "stop_reason": reply.raw_stop}
    if reply.output_tokens:
        body["usage"] = {"input_tokens": reply.prompt_tokens, "output_tokens": reply.output_tokens}
    return (body,), reply


def openai_case(reply: Reply, limit: int = 500) -> Case:
    message: Body = {"role": "assistant", "content": reply.text or None}
    for call in reply.calls:
        arguments = call.unreadable_arguments or json.dumps(call.arguments)
        function = {"name": call.name, "arguments": arguments}
        message.setdefault("tool_calls", []).append({"id": call.id, "function": function})
    body: Body = {"choices": [{"message": message, "finish_reason": reply.raw_stop}]}
    if reply.output_tokens:
        used = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.output_tokens}
        body["usage"] = used
    return (body, limit), reply


def sample(write: Writer, stop: StopReason, raw: str | None, calls: int = 0) -> Reply:
    asked = tuple(write.call().call for _ in range(calls))
    text = "" if calls == 1 else write.says().reply.text
    tokens = write.random.randrange(200, 900), write.random.randrange(20, 90)
    return Reply(stop, text, asked, raw, *tokens)


def uncounted(reply: Reply) -> Reply:
    return replace(reply, prompt_tokens=None, output_tokens=None)


def anthropic_content(write: Writer) -> Iterator[Case]:
    yield anthropic_case(sample(write, StopReason.TOOL_USE, "tool_use", calls=1))
    yield anthropic_case(sample(write, StopReason.END_TURN, "end_turn"))
    yield anthropic_case(sample(write, StopReason.TOOL_USE, "tool_use", calls=2), thinking=True)


def anthropic_surprises(write: Writer) -> Iterator[Case]:
    yield anthropic_case(sample(write, StopReason.OUTPUT_LIMIT, "max_tokens", calls=1))
    yield anthropic_case(sample(write, StopReason.REFUSAL, "refusal"))
    for raw in ("pause_turn", f"new_reason_{write.random.randrange(100)}", None):
        yield anthropic_case(sample(write, StopReason.UNKNOWN, raw))
    yield anthropic_case(
        replace(uncounted(sample(write, StopReason.END_TURN, "end_turn")), text="")
    )


def openai_content(write: Writer) -> Iterator[Case]:
    yield openai_case(sample(write, StopReason.END_TURN, "stop"))
    for calls in (2, 1):
        yield openai_case(sample(write, StopReason.TOOL_USE, "tool_calls", calls))
    yield openai_case(uncounted(sample(write, StopReason.END_TURN, "stop")))
    broken = ToolCall("call_1", "get_order_status", {}, '{"orderId": "10')
    yield openai_case(replace(sample(write, StopReason.OUTPUT_LIMIT, "length"), calls=(broken,)))


def openai_labels(write: Writer) -> Iterator[Case]:
    yield openai_case(sample(write, StopReason.REFUSAL, "content_filter"))
    for raw in ("abort", None):
        yield openai_case(sample(write, StopReason.UNKNOWN, raw))
    yield openai_case(sample(write, StopReason.TOOL_USE, "stop", calls=2))
    for raw, calls, too_many in (("tool_calls", 2, 0), ("stop", 0, 0), ("stop", 0, 1)):
        cut_off = sample(write, StopReason.OUTPUT_LIMIT, raw, calls)
        yield openai_case(cut_off, limit=(cut_off.output_tokens or 0) - too_many)
    whole = sample(write, StopReason.END_TURN, "stop")
    yield openai_case(whole, limit=(whole.output_tokens or 0) + 1)


def reader_check(
    check_id: str, title: str, answer: str, cases: Callable[[Writer], Iterator[Case]]
) -> Check:
    def judge(attempt: Attempt) -> None:
        def unaided(*arguments: Any) -> Any:
            return _without_the_adapters(attempt, attempt[answer], arguments)

        for arguments, wanted in cases(Writer(attempt.random)):
            given = ", with a limit of ".join(map(json.dumps, arguments))
            got = try_out(attempt, given, wanted, unaided, *arguments, describe=_describe)
            if not isinstance(got, Reply):
                raise Failed(NOT_A_REPLY, f"It returned {got!r}, which is not a Reply.")
            _compare(wanted, got)

    return Check(check_id, title, [answer], judge)


def _without_the_adapters(attempt: Attempt, reader: Callable[..., Any], arguments: Any) -> Any:
    def notice(frame: FrameType, event: str, _: object) -> None:
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith("ordersupport.providers."):
            attempt.abort(BORROWED, f"The package's `{module}` did the work.")

    sys.setprofile(notice)  # for this thread alone
    try:
        return reader(*arguments)
    finally:
        sys.setprofile(None)


def _compare(wanted: Reply, got: Reply) -> None:
    for field, mistake in MISREAD.items():
        ours, theirs = _field(wanted, field), _field(got, field)
        if ours != theirs:
            relabelled = (wanted.raw_stop, wanted.stop) in (
                ("stop", StopReason.TOOL_USE),
                ("stop", StopReason.OUTPUT_LIMIT),
                ("tool_calls", StopReason.OUTPUT_LIMIT),
            )
            mistake = TRUSTS_LABEL if field == "stop" and relabelled else mistake
            raise Failed(mistake, f"`{field}` should be {ours!r}, but was {theirs!r}.")


def _field(reply: Reply, field: str) -> object:
    value = getattr(reply, field)
    if field == "calls" and isinstance(value, list | tuple):
        return [vars(call) if isinstance(call, ToolCall) else call for call in value]
    return str(value) if field == "stop" else value


def _describe(reply: object) -> str:
    if not isinstance(reply, Reply):
        return repr(reply)
    return ", ".join(f"{field}={_field(reply, field)!r}" for field in MISREAD)


EXERCISE = Exercise(
    "07_on_the_wire",
    "On the wire",
    [
        reader_check("blocks", "Reads text and calls", "read_anthropic", anthropic_content),
        reader_check("stops", "Maps every stop reason", "read_anthropic", anthropic_surprises),
        reader_check("choices", "Reads text, calls and counts", "read_openai", openai_content),
        reader_check("labels", "Does not take a label on trust", "read_openai", openai_labels),
        Check("retries", "Retries what waiting can fix", ["send_with_retries"], retries),
        Check("gives_up", "Gives up on the rest, and in time", ["send_with_retries"], gives_up),
    ],
    [Written("why_not_retry_the_loop", "Why retry the one call, and not the whole loop?")],
)
