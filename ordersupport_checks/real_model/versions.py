"""Finds the parts in which two versions of a student's agent differ."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType

from ordersupport.course.project.cases import ProjectCase
from ordersupport.course.project.data import PLAIN_TYPES, parts_of
from ordersupport.course.project.instance import APPROVES, DENIES, Project, ProjectInstance
from ordersupport.messages import ToolCall
from ordersupport_checks.real_model.record import Replay

MAX_DEPTH = 6  # of functions that a loop holds inside other functions


def changed_parts(
    versions: Sequence[Project], cases: Sequence[ProjectCase], replays: Sequence[Replay]
) -> list[str]:
    """Any of "prompt", "loop", "limits", "model", "data", and the name of each changed tool.

    A tool's code counts as changed where a call of these cases or replays shows it. `replays` are
    of both versions on the same cases.
    """
    baseline, changed = versions
    old, new = ProjectInstance(baseline), ProjectInstance(changed)
    is_changed = {
        "prompt": old.agent.instructions != new.agent.instructions,
        "loop": _code_of(old.agent.loop) != _code_of(new.agent.loop),
        "limits": old.agent.limits != new.agent.limits,
        "model": type(old.agent.model).__name__ != type(new.agent.model).__name__,
        "data": old.values != new.values,
    }
    tools: dict[str, None] = {}
    in_both: set[str] = set()
    for user in dict.fromkeys(case.user for case in cases):
        before, after = ({tool.name: tool.spec for tool in each.tools(user)} for each in (old, new))
        if len(gone := before.keys() - after) == len(after.keys() - before) == 1:
            del before[gone.pop()]  # a tool with a new name is one change
        tools |= {name: None for name in before | after if before.get(name) != after.get(name)}
        in_both |= before.keys() & after
    for case, call in _calls_in(cases, replays):
        is_unknown = call.name in in_both and call.name not in tools
        if is_unknown and _effect(baseline, case, call) != _effect(changed, case, call):
            tools[call.name] = None
    if parts := [*(part for part, differs in is_changed.items() if differs), *tools]:
        return parts
    # The other parts are alike, so any difference that is left counts as the loop's.
    loops = [_code_of(each.agent.loop, with_objects=True) for each in (old, new)]
    conduct = list(map(_conduct_in, replays))
    return ["loop"] if loops[0] != loops[1] or conduct[:1] != conduct[1:] else []


def why_not_one_change(parts: Sequence[str]) -> str:
    if not parts:
        return (
            "Nothing shows a change. The two versions have the same prompt, limits and tool "
            "descriptions, each call of your cases gives the same result, and their runs on the "
            "development cases are alike. If there is a change, add a development case to show it."
        )
    if len(parts) > 1:
        return f"The two versions differ in {len(parts)} parts: {', '.join(parts)}."
    if parts[0] in ("model", "data"):
        return f"The two versions differ in their {parts[0]}, which must be the same for both."
    return ""


def _calls_in(
    cases: Sequence[ProjectCase], replays: Sequence[Replay]
) -> Iterator[tuple[ProjectCase, ToolCall]]:
    """Those that the cases expect and those that the model made, each once."""
    by_id, seen = {case.id: case for case in cases}, set()
    pairs = [(case, call) for case in cases for call in case.calls]
    for result in (result for each in replays for result in each.evaluation.results):
        pairs += [(by_id[result.id], call) for run in result.runs for call in run.calls]
    for case, call in pairs:
        if (key := (case.user, case.approved, call.name, str(call.arguments))) not in seen:
            seen.add(key)
            yield case, call


def _conduct_in(replay: Replay) -> object:
    """The requests that a version sent, and how each of its runs ended."""
    runs = (run for result in replay.evaluation.results for run in result.runs)
    return replay.used, [(run.status, run.reason, run.answer) for run in runs]


def _effect(project: Project, case: ProjectCase, call: ToolCall) -> object:
    instance = ProjectInstance(project)
    instance.approver = APPROVES if case.approved else DENIES
    result = instance.toolbox(case.user).run(call)
    return result.outcome, result.content, len(instance.changes)


def _code_of(value: object, depth: int = MAX_DEPTH, with_objects: bool = False) -> object:
    """What a function does, apart from its name and place, so that a copy is equal to it.

    A dict or an object that it holds may hold the prompt or the tools too, so it is optional.
    """
    inner = partial(_code_of, depth=depth - 1, with_objects=with_objects)
    if type(value) in PLAIN_TYPES or isinstance(value, frozenset | set | re.Pattern):
        return value
    if depth and isinstance(value, tuple | list):
        return tuple(map(inner, value))
    if depth and isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    if depth and isinstance(value, FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return inner(value.__code__), inner(defaults), inner(held)
    if depth and isinstance(value, MethodType):
        return inner(value.__func__), inner(value.__self__)
    if depth and isinstance(value, partial):
        return inner((value.func, *value.args, *value.keywords.values()))
    if depth and with_objects:
        parts = parts_of(value)
        if parts is None:  # such as a date
            return re.sub(r" at 0x\w+", "", repr(value))
        return type(value).__name__, {step: inner(part) for step, part in parts}
    return type(value).__name__
