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

TAG = "experiment"
SUGGESTION = re.compile(r"^# (\w+ = .*)$", re.M)


def versions_of(source: str) -> list[str]:
    """The cell as it stands, and then with each suggestion's `#` removed."""
    suggestions = SUGGESTION.finditer(source)
    return [source, *(source[: each.start()] + source[each.start(1) :] for each in suggestions)]


def try_experiments(path: Path) -> Iterator[tuple[str, str]]:
    """Each version of each experiment, and the text of its output. An error is raised."""
    notebook: Any = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    cells, tried = [], []
    for cell in notebook.cells:
        if TAG in cell.metadata.get("tags", []):
            changes = ["as it stands", *SUGGESTION.findall(cell.source)]
            versions = [
                nbformat.from_dict(cell | {"source": each}) for each in versions_of(cell.source)
            ]  # type: ignore[no-untyped-call]
            tried += zip(changes, versions, strict=True)
            cells += versions
        else:
            cells.append(cell)
    if tried:
        notebook.cells = cells[: max(i for i, each in enumerate(cells) if each is tried[-1][1]) + 1]
        for number, cell in enumerate(notebook.cells):
            cell.id = f"cell-{number}"
        nbclient.NotebookClient(notebook, kernel_name="python3").execute(cwd=path.parent)
    for change, cell in tried:
        texts = (
            each.get("data", {}).get("text/plain", each.get("text", "")) for each in cell.outputs
        )
        yield change, "\n".join(texts)


if __name__ == "__main__":
    os.environ["ORDERSUPPORT_RECORD"] = "local"
    for name in sys.argv[1:]:
        for change, output in try_experiments(Path(name)):
            print(f"--- {name}: {change}\n{output}\n")
