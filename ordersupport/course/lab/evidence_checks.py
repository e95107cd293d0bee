"""What code can tell of evidence.md before a person reads it."""

from ordersupport.course.exercise import Attempt, Failed, Mistake, NotAttempted
from ordersupport.course.lab.record import CASES, Row, has_logs, read_arrows, read_rows, words
from ordersupport.course.release import GENERATED
from ordersupport.course.result import Area, Stage
from ordersupport.messages import ERRORS
from ordersupport.storage.redaction import redact_keys

_AGAIN = "Then run `write_evidence` again."
_ANOTHER_PASS = {Area.EVIDENCE: Stage.ANOTHER_PASS}

HAPPY_PATH = Mistake(
    "happy_path_only",
    "Shows no run in which something went wrong",
    [f"Add a failing tool, a cut-off and a model that never stops asking. {_AGAIN}"],
    stages=_ANOTHER_PASS,
)
CASE_MISSING = Mistake(
    "case_missing",
    "Lacks one of the six cases",
    [f"The lab's table says what each case must show. {_AGAIN}"],
)
UNCLEAR = Mistake(
    "expected_not_observed",
    "Leaves expected and observed apart",
    [f"One of the two is wrong, the prediction or the loop. Find out which. {_AGAIN}"],
)
NO_DIAGRAM = Mistake(
    "no_diagram", "Has no state diagram", ["`write_evidence` draws it."], stages=_ANOTHER_PASS
)
DIAGRAM_DISAGREES = Mistake(
    "diagram_disagrees",
    "Has a diagram that does not agree with its traces",
    [f"Follow each row of the table through the diagram with a finger. {_AGAIN}"],
)
NO_LOGS = Mistake("no_logs", "Has no logs", ["`write_evidence` writes them."])
SECRET = Mistake(
    "secret_handed_in",
    "Hands in something that looks like a key",
    ["Take it out. If it is a real key, revoke it as well: it has been in a file."],
)


def six_cases(attempt: Attempt) -> None:
    rows = read_rows(_evidence(attempt))
    shown = [case for case in CASES if case in rows and _shows_its_case(rows[case])]
    if not set(shown) & set(CASES[3:]):
        raise Failed(HAPPY_PATH, "The table shows no tool failure, no cut-off and no turn cap.")
    for case in CASES:
        if case not in shown:
            lacks = "is a run in which that does not happen" if case in rows else "is missing"
            raise Failed(CASE_MISSING, f"The row for {case} {lacks}.")
    for row in rows.values():
        if not words(row.expected) or words(row.expected) != words(row.observed):
            expected = row.expected or "nothing"
            raise Failed(
                UNCLEAR, f"For {row.case}, you expected {expected} and saw {row.observed}."
            )


def diagram_agrees(attempt: Attempt) -> None:
    evidence = _evidence(attempt)
    arrows, rows = read_arrows(evidence), read_rows(evidence)
    if not arrows:
        raise Failed(NO_DIAGRAM, "evidence.md has no state diagram.")
    if not rows:
        raise Failed(HAPPY_PATH, "evidence.md has no trace table for the diagram to agree with.")
    for row in rows.values():
        for start, end, label in row.arrows():
            if (start, end, label) not in arrows:
                sentence = (
                    f"{row.case} goes from {start} to {end} on {label}. The diagram does not."
                )
                raise Failed(DIAGRAM_DISAGREES, sentence)


def clean_logs(attempt: Attempt) -> None:
    evidence = _evidence(attempt)
    for name, text in attempt.files.items():
        if redact_keys(text) != text:
            lines = enumerate(text.splitlines(), 1)
            number = next((n for n, line in lines if redact_keys(line) != line), 1)
            raise Failed(SECRET, f"Line {number} of {name} holds something that looks like a key.")
    if not has_logs(evidence):
        raise Failed(NO_LOGS, "evidence.md has no logs.")


def _evidence(attempt: Attempt) -> str:
    """The generated part where there is one, so that an older copy below it does not count."""
    text = attempt.files.get("evidence.md", "")
    block = GENERATED.search(text)
    text = block["body"] if block and block["body"].strip() else text
    if not (read_rows(text) or read_arrows(text)):
        raise NotAttempted("lab/evidence.md has no trace table yet: `write_evidence` writes it.")
    return text


def _shows_its_case(row: Row) -> bool:
    results = [] if words(row.results) in ([], ["none"]) else row.results.split(",")
    failed, answered = ERRORS & set(words(row.results)), "end_turn" in words(row.states)
    return bool(
        {
            "no_tool": answered and not results,
            "one_tool": answered and len(results) == 1 and not failed,
            "several_tools": answered and len(results) > 1,
            "tool_failure": failed,
            "output_limit": "output_limit" in words(row.states),
            "turn_cap": set(words(row.states)) == {"tool_use"}
            and "turn_cap" in words(row.observed),
        }[row.case]
    )
