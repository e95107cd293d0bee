"""The lab's oral questions. Each quotes one of the student's runs, and asks about a change."""

import html
from collections.abc import Iterator

from ordersupport.course.lab.record import CaseRow, words
from ordersupport.course.oral import HandedIn, Oral
from ordersupport_checks._side_files import as_code
from ordersupport_checks.lab.evidence_reader import read_rows

# The table does not answer these, so the student has to think through their own loop.
FOLLOW_UPS = {
    "one_tool": [
        Oral(
            "Name the messages of the second request, in order. What if the first reply were left "
            "out?",
            "The question, the whole reply with its call, then the result under the call's id. "
            "Without the reply, the result answers no call, and a server may reject the request.",
        ),
        Oral(
            "Suppose that the first reply had also said “Here is your answer.” What would your "
            "loop do, and what does it look at to decide?",
            "It still runs the call. The stop reason and the calls decide, and never the words.",
        ),
    ],
    "several_tools": [
        Oral(
            "How does the model know which result belongs to which call? What if both calls had "
            "the same arguments?",
            "By the call's id, and not by the tool's name. Two equal calls still get two results.",
        ),
        Oral(
            "Suppose that the first tool had raised an exception. What happens to the second "
            "call, and how does the run end if the model then answers?",
            "The second still runs, and each gets a result. It ends `completed_with_errors`.",
        ),
    ],
    "tool_failure": [
        Oral(
            "What is the model told about the call that failed? How can the code that called your "
            "loop tell this run from a clean one?",
            "An error result under that call's id. The status is `completed_with_errors`.",
        ),
        Oral(
            "Suppose that the note had simply not existed. Would the run end in the same way? Why?",
            "No. `not_found` comes from a tool that works, so the run ends `completed`.",
        ),
    ],
    "output_limit": [
        Oral(
            "Suppose that a call in the cut-off reply looks complete. Should it run? What goes "
            "into the history for it?",
            "No: its arguments, or the plan, may be cut short. It gets a `not_run` result, so that "
            "the history stays valid.",
        ),
        Oral(
            "Suppose that the stop reason had been one that you have never seen. Which branch of "
            "your loop takes it, and what does the user get?",
            "Only a normal stop succeeds. It ends `unfinished`, `unknown_stop`, with no answer.",
        ),
    ],
    "turn_cap": [
        Oral(
            "Suppose that the model had answered on its last allowed turn. How does the run end? "
            "Show where the turns are counted.",
            "It completes. The cap counts model calls, and stops only a model that wants more.",
        ),
        Oral(
            "What should happen to a call that is asked for on the last allowed turn, and why?",
            "It gets `not_run`: no model call is left to read its result.",
        ),
    ],
}
SURPRISE = Oral(
    "Which is right, what you expected or what happened? How did you decide?",
    "They reason from the lab's rules, and do not just change the expectation.",
)


def questions(work: HandedIn) -> Iterator[Oral]:
    rows = list(read_rows(work.files.get("evidence.md", "")).values())
    work.random.shuffle(rows)
    for row in rows:
        expected = words(row.expected)
        if expected != words(row.observed)[: len(expected)]:
            yield _about(row, SURPRISE, f" You expected {_quoted(row.expected)}.")
            rows.remove(row)
            break
    for row in rows:
        if row.case in FOLLOW_UPS:
            yield _about(row, work.random.choice(FOLLOW_UPS[row.case]))


def _about(row: CaseRow, follow_up: Oral, more: str = "") -> Oral:
    trace = "" if row.trace_id in ("", "none") else f" (trace {_quoted(row.trace_id[:8])})"
    results = "" if row.results in ("", "none") else f"has the results {_quoted(row.results)}, and "
    facts = f"Your `{row.case}` case{trace} {results}ends {_quoted(row.observed)}.{more}"
    return Oral(f"{facts} {follow_up.question}", follow_up.listen_for)


def _quoted(cell: str) -> str:
    return as_code(html.unescape(cell))
