"""What differs in a browser, where Python has no threads, processes or sockets.

The site's kernel loads this module as an IPython extension. On a desktop, nothing imports it.
"""

import concurrent.futures
import hashlib
import io
import os
import re
import sys
import sysconfig
import threading
import time
import zipfile
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import Context
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from inspect import unwrap
from types import SimpleNamespace
from typing import Any

import httpx

from ordersupport.providers.transports import use_transport
from ordersupport_classroom.site.output_limit import OutputLimit, shortened

OLLAMA = "http://127.0.0.1:11434"
THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")

MISSING_FEATURES = {
    "process": "A browser cannot start a program",
    "package": "The browser edition does not have a package that this needs",
    "network": "A browser cannot open a socket",
    "threads": "A browser has no threads, so it cannot run two things at once or stop a slow tool",
}
INSTALL = "To run this, install the workbook on your computer."
SAVED_OUTPUT = "this is the cell's recorded output, which no change of yours affects."
CHANGED = f"your version of this cell was not run. {INSTALL} Other code can go in a new cell."
# How each of those shows when a student's own code meets it.
ERROR_PATTERNS = {
    "process": r"OSError: .*emscripten does not support processes",
    "package": (
        r"\w*(Import|NotFound)Error: .*\b"
        r"(agents|fastapi|langchain|langsmith|matplotlib|mcp|openai|pydantic_ai|pydantic_monty"
        r"|sandbox|uvicorn)"
    ),
    "threads": r"RuntimeError: can't start new thread",
}


def load_ipython_extension(shell: Any) -> None:
    shell.Completer.use_jedi = False
    sys.meta_path.append(DownloadOnImport())
    sys.modules["Stemmer"] = SimpleNamespace(Stemmer=_stemmer, algorithms=list)  # type: ignore[assignment]
    use_transport(PageTransport)
    # A page is no place for a key, so the other APIs lead to Ollama too, which speaks them all.
    os.environ.update(OPENAI_BASE_URL=f"{OLLAMA}/v1", ANTHROPIC_BASE_URL=OLLAMA)
    concurrent.futures.ThreadPoolExecutor = DeferredExecutor  # type: ignore[misc, assignment]
    threading.Condition.wait = DeferredExecutor.run_tasks_before(threading.Condition.wait)  # type: ignore[method-assign]
    # Pyodide's sleep waits on the page's event loop, which is suspended while an async tool runs.
    time.sleep = unwrap(time.sleep)
    sys.modules["filelock"] = SimpleNamespace(FileLock=NoLock, Timeout=TimeoutError)  # type: ignore[assignment]
    CellRunner(shell)


class CellRunner:
    """Runs each cell. What a browser cannot do gets one line, and never a traceback."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.output = shell, OutputLimit(shell)
        self._run, shell.kernel.run = shell.kernel.run, self.run
        self._traceback, shell._showtraceback = shell._showtraceback, self.show_error

    async def run(self, code: str) -> Any:
        saved = self.shell.kernel.get_parent()["metadata"].get("ordersupport_site")
        if not saved:
            return await self._run(code)
        cause = MISSING_FEATURES[saved["needs"]]
        source = code.replace("\r\n", "\n").strip().encode(errors="replace")
        if saved.get("source") != hashlib.sha256(source).hexdigest():
            self.output.show_notice(f"{cause}: {CHANGED}")
        elif not saved["outputs"]:
            self.output.show_notice(f"{cause}: this cell was not run.")
        else:
            self.output.show_notice(f"{cause}: {SAVED_OUTPUT}")
            for output in saved["outputs"]:
                data = output.get("data") or {"text/plain": output.get("text", "")}
                self.shell.display_pub.publish({kind: _joined(v) for kind, v in data.items()}, {})
        return await self._run("pass")

    def show_error(self, kind: type, error: BaseException, lines: list[str]) -> None:
        message = shortened(str(error))
        for need, pattern in ERROR_PATTERNS.items():
            if re.match(pattern, f"{kind.__name__}: {message}"):
                lines = [f"{MISSING_FEATURES[need]}. {INSTALL}"]  # its own advice needs a terminal
        self._traceback(kind, message, [shortened(line) for line in lines])


class PageTransport(httpx.BaseTransport):
    """Sends a request through the browser, which hands over the reply only when it is whole."""

    def __init__(self, base_url: str) -> None:
        if httpx.URL(base_url).host not in THIS_COMPUTER:
            raise ValueError(
                "The browser edition reaches only a server on this computer, such as Ollama. "
                "For any other, install the workbook. Do not type a key into this page."
            )
        origin = import_module("js").location.origin
        self.if_unreachable = (
            f"Start Ollama with the setting OLLAMA_ORIGINS={origin}, so that it answers this site. "
            "The Help button above the notebook has the steps."
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions.get("timeout", {}).get("read") or 0
        # Ollama allows few headers from another origin, and needs none of the others.
        headers = {"content-type": request.headers["content-type"]}
        return _send(request.method, str(request.url), headers, request.read(), seconds)


class DownloadOnImport:
    """Installs a library of the site when it is first imported."""

    def __init__(self) -> None:
        pyodide = import_module("pyodide_js")
        self.urls = {
            module: f"{pyodide.lockfileBaseUrl}{package['file_name']}"
            for package in pyodide.lockfile.packages.to_py().values()
            for module in package["on_import"]
        }

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self.urls:
            return None
        try:
            content = _send("GET", self.urls[name], {}).raise_for_status().content
        except httpx.HTTPError:
            advice = "Check your connection, and reload the page."
            raise ConnectionError(f"The page could not download {name}. {advice}") from None
        zipfile.ZipFile(io.BytesIO(content)).extractall(sysconfig.get_path("purelib"))
        invalidate_caches()
        return PathFinder.find_spec(name)


class NoLock(nullcontext[None]):
    """Replaces FileLock. A page has no system lock, and a lock file would outlast a restart."""

    def __init__(self, *_: object, **__: object) -> None:
        super().__init__()

    def acquire(self, *_: object, **__: object) -> "NoLock":
        return self


class DeferredExecutor(concurrent.futures.Executor):
    """Replaces ThreadPoolExecutor. A task runs when other code waits, as for its result.

    So tasks that wait for each other do overlap, and exercise 03 gets the marks that threads get.
    """

    pools: list["DeferredExecutor"] = []

    def __init__(self, max_workers: int | None = None, thread_name_prefix: str = "") -> None:
        self.free_workers = 32 if max_workers is None else max_workers
        self.tasks: deque[tuple[concurrent.futures.Future[Any], Callable[[], Any]]] = deque()

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        future = concurrent.futures.Future[Any]()
        self.tasks.append((future, lambda: work(*arguments, **keywords)))
        if self not in self.pools:
            self.pools.append(self)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for future, _ in self.tasks if cancel_futures else ():
            future.cancel()
        self.run_tasks()

    def run_tasks(self) -> None:
        while self.tasks and self.free_workers:
            future, work = self.tasks.popleft()
            self.free_workers -= 1
            try:
                if future.set_running_or_notify_cancel():
                    # As on a new thread, the task does not inherit the waiting code's run context.
                    future.set_result(Context().run(work))
            except Exception as error:
                future.set_exception(error)
            except BaseException:  # a check has stopped the answer
                self.tasks.clear()
                raise
            finally:
                self.free_workers += 1
        if not self.tasks:
            with suppress(ValueError):
                self.pools.remove(self)

    @classmethod
    def run_tasks_before(cls, wait: Callable[..., bool]) -> Callable[..., bool]:
        """`Condition.wait`, made to run the waiting tasks first. Events and futures wait on it."""

        def run_tasks_and_wait(condition: Any, timeout: float | None = None) -> bool:
            if not any(pool.tasks and pool.free_workers for pool in cls.pools):
                return wait(condition, timeout)
            condition._waiters.append(notified := threading.Lock())
            notified.acquire()
            saved = condition._release_save()
            try:
                for pool in list(cls.pools):
                    pool.run_tasks()
            finally:
                condition._acquire_restore(saved)
            return not notified.locked() or wait(condition, timeout)

        return run_tasks_and_wait


def _send(
    method: str, url: str, headers: dict[str, str], body: bytes = b"", seconds: float = 0
) -> httpx.Response:
    ffi, request = import_module("pyodide.ffi"), import_module("js").XMLHttpRequest.new()
    request.open(method, url, False)
    request.responseType, request.timeout = "arraybuffer", seconds and seconds * 1000 + 1
    for name, value in headers.items():
        request.setRequestHeader(name, value)
    try:
        request.send(body.decode() or None)
    except ffi.JsException as error:
        if error.name == "TimeoutError":
            raise httpx.ReadTimeout("timed out") from None
        raise httpx.ConnectError("it is not running, or does not allow this site") from None
    kind = {"content-type": request.getResponseHeader("content-type") or ""}
    content = request.response.to_bytes()
    return httpx.Response(
        request.status, headers=kind, content=content, request=httpx.Request(method, url)
    )


def _stemmer(language: str) -> Any:
    """PyStemmer has no WebAssembly wheel. This is the same algorithm in pure Python."""
    module = import_module(f"snowballstemmer.{language}_stemmer")
    return getattr(module, f"{language.title()}Stemmer")()


def _joined(value: Any) -> Any:
    """A notebook's file keeps text as a list of lines."""
    return "".join(value) if isinstance(value, list) else value
