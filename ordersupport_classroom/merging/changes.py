"""The list of a cell's old and new lines, which ends a note about a conflict."""

import re
from difflib import unified_diff

_START = "\n\nThe course removed the lines with `-`, and added those with `+`:\n\n```diff\n"
_LIST = re.compile(re.escape(_START) + r"(?:[-+].*\n)*```")


def list_changes(old: str, new: str) -> str:
    """In Markdown. Every line starts with a sign, so none can end the block."""
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]  # after its header
    changed = "".join(f"{line[0]} {line[1:]}\n" for line in lines if line[0] != "@")
    return changed and f"{_START}{changed}```"


def without_changes(text: str) -> str:
    """The grader may never have seen the old lines, and would take them for the student's."""
    return _LIST.sub("", text)
