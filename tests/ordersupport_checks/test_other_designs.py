"""Correct answers that look nothing like the solutions. A model wrote them, knowing the checks."""

import pytest
from notebook_answers import not_passed, results_of
from sample_loops import plain_loop

RUN = "results = [toolbox.run(call) for call in reply.calls]"
LOOP_START = "turn = 0"
AS_IN_LESSON_03 = "unfinished(reason,", "unfinished(reply.stop,"

# The exercise, the answer, and the edits that make it from the plain loop.
LOOPS = {
    "a deadline from datetime": (
        "06_turn_cap",
        "rationed_loop",
        LOOP_START,
        "from datetime import datetime\n    turn, spent, began = 0, 0, datetime.now()",
        "turn += 1",
        "turn += 1\n        if (datetime.now() - began).total_seconds() > limits.max_seconds:\n"
        "            return unfinished('deadline')",
        RUN,
        "results = [toolbox.run(call) if n < limits.max_tool_calls else toolbox.skip(call, 'No.')"
        " for n, call in enumerate(reply.calls, spent)]\n            spent += len(results)",
    ),
    "asyncio": (
        "03_multiple_tools",
        "parallel_loop",
        *AS_IN_LESSON_03,
        LOOP_START,
        "import asyncio\n    turn = 0\n    async def together(calls):\n"
        "        return await asyncio.gather(*(asyncio.to_thread(toolbox.run, c) for c in calls))",
        RUN,
        "results = asyncio.run(together(reply.calls))",
    ),
    "a thread for each call": (
        "03_multiple_tools",
        "parallel_loop",
        *AS_IN_LESSON_03,
        RUN,
        "from threading import Thread\n            found = {}\n"
        "            threads = [Thread(target=lambda c=c: found.update({c.id: toolbox.run(c)}))"
        " for c in reply.calls]\n"
        "            [each.start() for each in threads], [each.join() for each in threads]\n"
        "            results = [found[call.id] for call in reply.calls]",
    ),
    "a toolbox of its own": (
        "lab",
        "study_loop",
        LOOP_START,
        "turn, toolbox = 0, Toolbox(toolbox.tools.values())",
    ),
    "a pause between turns": (
        "lab",
        "study_loop",
        "turn += 1",
        "turn += 1; import time; time.sleep(1)",
    ),
}


@pytest.mark.parametrize("design", LOOPS)
def test_a_correct_loop_passes(design):
    exercise, answer, *edits = LOOPS[design]
    results = results_of(exercise, {answer: plain_loop(*edits)}, only=answer)
    results.pop("six_cases", None)  # it needs evidence.md too
    assert results
    assert not_passed(results) == {}


@pytest.mark.slow
def test_a_slow_search_of_thresholds_passes():
    def cheapest_threshold(pairs, wrong_cost):
        def cost(limit):
            return sum(1 if score < limit else wrong_cost * (not right) for score, right in pairs)

        return min((step / 100 for step in range(int(max(pairs)[0] * 100) + 3)), key=cost)

    answers = {"cheapest_threshold": cheapest_threshold}
    assert not_passed(results_of("08_reading_traces", answers, only="cheapest_threshold")) == {}
