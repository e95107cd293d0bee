"""Reading a server's raw response as a Reply, and choosing which responses to retry."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.course.watchdog import stop_answer
from ordersupport.messages import Reply, StopReason, ToolCall
from ordersupport.model import ModelError
from ordersupport_checks._replies import ANTHROPIC, OPENAI, ReplyTask, as_dicts, call_of
from ordersupport_checks._values import require_type, sequences

Body = dict[str, Any]
GIVES_UP = "raises ModelError"
FIELDS = ("stop", "text", "calls", "raw_stop", "prompt_tokens", "output_tokens")
ARGUMENTS: tuple[Body, ...] = (untidy.NESTED, {}, {"notes": list(untidy.TEXTS[:3])})


def read_anthropic(body: Body) -> Reply:
    blocks, usage, raw = body["content"], body.get("usage", {}), body["stop_reason"]
    text = "".join(each["text"] for each in blocks if each["type"] == "text")
    calls = [ToolCall(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
    stop = ANTHROPIC.get(raw, StopReason.UNKNOWN)
    return Reply(stop, text, calls, raw, usage.get("input_tokens"), usage.get("output_tokens"))


def anthropic_bodies(rng: CaseRandom) -> Iterator[tuple[Body]]:
    def block(kind: str) -> Body:
        [number] = rng.numbers(1)
        if kind.endswith("tool_use"):
            arguments = {"orderId": number} if rng.shape.random() < 0.8 else {}
            return {"type": kind, "id": f"call_{number}", "name": "track", "input": arguments}
        key = {"thinking": "thinking", "redacted_thinking": "data"}.get(kind, "text")
        return {"type": kind, key: f"See {number}. "}

    def body(kinds: tuple[str, ...], raw: str | None, written: int | None = 31) -> tuple[Body]:
        usage = {"usage": {"input_tokens": 212, "output_tokens": written}}
        content = {"content": list(map(block, kinds)), "stop_reason": raw}
        return (content if written is None else content | usage,)

    for kinds in sequences(("text", "tool_use", "thinking"), (1, 2, 0, 3)):
        yield body(kinds, "tool_use" if "tool_use" in kinds else "end_turn")
    yield body(("summary", "server_tool_use", "text"), "end_turn")
    yield body(("text", "tool_use") * 6, "tool_use")
    for raw in (*ANTHROPIC, "pause_turn", "stop_sequence", "stop", "END_TURN", "", None):
        yield from (body(("text",), raw), body(("text", "tool_use"), raw))
    yield from (body(("text",), "end_turn", None), body((), "end_turn", 0))
    yield from (body(("redacted_thinking", "text"), "refusal"), body(("text",), "max_tokens", None))
    for text, count in product((*untidy.EMPTY_TEXTS, *untidy.TEXTS), (1, 2)):
        yield (body((), "end_turn")[0] | {"content": [{"type": "text", "text": text}] * count},)
    for arguments in ARGUMENTS:  # the same request twice is still two calls
        calls = [block("tool_use") | {"input": arguments} for _ in range(2)]
        yield (body((), "tool_use")[0] | {"content": calls},)


def read_openai(body: Body, limit: int) -> Reply:
    choice, usage = body["choices"][0], body.get("usage", {})
    asked = choice["message"].get("tool_calls") or []
    calls = [call_of(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in asked]
    raw, written = choice["finish_reason"], usage.get("completion_tokens")
    stop = StopReason.TOOL_USE if raw == "stop" and calls else OPENAI.get(raw, StopReason.UNKNOWN)
    stop = StopReason.OUTPUT_LIMIT if written is not None and written >= limit else stop
    text = choice["message"]["content"] or ""
    return Reply(stop, text, calls, raw, usage.get("prompt_tokens"), written)


def openai_bodies(rng: CaseRandom) -> Iterator[tuple[Body, int]]:
    def body(
        raw: str | None,
        arguments: Sequence[str] = (),
        written: int | None = 20,
        limit: int = 50,
        **fields: object,
    ) -> tuple[Body, int]:
        calls = [
            {"id": f"call_{number}", "function": {"name": "track", "arguments": text}}
            for text, number in zip(arguments, rng.numbers(len(arguments)), strict=True)
        ]
        message = {"content": "Let me see.", **({"tool_calls": calls} if calls else {}), **fields}
        usage = {"usage": {"prompt_tokens": 212, "completion_tokens": written}}
        content = {"choices": [{"message": message, "finish_reason": raw}]}
        return content if written is None else content | usage, limit

    whole = json.dumps({"orderId": rng.numbers(1)[0]})
    cut, labels = whole[:-4], (*OPENAI, "abort", "end_turn", None)
    for calls, written, raw in product(([], [whole]), (49, 50, 51, None), labels):
        yield body(raw, calls, written)
    yield from (body("stop", [], 0), body("stop", [], 700, 701), body("stop", [], 1, 1))
    yield from (body("STOP"), body(""), body("stop", tool_calls=None), body("stop", tool_calls=[]))
    yield from (body("stop", content=text) for text in (None, *untidy.EMPTY_TEXTS, *untidy.TEXTS))
    mixes = ([whole], [cut], [whole, whole], [cut, whole], [whole, cut, whole] * 3)
    for calls, raw in product(mixes, ("tool_calls", "stop", "length")):
        yield body(raw, calls, content=None)
    for text in (*map(json.dumps, ARGUMENTS), f" {whole}\n", f" {cut} ", "{'a': 1}", whole * 2):
        yield body("tool_calls", [text], content=None)


def read_body(reader: Any, arguments: tuple[Any, ...], notes: Transcript) -> None:
    notes.given(", with a limit of ".join(map(json.dumps, arguments)))
    reply = require_type(reader(*deepcopy(arguments)), Reply, "not_a_reply")
    fields = vars(reply) | {"stop": str(reply.stop), "calls": as_dicts(reply.calls)}
    for name in FIELDS:
        notes.value(fields[name], f"`{name}`", key=[fields[name]])


Response = tuple[int, int | None]  # a status, and the seconds of its Retry-After header


def send_with_retries(send: Callable[[], Any], wait: Callable[[float], None]) -> Any:
    for pause in (1, 2, None):
        response = send()
        if (status := response.status_code) == 200:
            return response
        seconds = float(response.headers.get("Retry-After", pause or 0))
        if not pause or seconds > 30 or (status != 429 and status < 500):
            break
        wait(seconds)
    raise ModelError("gave_up", "The server did not answer.")


def servers(rng: CaseRandom) -> Iterator[list[Response]]:
    """Up to two failures that may be retried, and then every kind of response."""
    statuses = (200, 429, 500, 501, 503, 599, 204, 302, 400, 401, 404, 408, 428, 430, 499)
    last: list[Response] = [(status, None) for status in statuses]
    last += [*product((429, 503), (7, 0, 1, 30, 31, 100)), (200, 7), (400, 7)]
    earlier: list[list[Response]] = [[], [(503, None)], [(429, 25)], [(429, None), (500, None)]]
    for before, response in product(earlier, last):
        yield [*before, response, (200, None)]


def serve(answer: Any, responses: list[Response], notes: Transcript) -> None:
    import httpx  # here, so that loading every exercise does not wait for it

    sent: list[httpx.Response] = []

    def send() -> httpx.Response:
        if len(sent) > len(responses) + 3:
            stop_answer()
        status, seconds = responses[min(len(sent), len(responses) - 1)]
        headers = {"Retry-After": str(seconds)} if seconds is not None else {}
        request = httpx.Request("POST", "http://model.invalid")  # never sent
        sent.append(httpx.Response(status, headers=headers, json={}, request=request))
        header = f", Retry-After: {seconds}" if headers else ""
        notes.add("model", f"send() gives {status}{header}")
        return sent[-1]

    def wait(seconds: object) -> None:
        if seconds != 0:  # that is the same as not waiting
            shown = f"{seconds:g}" if isinstance(seconds, float) else repr(seconds)
            notes.add("tool", f"wait({shown})")

    try:
        got = answer(send, wait)
    except ModelError:
        notes.add("ending", GIVES_UP)
    else:
        is_last = sent and got is sent[-1]
        notes.add("ending", "returns that response" if is_last else f"returns {got!r}")


def _is_labelled_well(notes: Transcript) -> bool:
    reply = read_openai(*notes.case)
    return reply.stop == OPENAI.get(str(reply.raw_stop))


ANTHROPIC_READER = ReplyTask("read_anthropic", read_anthropic, anthropic_bodies, read_body)
OPENAI_READER = ReplyTask("read_openai", read_openai, openai_bodies, read_body)
RETRIES = FunctionTask(
    "send_with_retries",
    send_with_retries,
    servers,
    serve,
    out_of_step={("ending", "tool"): "retries_hopeless", ("ending", "model"): "retries_hopeless"},
    essential=lambda notes: len(notes.rows) > 2,
)

EXERCISE = Exercise(
    "07_on_the_wire",
    "On the wire",
    [
        *ANTHROPIC_READER.checks(
            Part(
                "blocks",
                "Is right for a normal reply",
                lambda notes: notes.case[0]["stop_reason"] in ("end_turn", "tool_use"),
            ),
            Part("stops", "Is right for every other stop reason"),
        ),
        *OPENAI_READER.checks(
            Part("choices", "Is right when the finish reason is true", _is_labelled_well),
            Part("labels", "Is right when the finish reason is wrong or unknown"),
        ),
        *RETRIES.checks(
            Part(
                "retries",
                "Is right when an attempt succeeds",
                lambda n: n.rows[-1].text != GIVES_UP,
            ),
            Part("gives_up", "Is right when it must give up"),
        ),
    ],
    [Written("why_not_retry_the_loop", "Why retry the one call, and not the whole loop?")],
)
