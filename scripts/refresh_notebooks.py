"""Run notebooks and save their outputs: python scripts/refresh_notebooks.py NOTEBOOK..."""

import sys
from pathlib import Path
from typing import Any

import nbclient
import nbformat
from markdown_it import MarkdownIt
from nbformat.v4 import new_markdown_cell

from ordersupport_classroom.book.outputs import has_prediction
from ordersupport_classroom.book.saved import SavedOutput

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
WIDGET = "application/vnd.jupyter.widget-view+json"
# JupyterLab shows the first line of a collapsed cell or output as raw text, so that line is blank.
BLANK_OUTPUT = {"output_type": "display_data", "data": {"text/html": ""}, "metadata": {}}


def refresh(path: Path) -> None:
    notebook: Any = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    nbclient.NotebookClient(
        notebook,
        kernel_name="python3",
        resources={"metadata": {"path": str(path.parent)}},
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
    ).execute()
    notebook.metadata.update(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a widget needs its kernel, so only its static twin is saved
            cell.outputs = [each for each in cell.outputs if WIDGET not in each.get("data", {})]
    collapse_answers(notebook.cells)
    nbformat.write(notebook, path)  # type: ignore[no-untyped-call]


def collapse_answers(cells: list[Any]) -> None:
    """Collapse what follows each prediction, up to the next heading.

    JupyterLab opens a collapsed cell when it is run. A static viewer shows the cell as usual.
    """
    after_prediction = False
    for index, cell in enumerate(cells):  # `cells` grows where a heading needs a cell of its own
        for name in ("jupyter", "collapsed"):
            cell.metadata.pop(name, None)
        if cell.cell_type == "markdown":
            cell.source = cell.source.lstrip("\n")
            before, section = split_at_heading(cell.source)
            after_prediction = after_prediction and bool(before)
            if after_prediction:
                cell.source, cell.metadata.jupyter = "\n" + before, {"source_hidden": True}
                if section:
                    cells.insert(index + 1, new_markdown_cell(section))  # type: ignore[no-untyped-call]
        elif has_prediction([SavedOutput(**each) for each in cell.get("outputs", [])]):
            after_prediction = True
        elif after_prediction and cell.get("outputs"):
            cell.outputs.insert(0, nbformat.from_dict(BLANK_OUTPUT))  # type: ignore[no-untyped-call]
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})


def split_at_heading(text: str) -> tuple[str, str]:
    lines = text.split("\n")
    tokens = MarkdownIt().parse(text)
    at = next((each.map[0] for each in tokens if each.tag in ("h1", "h2") and each.map), len(lines))
    return "\n".join(lines[:at]).strip(), "\n".join(lines[at:])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
        print(f"refreshed {name}")
