"""Record a lesson's experiments: python scripts/record_experiments.py NOTEBOOK...

It runs each cell tagged `experiment` as it stands, and then with each suggested change. The
built-in model answers what the recording lacks. The outputs are printed, and not saved.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbclient
import nbformat
from nbformat.v4 import new_code_cell

TAG = "experiment"
SUGGESTION = re.compile(r"^# (\w+ = .*)$", re.M)


def versions_of(source: str) -> Iterator[tuple[str, str]]:
    """The cell as it stands, and then with each suggestion's `#` removed. Each has a name."""
    yield source.partition("\n")[0], source
    for each in SUGGESTION.finditer(source):
        yield each[1], source[: each.start()] + source[each.start(1) :]


def try_experiments(path: Path) -> Iterator[tuple[str, str]]:
    """Each version of each experiment, and the text of its output. An error is raised."""
    notebook: Any = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    cells: list[Any] = []
    experiments: dict[int, str] = {}  # the change, by the position of its cell
    for cell in notebook.cells:
        if TAG not in cell.metadata.get("tags", []):
            cells.append(cell)
            continue
        for change, source in versions_of(cell.source):
            experiments[len(cells)] = change
            cells.append(new_code_cell(source))  # type: ignore[no-untyped-call]
    notebook.cells = cells[: max(experiments, default=-1) + 1]
    nbclient.NotebookClient(notebook, kernel_name="python3").execute(cwd=path.parent)
    for position, change in experiments.items():
        yield change, text_of(notebook.cells[position].outputs)


def text_of(outputs: list[Any]) -> str:
    texts = (each.get("data", {}).get("text/plain", each.get("text", "")) for each in outputs)
    return "\n".join(texts)


if __name__ == "__main__":
    os.environ["ORDERSUPPORT_RECORD"] = "local"
    for name in sys.argv[1:]:
        for change, output in try_experiments(Path(name)):
            print(f"--- {name}: {change}\n{output}\n")
