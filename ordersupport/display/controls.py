"""The look and the layout that the widgets share."""

from collections.abc import Sequence

import ipywidgets as widgets

COLUMN = {"max_width": "764px"}  # as wide as a picture
FITTED = {"width": "auto", "flex": "none"}
LABEL = {"description_width": "64px"}
BESIDE_ITS_LABEL = {
    "display": "grid",
    "grid_template_columns": "70px 1fr",
    "align_items": "baseline",
    "margin": "2px",
}


def choice(options: Sequence[str], label: str = "") -> widgets.ToggleButtons:
    """Buttons, not a drop-down, whose arrow and letter keys JupyterLab takes for its own."""
    return widgets.ToggleButtons(
        options=options,
        description=label,
        style={"button_width": "auto"},
        layout=BESIDE_ITS_LABEL if label else {},
    )


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})
