"""A project on a real model. The points are for the method and the report, never for the score."""

from functools import partial
from pathlib import Path

from ordersupport.course.exercise import Check, Exercise, Written
from ordersupport_checks.project import copying
from ordersupport_checks.real_model import method, report
from ordersupport_checks.real_model.record import LOG, RECORDING

CASES = ["development_cases", "held_out_cases"]
BASELINE = ["make_agent", "make_data", *CASES]
BOTH = ["make_changed_agent", *BASELINE]

check = partial(Check, cpu_seconds=10, steps=1_000_000)

EXERCISE = Exercise(
    "real_model",
    "Your assistant on a real model",
    [
        check(
            "cases",
            "Has development cases, and other cases that are held out",
            CASES,
            method.has_two_sets,
            unchecked="whether the cases are like real questions, and expect the right things",
        ),
        check(
            "baseline",
            "The recording replays the baseline on your code",
            BASELINE,
            method.replays_the_baseline,
            unchecked="that a real model wrote the recording. A forged or edited one replays too",
        ),
        check(
            "failures",
            "Each failure of the baseline has a note",
            ["failures", *BASELINE],
            report.notes_each_failure,
            unchecked="whether the notes are right. A person reads your account of the failures",
        ),
        check(
            "one_change",
            "Exactly one part changed, and was tried on the development cases",
            BOTH,
            method.changes_one_part,
            unchecked="how many ideas are in that part, and a change to code that no case reaches",
        ),
        check(
            "comparison",
            "The recording replays both versions on the held-out cases",
            BOTH,
            method.replays_the_comparison,
        ),
        check(
            "held_out",
            "The files show no use of the held-out cases before the comparison",
            BOTH,
            method.kept_them_out,
            points=2,
            unchecked="runs in the form or a deleted recording, and edits that change no request",
        ),
        check(
            "facts",
            "The report's model, change and counts agree with the replay",
            ["report", *BOTH],
            report.has_true_facts,
            points=2,
        ),
        check(
            "conclusion",
            "The report's conclusion follows from the held-out cases",
            ["report", *BOTH],
            report.has_a_true_conclusion,
        ),
    ],
    [Written(report.REPORT, "The failures, the change, the result and its limits", 5)],
    side_files=[report.REPORT, RECORDING, LOG],
    review=partial(copying.copied_parts, Path(__file__).with_name(copying.HASHES)),
)
