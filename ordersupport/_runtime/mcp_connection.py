"""Opens the MCP SDK's async client over a transport, and ends any program that it started."""

import math
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, TextIO
from urllib.parse import parse_qsl, unquote, urlsplit

import anyio
import httpx2
import psutil
from anyio.abc import TaskStatus
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from ordersupport.storage.redaction import remember_key, without_credentials

MAX_TOOLS = 5_000
MARKER_VARIABLE = "ORDERSUPPORT_MCP_SERVER"  # the SDK does not say which process it started

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|auth|authorization|cookie|sig|signature)\Z", re.IGNORECASE
)

Transport = AbstractAsyncContextManager[Any]


def transport_for(
    server: str | Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    headers: Mapping[str, str] | None,
    log: TextIO,
) -> tuple[str, Transport]:
    """A name that is safe to print, with no arguments, password or query, and the transport."""
    _remember_secrets([*(env or {}).items(), *(headers or {}).items()])
    if isinstance(server, str) and server.lower().startswith(("http://", "https://")):
        if env:
            raise ValueError("`env` is for a program. Send a URL its settings with `headers`.")
        with suppress(ValueError):  # connecting reports a malformed URL
            url = urlsplit(server)
            _remember_secrets([*parse_qsl(url.query), ("password", unquote(url.password or ""))])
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


def _remember_secrets(named_values: list[tuple[str, str]]) -> None:
    """A server may quote any of them in an error."""
    for name, value in named_values:
        if _SECRET_NAME.search(name):
            remember_key(re.sub(r"\A(?i:bearer|basic|token) ", "", value))


async def stay_connected(
    transport: Transport, seconds: float, task_status: TaskStatus[tuple[Client, list[types.Tool]]]
) -> None:
    """Report the client and its tools within `seconds`. Then keep it open until cancelled."""
    with anyio.move_on_after(seconds) as startup:
        # The SDK would check a result with Python's patterns, and discard it after the tool acted.
        async with Client(transport, validate_tool_results=False) as client:
            tools = await _all_tools(client)
            startup.deadline = math.inf
            task_status.started((client, tools))
            await anyio.sleep_forever()
    raise TimeoutError(f"it did not list its tools within `startup_seconds` ({seconds:g})")


async def _all_tools(client: Client) -> list[types.Tool]:
    """Every page. Some servers end the list with an empty cursor, or by repeating one."""
    tools: dict[str, types.Tool] = {}
    cursor, used = None, set[str | None]()
    while cursor not in used:
        used.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {each.name: each for each in page.tools}
        if len(tools) > MAX_TOOLS:
            raise ValueError(f"it lists over {MAX_TOOLS:,} tools")
        cursor = page.next_cursor or None
    return list(tools.values())


@asynccontextmanager
async def _over_http(url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    async def name_a_refusal(response: httpx2.Response) -> None:  # the SDK would hide the status
        if response.request.method == "POST" and response.status_code in (401, 403):
            reason = f"HTTP {response.status_code}, so check the credentials in `headers`"
            raise httpx2.RequestError(reason, request=response.request)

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
    marker = token_hex(8)
    # The SDK passes on only a few variables, and so no API keys. Our own Python needs one more.
    needs_path = command[0] == sys.executable and "PYTHONPATH" in os.environ
    inherited = {"PYTHONPATH": os.environ["PYTHONPATH"]} if needs_path else {}
    env = {**inherited, **env, MARKER_VARIABLE: marker}
    program = StdioServerParameters(command=command[0], args=command[1:], env=env)
    pid = None
    try:
        async with stdio_client(program, log) as streams:
            pid = _child_with(marker)
            yield streams
    finally:
        # The SDK ends a server that hangs, with its children. One that exits can leave them behind.
        if pid and sys.platform != "win32" and not psutil.pid_exists(pid):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)


def _child_with(marker: str) -> int | None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get(MARKER_VARIABLE) == marker:
                return child.pid
    return None


def cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    return str(error).rstrip(".") or type(error).__name__
