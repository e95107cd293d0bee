"""An MCP server's tools as Tools, so that any loop can use them."""

import asyncio
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

try:
    from mcp import types
except ImportError as error:
    raise ImportError(
        "MCP needs the extra `mcp`. Run `python start.py install mcp`, or "
        '`pip install "ordersupport[mcp]"`, and then restart Python.'
    ) from error

from ordersupport._runtime.mcp_connection import Connection, connected
from ordersupport._runtime.mcp_connection import ServerError as ServerError
from ordersupport.messages import Outcome, ToolCall
from ordersupport.tools import Tool, ToolAnswer, ToolError

MAX_ERROR_CHARACTERS = 2_000
NO_CONTENT = "The tool reported success, and returned no content."


@contextmanager
def mcp_tools(
    server: str | Sequence[str | PathLike[str]],
    *,
    allow: Collection[str] | None = None,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    timeout_seconds: float = 10,
    startup_seconds: float = 60,
) -> Iterator[list[Tool]]:
    """Start `[program, *arguments]`, or connect to a URL, and give the server's tools.

    They work until the `with` block ends, which also ends the program. `allow` names the tools to
    take: a server can add others at any time, and the model reads every description.
    """
    if isinstance(allow, str):
        raise TypeError(f"`allow` is a list of names. Write allow=[{allow!r}].")
    with connected(server, env, headers, startup_seconds) as connection:
        offered = [each.name for each in connection.tools]
        if missing := sorted(set(allow or ()) - set(offered)):
            names = ", ".join(offered) or "none"
            raise ServerError(f"{connection.name} has no tool {missing[0]!r}. Its tools: {names}.")
        chosen = (each for each in connection.tools if allow is None or each.name in allow)
        yield [_tool_from(each, connection, timeout_seconds) for each in chosen]


def bind(tools: Iterable[Tool], /, **values: Any) -> list[Tool]:
    """The same tools, with these arguments hidden from the model and filled in by us."""
    tools = list(tools)
    if unused := sorted(values.keys() - {name for tool in tools for name in _arguments_of(tool)}):
        # Ignoring a misspelled name would leave the real one to the model.
        raise ValueError(f"No tool has an argument `{unused[0]}`. Check its spelling.")
    return [
        _bound(tool, own) if (own := _only(values, _arguments_of(tool))) else tool for tool in tools
    ]


def _tool_from(listed: types.Tool, connection: Connection, timeout_seconds: float) -> Tool:
    async def call(**arguments: Any) -> str:  # async, so that a late call is really cancelled
        result = await asyncio.wrap_future(connection.start_call(listed.name, arguments))
        text = _text_of(result)
        if result.is_error:  # the protocol sends a tool's failure as an ordinary result
            raise ToolError(Outcome.FAILED, text[:MAX_ERROR_CHARACTERS] or f"{listed.name} failed.")
        return text or NO_CONTENT

    try:
        return Tool.from_schema(
            listed.name,
            listed.description or "",
            listed.input_schema,
            call,
            timeout_seconds=timeout_seconds,
        )
    except (ValueError, RecursionError) as error:
        raise ServerError(
            f"Cannot use the tool {listed.name!r} of {connection.name}. "
            f"Name the others in `allow`. The cause: {error}"
        ) from None


def _text_of(result: types.CallToolResult) -> str:
    parts = []
    for block in result.content:
        inner = block.resource if block.type == "resource" else block
        if block.type == "resource_link":
            parts.append(f"[link: {block.uri}]")
        else:  # a message holds only text, and the model must know that something is missing
            parts.append(getattr(inner, "text", f"[{block.type} left out]"))
    has_text = any(block.type == "text" and block.text.strip() for block in result.content)
    if not has_text and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(part for part in parts if part.strip())


def _arguments_of(tool: Tool) -> dict[str, Any]:
    properties: dict[str, Any] = tool.spec.parameters.get("properties", {})
    return properties


def _only(values: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _bound(tool: Tool, values: dict[str, Any]) -> Tool:
    def whole(arguments: dict[str, Any]) -> dict[str, Any]:
        return tool.validate(ToolCall("", tool.name, arguments | values))

    def gate(check: Callable[[ToolCall], ToolAnswer | None], call: ToolCall) -> ToolAnswer | None:
        return check(replace(call, arguments=whole(call.arguments)))

    schema = tool.spec.parameters
    visible = schema | {
        "properties": _only(_arguments_of(tool), _arguments_of(tool).keys() - values.keys()),
        "required": [name for name in schema.get("required", []) if name not in values],
        "additionalProperties": False,  # a server may accept the same argument by another name
    }
    return Tool.from_schema(
        tool.name,
        tool.spec.description,
        visible,
        partial(lambda **arguments: tool.handler(**whole(arguments)), **values),
        timeout_seconds=tool.timeout_seconds,
        same_thread=tool.same_thread,
        gate=tool.gate and partial(gate, tool.gate),
    )
