"""An MCP server's tools as Tools, so that any loop can use them."""

import asyncio
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from tempfile import TemporaryFile
from typing import Any

try:
    from anyio.from_thread import BlockingPortal, start_blocking_portal
    from mcp import Client, types
except ImportError as error:
    raise ImportError(
        "MCP needs the extra `mcp`. Run `python start.py install mcp`, or "
        '`pip install "ordersupport[mcp]"`, and then restart Python.'
    ) from error

from ordersupport._runtime.mcp_connection import cause_of, stay_connected, transport_for
from ordersupport.messages import Outcome, ToolCall
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Tool, ToolAnswer, ToolError

MAX_ERROR_CHARACTERS = 2_000
MAX_LOG_CHARACTERS = 500  # of what a program wrote before it failed to start
NO_CONTENT = "The tool reported success, and returned no content."


class ServerError(Exception):
    """An MCP server could not be started, reached or used. The message says why."""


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
    with _connected(server, env, headers, startup_seconds) as connection:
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


@dataclass
class _Connection:
    """The SDK's async client, which stays open on a thread of its own."""

    name: str
    portal: BlockingPortal
    client: Client
    tools: list[types.Tool]
    is_open: bool = True

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if not self.is_open:
            raise ServerError(f"{self.name} is closed. Use its tools inside the `with` block.")
        started = self.portal.start_task_soon(self.client.call_tool, tool, arguments)
        try:
            result: types.CallToolResult = await asyncio.wrap_future(started)
        except Exception as error:
            raise ServerError(f"{self.name} gave no result: {cause_of(error)}") from error
        return result


@contextmanager
def _connected(
    server: str | Sequence[str | PathLike[str]],
    env: Mapping[str, str] | None,
    headers: Mapping[str, str] | None,
    seconds: float,
) -> Iterator[_Connection]:
    # A notebook's stderr is not a file that a program can write to.
    with TemporaryFile("a+", encoding="utf-8", errors="replace") as log:
        name, transport = transport_for(server, env, headers, log)
        with start_blocking_portal() as portal:
            try:
                _, (client, tools) = portal.start_task(stay_connected, transport, seconds)
            except Exception as error:
                log.seek(0)
                wrote = log.read().strip()[-MAX_LOG_CHARACTERS:]
                details = f"It wrote: {wrote}" if wrote else "Check the command or the URL."
                message = f"Cannot connect to {name}: {cause_of(error)}. {details}"
                raise ServerError(redact_keys(message)) from None
            connection = _Connection(name, portal, client, tools)
            try:
                yield connection
            finally:
                connection.is_open = False
                portal.call(portal.stop, True)  # cancels the connection, and any call that hangs


def _tool_from(listed: types.Tool, connection: _Connection, timeout_seconds: float) -> Tool:
    async def call(**arguments: Any) -> str:  # async, so that a late call is really cancelled
        result = await connection.call(listed.name, arguments)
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
