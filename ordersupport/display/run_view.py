"""How a Run shows itself: the answer or why there is none, above its timeline."""

from ordersupport.display.text import run_as_text
from ordersupport.display.timeline_chart import timeline
from ordersupport.display.view import View, render
from ordersupport.run import Run


def run_view(run: Run) -> View:
    return View(render("run", run=run, timeline=timeline(run).html, advice=""), run_as_text(run))
