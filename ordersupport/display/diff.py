"""What changed between two versions of a loop."""

import difflib
import inspect
import textwrap
from collections.abc import Callable

from ordersupport.display import wording
from ordersupport.display.view import View, render


def loop_diff(old: Callable[..., object], new: Callable[..., object]) -> View:
    """The whole of `new`, with the lines that it adds to `old` and those that it drops."""
    before, after = _source_lines(old), _source_lines(new)
    # Checkpoints differ in name, which is not a change to the loop.
    before = [line.replace(f"def {old.__name__}(", f"def {new.__name__}(") for line in before]
    # The opening that they share is set aside, or it could be matched with a later copy of itself.
    lines: list[tuple[str, str]] = []
    while before and after and before[0] == after[0]:
        lines.append((" ", after[0]))
        before, after = before[1:], after[1:]
    matcher = difflib.SequenceMatcher(
        None, [line.strip() for line in before], [line.strip() for line in after], autojunk=False
    )
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        dropped, kept = before[old_start:old_end], after[new_start:new_end]
        if change == "equal":
            lines += [(" " if a == b else "~", b) for a, b in zip(dropped, kept, strict=True)]
        else:
            lines += [("-", line) for line in dropped] + [("+", line) for line in kept]
    signs = [sign for sign, _ in lines]
    renamed = old.__name__ != new.__name__
    subject = f"From {old.__name__} to {new.__name__}" if renamed else f"In {new.__name__}"
    added = wording.counted(signs.count("+"), "line")
    summary = f"{subject}: {added} added (+), {signs.count('-')} removed (-)"
    summary += f", {signs.count('~')} only indented differently (~)." if "~" in signs else "."
    text = "\n".join([summary, *(f"{sign} {line}".rstrip() for sign, line in lines)])
    return View(render("diff", summary=summary, lines=lines), text)


def _source_lines(function: Callable[..., object]) -> list[str]:
    try:
        return textwrap.dedent(inspect.getsource(function)).splitlines()
    except (OSError, TypeError):
        raise ValueError(
            f"Python kept no source for {function!r}. Define it with def, in a cell or a file."
        ) from None
