"""A view is HTML, with plain text that says the same. Templates escape whatever they are given."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ordersupport.display import wording
from ordersupport.display.templating import templates_of

# Red, green and blue. HTML uses them see-through, so that they suit a light or a dark page.
TINTS = {
    "plain": "128,128,128",
    "good": "0,140,100",
    "no": "200,140,0",
    "stopped": "200,140,0",
    "error": "215,60,40",
    "model": "40,115,200",
}

_templates = templates_of("ordersupport.display")
_templates.globals.update(wording=wording, TINTS=TINTS)


@dataclass(frozen=True, repr=False)
class View:
    """A notebook shows it as a cell's last line. `text` is what a test or a terminal gets."""

    html: Markup
    text: str

    def __repr__(self) -> str:
        return wording.printable(self.text)

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        return {"text/html": str(self.html), "text/plain": repr(self)}


def render(template: str, **values: object) -> Markup:
    """Fill in a template. Styles are inline: an untrusted notebook loses any style sheet."""
    html = _templates.get_template(f"{template}.html").render(values)
    return Markup(wording.printable(html))


def notice(text: str, tone: str = "plain") -> View:
    """One line on a tinted card. The tone "waiting" adds a moving bar."""
    return View(render("notice", text=text, tone=tone), text)


def alert(text: str, tone: str) -> Markup:
    """A notice for a widget to show, which a screen reader reads out."""
    return announced(notice(text, tone).html)


def announced(html: Markup) -> Markup:
    """HTML that a screen reader reads out when a widget shows it.

    A widget replaces all of its HTML at once, and of all the roles only a new alert is read then.
    """
    return Markup('<div role="alert">{}</div>').format(html)
