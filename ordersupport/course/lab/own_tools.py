"""The student's invented notes and read-only tools, on either path."""

from collections.abc import Mapping

from ordersupport.course.exercise import Attempt, Failed, Mistake, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, Paper
from ordersupport.course.lab.record import words
from ordersupport.messages import Outcome, ToolCall
from ordersupport.tools import Tool, Toolbox

FEWEST_NOTES = 3
FEWEST_TOOLS = 2

TOO_LITTLE = Mistake(
    "too_few_notes_or_tools",
    "Has fewer than three notes or two tools",
    ["Notes are titles with their text. One tool is `read_note(title)`, and the other is yours."],
)
MISREADS_NOTE = Mistake(
    "misreads_note",
    "Does not answer from the notes, or say when there is no such note",
    ["Read from the `notes` that you are given. A “no” is `ToolAnswer(words, Outcome.NOT_FOUND)`."],
    "02_single_tool",
)
CHANGES_NOTES = Mistake(
    "changes_notes",
    "Has a tool that changes the notes",
    ["Look for `pop`, `del` or an assignment to `notes[...]`."],
)


def built_tools(attempt: Attempt) -> None:
    codes = attempt.random.sample(range(1000, 9999), FEWEST_NOTES)
    original = {f"Topic {code}": f"The experiment took {code * 7} days." for code in codes}
    notes = dict(original)
    made = attempt["make_study_tools"](notes)
    toolbox = Toolbox(each if isinstance(each, Tool) else Tool(each) for each in made)
    _count(attempt["study_notes"], toolbox.tools)
    parameters = toolbox.tools["read_note"].spec.parameters
    if "title" not in parameters["properties"]:
        raise Failed(MISREADS_NOTE, "The parameter of `read_note` should be called `title`.")
    for title, text in original.items():
        result = toolbox.execute(ToolCall("call_1", "read_note", {"title": title}))
        if result.outcome != Outcome.OK or text not in result.content:
            raise Failed(MISREADS_NOTE, f"read_note({title!r}) gave “{result.content}”")
    outcome = toolbox.run(ToolCall("call_2", "read_note", {"title": "Nothing"})).outcome
    _expect_not_found(outcome)
    for spec in toolbox.specs:
        arguments = dict.fromkeys(spec.parameters["properties"], next(iter(original)))
        toolbox.run(ToolCall("call_3", spec.name, arguments))
        if notes != original:
            raise Failed(CHANGES_NOTES, f"After {spec.name} had run, the notes had changed.")


def described_tools(paper: Paper) -> None:
    if is_blank([paper.notes, paper.tools, paper.missing_note]):
        raise NotAttempted(f"Write `study_notes` and `make_study_tools`, or fill in lab/{PAPER}.")
    _count(paper.notes, {name: text for name, text in paper.tools.items() if text.strip()})
    _expect_not_found("_".join(words(paper.missing_note)) or "nothing")


def _count(notes: object, tools: Mapping[str, object]) -> None:
    texts = notes.values() if isinstance(notes, Mapping) else ()
    written = {text for text in texts if isinstance(text, str) and not is_blank(text)}
    if len(written) < FEWEST_NOTES:
        raise Failed(TOO_LITTLE, f"The notes with a title and a text come to {len(written)}.")
    if len(tools) < FEWEST_TOOLS or "read_note" not in tools:
        raise Failed(TOO_LITTLE, f"The tools are: {', '.join(tools) or 'none'}.")


def _expect_not_found(outcome: str) -> None:
    if outcome != Outcome.NOT_FOUND:
        sentence = f"For a missing note, the outcome should be not_found, not {outcome}."
        raise Failed(MISREADS_NOTE, sentence)
