"""A loopback HTTP server that plays given responses, and bodies for it in all three formats."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ordersupport import Assistant, Limits, connect

APIS = ["ollama", "openai", "anthropic"]
QUESTION = "Where is my order 1042?"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        server.headers.append(self.headers)
        server.paths.append(self.path)
        response = server.responses[min(len(server.bodies), len(server.responses)) - 1]
        with suppress(ConnectionError):
            response(self) if callable(response) else self.send(**response)

    def send(self, body, status=200, headers=None):
        raw = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(raw)))
        self.end_headers()
        self.wfile.write(raw)

    def log_message(self, *arguments):
        pass


class MockServer(ThreadingHTTPServer):
    """Serves its responses in order and repeats the last. A callable gets the handler."""

    def __init__(self, responses):
        super().__init__(("127.0.0.1", 0), Handler)
        self.responses, self.bodies, self.headers, self.paths = responses, [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def base_url(self, api):
        return self.url + ("/v1" if api == "openai" else "")


@contextmanager
def serving(*responses):
    with MockServer(responses) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def hang(handler):
    handler.server.closing.wait(60)


def ask_server(api, *responses, limits=Limits(), model="demo", **options):
    """Ask the usual question of a server with these responses. Returns the run and the server."""
    with serving(*responses) as server:
        connected = connect(api, model, server.base_url(api), **options)
        run = Assistant(connected, limits=limits).ask(QUESTION)
        connected.close()
        return run, server


NORMAL = object()


def ok(api, text="", calls=(), stop=NORMAL, output_tokens=18, extra=None):
    """A response in one API's format. A call is (id, arguments), or (id, arguments, name)."""
    calls = [(*call, "get_order_status")[:3] for call in calls]
    if api == "anthropic":
        blocks = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, a, n in calls]
        body = {
            "content": [*(extra or ()), {"type": "text", "text": text}, *blocks],
            "stop_reason": ("tool_use" if calls else "end_turn") if stop is NORMAL else stop,
            "usage": {"input_tokens": 140, "output_tokens": output_tokens},
        }
        return {"body": body}
    functions = [{"id": i, "function": {"name": n, "arguments": a}} for i, a, n in calls]
    message = {"role": "assistant", "content": text, "tool_calls": functions, **(extra or {})}
    if api == "openai":
        reason = ("tool_calls" if calls else "stop") if stop is NORMAL else stop
        usage = {"prompt_tokens": 140, "completion_tokens": output_tokens}
        return {
            "body": {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}
        }
    reason = "stop" if stop is NORMAL else stop
    counts = {"prompt_eval_count": 140, "eval_count": output_tokens}
    return {"body": {"message": message, "done": True, "done_reason": reason, **counts}}


def pairs_sent(api, request):
    """The (id, arguments) of each call in a request, and the (id, content) of each result."""
    messages = request["messages"]
    if api == "anthropic":
        blocks = [block for message in messages for block in message["content"]]
        calls = [(b["id"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        results = [(b["tool_use_id"], b["content"]) for b in blocks if b["type"] == "tool_result"]
        return calls, results
    read = json.loads if api == "openai" else dict  # each fails on the other API's form
    sent = [call for message in messages for call in message.get("tool_calls") or ()]
    calls = [(call["id"], read(call["function"]["arguments"])) for call in sent]
    return calls, [(m["tool_call_id"], m["content"]) for m in messages if m["role"] == "tool"]
