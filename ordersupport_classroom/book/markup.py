"""Markdown, code and a terminal's text as HTML, by nbconvert's filters."""

import re
from contextlib import suppress
from html import escape
from typing import Any

from latex2mathml.converter import convert
from nbconvert.filters.ansi import ansi2html
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from ordersupport_classroom.book.fragments import Fragment

# The library lacks these environments, or numbers their rows, which JupyterLab does not.
STAND_INS = {"align": "align*", "aligned": "align*", "flalign": "align*", "eqnarray": "array"}
STAND_INS |= dict.fromkeys(("gather", "gathered", "multline"), "matrix")

_formatter = HtmlFormatter()


def markdown(text: str) -> Fragment:
    return Fragment(_markdown.render(text))


def code(text: str, language: str) -> Fragment:
    return Fragment(_highlighted(text, language))


def printed(text: str, *, is_error: bool = False) -> Fragment:
    """What a terminal would show. It keeps only the colours that suit both themes."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.rstrip("\n").split("\n")]
    html = re.sub(r' style="[^"]*"', "", ansi2html("\n".join(lines)))  # type: ignore[no-untyped-call]
    return Fragment(f'<pre class="printed{" stderr" if is_error else ""}">\n{html}</pre>')


def _highlighted(text: str, language: str) -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = TextLexer()
    # Most tokens have no colour. Without their tags, a page is smaller and quicker to build.
    return re.sub(
        r'<span class="(?:n|nn|o|p|w)">([^<]*)</span>', r"\1", highlight(text, lexer, _formatter)
    )


def _mathml(latex: str, display: str) -> str:
    """A browser draws MathML itself, so a page needs no script and no font for it."""
    with suppress(Exception):  # the library's errors have no common class
        known = re.sub(r"\\(begin|end)\{(\w+)\*?\}", _stand_in, latex)
        known = re.sub(r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}", known)  # or it touches the row
        if "<mi>&</mi>" not in (mathml := convert(known, display=display)):  # rows that it missed
            return mathml
    return f"<code>{escape(latex)}</code>"


def _stand_in(found: re.Match[str]) -> str:
    side, name = found.groups()
    columns = "{rcl}" if (side, name) == ("begin", "eqnarray") else ""
    return f"\\{side}{{{STAND_INS[name]}}}{columns}" if name in STAND_INS else found[0]


class _Renderer(IPythonRenderer):
    def block_code(self, code: str, info: str | None = None) -> str:
        return _highlighted(code, (info or "").strip().partition(" ")[0])

    def inline_math(self, body: str) -> str:
        if re.fullmatch(r"\d.*\s", body, re.S):  # two prices, as in "from $5 to $10"
            return escape(f"${body}$")
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")

    def task_list_item(self, text: str, checked: bool = False, **_: Any) -> str:
        return f"<li>{'☑' if checked else '☐'} {text}</li>"

    def _embed_image_or_attachment(self, src: str) -> str:
        return src  # links.py finds every picture, also those in HTML


_markdown = MarkdownWithMath(renderer=_Renderer(escape=False, exclude_anchor_links=True))
