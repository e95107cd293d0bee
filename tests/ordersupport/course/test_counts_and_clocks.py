"""A verdict comes from counted work, so it is the same on any computer, and in a browser."""

import time
from datetime import datetime

import pytest
from notebook_answers import answers_in, not_passed, results_of

from ordersupport import Assistant, ScriptedModel, Tool, ToolCall, asks, says
from ordersupport.course import check, stop_if_endless, watchdog
from ordersupport.course.exercise import Check, Exercise
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import standard_loop
from ordersupport.storage.folders import COURSE_ROOT


@pytest.fixture
def no_signals(monkeypatch):
    """As in a browser, and on Windows."""
    monkeypatch.setattr(watchdog, "_on_main_thread", lambda: False)


def passes_03():
    answers = answers_in(COURSE_ROOT / "solutions/03_multiple_tools.ipynb", only="parallel_loop")
    return not not_passed(results_of("03_multiple_tools", answers, only="parallel_loop"))


def test_a_solution_passes_on_a_computer_that_is_100_times_slower(no_signals, monkeypatch):
    monkeypatch.setattr(watchdog, "process_time", lambda: time.process_time() * 100)
    assert passes_03()


def test_a_solution_passes_although_its_tab_was_paused(no_signals, monkeypatch):
    pauses = iter([0] * 20)
    monkeypatch.setattr(watchdog, "process_time", lambda: time.process_time() + next(pauses, 600))
    assert passes_03()


@pytest.mark.parametrize(("rounds", "mistake"), [(40, ""), (60, "never_ends")])
def test_lines_are_counted_on_a_late_case_however_fast_they_run(rounds, mistake, request):
    thousand_lines = compile("pass\n" * 1_000, "<student>", "exec")

    def loop(model, toolbox, messages, limits):
        for _ in range(rounds * (model.case is last)):
            exec(thousand_lines, {})
        return standard_loop(model, toolbox, messages, limits)

    task = LoopTask("loop", lambda *arguments: standard_loop(*arguments), cases.answers)
    last = task.expected(0)[-1].case
    exercise = Exercise("own", "Own", [task.check("a", "A")])
    [result] = check(exercise, loop=loop).results
    assert (result.mistake, result.timed_out) == (mistake, False)
    request.getfixturevalue("no_signals")
    assert check(exercise, loop=loop).results == [result]


def spins():
    while True:
        pass


def works_hard():
    while True:
        sum(range(100_000))


@pytest.mark.parametrize(("answer", "timed_out"), [(spins, False), (works_hard, True)])
def test_a_result_says_whether_only_a_clock_stopped_it(answer, timed_out):
    seconds = 0.1 if timed_out else 60
    only = Check("a", "A", ["f"], lambda attempt: attempt["f"](), cpu_seconds=seconds, steps=50_000)
    [result] = check(Exercise("own", "Own", [only]), f=answer).results
    assert (result.mistake, result.timed_out) == ("never_ends", timed_out)
    assert result.line.startswith(answer.__name__)


def test_a_deadline_may_be_read_from_datetime():
    edits = "monotonic()", "datetime.now().timestamp()"
    edits += "def rationed_loop(", "from datetime import datetime\ndef rationed_loop("
    answers = answers_in(COURSE_ROOT / "solutions/06_turn_cap.ipynb", *edits, only="rationed_loop")
    assert not_passed(results_of("06_turn_cap", answers, only="rationed_loop")) == {}
    assert answers["datetime"] is datetime


def test_a_cell_stops_an_endless_handler_on_a_thread_that_was_there_before(capsys):
    def ask(handler):
        script = ScriptedModel(asks(ToolCall("call_1", "act")), says("Done."))
        return Assistant(script, tools=[Tool(handler, name="act")]).ask("Well?")

    ask(lambda: "Done.")
    for _ in range(2):
        with stop_if_endless():
            ask(spins)
        assert "stopped in spins, line" in capsys.readouterr().out
    assert ask(lambda: "Done.").results[0].content == "Done."


def test_a_cell_keeps_the_real_clock_and_its_own_errors():
    before = time.time()
    with pytest.raises(ZeroDivisionError), stop_if_endless():
        now = (lambda: time.time())()
        print(1 / 0)
    assert before <= now <= time.time()
