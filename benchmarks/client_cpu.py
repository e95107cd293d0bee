"""Client CPU for one traced question, against bare httpx sending the same two requests.

python benchmarks/client_cpu.py            the ratio, for each API
python benchmarks/client_cpu.py memory     resident memory over 10,000 questions
"""

import json
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection
from statistics import median
from time import process_time
from typing import Any

import httpx
import psutil

from ordersupport import Assistant, connect

ROUNDS, QUESTIONS_PER_ROUND = 150, 20  # short rounds, so that both sides meet the same noise
ANSWER = "Order 1042 has shipped and should arrive on 27 October."


def scripted_body(path: str, has_result: bool) -> dict[str, Any]:
    """A call to the tool, or the answer once the request holds its result."""
    name, arguments = "get_order_status", {"orderId": "1042"}
    if path == "/v1/messages":
        call = {"type": "tool_use", "id": "a", "name": name, "input": arguments}
        return {
            "content": [{"type": "text", "text": ANSWER} if has_result else call],
            "stop_reason": "end_turn" if has_result else "tool_use",
            "usage": {"input_tokens": 140, "output_tokens": 18},
        }
    written = arguments if path == "/api/chat" else json.dumps(arguments)
    calls = [{"id": "a", "function": {"name": name, "arguments": written}}]
    message = {"content": ANSWER} if has_result else {"content": "", "tool_calls": calls}
    if path == "/api/chat":
        return {"message": message, "done": True, "done_reason": "stop", "eval_count": 18}
    usage = {"prompt_tokens": 140, "completion_tokens": 18}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps the connection open, as real servers do
    wbufsize = -1  # headers and body leave together

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps(scripted_body(self.path, b"SHIPPED" in request)).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def serve(port_to: Connection) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    port_to.send(server.server_port)
    server.serve_forever()


class Eavesdropper(httpx.HTTPTransport):
    """Notes what an assistant sends, so that the baseline can send the very same."""

    def __init__(self) -> None:
        super().__init__()
        self.sent: list[tuple[str, Any]] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.sent.append((str(request.url), json.loads(request.read())))
        return super().handle_request(request)


def asker(api: str, root: str, transport: httpx.BaseTransport | None = None) -> Callable[[], None]:
    url = root + ("/v1" if api == "openai" else "")
    assistant = Assistant(connect(api, "demo", url, transport=transport))

    def ask() -> None:
        run = assistant.ask("Where is my order 1042?")
        assert run.answer == ANSWER and len(run.spans) == 4

    return ask


def cpu_microseconds(work: Callable[[], None]) -> float:
    started = process_time()  # counts every thread, so the tool's too
    for _ in range(QUESTIONS_PER_ROUND):
        work()
    return (process_time() - started) / QUESTIONS_PER_ROUND * 1e6


def compare(api: str, root: str) -> None:
    eavesdropper, client, ask = Eavesdropper(), httpx.Client(trust_env=False), asker(api, root)
    asker(api, root, eavesdropper)()

    def bare() -> None:
        for url, body in eavesdropper.sent:
            client.post(url, json=body).json()

    rounds = [(cpu_microseconds(ask), cpu_microseconds(bare)) for _ in range(ROUNDS)]
    ours, baseline = (median(column) for column in zip(*rounds, strict=True))
    ratio = median(a / b for a, b in rounds)
    print(f"{api:<10} ours {ours:5.0f} us   bare httpx {baseline:5.0f} us   ratio {ratio:.2f}")


def watch_memory(root: str) -> None:
    ask = asker("ollama", root)
    for number in range(1, 10_001):
        ask()
        if number in (1000, 5000, 10_000):
            print(f"after {number:>6} questions: {psutil.Process().memory_info().rss / 1e6:.1f} MB")


if __name__ == "__main__":
    ours, theirs = Pipe()
    Process(target=serve, args=(theirs,), daemon=True).start()
    root = f"http://127.0.0.1:{ours.recv()}"
    if sys.argv[1:] == ["memory"]:
        watch_memory(root)
    else:
        for api in ("ollama", "openai", "anthropic"):
            compare(api, root)
