"""The look and the layout that the widgets share."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from ordersupport.display.background import set_timer

ENTER_SECONDS = 0.5  # how long new text may take to follow its Enter key
COLUMN = {"max_width": "764px"}  # as wide as a picture
LABEL = {"description_width": "64px"}
BESIDE_ITS_LABEL = {
    "display": "grid",
    "grid_template_columns": "70px 1fr",
    "align_items": "baseline",
    "margin": "2px",
}


def button(label: str, on_click: Callable[[], object], **options: object) -> widgets.Button:
    """A button that is as wide as its label, unless `options` has a layout."""
    options.setdefault("layout", {"width": "auto", "flex": "none"})
    made = widgets.Button(description=label, **options)
    made.on_click(lambda _: on_click())
    return made


def number_box(
    label: str, value: int, maximum: int, *, width: int, label_width: int = 64
) -> widgets.BoundedIntText:
    style, layout = {"description_width": f"{label_width}px"}, {"width": f"{width}px"}
    return widgets.BoundedIntText(value, 1, maximum, description=label, style=style, layout=layout)


def choice(options: Sequence[object], label: str = "") -> widgets.ToggleButtons:
    """Buttons. JupyterLab takes a drop-down's keys for its own, and a slider can have no label."""
    return widgets.ToggleButtons(
        options=options,
        description=label,
        tooltips=[label] * len(options),  # a screen reader does not get the description
        style={"button_width": "auto"},
        layout=BESIDE_ITS_LABEL if label else {},
    )


def text_box(
    label: str, text: str = "", *, width: int = 220, placeholder: str = ""
) -> widgets.Text:
    """A box that sends its text whole. Letter by letter, it can arrive after a click on Ask."""
    return widgets.Text(
        text,
        description=label,
        placeholder=placeholder,
        continuous_update=False,
        style=LABEL,
        layout={"flex": f"1 1 {width}px", "width": "auto"},
    )


def on_enter(box: widgets.Text, callback: Callable[[], object]) -> None:
    """A browser reports the Enter key first, and then the text if that has changed."""
    presses: list[object] = []

    def arrived(_: object = None) -> None:
        if presses:
            presses.clear()
            callback()

    def pressed(_: object, content: dict[str, Any], __: object) -> None:
        if content.get("event") == "submit":
            presses.append(press := object())
            set_timer(ENTER_SECONDS, lambda: arrived() if press in presses else None)

    box.on_msg(pressed)
    box.observe(arrived, "value")


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def show_if(condition: object, widget: widgets.Widget) -> None:
    # "" and not None, which the browser edition's kernel leaves out of an update.
    widget.layout.display = "" if condition else "none"
