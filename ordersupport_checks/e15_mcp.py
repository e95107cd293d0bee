"""Making an MCP server's results and tools ours. Messages are plain dicts, so no SDK is needed."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import cycle, product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Outcome
from ordersupport.model import ToolSpec
from ordersupport.tools import ToolAnswer
from ordersupport_checks._values import wrong_return

Json = dict[str, Any]
Send = Callable[[str, Json], ToolAnswer]
# Not a Tool: making the first one from a schema loads jsonschema, which takes longer than a check.
Pair = tuple[ToolSpec, Callable[..., ToolAnswer]]
VALUES = (" 7 ", None, *untidy.FALSY, untidy.NESTED)


def to_answer(response: Json, flaws: Flaws = ()) -> ToolAnswer:
    if "error" in response:
        return ToolAnswer("The server failed.", Outcome.FAILED)
    result = response["result"]
    blocks = result["content"][: 1 if "first_block_only" in flaws else None]
    lines = [
        each["text"] if each["type"] == "text" else f"[{each['type']} left out]" for each in blocks
    ]
    failed = result.get("isError") and "ignores_is_error" not in flaws
    return ToolAnswer("\n".join(lines) or "No content.", Outcome.FAILED if failed else Outcome.OK)


def responses(rng: CaseRandom) -> Iterator[Json]:
    order, host = rng.numbers(2)
    found, worded = ({"type": "text", "text": each} for each in (f"{order}: sent", "Error: none"))
    image, audio = ({"type": each, "data": "AAAA"} for each in ("image", "audio"))
    contents: list[list[Json]] = [[found], [worded], [found, worded, found] * 3, [], [image]]
    contents += [[worded, audio, found]]
    resource = {"type": "resource", "resource": {"uri": "file:///a", "text": "AAAA"}}
    contents += [[resource], [image, image], [{"type": "text", "text": ""}, found]]
    contents += [[{"type": "text", "text": text}] for text in untidy.TEXTS]
    for content, flag in product(contents, ({}, {"isError": True}, {"isError": False})):
        yield {"jsonrpc": "2.0", "id": 1, "result": {"content": content, **flag}}
    for code in (-32603, -32602):
        yield {"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": f"db-{host} is down"}}


def read_response(answer: Any, response: Json, notes: Transcript) -> None:
    notes.given(repr(response))
    got = answer(deepcopy(response))
    if not (isinstance(got, ToolAnswer) and isinstance(got.content, str) and got.content.strip()):
        raise wrong_return(got, "a ToolAnswer with some text")
    notes.value(str(got.outcome), "The outcome")
    if "error" in response:
        leaks = response["error"]["message"].split()[0] in got.content.lower()
        words = repr(got.content) if leaks else "words of your own"
        notes.value(words, "The text", key=leaks, mistake="repeats_server_error")
    elif all(block["type"] == "text" for block in response["result"]["content"]):
        notes.value(got.content, "The text")
    else:  # the words of a note are free
        blocks = response["result"]["content"]
        pieces = (
            re.escape(block["text"]) if "text" in block else f"(?!.*AAAA).*(?i:{block['type']}).*"
            for block in blocks
        )
        fits = bool(re.fullmatch("\n".join(pieces), got.content))
        shape = "\n".join(
            block.get("text", f"<a note: {block['type']}, no data>") for block in blocks
        )
        notes.value(repr(shape if fits else got.content), "The text", key=fits)


def _tool(listed: Json, schema: Json, handler: Callable[..., Any]) -> Pair:
    return ToolSpec(listed["name"], listed.get("description", ""), schema), handler


def _is_pair(value: object) -> bool:
    match value:
        case (ToolSpec(), handler):
            return callable(handler)
    return False


def _listed(name: str, *arguments: str, required: bool = True, described: bool = True) -> Json:
    schema: Json = {"type": "object"}
    schema |= {"properties": {each: {"type": "string"} for each in arguments}} if arguments else {}
    schema |= {"required": list(arguments)} if arguments and required else {}
    description = {"description": f"Use {name}."} if described else {}
    return {"name": name, **description, "inputSchema": schema}


def to_tools(listed: list[Json], allow: list[str], send: Send, flaws: Flaws = ()) -> list[Pair]:
    def call(name: str, /, **arguments: Any) -> ToolAnswer:
        return send(name, arguments)

    everything = "ignores_allow_list" in flaws or ("empty_list_allows_all" in flaws and not allow)
    chosen = [each for each in listed if everything or each["name"] in allow]
    last = chosen[-1] if "closure_keeps_last_tool" in flaws and chosen else None
    last = listed[-1] if "closure_keeps_last_item" in flaws and chosen else last
    return [_tool(t, t["inputSchema"], partial(call, (last or t)["name"])) for t in chosen]


def listings(rng: CaseRandom) -> Iterator[tuple[list[Json], list[str]]]:
    track, longer = _listed("track", "orderId"), _listed("track_all")
    depot = _listed("find_depot", "name", "town", described=False)
    many = [_listed(f"other_{number}") for number in range(9)]
    for listed in ([track], [track, longer], [depot, longer, track], [*many, track], []):
        for allow in (["track"], [], ["track_all"], ["track", "find_depot", "gone"]):
            yield listed, allow
    yield [track, _listed("Track"), longer], ["track", "track"]
    # Names that a handler may use for its own variables.
    odd = _listed("find", "name", "tool", "item", "send", "arguments", "tool_name", required=False)
    odd["inputSchema"]["additionalProperties"] = False
    yield from (([odd | {"description": text}], ["find"]) for text in untidy.TEXTS[:2])


def _try(tool: Pair, arguments: Json, sent: list[Any], notes: Transcript) -> None:
    sent.clear()
    notes.given(f"The model calls {tool[0].name} with {arguments}")
    result = tool[1](**deepcopy(arguments))
    notes.value([(name, dict(sorted(each.items()))) for name, each in sent], "What `send` got")
    notes.value(result, "The handler's result")


def _sender(sent: list[Any]) -> Send:
    def send(name: str, arguments: Json) -> ToolAnswer:
        sent.append((name, dict(arguments)))
        return ToolAnswer(f"{name} answered", Outcome.OK if name == "track" else Outcome.FAILED)

    return send


def use_tools(answer: Any, case: tuple[list[Json], list[str]], notes: Transcript) -> None:
    sent: list[Any] = []
    notes.given(f"The server lists {[each['name'] for each in case[0]]}, and allow is {case[1]}")
    tools = answer(*deepcopy(case), _sender(sent))
    if not (isinstance(tools, list | tuple) and all(map(_is_pair, tools))):
        raise wrong_return(tools, "a list of (ToolSpec, handler) pairs")
    tools = sorted(tools, key=lambda each: each[0].name)
    notes.value([spec.name for spec, _ in tools], "The tools")
    for spec, handler in tools:
        notes.value(spec.description, f"The description of {spec.name}")
        notes.value(spec.parameters, f"The schema of {spec.name}", key=spec.parameters)
        names = spec.parameters.get("properties", ())
        for arguments in (dict(zip(names, cycle(VALUES))), {}):
            _try((spec, handler), arguments, sent, notes)


def bound_tool(listed: Json, customer_id: str, send: Send, flaws: Flaws = ()) -> Pair:
    schema = deepcopy(listed["inputSchema"])
    del schema["properties"]["customerId"]
    schema["required"] = [each for each in schema.get("required", ()) if each != "customerId"]
    ours = {"customerId": customer_id}
    if "model_replaces_the_id" in flaws:
        return _tool(listed, schema, lambda **arguments: send(listed["name"], ours | arguments))
    return _tool(listed, schema, lambda **arguments: send(listed["name"], arguments | ours))


def tools_with_an_id(rng: CaseRandom) -> Iterator[tuple[Json, list[str]]]:
    others = ((), ("orderId",), ("orderId", "customerIdCard", "town", "day"))
    for names, required in product(others, (True, False)):
        listed = _listed("track" if names else "parcels", *names, "customerId", required=required)
        yield listed, [f"C-{number}" for number in rng.numbers(3)]
    listed = _listed("track", "customerId", "orderId", "name")
    listed["inputSchema"] |= {"additionalProperties": False, "title": "Track"}
    for names in (("customerId", "name"), ("orderId",)):
        listed["inputSchema"]["required"] = list(names)
        yield deepcopy(listed), ["C-100", "C-200", "C-300"]


def use_bound_tool(answer: Any, case: tuple[Json, list[str]], notes: Transcript) -> None:
    sent: list[Any] = []
    listed, (first, second, stranger) = case
    notes.given(f"{listed}, for {first}")
    tool = notes.call(answer, listed, first, _sender(sent))
    if not _is_pair(tool):
        raise wrong_return(tool, "a pair of a ToolSpec and a handler")
    notes.call(answer, listed, second, _sender(sent))  # this must not affect the first tool
    spec = tool[0]
    notes.value((spec.name, spec.description), "The name and description")
    schema = {"properties": {}, **spec.parameters}
    schema["required"] = sorted(schema.get("required", ()))
    for key in sorted({*listed["inputSchema"], *schema}):
        notes.value(repr(schema.get(key)), f"`{key}` in the schema", key=[schema.get(key)])
    arguments = dict(zip(schema["properties"], cycle(VALUES)))
    for each in (arguments | {"customerId": stranger}, arguments, {}):
        _try(tool, each, sent, notes)


def _fails(notes: Transcript) -> object:
    return notes.case.get("result", {}).get("isError")


def _is_not_one_text(notes: Transcript) -> object:
    result = notes.case.get("result")
    return result and [block["type"] for block in result["content"]] != ["text"]


ANSWER = FunctionTask(
    "to_answer",
    to_answer,
    responses,
    read_response,
    flaws=["ignores_is_error", "first_block_only"],
    essential=_fails,
)
TOOLS = FunctionTask(
    "to_tools",
    to_tools,
    listings,
    use_tools,
    flaws=[
        "empty_list_allows_all",
        "ignores_allow_list",
        "closure_keeps_last_tool",
        "closure_keeps_last_item",
    ],
    essential=lambda notes: len(notes.case[0]) == 2 and notes.case[1] == ["track"],
)
BOUND = FunctionTask(
    "bound_tool", bound_tool, tools_with_an_id, use_bound_tool, flaws=["model_replaces_the_id"]
)

EXERCISE = Exercise(
    "15_mcp",
    "MCP",
    checks=[
        *ANSWER.checks(
            Part("results", "Is right for a result with one text block"),
            Part("blocks", "Is right for other blocks, several or none", _is_not_one_text),
            Part(
                "protocol",
                "Is right for a protocol error",
                lambda n: "error" in n.case,
            ),
        ),
        *TOOLS.checks(
            Part("allowed", "Is right when at most one name is allowed"),
            Part(
                "several",
                "Is right when several names are allowed",
                lambda n: len(n.case[1]) > 1,
            ),
        ),
        BOUND.check("identity", "Makes a tool that is bound to one customer", 2),
    ],
    written=[Written("remaining_risk", "What can an allowed, bound tool still do?")],
)
