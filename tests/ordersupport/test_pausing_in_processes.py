"""Real processes that are killed at each step, or that race for one approval."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import nullcontext, suppress
from itertools import count

import pytest
import refund_desk
from refund_desk import RefundDesk

from ordersupport.display.forms.advice import is_paired
from ordersupport.storage import database
from ordersupport.storage.run_store import RunStore, StoreError

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="forks, so that a process starts at once"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

# Each change outside the process is made in one of these. A step is a start or an end of one, or
# the `yield` of a transaction, whose changes are then not yet committed.
STEPS = {"act", "reply", "transaction", "lock"}
FILES = {refund_desk.__file__, database.__file__, sys.modules[RunStore.__module__].__file__}


def started(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def is_killed_at(step, work):
    """Run `work` in a process that kills itself at that step. False if it has fewer steps."""
    steps = count()

    def trace(frame, event, argument):
        if frame.f_code.co_name not in STEPS or frame.f_code.co_filename not in FILES:
            return None
        if event in ("call", "return") and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    def traced_work():
        threading.settrace(trace)
        sys.settrace(trace)
        work()

    process = started(traced_work)
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def test_a_pause_is_stored_whole_or_not_at_all(tmp_path):
    stored = set()
    for step in count():
        desk = RefundDesk(tmp_path / str(step))
        desk.ask("Hello", conversation="c")
        if not is_killed_at(step, lambda desk=desk: desk.ask("refund 1", conversation="c")):
            break
        waiting = desk.store.waiting()
        stored.add(len(waiting))
        assert desk.actions == []
        paused = waiting[0] if waiting else desk.ask("refund 1", conversation="c")
        assert desk.resume(paused).answer == "Refunded 1." and desk.actions == ["refund 1"]
    assert stored == {0, 1}


def test_no_call_runs_twice_and_none_is_lost_in_silence(tmp_path):
    everything, seen = ["note a", "refund 1", "note b"], set()
    for step in count():
        desk = RefundDesk(tmp_path / str(step))
        paused = desk.ask("note a, refund 1; note b", conversation="c")
        if not is_killed_at(step, lambda desk=desk, paused=paused: desk.resume(paused)):
            break
        done_before = desk.actions
        run = desk.resume(paused)
        seen.add((run.reason, len(desk.actions)))
        assert is_paired(run.messages) and desk.resume(paused).trace_id == run.trace_id
        if run.reason == "effect_unknown":
            [unknown] = run.unknown_effects
            assert desk.actions == done_before and f"while {unknown.name} was" in run.message
        else:
            assert (run.answer, desk.actions) == ("Noted a. Refunded 1. Noted b.", everything)
            assert [each.name for each in run.results] == ["refund", "note"]
        assert desk.ask("Thanks", conversation="c").answer == "Thanks"
    assert seen == {(None, 3), *(("effect_unknown", done) for done in (1, 2, 3))}


def race(works):
    barrier = multiprocessing.get_context("fork").Barrier(len(works))
    processes = [started(lambda work=work: (barrier.wait(), work())) for work in works]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * len(works)


@pytest.mark.parametrize("conversation", [None, "c"])
def test_twenty_processes_get_the_one_run_of_one_approval(tmp_path, conversation):
    desk = RefundDesk(tmp_path)
    paused = desk.ask("refund 1", conversation=conversation)
    race([lambda: desk.act(desk.resume(paused).trace_id)] * 20)
    [_, run] = desk.store.runs("ada")
    assert desk.actions == ["refund 1", *[run.trace_id] * 20] and run.status == "completed"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["actions.txt", "runs.sqlite"]


def test_the_call_runs_once_even_if_the_lock_does_not_work(tmp_path, monkeypatch):
    monkeypatch.setattr(RunStore, "lock", lambda *_: nullcontext())
    desk = RefundDesk(tmp_path)
    paused = desk.ask("refund 1")

    def resume():
        with suppress(StoreError):
            desk.resume(paused)

    race([resume] * 20)
    assert desk.actions == ["refund 1"]


def test_processes_that_make_one_store_and_ask_in_one_conversation_lose_nothing(tmp_path):
    race([lambda n=n: RefundDesk(tmp_path).ask(f"q{n}", conversation="c") for n in range(10)])
    texts = [each.text for each in RefundDesk(tmp_path).store.runs("ada", "c")[-1].messages[1:]]
    assert texts[::2] == texts[1::2] and sorted(texts[::2]) == [f"q{n}" for n in range(10)]
