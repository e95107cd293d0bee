"""The notebooks and their prose, read for the tests in this folder."""

import re
from functools import cache
from types import SimpleNamespace

import nbformat
from markdown_it import MarkdownIt
from suggested_changes import versions_of

from ordersupport.storage.folders import COURSE_ROOT

NOTEBOOKS = COURSE_ROOT / "notebooks"
ALL = sorted(path.name for path in NOTEBOOKS.glob("*.ipynb"))
LESSONS = [name for name in ALL if name[:2].isdigit()]
MARKDOWN = MarkdownIt().enable("table")


@cache
def cells(name):
    return nbformat.read(NOTEBOOKS / name, as_version=4).cells


def prose(name):
    return "\n\n".join(cell.source for cell in cells(name) if cell.cell_type == "markdown")


def teaching_prose(name):
    """Without the table of contents, which names the terms of every lesson."""
    return re.sub(r"^## The map of the course$.*?(?=^## )", "", prose(name), flags=re.M | re.S)


def sections(name):
    """The text under each `##` heading, in order."""
    _, *parts = re.split(r"^## (.*)$", prose(name), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def list_items(text):
    return re.findall(r"^- (.*)$", text, flags=re.MULTILINE)


def inline_tokens(text):
    return [child for token in MARKDOWN.parse(text) for child in token.children or ()]


def links(text):
    """The target of each link and picture."""
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(text))
    return [target for target in targets if target]


def bold_terms(text):
    """What is in bold, in lower case. A quoted line in bold is a rule, not a term."""
    without_rules = re.sub(r"^>.*$", "", text, flags=re.MULTILINE)
    found = re.findall(r"<strong>(.*?)</strong>", MARKDOWN.render(without_rules))
    return [term.lower() for term in found]


def is_optional(cell):
    """Whether it needs what a browser lacks, so that no later cell may depend on it."""
    return any(tag.startswith("needs-") for tag in cell.metadata.get("tags", []))


def run_experiment(name):
    """The lesson's names after each version of its experiment, without the optional cells."""
    names, versions = {}, []
    for cell in cells(name):
        if "experiment" in cell.metadata.get("tags", []):
            for _, source in versions_of(cell.source):
                exec(source, names)
                versions.append(SimpleNamespace(**names))
        elif cell.cell_type == "code" and not is_optional(cell):
            exec(cell.source, names)
    return versions
