"""Reads the table, the diagram and the logs back from evidence.md, which may have been edited."""

import re

from ordersupport.course.lab.record import CASES, HEADINGS, CaseRow, Transition, words


def read_rows(markdown: str) -> dict[str, CaseRow]:
    """The first row for each case."""
    rows: dict[str, CaseRow] = {}
    for line in markdown.splitlines():
        cells = [cell.strip() for cell in line.strip().removeprefix("|").split("|")]
        case = "_".join(words(cells[0]))
        if case in CASES and len(cells) >= len(HEADINGS):
            rows.setdefault(case, CaseRow(case, *cells[1 : len(HEADINGS)]))
    return rows


def read_diagram(markdown: str) -> list[Transition]:
    found = re.findall(r"^[ \t]*(\w+) *--> *(\w+) *:(.*)", markdown.lower(), re.M)
    return [Transition(start, end, label) for start, end, text in found for label in words(text)]


def has_logs(markdown: str) -> bool:
    return bool(re.search(r"^#+ Logs\s+```\w*\s+[^`\s]", markdown, re.M | re.I))
