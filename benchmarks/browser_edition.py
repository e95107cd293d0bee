"""The browser edition's first visit: the bytes sent, and the time to lesson 00's first answer.

python benchmarks/browser_edition.py [ROUNDS]

The baseline is an empty notebook that computes 6 * 7 in a plain JupyterLite, on the same Pyodide.
Each visit has an empty cache and storage. The server is on loopback, and does not compress.
"""

import hashlib
import json
import shutil
import sys
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from ordersupport_classroom.site.build import (
    KERNEL,
    build_jupyterlite,
    build_site,
    configure,
    default_cache,
)
from ordersupport_classroom.site.downloads import fetch
from ordersupport_classroom.site.python import RUNTIME, npm_files

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path += [str(TESTS), str(TESTS / "ordersupport_classroom/site")]
browsers, visitor = import_module("browsers"), import_module("visitor")

MAX_MEGABYTES, MAX_RATIO = 40, 2
# What IPython needs. A usual JupyterLite also loads jedi, so this baseline is faster than that.
PLAIN_LIBRARIES = """asttokens comm executing ipython ipython-pygments-lexers micropip
prompt-toolkit pure-eval pygments stack-data traitlets typing-extensions wcwidth"""
CELL = {"cell_type": "code", "source": "6 * 7", "metadata": {}, "outputs": []}
METADATA = {"kernelspec": {"name": "python", "display_name": "Python"}}  # or Jupyter asks which
EMPTY = {"cells": [CELL], "metadata": METADATA, "nbformat": 4, "nbformat_minor": 4}
RUN_CELLS = """async count => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.ready;
    const cells = panel.content.widgets.filter(cell => cell.model.type === "code").slice(0, count);
    for (const cell of cells) {
        cell.model.outputs.clear();
        panel.content.activeCellIndex = panel.content.widgets.indexOf(cell);
        await jupyterapp.commands.execute("notebook:run-cell");
    }
    return JSON.stringify(cells.at(-1).model.outputs.toJSON());
}"""
# For each: its address, how many cells to run, and what the last must show.
VISITS = {
    "plain JupyterLite, empty notebook": ("plain/lab/index.html?path=empty.ipynb", 1, '"42"'),
    "this site, lesson 00": ("course/", 2, "linen shirt"),
}


def build_plain(site: Path, scratch: Path) -> None:
    archives = fetch(default_cache(), print)
    (files := scratch / "files").mkdir(parents=True)
    (files / "empty.ipynb").write_text(json.dumps(EMPTY), encoding="utf-8")
    build_jupyterlite(scratch / "site", files, archives)
    (scratch / "site").rename(site)
    (python := site / "pyodide").mkdir()
    pyodide = npm_files(archives["pyodide"])
    for name in (*RUNTIME, "python_stdlib.zip"):
        (python / name).write_bytes(pyodide[name])
    wheels = {name: archives[name] for name in PLAIN_LIBRARIES.split()}
    for name in ("ipykernel", "piplite", "pyodide-kernel"):
        wheels[name] = next(site.rglob(f"{name.replace('-', '_')}-*.whl"))
    wheels["jedi"] = wheels["comm"]  # the kernel insists on the name
    lock = json.loads(pyodide["pyodide-lock.json"])
    entry = lock["packages"]["six"] | {"imports": []}
    lock["packages"] = {}
    for name, wheel in wheels.items():
        shutil.copy(wheel, python)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        lock["packages"][name] = entry | {"name": name, "file_name": wheel.name, "sha256": digest}
    (python / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")
    kernel = {"pyodideUrl": "./pyodide/pyodide.mjs", "loadPyodideOptions": {"packages": [*wheels]}}
    configure(site, exposeAppInBrowser=True, litePluginSettings={KERNEL: kernel})


def first_visit(server: Any, address: str, cells: int, expected: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    with browsers.running_chromium() as browser:
        student = visitor.Visitor(browser, server)
        server.sent.clear()
        started = perf_counter()
        student.visit(address)
        shown = student.page.evaluate(RUN_CELLS, cells)
        seconds = perf_counter() - started
    if expected not in shown or server.other_hosts:
        sys.exit(f"{address} showed {shown[:500]}, and asked other hosts for {server.other_hosts}")
    return seconds, sum(size for _, size in server.sent) / 1e6


def main(rounds: int) -> None:
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in VISITS}
    with TemporaryDirectory() as name:
        build_site(Path(name, "www", "course"), report=print)
        build_plain(Path(name, "www", "plain"), Path(name, "scratch"))
        with visitor.serving(Path(name, "www")) as server:
            for _ in range(rounds):
                for label, visit in VISITS.items():
                    results[label].append(first_visit(server, *visit))
    medians = [tuple(map(median, zip(*each, strict=True))) for each in results.values()]
    for (label, each), (seconds, megabytes) in zip(results.items(), medians, strict=True):
        spread = f"{min(each)[0]:.1f} to {max(each)[0]:.1f}"
        print(f"{label:35} {megabytes:5.1f} MB {seconds:6.1f} s ({spread})")
    (baseline, _), (seconds, megabytes) = medians
    print(f"Ratio of the times: {seconds / baseline:.2f}")
    if megabytes > MAX_MEGABYTES or seconds > MAX_RATIO * baseline:
        sys.exit(f"Over the target of {MAX_MEGABYTES} MB and {MAX_RATIO} times the baseline.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
