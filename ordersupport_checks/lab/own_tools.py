"""Checks the student's invented notes and read-only tools, in code or on paper."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.exercise import Attempt, Failed, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, Paper
from ordersupport.course.lab.record import words
from ordersupport.course.lines import RETURN, Recording
from ordersupport.course.mistakes import fault
from ordersupport.messages import ERRORS, Outcome
from ordersupport.tools import Tool, Toolbox, ToolError
from ordersupport_checks._values import run_tool

FEWEST_NOTES = 3
FEWEST_TOOLS = 2


def built_tools(attempt: Attempt) -> None:
    codes = attempt.random.sample(range(1000, 9999), FEWEST_NOTES)
    original = {f"Topic {code}": f"The experiment took {code * 7} days." for code in codes}
    original |= {title: f"It is about\n{title}" for title in untidy.TEXTS[3:7]}
    notes = dict(original)
    made = attempt["make_study_tools"](notes)
    if not isinstance(made, list | tuple):
        raise fault("", f"`make_study_tools` returned {made!r}, which is not a list.")
    tools = Toolbox(made).tools
    _require_enough(attempt["study_notes"], tools)
    if "title" not in tools["read_note"].spec.parameters["properties"]:
        raise fault("misreads_note", "The parameter of `read_note` should be called `title`.")
    for title in (*original, "Nothing", "Topic 1"):
        result = run_tool(tools["read_note"], {"title": title})
        wanted = Outcome.OK if title in original else Outcome.NOT_FOUND
        text = original.get(title, "")
        forms = (text, *(json.dumps(text, ensure_ascii=each)[1:-1] for each in (True, False)))
        if result.outcome != wanted or not any(form in result.content for form in forms):
            should = f"“{text}”" if text else wanted
            gave = f"{result.outcome}: “{result.content}”"
            sentence = f"read_note({title!r}) should give {should}, but gave {gave}"
            failed = fault("misreads_note", sentence, about=RETURN)
            raise _located(failed, attempt, tools["read_note"], {"title": title})
    # read_note is first, because it has already run and may have changed the notes.
    for tool in sorted(tools.values(), key=lambda tool: tool.name != "read_note"):
        _try_tool(tool, next(iter(original)))
        if list(notes.items()) != list(original.items()):
            raise fault("changes_notes", f"After {tool.name} had run, the notes had changed.")
    _require_the_parameter(attempt, original)


def _require_the_parameter(attempt: Attempt, notes: dict[str, str]) -> None:
    """A tool reads `study_notes` if it shows one of those only while that dictionary has it."""
    own = attempt["study_notes"]
    texts = [str(each) for pair in own.items() for each in pair if each]

    def new_tools() -> dict[str, Tool]:
        return Toolbox(attempt["make_study_tools"](dict(notes))).tools

    for name, tool in new_tools().items() if isinstance(own, dict) else ():
        for arguments in _likely_arguments(tool.spec.parameters, texts[0]):
            content = _content(tool, arguments)
            if shown := [each for each in texts if each in content]:
                own.clear()
                own.update(notes)
                content = _content(new_tools()[name], arguments)
                attempt.state.restore()
                if lost := [each for each in shown if each not in content]:
                    sentence = f"{name} showed “{lost[0]}”, from `study_notes` and not `notes`."
                    failed = fault("reads_own_notes", sentence, about=RETURN)
                    raise _located(failed, attempt, tool, arguments)


def _content(tool: Tool, arguments: dict[str, Any]) -> str:
    with suppress(Exception):  # not all of the likely arguments suit every tool
        return run_tool(tool, arguments).content
    return ""


def _located(failed: Failed, attempt: Attempt, tool: Tool, arguments: dict[str, Any]) -> Failed:
    recording = Recording()
    with recording.made_by(attempt.watchdog):
        _content(tool, arguments)
    return failed.located(recording)


def _try_tool(tool: Tool, title: str) -> None:
    """What the tool does is the student's choice. It must work for some likely arguments."""
    failures: list[tuple[object, Exception | None]] = []
    tries = list(_likely_arguments(tool.spec.parameters, title))
    for arguments in tries:
        try:
            if run_tool(tool, arguments).outcome in ERRORS:
                failures.append((arguments, None))
        except Exception as error:
            if not (isinstance(error, ToolError) and error.outcome != Outcome.FAILED):
                failures.append((arguments, error))
    if len(failures) == len(tries):
        first, cause = failures[0]
        how = f"raised {type(cause).__name__}: {cause}" if cause else "failed"
        raise fault("tool_never_works", f"With {first}, {tool.name} {how}", cause)


def _likely_arguments(schema: dict[str, Any], title: str) -> Iterator[dict[str, Any]]:
    for text, number in ((title, 1), ("experiment", 0), ("1", 2), ("2027-01-01", 10)):
        by_type = {"integer": number, "number": number, "boolean": bool(number), "array": [text]}
        yield {
            name: each["enum"][0] if "enum" in each else by_type.get(str(each.get("type")), text)
            for name, each in schema["properties"].items()
        }


def described_tools(paper: Paper) -> None:
    if is_blank([paper.notes, paper.tools, paper.missing_note]):
        raise NotAttempted(f"Write `study_notes` and `make_study_tools`, or fill in lab/{PAPER}.")
    _require_enough(paper.notes, [name for name, text in paper.tools.items() if text.strip()])
    if words(paper.missing_note) != [Outcome.NOT_FOUND]:
        raise fault("paper_outcome", f"`missing_note` cannot be “{paper.missing_note}”.")


def _require_enough(notes: object, tools: Collection[str]) -> None:
    texts = notes.values() if isinstance(notes, Mapping) else ()
    written = {text for text in texts if isinstance(text, str) and not is_blank(text)}
    if len(written) < FEWEST_NOTES:
        raise fault("too_few_notes", f"Only {len(written)} of the notes have a text of their own.")
    if len(tools) < FEWEST_TOOLS or "read_note" not in tools:
        raise fault("too_few_tools", f"The tools are: {', '.join(tools) or 'none'}.")
