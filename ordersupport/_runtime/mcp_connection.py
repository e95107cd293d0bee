"""Plumbing: the MCP SDK's async client, kept open on a thread of its own, and cleaned up after."""

import math
import os
import signal
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import Any, TextIO

import anyio
import httpx2
import psutil
from anyio.abc import TaskStatus
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from ordersupport.storage.redaction import redact_keys, remember_key, without_credentials

MAX_TOOLS = 5_000
MAX_LOG_CHARACTERS = 500  # of what a program wrote before it failed to start
MARK = "ORDERSUPPORT_MCP_SERVER"  # the SDK does not say which process it started

Transport = AbstractAsyncContextManager[Any]


class ServerError(Exception):
    """An MCP server could not be started, reached or used. The message says why."""


@dataclass
class Connection:
    name: str  # safe to print: no arguments, password or query
    portal: BlockingPortal
    client: Client
    tools: list[types.Tool]
    is_open: bool = True

    def start_call(self, tool: str, arguments: dict[str, Any]) -> Future[types.CallToolResult]:
        if not self.is_open:
            raise ServerError(f"{self.name} is closed. Use its tools inside the `with` block.")
        return self.portal.start_task_soon(self._call, tool, arguments)

    async def _call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return await self.client.call_tool(tool, arguments)
        except Exception as error:
            raise ServerError(f"{self.name} gave no result: {_cause_of(error)}") from error


@contextmanager
def connected(
    server: str | Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    headers: Mapping[str, str] | None,
    seconds: float,
) -> Iterator[Connection]:
    # A notebook's stderr is not a file that a program can write to.
    with TemporaryFile("a+", encoding="utf-8", errors="replace") as log:
        name, transport = _transport_for(server, env, headers, log)
        with start_blocking_portal() as portal:
            try:
                _, (client, tools) = portal.start_task(_stay_connected, transport, seconds)
            except Exception as error:
                log.seek(0)
                wrote = log.read().strip()[-MAX_LOG_CHARACTERS:]
                details = f"It wrote: {wrote}" if wrote else "Check the command or the URL."
                message = f"Cannot connect to {name}: {_cause_of(error)}. {details}"
                raise ServerError(redact_keys(message)) from None
            connection = Connection(name, portal, client, tools)
            try:
                yield connection
            finally:
                connection.is_open = False
                portal.call(portal.stop, True)  # cancels the connection, and any call that hangs


def _transport_for(
    server: str | Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    headers: Mapping[str, str] | None,
    log: TextIO,
) -> tuple[str, Transport]:
    if isinstance(server, str) and server.lower().startswith(("http://", "https://")):
        if env:
            raise ValueError("`env` is for a program. Send a URL its settings with `headers`.")
        return f"the MCP server at {without_credentials(server)}", _over_http(server, headers or {})
    if isinstance(server, str | os.PathLike) or not server:
        raise ValueError(
            "Give an http:// or https:// URL, or a command as a list, "
            'such as [sys.executable, "server.py"].'
        )
    if headers:
        raise ValueError("`headers` is for a URL. Give a program its settings with `env`.")
    command = [os.fspath(each) for each in server]
    return f"the MCP server run by {Path(command[0]).name}", _over_stdio(command, env or {}, log)


async def _stay_connected(
    transport: Transport, seconds: float, task_status: TaskStatus[tuple[Client, list[types.Tool]]]
) -> None:
    with anyio.move_on_after(seconds) as startup:
        async with Client(transport) as client:
            page = await client.list_tools()
            tools = list(page.tools)
            while page.next_cursor is not None and len(tools) <= MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            if len(tools) > MAX_TOOLS:
                raise ServerError(f"it lists over {MAX_TOOLS:,} tools")
            startup.deadline = math.inf
            task_status.started((client, tools))
            await anyio.sleep_forever()
    raise TimeoutError(f"it did not list its tools within `startup_seconds` ({seconds:g})")


@asynccontextmanager
async def _over_http(url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    async def name_a_refusal(response: httpx2.Response) -> None:  # the SDK would hide the status
        if response.request.method == "POST" and response.status_code in (401, 403):
            reason = f"HTTP {response.status_code}, so check the credentials in `headers`"
            raise httpx2.RequestError(reason, request=response.request)

    for name, value in headers.items():
        if name.lower() in ("authorization", "x-api-key"):
            remember_key(value.removeprefix("Bearer "))
    # Each call has the time limit of its Tool, so reading needs none here.
    timeout, hooks = httpx2.Timeout(30, read=None), {"response": [name_a_refusal]}
    async with (
        httpx2.AsyncClient(headers=dict(headers), timeout=timeout, event_hooks=hooks) as http,
        streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as streams,
    ):
        yield streams


@asynccontextmanager
async def _over_stdio(
    command: list[str], env: Mapping[str, str], log: TextIO
) -> AsyncIterator[Any]:
    mark = token_hex(8)
    # The SDK passes on only a few variables, and so no API keys. Our own Python needs one more.
    ours = command[0] == sys.executable and "PYTHONPATH" in os.environ
    env = {**({"PYTHONPATH": os.environ["PYTHONPATH"]} if ours else {}), **env, MARK: mark}
    program = StdioServerParameters(command=command[0], args=command[1:], env=env)
    pid = None
    try:
        async with stdio_client(program, log) as streams:
            pid = _child_marked(mark)
            yield streams
    finally:
        # The SDK ends a server that hangs, with its children. One that exits can leave them behind.
        if pid and sys.platform != "win32" and not psutil.pid_exists(pid):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)


def _child_marked(mark: str) -> int | None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get(MARK) == mark:
                return child.pid
    return None


def _cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    return str(error).rstrip(".") or type(error).__name__
