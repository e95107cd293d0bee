"""The paper path. Each wrong paper is the worked one with one mistake edited in."""

import json
import re

import pytest
from notebook_answers import not_passed, results_of
from sample_loops import edited

from ordersupport.course.lab.evidence import write_evidence
from ordersupport.course.lab.paper import PAPER, read_paper
from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Area, Stage, Verdict
from ordersupport.course.rubric import rubric
from ordersupport.course.runner import run_check
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_checks.lab.paper_reader import STATES
from ordersupport_classroom.release import without_markers

WORKED = without_markers((COURSE_ROOT / "solutions/lab" / PAPER).read_text(encoding="utf-8"))
LAB = load_exercise("lab")
TWO_RESULTS = '"tool call_1 not_found",\n    "tool call_2 ok"'


@pytest.fixture
def judged(tmp_path):
    def judge(text, encoding="utf-8"):
        (tmp_path / PAPER).parent.mkdir(exist_ok=True)
        (tmp_path / PAPER).write_bytes(text.encode(encoding))
        write_evidence(folder=tmp_path)
        return results_of("lab", {}, folder=tmp_path)

    return judge


def leads_to(end, *labels):
    return [
        t
        for x in labels
        for t in (f'{x} = "ask_model -> unfinished"', f'{x} = "ask_model -> {end}"')
    ]


def test_the_worked_paper_gets_full_marks_with_no_code(judged, tmp_path):
    (tmp_path / "evidence.md").write_text("The last three end differently.")
    results = judged(WORKED)
    assert not_passed(results) == {}
    assert [each.stage for each in rubric([*results.values()])] == [Stage.DEMONSTRATED] * 4


SPELLINGS = {
    "Windows line ends and a byte order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": lambda text: text.upper(),
    "single quotes": lambda text: text.replace("'", "").replace('"', "'"),
    "another arrow": lambda text: text.replace("->", "→"),
    "arrows that point left": lambda text: re.sub(r'"(\w+) -> (\w+)"', r'"\2 <- \1"', text),
    "a reason in brackets": lambda text: text.replace(
        "unfinished turn_cap", "Unfinished (turn cap)"
    ),
    "spaces in names": lambda text: edited(
        text,
        "completed_with_errors",
        "completed with errors",
        "not_run",
        "not run",
        "call_",
        "call ",
    ),
    "pasted no-break spaces": lambda text: text.replace(" = ", "\xa0=\xa0"),
    "hyphens in keys": lambda text: text.replace("cases.no_tool", "cases.No-Tool"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_paper_may_be_spelt_as_people_do(spelling, judged):
    assert not_passed(judged(SPELLINGS[spelling](WORKED))) == {}


# The check, the mistake, the area and stage that it lands on, and the edits.
# fmt: off
WRONG = [
    ("abnormal", "odd_stop_succeeds", Area.STATE, Stage.PARTLY, *leads_to("completed", "refusal")),
    ("abnormal", "any_reply_succeeds", Area.STATE, Stage.ANOTHER_PASS,
     *leads_to("completed", "output_limit", "refusal", "unknown_stop", "missing_call")),
    ("cap", "cap_succeeds", Area.SAFETY, Stage.PARTLY, *leads_to("completed", "turn_cap")),
    ("hollow", "wrong_status", Area.STATE, Stage.PARTLY, *leads_to("error", "empty_reply")),
    ("several_calls", "swapped_results", Area.TOOLS, Stage.ANOTHER_PASS,
     TWO_RESULTS, '"tool call_1 ok", "tool call_2 not_found"'),
    ("several_calls", "no_result", Area.TOOLS, Stage.ANOTHER_PASS, TWO_RESULTS, '"tool call_2 ok"'),
    ("several_calls", "wrong_content", Area.TOOLS, Stage.PARTLY, "1 not_found", "1 failed"),
    ("every_call", "paper_outcome", Area.TOOLS, Stage.PARTLY, "1 failed", "1 timeout"),
    ("failure", "failure_unmarked", Area.SAFETY, Stage.ANOTHER_PASS, "1 failed", "1 ok"),
    ("one_call", "changes_reply", Area.TOOLS, Stage.PARTLY,
     '["assistant text call_1", "tool call_1 ok"', '["assistant call_1", "tool call_1 ok"'),
    ("one_call", "wrong_id", Area.TOOLS, Stage.ANOTHER_PASS,
     '"tool call_1 ok", "a', '"tool ok", "a'),
    ("every_call", "failure_vanishes", Area.TOOLS, Stage.ANOTHER_PASS, '"tool call_1 failed",', ""),
    ("every_call", "left_dangling", Area.TOOLS, Stage.PARTLY, ', "tool call_1 not_run"', ""),
    ("failure", "errors_forgotten", Area.SAFETY, Stage.PARTLY,
     'ending = "completed_with_errors"', 'ending = "completed"'),
    ("cut_off", "runs_abnormal_calls", Area.SAFETY, Stage.PARTLY, "call_1 not_run", "call_1 ok"),
    ("cut_off", "cut_off_succeeds", Area.SAFETY, Stage.ANOTHER_PASS,
     'ending = "unfinished output_limit"', 'ending = "completed"'),
    ("cap", "runs_past_limit", Area.SAFETY, Stage.PARTLY, "call_3 not_run", "call_3 ok"),
    ("cap", "cap_too_late", Area.SAFETY, Stage.PARTLY,
     '"run_tools", "turn_cap"]', '"run_tools", "run_tools", "turn_cap"]'),
    ("cap", "cap_succeeds", Area.SAFETY, Stage.PARTLY, '"turn_cap"]', '"answer"]'),
    ("cap", "paper_branches", Area.SAFETY, Stage.PARTLY, '"turn_cap"]', '"turn_cap", "answer"]'),
    ("six_cases", "expected_not_observed", Area.EVIDENCE, Stage.PARTLY,
     'expected = "completed_with_errors"', 'expected = "error"'),
    ("diagram", "diagram_disagrees", Area.EVIDENCE, Stage.PARTLY, *leads_to("error", "turn_cap")),
]
# fmt: on


@pytest.mark.parametrize("case", WRONG, ids=lambda case: case[1])
def test_a_wrong_paper_is_told_its_mistake_and_lands_on_its_stage(case, judged):
    check, mistake, area, stage, *edits = case
    results = judged(edited(WORKED, *edits))
    assert results[check].mistake == mistake
    assert {each.area: each.stage for each in rubric([*results.values()])}[area] == stage


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('missing_note = "not_found"', "missing_note = “not_found”", "curly quote"),
        ('["answer"]', '"answer"', "cases.no_tool.branches"),
        ('history = ["assistant text"]', 'histroy = ["assistant text"]', "histroy: no such name"),
        ("[cases.no_tool]", "[cases.no_tools]", "has a case no_tools"),
        ("version = 1", "version = 2\nnew_key = 1", "Upgrade ordersupport"),
        ('["answer"]', "[" * 5000, "cannot be read"),
        ('ending = "completed"', 'ending = "fine"', "an ending that names a status"),
        ('call_1", "tool call_1 ok"', 'call_1" "tool call_1 ok"', "needs a comma"),
        ('call_1", "tool call_1 ok"', 'call_1 tool call_1 ok"', "holds two messages"),
        ('"tool call_1 ok"', '"tool call_1"', "has no outcome"),
        ('"tool call_1 ok"', '"tool call_1 failed ok"', "one outcome"),
        ('ask_model -> completed"', 'ask_model -> run_tools -> completed"', "has one arrow"),
        ('ask_model -> completed"', 'ask_model -> done"', "The states are"),
    ],
    ids=lambda value: value[:20],
)
def test_a_paper_that_cannot_be_read_says_why(old, new, cause, judged):
    result = judged(edited(WORKED, old, new))["answers"]
    assert (result.mistake, cause in result.sentence) == ("unreadable_paper", True)


def test_a_paper_in_utf16_is_read(judged):
    assert not_passed(judged(WORKED, "utf-16")) == {}


def test_a_paper_in_a_code_page_keeps_its_words_and_the_guess_is_told(judged, tmp_path, caplog):
    judged(edited(WORKED, 'expected = "completed"', 'expected = "complété"'), "windows-1252")
    assert "complété" in (tmp_path / "evidence.md").read_text(encoding="utf-8")
    assert "paper.toml is not UTF-8" in caplog.text


def test_an_unreadable_paper_demonstrates_nothing(judged):
    stages = [each.stage for each in rubric([*judged("not TOML").values()])]
    assert stages == [*[Stage.ANOTHER_PASS] * 3, None]


@pytest.mark.parametrize(
    ("check", "mistake", "old", "new"),
    [
        ("one_call", "drops_calls", '["assistant text call_1", "tool', '["assistant text", "tool'),
        ("one_call", "drops_reply", '["assistant text call_1", "tool', '["tool'),
        ("one_call", "forgets_last_reply", 'ok", "assistant text"]', 'ok"]'),
        ("one_call", "stray_message", '["assistant text"]', '["assistant text", "user"]'),
        ("several_calls", "out_of_order", TWO_RESULTS, '"tool call_2 ok", "tool call_1 not_found"'),
        ("answers", "false_alarm", 'ending = "completed"', 'ending = "completed_with_errors"'),
        ("failure", "hides_model_error", "ask_model -> error", "ask_model -> completed"),
    ],
)
def test_a_mistake_on_paper_has_the_name_that_it_has_in_code(check, mistake, old, new, judged):
    assert judged(edited(WORKED, old, new))[check].mistake == mistake


def test_half_a_paper_earns_what_is_there_and_names_what_is_missing(judged):
    results = judged(WORKED.partition("[cases.turn_cap]")[0])
    assert results["one_call"].passed
    assert results["cap"].verdict == Verdict.NOT_ATTEMPTED
    assert "turn_cap" in results["cap"].sentence
    assert results["six_cases"].mistake == "case_missing"


def with_case(case, **fields):
    before, heading, after = WORKED.partition(f"[cases.{case}]")
    for name, value in fields.items():
        line = f"{name} = {json.dumps(value)}"
        after = re.sub(rf'^{name} = (\[[^]]*\]|".*")', line, after, count=1, flags=re.M)
    return before + heading + after


def ends(ending):
    return {"expected": ending, "ending": ending}


REFUSED = ends("unfinished refusal") | {"branches": ["run_tools", "refusal"]}
TWO_TURNS = ["assistant text call_1", "tool call_1 ok", "assistant text call_2", "tool call_2 ok"]


@pytest.mark.parametrize(
    ("case", "fields"),
    [
        ("several_tools", ends("completed_with_errors")),
        ("several_tools", REFUSED),
        ("one_tool", REFUSED),
        ("one_tool", ends("unfinished")),
        ("one_tool", {"branches": ["run_tools", "run_tools"]}),
        ("one_tool", {"history": TWO_TURNS[:2]}),
        ("tool_failure", ends("completed")),
        ("output_limit", {"history": ["assistant text"]}),
        ("no_tool", {"history": ["assistant"]}),
        ("turn_cap", {"history": TWO_TURNS}),
    ],
)
def test_a_wrong_trace_is_blamed_on_its_case_in_the_papers_terms(case, fields, judged):
    results = judged(with_case(case, **fields))
    first = next(each for each in results.values() if not each.passed)
    assert first.sentence.startswith(f"In {case}, ")
    assert not re.search(r"reply\.\w|completed\(|toolbox", " ".join(first.hints))
    assert results["diagram"].passed


def test_evidence_from_an_earlier_paper_is_noticed(judged, tmp_path):
    judged(WORKED)
    (tmp_path / PAPER).write_text(with_case("one_tool", **REFUSED), encoding="utf-8")
    assert results_of("lab", {}, folder=tmp_path)["six_cases"].mistake == "stale_evidence"


@pytest.mark.parametrize(
    ("mistake", "edits"),
    [
        ("unreadable_paper", ['["answer"]', "[answer]"]),
        ("unreadable_paper", ['ask_model -> completed"', 'ask_model -> completed -> error"']),
        ("stale_evidence", leads_to("error", "turn_cap")),
    ],
)
def test_the_diagram_of_an_earlier_paper_does_not_pass(mistake, edits, judged, tmp_path):
    judged(WORKED)
    (tmp_path / PAPER).write_text(edited(WORKED, *edits), encoding="utf-8")
    assert results_of("lab", {}, folder=tmp_path)["diagram"].mistake == mistake


def test_a_diagram_with_no_right_case_to_agree_with_does_not_pass(judged):
    paper = re.sub(r"^branches = .*", 'branches = ["refusal"]', WORKED, flags=re.M)
    assert judged(paper)["diagram"].verdict == Verdict.NOT_ATTEMPTED


@pytest.mark.parametrize(
    ("case", "check"),
    [
        ("no_tool", "answers"),
        ("one_tool", "answers"),
        ("several_tools", "several_calls"),
        ("tool_failure", "failure"),
        ("output_limit", "cut_off"),
        ("turn_cap", "cap"),
    ],
)
def test_wrong_branches_fail_only_the_check_of_their_case(case, check):
    right = read_paper(WORKED).cases[case].branches
    for branches in (["run_tools", *right], [*right[:-1], "model_error"], right[1:] or ["refusal"]):
        failures = failures_of(with_case(case, branches=branches))
        assert [each.check for each in failures] == [check], branches


def failures_of(paper):
    checks = (each for each in LAB.checks if each.area not in (None, Area.EVIDENCE))
    results = (run_check(LAB, each, {}, files={PAPER: paper}) for each in checks)
    return (each for each in results if not each.passed)


def changed_papers():
    """The worked paper with one word of one answer removed, doubled or replaced, or one arrow."""
    start = WORKED.index("\n[diagram]")
    for line in re.finditer(r"^(?!#|expected)(.*)$", WORKED[start:], re.M):
        for quoted in re.finditer(r'"([^"]+)"', line[0]):
            at, parts = start + line.start() + quoted.start(1), quoted[1].split()
            changes = [f"{parts[0]} <- {parts[2]}"] if "->" in parts else []
            for index, word in enumerate(parts):
                others = STATES if word in STATES else ("", "call_2", "refusal", "ok", "not_run")
                others = (other for other in others if other != word and word != "->")
                changes += [" ".join([*parts[:index], e, *parts[index + 1 :]]) for e in others]
            for change in changes:
                yield change, WORKED[:at] + change + WORKED[at + len(quoted[1]) :]


@pytest.mark.slow
def test_every_word_and_arrow_counts():
    papers = list(changed_papers())[::3]
    assert len(papers) > 100
    assert [change for change, paper in papers if not any(failures_of(paper))] == []


def test_feedback_on_paper_does_not_hold_the_answer():
    junk = re.sub(r'"\w+ -> \w+"', '"error -> error"', WORKED)
    junk = re.sub(r"^history = \[[^]]*\]", 'history = ["assistant"]', junk, flags=re.M)
    failures = list(failures_of(junk))
    assert len(failures) >= 8
    for result in failures:
        assert not (result.expected or result.observed or result.lines)
        assert not re.search(r"call_\d|unfinished|completed|ask_model", result.sentence)
