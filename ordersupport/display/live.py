"""A view with a widget, shown so that a saved notebook opens with no error.

A widget lives only as long as its kernel. So it is shown as two outputs, the widget and its static
fallback, and each carries a style that hides whichever of the two is not wanted.
"""

from dataclasses import dataclass

import ipywidgets as widgets
from IPython.display import publish_display_data

from ordersupport.display.view import View, render

SILENCE_SECONDS = 10  # a form that hears nothing for this long stops showing its run as under way


@dataclass(frozen=True, repr=False)
class LiveView(View):
    """Its widget takes the place of its HTML for as long as the kernel lives."""

    widget: widgets.Widget

    def _ipython_display_(self) -> None:
        style = widgets.HTML(layout={"display": "none"})
        live = widgets.VBox([style, self.widget])
        live.add_class(f"live-{live.model_id}")
        style.value = render("live", id=live.model_id, silence=SILENCE_SECONDS)
        # An untrusted notebook shows no widget, and takes the empty HTML instead.
        widget = {**live._repr_mimebundle_(), "text/html": ""}
        del widget["text/plain"]
        fallback = render("fallback", id=live.model_id, html=self.html)
        for output in widget, {"text/html": str(fallback), "text/plain": repr(self)}:
            publish_display_data(output)  # type: ignore[no-untyped-call]
