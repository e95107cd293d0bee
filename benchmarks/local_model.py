"""What the built-in model costs beyond llama.cpp itself. It needs `python start.py model`.

python benchmarks/local_model.py [ROUNDS]

1. A question through connect("local"), against the same requests sent straight to the server.
2. Five kernels that ask at once, and the copies of the model that they then hold.
3. The packages that the extra adds, none of which the plain install may have.

It uses a server of its own, and exits with 1 if a target is missed.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import perf_counter

import httpx
import psutil
from jupyter_client.manager import start_new_kernel

from ordersupport import Assistant, Limits, connect
from ordersupport.providers import builtin
from ordersupport.providers.builtin.files import FOLDER_VARIABLE, MODEL_VARIABLE, choose_model
from ordersupport.providers.builtin.server import running_servers, stop_servers

ROOT = Path(__file__).resolve().parents[1]
QUESTION = "Where is my order 1042?"
TARGET_RATIO, KERNELS = 1.1, 5
CELL = """
from ordersupport import Agent, connect
run = Agent(connect("local", max_output_tokens=20)).ask("Reply with the word OK.")
assert run.replies, run.message
"""


class NotingTransport(builtin.BuiltInTransport):
    """Keeps each request's body, so that the baseline can send the same ones."""

    bodies: list[bytes] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.bodies.append(request.read())
        return super().handle_request(request)


def ask(transport: httpx.BaseTransport | None = None) -> tuple[float, int]:
    """The seconds that a question takes, from `connect` on, and the tokens that were written."""
    started = perf_counter()
    model = connect("local", max_output_tokens=150, transport=transport)
    run = Assistant(model, limits=Limits(max_seconds=1800)).ask(QUESTION)
    seconds = perf_counter() - started
    if run.answer is None:
        sys.exit(f"The model gave no answer. {run.message}")
    return seconds, sum(reply.output_tokens or 0 for reply in run.replies)


def send_straight(bodies: list[bytes]) -> tuple[float, int]:
    [server] = running_servers()
    url = f"http://127.0.0.1:{server.port}/v1/chat/completions"
    headers = {"authorization": f"Bearer {server.key}", "content-type": "application/json"}
    with httpx.Client(headers=headers, timeout=None, trust_env=False) as client:
        started = perf_counter()
        replies = [client.post(url, content=body).raise_for_status() for body in bodies]
        seconds = perf_counter() - started
    return seconds, sum(json.loads(each.content)["usage"]["completion_tokens"] for each in replies)


def time_ratio(rounds: int) -> bool:
    print(f"First question, with the server's start: {ask()[0]:.1f} s", flush=True)
    ask(NotingTransport())  # from here on, each round finds the same prompts in the cache
    bodies, ratios = NotingTransport.bodies, []
    for number in range(rounds):
        if number % 2:  # each side goes first in turn
            ours, straight = ask(), send_straight(bodies)
        else:
            straight, ours = send_straight(bodies), ask()
        ratios.append(ours[0] / straight[0])
        sides = (f"{seconds:.2f} s for {tokens} tokens" for seconds, tokens in (ours, straight))
        print("  connect: {}; straight: {}".format(*sides), flush=True)
    print(
        f"Time ratio, for {len(bodies)} requests: median {median(ratios):.3f} of {rounds} rounds, "
        f"from {min(ratios):.3f} to {max(ratios):.3f}. Target: at most {TARGET_RATIO}"
    )
    return median(ratios) <= TARGET_RATIO


def one_copy(folder: str) -> bool:
    stop_servers()  # the kernels then also race to start it
    kernels = [start_new_kernel(extra_arguments=["--log-level=ERROR"]) for _ in range(KERNELS)]
    try:
        with ThreadPoolExecutor(KERNELS) as pool:
            replies = list(pool.map(lambda each: each[1].execute_interactive(CELL), kernels))
        answered = sum(reply["content"]["status"] == "ok" for reply in replies)
        pids = [getattr(manager.provisioner, "pid", None) for manager, _ in kernels]
        largest = max(psutil.Process(pid).memory_info().rss for pid in pids)
        servers = server_memory(folder)
    finally:
        for manager, client in kernels:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
    print(
        f"{answered} of {KERNELS} kernels got a reply. Servers: {len(servers)}, with "
        f"{sum(servers) / 1e9:.2f} GB resident. Largest kernel: {largest / 1e9:.2f} GB. "
        "Target: one server"
    )
    return answered == KERNELS and len(servers) == 1


def server_memory(folder: str) -> list[int]:
    """The resident bytes of each of our servers, from the system's list of processes."""
    sizes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if folder in " ".join(process.cmdline()) and process.net_connections():
                sizes.append(process.memory_info().rss)
    return sizes


def stays_optional() -> bool:
    plain, added = (pinned(ROOT / f"requirements{end}.txt") for end in ("", "-model"))
    print(f"The plain install has {len(plain)} packages, and the extra adds {len(added - plain)}")
    return {"xllamacpp", "huggingface-hub"} <= added - plain


def pinned(path: Path) -> set[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return {line.partition("==")[0] for line in lines if "==" in line}


if __name__ == "__main__":
    if not builtin.is_installed():
        sys.exit(builtin.how_to_get())
    os.environ[MODEL_VARIABLE] = str(choose_model().path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as own_folder:
        os.environ[FOLDER_VARIABLE] = own_folder
        try:
            met = [time_ratio(int(sys.argv[1]) if sys.argv[1:] else 6), one_copy(own_folder)]
        finally:
            stop_servers()
    sys.exit(0 if all([*met, stays_optional()]) else 1)
