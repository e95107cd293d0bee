"""Named mistakes: a title that says what a run did, and hints that say why it matters.

The TOML files in this folder hold those that the engine names, and each exercise's own are beside
its checks. A check observes what code does, and different code can do the same. So a hint never
says what the code contains, lacks or should be.
"""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from types import FrameType

from ordersupport.course.exercise import Failed, Mistake
from ordersupport.course.lines import position_of
from ordersupport.course.result import Area, Stage
from ordersupport.course.state import with_inner_code
from ordersupport.course.watchdog import Stop

NAMED: dict[str, Mistake] = {}


def add_mistakes(folder: Path) -> None:
    """Make the mistakes in every TOML file under `folder` known by name."""
    for path in sorted(folder.rglob("*.toml")):
        for name, entry in tomllib.loads(path.read_text(encoding="utf-8")).items():
            hints = [entry[step] for step in ("look", "idea") if step in entry]
            stages = {Area[area]: Stage[stage] for area, stage in entry.get("stages", {}).items()}
            NAMED[name] = Mistake(name, entry["title"], hints, entry.get("lesson", ""), stages)


add_mistakes(Path(__file__).parent)

# For a difference that no named mistake explains. It has no hints, because they would be guesses.
DIFFERS = Mistake("differs", "Differs from what the task describes")


def fault(
    name: str, sentence: str, cause: BaseException | None = None, *, about: object = None
) -> Failed:
    """A failure with a named mistake, or none for "". The line of `cause` is shown with it."""
    failed = Failed(NAMED[name] if name else DIFFERS, sentence)
    failed.__cause__, failed.about = cause, about
    return failed


def fault_of(error: BaseException) -> Failed:
    """The failure that an exception from an answer stands for."""
    if isinstance(error, Failed):
        return error
    if isinstance(error, Stop):
        return fault("never_ends", "It did not return, so it was stopped.", error)
    # The package wraps a gate's exception in one that is safe to show to a model.
    if (cause := error.__cause__) and position_of(cause) and not position_of(error):
        return fault_of(cause)
    raised = f"{type(error).__name__}: {error}".removesuffix(": ")
    if not (position := position_of(error)):
        return fault("crashed", f"Using your answer raised {raised}", error)
    if isinstance(error, NotImplementedError):
        return fault("unfinished_code", "This case reached `raise NotImplementedError`.", error)
    frame, name = position[0], "".join(re.findall(r"'(\w+)'", raised)[:1])
    if isinstance(error, UnboundLocalError) and _is_outer_variable(name, frame):
        inner = frame.f_code.co_name
        why = (
            f"`{inner}` assigns to `{name}`, so there it is a new variable, and not the outer one."
        )
        return fault("assigns_outer_name", f"It raised UnboundLocalError. {why}", error)
    return fault("crashed", f"It raised {raised}{_nearest_name(error, frame)}", error)


def _nearest_name(error: BaseException, frame: FrameType) -> str:
    if not (isinstance(error, AttributeError | NameError) and error.name):
        return ""
    is_attribute = isinstance(error, AttributeError)
    known = (
        dir(getattr(error, "obj", None)) if is_attribute else [*frame.f_locals, *frame.f_globals]
    )
    close = get_close_matches(error.name, [each for each in known if each[:1] != "_"], 1, 0.7)
    return f". The nearest name that exists is `{close[0]}`." if close else ""


def _is_outer_variable(name: str, frame: FrameType) -> bool:
    """Whether a function around this frame's has a variable of this name."""
    inner = frame.f_code.co_qualname
    outermost = getattr(frame.f_globals.get(inner.partition(".")[0]), "__code__", None)
    return any(
        inner.startswith(f"{code.co_qualname}.") and name in code.co_varnames + code.co_cellvars
        for code in (with_inner_code(outermost) if outermost else ())
    )
