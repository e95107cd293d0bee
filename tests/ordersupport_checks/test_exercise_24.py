"""Other right designs pass, and each named mistake is named. The answers are model-written."""

import pytest
from notebook_answers import mistakes_in, results_of


def finder(counts=lambda message: True, forgets=True):
    def calls_left(messages):
        left, seen = {}, set()
        for message in messages:
            if message.role == "assistant":
                left, seen = {call.id: call for call in message.calls}, set() if forgets else seen
            elif message.role == "tool" and counts(message):
                seen.add(message.call_id)
        return tuple(call for call in left.values() if call.id not in seen)

    return calls_left


def by_position(messages):
    for done, message in enumerate(reversed(messages)):
        if message.role == "assistant":
            return list(message.calls[done:])
    return []


def decider(owns=str.__eq__, is_yes=lambda value: value is True, same=str.__eq__):
    def next_step(paused, user, approved, effect_now):
        if not (paused and owns(paused["user"], user)):
            return "not_found"
        if is_yes(approved) and effect_now is not None:
            return "run" if same(effect_now, paused["effect"]) else "ask_again"
        return "refused" if is_yes(approved) else "denied"

    return next_step


def runner(claims=True, stores=True, is_stored=lambda result: result is not None):
    def run_once(journal, key, action):
        if is_stored(journal.result(key)):
            return ["repeat", journal.result(key)]
        if claims and not journal.claim(key):
            return ["unknown", None]
        result = action()
        if stores:
            journal.finish(key, result)
        return ["ran", result]

    return run_once


@pytest.mark.parametrize(
    ("name", "answer", "mistake"),
    [
        ("calls_left", finder(), None),
        ("calls_left", finder(forgets=False), "counts_an_older_result"),
        ("calls_left", finder(lambda message: not message.is_error), "repeats_a_failed_call"),
        ("calls_left", by_position, "pairs_by_position"),
        ("next_step", decider(), None),
        ("next_step", decider(owns=lambda *_: True), "resumes_for_another_user"),
        ("next_step", decider(is_yes=bool), "takes_any_value_as_yes"),
        ("next_step", decider(same=lambda *_: True), "runs_a_changed_effect"),
        ("next_step", decider(same=str.startswith), "differs"),
        ("run_once", runner(), None),
        ("run_once", runner(claims=False), "repeats_an_unknown_action"),
        ("run_once", runner(stores=False), "does_not_store_the_result"),
        ("run_once", runner(is_stored=bool), "differs"),
    ],
)
def test_an_answer_gets_its_verdict(name, answer, mistake):
    found = mistakes_in(results_of("24_pause_and_resume", {name: answer}, only=name))
    assert found[:1] == ([mistake] if mistake else [])
