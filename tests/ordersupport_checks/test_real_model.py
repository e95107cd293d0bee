"""The exercise on a real model, with a mock server in the model's place."""

import json
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path

import httpx
import pytest
from test_project_checks import SCHOOL, project

from ordersupport import Limits, ScriptedModel, says, with_guard
from ordersupport.course.experiments import NotRecorded
from ordersupport.course.handin import read_side_files
from ordersupport.course.project.instance import Project
from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Verdict
from ordersupport.course.runner import run_check
from ordersupport.loop import tool_loop
from ordersupport.providers import builtin
from ordersupport_checks.real_model.experiment import Experiment
from ordersupport_checks.real_model.record import LOG, RECORDING
from ordersupport_checks.real_model.versions import changed_parts

EXERCISE = load_exercise("real_model")
FIXED_IDS = ("uuid.uuid4().hex", "1")
OWN = project(SCHOOL, *FIXED_IDS)
make_data, make_agent = OWN["make_data"], OWN["make_agent"]


def case(name):
    expect = {"toolCalls": [{"name": "my_account"}], "answerMentions": ["scales"]}
    return {"id": name, "user": "p-1", "input": f"What does my {name} say?", "expect": expect}


DEVELOPMENT = [case(name) for name in ("report", "account", "teacher", "file", "record")]
HELD_OUT = [case(name) for name in ("page", "card", "letter", "review", "note", "sheet")]


def changed_with(**changes):
    return lambda *given: make_agent(*given).replace(**changes)


make_changed_agent = changed_with(instructions="Always look.")


class Server:
    """It uses a tool if the question names a report or a page, or if the prompt tells it to."""

    def __init__(self, fails_after=None):
        self.calls, self.fails_after = 0, fails_after

    def __call__(self, request):
        if self.calls == self.fails_after:
            return httpx.Response(401, json={"error": {"message": "The key has expired."}})
        self.calls += 1
        system, *_, last = json.loads(request.read())["messages"]
        message, words = {"content": last["content"]}, system["content"] + last["content"]
        if last["role"] == "user" and any(e in words for e in ("Always", "report", "page", "Book")):
            function = {"name": "my_account", "arguments": "{}"}
            message = {"tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        stop = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"message": {"role": "assistant", **message}, "finish_reason": stop}
        return httpx.Response(200, json={"choices": [choice]})


def experiment(folder, server=None, development=DEVELOPMENT, held_out=HELD_OUT, **options):
    where = {"model": "mock", "base_url": "http://mock.localhost/v1", "folder": folder}
    transport = httpx.MockTransport(server or Server())
    return Experiment(
        make_data, development, held_out, "openai", transport=transport, **where, **options
    )


def carry_out(done, changed=make_changed_agent):
    done.run(make_agent), done.run(changed)
    return done.compare_on_held_out(make_agent, changed)


REPORT = {
    "model": "mock",
    "changed": "prompt",
    "development": {"baseline": 1, "changed": 5},
    "held_out": {"baseline": 1, "changed": 6},
    "fixed": ["sheet", "card", "letter", "review", "note"],
    "regressions": [],
    "comparisons": 1,
    "conclusion": "no clear difference",
}
ANSWERS = {
    "make_data": make_data,
    "make_agent": make_agent,
    "make_changed_agent": make_changed_agent,
    "development_cases": DEVELOPMENT,
    "held_out_cases": HELD_OUT,
    "failures": {each["id"]: "It answered without any lookup." for each in DEVELOPMENT[1:]},
    "report": REPORT,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real_model")
    carry_out(experiment(folder, max_output_tokens=99))
    return read_side_files(EXERCISE, folder)


@pytest.fixture
def folder(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def result_of(check_id, files, shared=None, **answers):
    [check] = [each for each in EXERCISE.checks if each.id == check_id]
    return run_check(EXERCISE, check, ANSWERS | answers, files=files, shared=shared)


def lost(files, **answers):
    shared = {}  # as `check` shares the replays; every other test runs one check alone
    results = (result_of(each.id, files, shared, **answers) for each in EXERCISE.checks)
    return {each.check: each.sentence for each in results if not each.passed}


def test_a_sound_method_and_a_true_report_earn_every_point(files):
    assert (lost(files), EXERCISE.max_points) == ({}, 10)


@pytest.mark.slow
def test_a_change_that_only_does_harm_earns_every_point_too(tmp_path):
    blocks = changed_with(loop=with_guard(lambda answer, messages: "No."))
    carry_out(experiment(tmp_path), blocks)
    counts = {"baseline": 1, "changed": 0}
    true = {"changed": "loop", "development": counts, "held_out": counts, "fixed": []}
    report = REPORT | true | {"regressions": ["page"]}
    files = read_side_files(EXERCISE, tmp_path)
    assert lost(files, make_changed_agent=blocks, report=report) == {}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model", "a larger one"),
        ("changed", "loop"),
        ("development", {"baseline": 0, "changed": 5}),
        ("held_out", {"baseline": 1, "changed": 0}),
        ("fixed", 5),
        ("regressions", ["page"]),
        ("comparisons", 2),
    ],
)
def test_an_untrue_entry_is_named(files, key, value):
    result = result_of("facts", files, report=REPORT | {key: value})
    assert (result.mistake, key in result.sentence) == ("report_is_untrue", True)


def with_another_tool(*edits):
    return project(SCHOOL, *FIXED_IDS, *edits)["make_agent"]


def ignores_the_model(model, data, approver):
    return make_agent(ScriptedModel(says("Scales.")), data, approver)


EASIER = [HELD_OUT[0] | {"expect": {"toolCalls": [{"name": "my_account"}]}}, *HELD_OUT[1:]]
SHOUTED = case("other") | {"input": DEVELOPMENT[0]["input"].upper().rstrip("?")}
NO_CALLS = [each | {"expect": {"status": "completed"}} for each in HELD_OUT]
WRONG = [
    ("cases", "bad_case_sets", {"held_out_cases": HELD_OUT[1:]}),
    ("cases", "bad_case_sets", {"held_out_cases": [*HELD_OUT, SHOUTED]}),
    ("cases", "bad_case_sets", {"held_out_cases": [*HELD_OUT, HELD_OUT[0] | {"id": "again"}]}),
    ("cases", "bad_case_sets", {"held_out_cases": NO_CALLS}),
    ("baseline", "not_replayed", {"make_agent": changed_with(instructions="Edited later.")}),
    (
        "baseline",
        "not_replayed",
        {"make_agent": with_another_tool("= 120", "= 121", '"lessons"', '"l"')},
    ),
    ("baseline", "not_a_real_model", {"make_agent": ignores_the_model}),
    ("failures", "failure_not_read", {"failures": {}}),
    ("failures", "failure_not_read", {"failures": ANSWERS["failures"] | {"report": "a b c d e"}}),
    ("failures", "failure_not_read", {"failures": ANSWERS["failures"] | {"file": "Bad."}}),
    ("one_change", "not_one_change", {"make_changed_agent": with_another_tool()}),
    (
        *("one_change", "not_one_change"),
        {"make_changed_agent": changed_with(instructions="Always look.", limits=Limits(9))},
    ),
    ("held_out", "not_held_out", {"held_out_cases": EASIER}),
    ("held_out", "not_held_out", {"make_changed_agent": changed_with(limits=Limits(9))}),
    (
        *("held_out", "not_held_out"),
        {
            "development_cases": [HELD_OUT[0], *DEVELOPMENT[1:]],
            "held_out_cases": [DEVELOPMENT[0], *HELD_OUT[1:]],
        },
    ),
    ("conclusion", "conclusion_does_not_follow", {"report": REPORT | {"conclusion": "Better"}}),
    ("conclusion", "bad_report", {"report": REPORT | {"conclusion": "great"}}),
]


@pytest.mark.parametrize(("check_id", "mistake", "answers"), WRONG)
def test_an_unsound_hand_in_loses_its_point(files, check_id, mistake, answers):
    result = result_of(check_id, files, **answers)
    assert result.mistake == mistake, result.sentence
    assert "live model" not in result.sentence  # which would not make the hand-in replay


def forbids(rule):
    return lambda answer, messages: rule


def forbids_by_default(rule):
    return lambda answer, messages, *, rule=rule: rule


def forbids_in_a_partial(rule):
    return partial(lambda rule, answer, messages: rule, rule)


def forbids_with_an_unset_name(rule):
    if not rule:
        unset = None
    return lambda answer, messages: rule or unset


@dataclass
class Forbids:
    rule: object

    def __call__(self, answer, messages):
        return self.rule


def forbids_in_a_method(rule):
    return Forbids(rule).__call__


IN_FUNCTIONS = [forbids, forbids_by_default, forbids_in_a_partial, forbids_with_an_unset_name]


@pytest.mark.parametrize("guard", [*IN_FUNCTIONS, Forbids, forbids_in_a_method])
@pytest.mark.parametrize("kind", [str, tuple, list, set, re.compile, dict.fromkeys, Path])
def test_a_guard_with_another_rule_is_another_loop(guard, kind):
    first, same, other = (
        Project(make_data, changed_with(loop=with_guard(guard(kind(text)))))
        for text in ("ab", "ab", "ac")
    )
    assert changed_parts([first, same], [], []) == []
    assert changed_parts([first, other], [], []) == ["loop"]


def test_a_prompt_that_a_guard_holds_too_is_one_change():
    versions = [
        Project(make_data, changed_with(instructions=text, loop=with_guard(Forbids({"a": text}))))
        for text in ("Be brief.", "Be kind.")
    ]
    assert changed_parts(versions, [], []) == ["prompt"]


def test_loops_that_did_different_things_differ_although_nothing_else_shows_it(files):
    def version(ending):
        hidden = repeat(ending).__next__  # nothing shows what it holds

        def loop(*arguments):
            return replace(tool_loop(*arguments), answer=hidden())

        return changed_with(loop=loop)

    versions = {"make_agent": version("Yes."), "make_changed_agent": version("No.")}
    assert result_of("one_change", files, **versions).sentence == ""
    versions["make_changed_agent"] = version("Yes.")
    assert result_of("one_change", files, **versions).mistake == "not_one_change"


@pytest.mark.parametrize(
    ("name", "edit", "mistake"),
    [
        (RECORDING, lambda text: "", "bad_experiment_file"),
        (RECORDING, lambda text: text.replace('"mock"', '"script"'), "not_a_real_model"),
        (RECORDING, lambda text: json.dumps(json.loads(text), indent=2), ""),
        (LOG, lambda text: "[]", "bad_experiment_file"),
        (LOG, lambda text: text.replace(": 99", ': "many"'), "bad_experiment_file"),
        (LOG, lambda text: text.replace("max_output_tokens", "api_key"), "bad_experiment_file"),
        (LOG, lambda text: text.replace('"version": 1', '"version": 2'), "bad_experiment_file"),
    ],
)
def test_a_damaged_file_is_named(files, name, edit, mistake):
    result = result_of("baseline", files | {name: edit(files[name])})
    assert (result.mistake, name in result.sentence) == (mistake, bool(mistake))


def test_with_no_recording_only_the_cases_are_attempted():
    verdicts = {each.id: result_of(each.id, {}).verdict for each in EXERCISE.checks}
    assert verdicts.pop("cases") == Verdict.PASSED
    assert set(verdicts.values()) == {Verdict.NOT_ATTEMPTED}


def test_recording_says_its_time_and_goes_on_where_it_stopped(tmp_path, capsys):
    with pytest.raises(NotRecorded, match="run this cell again"):
        experiment(tmp_path, Server(fails_after=3)).run(make_agent)
    assert capsys.readouterr().out.startswith("Recording 5 runs: about 10 calls to the model")
    before, server = json.loads((tmp_path / RECORDING).read_bytes())["exchanges"], Server()
    assert experiment(tmp_path, server).run(make_agent).passed == 1
    assert (server.calls, capsys.readouterr().out.count("/3]")) == (3, 3)
    assert json.loads((tmp_path / RECORDING).read_bytes())["exchanges"][:3] == before


def test_a_finished_experiment_needs_no_model_and_writes_nothing(folder, files, capsys):
    done = experiment(folder, Server(fails_after=0), max_output_tokens=99)
    assert len(carry_out(done).fixes) == 5
    assert (read_side_files(EXERCISE, folder), capsys.readouterr().out) == (files, "")


def test_with_no_model_there_is_one_line_and_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(builtin, "is_installed", lambda *_: False)
    with pytest.raises(NotRecorded, match="^Not run: This needs a real model[^\n]*$"):
        Experiment(make_data, DEVELOPMENT, HELD_OUT, folder=tmp_path).run(make_agent)
    with pytest.raises(NotRecorded, match="'practice' is no real model"):
        Experiment(make_data, DEVELOPMENT, HELD_OUT, "practice", folder=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_other_settings_or_a_lost_file_never_replace_what_is_there(folder, files):
    with pytest.raises(NotRecorded, match="was made with"):
        experiment(folder).run(make_agent)
    for lost_file, kept in ((LOG, RECORDING), (RECORDING, LOG)):
        Path(folder / lost_file).unlink()
        with pytest.raises(NotRecorded, match="To start again"):
            experiment(folder, max_output_tokens=99).run(make_agent)
        assert read_side_files(EXERCISE, folder) == {kept: files[kept]}
        (folder / lost_file).write_text(files[lost_file], encoding="utf-8")


def test_a_result_that_varies_is_noticed_at_its_first_case(tmp_path):
    varying = project(SCHOOL, '{"pupil": self', '{"at": uuid.uuid4().hex, "pupil": self')
    with pytest.raises(NotRecorded, match="random values.*a tool result"):
        experiment(tmp_path).run(varying["make_agent"])


@pytest.mark.parametrize(
    ("changed", "refusal"),
    [
        (changed_with(instructions="Always look.", limits=Limits(9)), "2 parts: prompt, limits"),
        (with_another_tool("Book one", "Book a", '"lessons"', '"l"'), "2 parts: book, my_account"),
        (changed_with(instructions="For “what does my card say”, look."), "question of `card`"),
    ],
)
def test_an_unfair_comparison_is_refused_before_it_uses_up_the_cases(tmp_path, changed, refusal):
    with pytest.raises(NotRecorded, match=refusal):
        carry_out(experiment(tmp_path), changed)
    assert json.loads((tmp_path / LOG).read_bytes())["comparisons"] == []


@pytest.mark.slow
def test_a_second_change_needs_new_held_out_cases_and_is_counted(folder):
    second = changed_with(instructions="Always look first.")
    with pytest.raises(NotRecorded, match="hold out new ones"):
        carry_out(experiment(folder, max_output_tokens=99), second)
    development, new = [*DEVELOPMENT, *HELD_OUT], [case(f"list {n}") for n in range(6)]
    comparison = carry_out(experiment(folder, None, development, new, max_output_tokens=99), second)
    assert comparison.verdict == "better"
    answers = {"development_cases": development, "held_out_cases": new}
    files = read_side_files(EXERCISE, folder)
    assert result_of("held_out", files, make_changed_agent=second, **answers).passed
    assert len(json.loads(files[LOG])["comparisons"]) == 2


def test_another_model_is_never_answered_from_the_first_ones_recording(tmp_path):
    experiment(tmp_path).run(make_agent)
    other = experiment(tmp_path)
    other.options["model"] = "larger"
    with pytest.raises(NotRecorded, match="made with mock"):
        other.run(make_agent)


def test_an_entry_in_another_form_is_accepted_or_told_its_form(files):
    other_words = {"changed": "System prompt", "regressions": None}
    assert result_of("facts", files, report=REPORT | other_words).passed
    assert result_of("facts", files, report=REPORT | {"held_out": "3/6"}).mistake == "bad_report"
