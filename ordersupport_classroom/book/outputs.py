"""A cell's saved outputs as HTML. Of each output's formats, the richest that needs no kernel."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import groupby
from typing import Any

from ordersupport_classroom.book import markup
from ordersupport_classroom.book.fragments import Fragment, svg_image
from ordersupport_classroom.book.saved import SavedOutput

BITMAPS = {"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}
INTERACTIVE = "<p>This output is interactive. Run the notebook to use it.</p>"
NO_DESCRIPTION = "A picture that the code above draws"
# The display package gives these marks to sentences that are for a reader in JupyterLab.
FOR_THE_BOOK = {
    "how-to-run": "The controls appear when you run the notebook.",
    "how-to-answer": "Decide first. Then open your option to check it.",
}


def outputs_of(saved: Sequence[SavedOutput]) -> list[Fragment]:
    shown = []
    # A kernel sends printed text in pieces, which can end in the middle of a line.
    for (kind, name), group in groupby(saved, lambda each: (each.output_type, each.name)):
        if kind == "stream":
            text = "".join(each.text for each in group)
            shown.append(markup.printed(text, is_error=name == "stderr"))
        else:
            shown += map(_fragment_of, group)
    return list(filter(None, shown))


def has_prediction(saved: Sequence[SavedOutput]) -> bool:
    htmls = (str(each.data.get("text/html", "")) for each in saved)
    return any(re.search(r'<div class="prediction-\w+"', html) for html in htmls)


def _fragment_of(output: SavedOutput) -> Fragment:
    if output.output_type == "error":
        lines = output.traceback or [f"{output.ename}: {output.evalue}"]
        return markup.printed("\n".join(lines), is_error=True)
    return next(filter(None, _versions(output.data, output.metadata)), Fragment(""))


def _versions(data: Mapping[str, Any], metadata: Mapping[str, Any]) -> Iterator[Fragment]:
    """Best first. One that is only a script comes out empty, and the next takes its place."""
    html = str(data.get("text/html", ""))
    if "text/html" in data:
        yield Fragment(_reworded(html))
    if "image/svg+xml" in data:
        yield Fragment(svg_image(str(data["image/svg+xml"]), _alt(metadata, "image/svg+xml")))
    for kind in filter(data.__contains__, BITMAPS):
        width = escape(str(metadata.get(kind, {}).get("width", "")))
        source = escape(f"data:{kind};base64,{''.join(str(data[kind]).split())}")
        size = f' width="{width}"' if width else ""
        yield Fragment(f'<img alt="{escape(_alt(metadata, kind))}" src="{source}"{size}>')
    for kind in filter(data.__contains__, ("text/markdown", "text/latex")):
        yield markup.markdown(str(data[kind]))
    if "application/json" in data:
        text = json.dumps(data["application/json"], indent=2, ensure_ascii=False)
        yield markup.code(text, "json")
    if data.get("text/html") == "":  # a widget of ours: the next output is its static twin
        return
    is_live = any(kind.startswith("application/") for kind in data)
    if is_live or re.search("<(script|iframe|video|audio)", html):
        yield Fragment(INTERACTIVE)
    elif "text/plain" in data and not html:
        yield markup.printed(str(data["text/plain"]))


def _reworded(html: str) -> str:
    for mark, sentence in FOR_THE_BOOK.items():
        html = re.sub(f'<span class="{mark}"([^>]*>)[^<]*', rf"<span\1{sentence}", html)
    return html


def _alt(metadata: Mapping[str, Any], kind: str) -> str:
    return str(metadata.get(kind, {}).get("alt") or metadata.get("alt") or NO_DESCRIPTION)
