"""Exercises 00 to 07. Each wrong answer is the solution with one mistake edited in."""

import pytest
from notebook_answers import answers_in, code_cells, not_passed, results_of
from sample_loops import ASK, RIGHT

from ordersupport import tool_loop
from ordersupport.course.registry import exercise_names, load_exercise
from ordersupport.course.result import Verdict
from ordersupport.storage.folders import COURSE_ROOT

EXERCISE_OF = {
    answer: name for name in exercise_names()[:8] for answer in load_exercise(name).answer_names
}
LOOPS = [answer for answer in EXERCISE_OF if answer.endswith("_loop") and "why" not in answer]
BEGIN = "raise NotImplementedError  # delete this line to begin"
TO_REPAIR = [
    answer
    for answer, name in EXERCISE_OF.items()
    for cell in code_cells(COURSE_ROOT / "exercises" / f"{name}.ipynb")
    if f"def {answer}(" in cell and BEGIN in cell
]

OWNER = "order is None or order.customer_id != customer_id"
NORMAL = "reply.stop in (StopReason.END_TURN, StopReason.TOOL_USE)"

# The answer, the mistake that it should be told of, and the edits that make that mistake.
# ruff: noqa: E501
# fmt: off
WRONG = [
    ("trace_table", "misreads_outcome", '"not_authorized"', '"not_found"'),
    ("trace_table", "misreads_status", '"completed"', '"error"'),
    ("trace_table", "differs", '"refund_policy"', '"get_order_status"'),
    ("trace_table", "miscounts_model_calls", '"model_calls": 2', '"model_calls": 1'),
    ("trace_table", "miscounts_tokens", '"prompt_tokens": ', '"prompt_tokens": 1 + '),
    ("foreign_orders", "missing_as_foreign", '== "not_authorized"', '!= "ok"'),
    ("foreign_orders", "differs", "return [", 'return ["2001"] or ['),
    ("foreign_orders", "differs", '("tool.call")', '("tool.call")[:1]'),
    ("ending_of", "reads_words", "reply.stop == StopReason.END_TURN", '"done" in reply.text'),
    ("ending_of", "promise_succeeds", "== StopReason.END_TURN", "!= StopReason.OUTPUT_LIMIT"),
    ("ending_of", "loses_fragment", "reply.stop, reply.text", "reply.stop"),
    ("signing_loop", "wrong_answer", " + SIGN_OFF)", ")"),
    ("signing_loop", "changes_fragment", "stop, reply.text)", "stop, reply.text + SIGN_OFF)"),
    ("signing_loop", "reads_words", "END_TURN:", 'END_TURN and reply.text.endswith("."):'),
    ("signing_loop", "promise_succeeds", "== StopReason.END_TURN", "!= StopReason.OUTPUT_LIMIT"),
    ("second_chance_loop", "third_chance", "if reply.stop == StopReason.O", "while reply.stop == StopReason.O"),
    ("second_chance_loop", "any_second_chance", "== StopReason.OUTPUT_LIMIT", "!= StopReason.END_TURN"),
    ("second_chance_loop", "missing_message", "messages.append(SHORTER)", "pass"),
    ("second_chance_loop", "not_a_message", "        messages.append(reply.message)", "        messages.append(reply)"),
    ("thrifty_loop", "not_found_only", "!= Outcome.OK", "== Outcome.NOT_FOUND"),
    ("thrifty_loop", "results_unread", "result.outcome != Outcome.OK", "True"),
    ("thrifty_loop", "no_result", "messages.append(result.message)", "pass"),
    ("make_order_total", "customer_from_model", "orderId: str):", "orderId: str, customer_id: str):"),
    ("make_order_total", "shows_foreign_order", OWNER, "order is None"),
    ("make_order_total", "admits_order_exists", "was not found.", "is {outcome}."),
    ("make_order_total", "differs", "str(order.total)", '"89.00"'),
    ("make_delivery_estimate", "differs", '"PROCESSING": 4', '"PROCESSING": 2'),
    ("make_delivery_estimate", "differs", "ToolAnswer(words, Outcome.REJECTED)", "words"),
    ("make_delivery_estimate", "not_the_tool", '"""Estimate', '# """Estimate'),
    ("make_delivery_estimate", "differs", "store.orders", "Store.load().orders"),
    ("make_delivery_estimate", "shows_foreign_order", OWNER, f"{OWNER} and order.status in working_days"),
    ("unpaired_calls", "misses_two_results", "!= 1", "== 0"),
    ("unpaired_calls", "differs", "!= 1", "> 1"),
    ("caching_loop", "ignores_arguments", "(call.name, json.dumps(call.arguments, sort_keys=True))", "call.name"),
    ("caching_loop", "ignores_tool_name", "(call.name, json", "(None, json"),
    ("caching_loop", "repeat_keeps_id", "replace(cache[key], call_id=call.id)", "cache[key]"),
    ("caching_loop", "keeps_state", "limits):\n    cache = {}", "limits, cache={}):\n    pass"),
    ("caching_loop", "finds_no_repeat", "if key not in cache:", "if True:"),
    ("caching_loop", "cache_for_one_turn", "if reply.calls:", "if reply.calls:\n            cache = {}"),
    ("parallel_loop", "one_at_a_time", "pool.map", "map"),
    ("parallel_loop", "out_of_order", "list(pool.map(toolbox.execute, reply.calls))", "[]; pool.map(lambda c: results.append(toolbox.execute(c)), reply.calls)"),
    ("run_with_retry", "retries_any_error", "result.outcome == Outcome.TIMEOUT", "result.is_error"),
    ("run_with_retry", "drops_second_try", "        result = toolbox", "        toolbox"),
    ("run_with_retry", "drops_second_try", "        result = toolbox.run(call)", "        second = toolbox.run(call)\n        return result if second.is_error else second"),
    ("signing_loop", "wrong_answer", "reply.text + SIGN_OFF", "reply.text.strip() + SIGN_OFF"),
    ("caching_loop", "runs_too_rarely", "json.dumps(call.arguments, sort_keys=True)", "json.dumps(call.arguments, sort_keys=True).lower()"),
    ("last_word_loop", "turn_count_too_high", "range(1, limits.max_turns + 1)", "range(min(2, limits.max_turns), limits.max_turns + 1)"),
    ("run_with_retry", "never_ends", "if result", "while result"),
    ("run_with_retry", "failure_ends_run", "toolbox.run", "toolbox.execute"),
    ("candid_loop", "errors_forgotten", "failed or result", "result"),
    ("candid_loop", "false_alarm", "result.is_error", "result.outcome != Outcome.OK"),
    ("candid_loop", "wrong_answer", " + NOTICE", ""),
    ("candid_loop", "hides_model_error", f"        {ASK}", f"        try: {ASK}\n        except Exception: return completed('Sorry.')"),
    ("candid_loop", "leaks_internals", "result = toolbox.run(call)", "try: result = toolbox.execute(call)\n                except Exception as error: result = ToolResult(call.id, call.name, Outcome.FAILED, str(error))"),
    ("breaker_loop", "breaker_too_late", ">= 2", "> 2"),
    ("breaker_loop", "breaker_too_early", ">= 2", ">= 1"),
    ("breaker_loop", "one_breaker_for_all", "breakdowns[call.name]", "breakdowns[0]"),
    ("breaker_loop", "counts_any_error", "result.outcome in (Outcome.FAILED, Outcome.TIMEOUT)", "result.is_error"),
    ("breaker_loop", "counts_in_a_row", "breakdowns[call.name] += 1", "breakdowns[call.name] += 1\n                    else: breakdowns[call.name] = 0"),
    ("breaker_loop", "failure_unmarked", "Outcome.FAILED, words", "Outcome.OK, words"),
    ("permissions", "runs_abnormal_calls", NORMAL, "reply.stop != StopReason.OUTPUT_LIMIT"),
    ("permissions", "differs", NORMAL, "reply.stop == StopReason.TOOL_USE"),
    ("permissions", "empty_succeeds", "not reply.is_empty", 'reply.text != ""'),
    ("permissions", "promise_succeeds", "reply.stop == StopReason.END_TURN", NORMAL),
    ("handover_loop", "wrong_reason", '"escalated"', '"refusal"'),
    ("handover_loop", "odd_stop_succeeds", NORMAL.replace(" in ", " not in "), "reply.stop in reasons"),
    ("handover_loop", "left_dangling", "messages.extend(toolbox", "list(toolbox"),
    ("handover_loop", "runs_abnormal_calls", "if reply.stop not in", "if not reply.calls and reply.stop not in"),
    ("handover_loop", "empty_succeeds", "if reply.is_empty:", "if reply.text == '':"),
    ("handover_loop", "promise_succeeds", "if reply.stop == StopReason.TOOL_USE:", "if False:"),
    ("patient_loop", "always_patient", "may_ask_again = False", "pass"),
    ("patient_loop", "differs", "may_ask_again = True", "may_ask_again = False"),
    ("patient_loop", "patience_renewed", "elif reply.calls:", "elif reply.calls:\n            may_ask_again = True"),
    ("patient_loop", "keeps_empty_reply", "if not reply.is_empty:", "if True:"),
    ("last_word_loop", "needless_specs", "[] if is_last else ", ""),
    ("last_word_loop", "no_specs", "[] if is_last else toolbox.specs", "[]"),
    ("last_word_loop", "runs_past_limit", "if is_last:", "if False:"),
    ("last_word_loop", "stops_early", "max_turns + 1", "max_turns"),
    ("no_repeat_loop", "stops_early", "max_turns + 1", "max_turns"),
    ("rationed_loop", "ration_too_large", "spent < limits", "spent <= limits"),
    ("rationed_loop", "ration_for_each_turn", "        for call in reply.calls:", "        spent = 0\n        for call in reply.calls:"),
    ("rationed_loop", "misses_deadline", "monotonic() >= deadline", "False"),
    ("rationed_loop", "last_answer_lost", "if not reply.calls:", "if not reply.calls and turn < limits.max_turns:"),
    ("no_repeat_loop", "finds_no_repeat", "(call.name, call.arguments)", "call"),
    ("no_repeat_loop", "ignores_arguments", "(call.name, call.arguments)", "call.name"),
    ("no_repeat_loop", "carries_on", "previous = request", "previous = previous or request"),
    ("no_repeat_loop", "ignores_tool_name", "(call.name, call.arguments)", "call.arguments"),
    ("no_repeat_loop", "argument_order", "[(call.name, call.arguments) for call in reply.calls]", "{(call.name, str(call.arguments)) for call in reply.calls}"),
    ("no_repeat_loop", "no_cap", "limits.max_turns", "99"),
    ("read_anthropic", "differs", "StopReason.UNKNOWN", "StopReason.END_TURN"),
    ("read_anthropic", "differs", '"".join', '" ".join'),
    ("read_anthropic", "differs", '"input_tokens")', '"input_tokens", 0)'),
    ("read_anthropic", "differs", 'raw_stop=body["stop_reason"],', ""),
    ("read_anthropic", "not_a_reply", "return Reply(", "return dict("),
    ("read_anthropic", "borrowed", "    stops = {", "    from ordersupport import connect; connect('anthropic')\n    stops = {"),
    ("read_openai", "differs", "written >= limit", "written > limit"),
    ("read_openai", "differs", "END_TURN and calls", "END_TURN and False"),
    ("read_openai", "differs", "written >= limit", "written == limit"),
    ("read_openai", "differs", "name, json.loads(arguments)", "name, arguments"),
    ("read_openai", "differs", "StopReason.UNKNOWN", "StopReason.END_TURN"),
    ("read_openai", "differs", ' or "",', ","),
    ("read_openai", "differs", '"completion_tokens")', '"completion_tokens", 0)'),
    ("read_openai", "crashed", "except json.JSONDecodeError", "except KeyError"),
    ("send_with_retries", "retries_hopeless", "status != 429 and status < 500", "False"),
    ("send_with_retries", "retries_hopeless", "(1, 2, None)", "(1, 2, 4, None)"),
    ("send_with_retries", "differs", "status != 429 and ", ""),
    ("send_with_retries", "differs", "> 30", ">= 30"),
    ("send_with_retries", "differs", 'float(response.headers.get("Retry-After", pause))', "pause"),
    ("send_with_retries", "differs", "return response", "return response.json()"),
]
# fmt: on

# Other ways of being right.
RIGHT_TOO = [
    ("trace_table", '"not_authorized"', '" Not authorized"'),
    ("make_order_total", "return Tool(order_total)", "return [Tool(order_total)]"),
    ("make_order_total", "return Tool(order_total)", "return order_total"),
    ("make_order_total", "str(order.total)", "order.total"),
    ("breaker_loop", "ToolResult(call.id, call.name, Outcome.FAILED, ", "toolbox.skip(call, "),
    ("send_with_retries", '"Retry-After"', '"retry-after"'),
]


def judged(answer, *edits, folder="solutions", seed=0):
    name = EXERCISE_OF[answer]
    answers = answers_in(COURSE_ROOT / folder / f"{name}.ipynb", *edits, only=answer)
    return results_of(name, answers, seed, only=answer)


@pytest.mark.parametrize("case", WRONG, ids=lambda case: f"{case[0]}-{case[1]}")
def test_a_wrong_answer_is_told_its_mistake(case):
    answer, mistake, *edits = case
    results = judged(answer, *edits)
    assert next((each.mistake for each in results.values() if not each.passed), None) == mistake


def test_a_student_is_not_sent_to_a_lesson_that_is_still_to_come():
    results = judged("thrifty_loop", "messages.append(result.message)", "pass").values()
    assert {each.lesson for each in results if not each.passed} == {"02_single_tool"}


@pytest.mark.parametrize("case", RIGHT_TOO, ids=lambda case: case[0])
def test_another_right_answer_passes(case):
    assert not_passed(judged(*case)) == {}


@pytest.mark.parametrize("answer", TO_REPAIR)
def test_a_starter_that_is_not_repaired_fails_every_check(answer):
    for seed in (0, 1):
        results = judged(answer, BEGIN, "pass", folder="exercises", seed=seed).values()
        assert {result.verdict for result in results} == {Verdict.FAILED}
        assert "crashed" not in {result.mistake for result in results}


@pytest.mark.parametrize("answer", LOOPS)
def test_neither_pasting_the_finished_loop_nor_calling_it_answers_a_task(answer):
    pasted = results_of(EXERCISE_OF[answer], {answer: RIGHT["all three limits"]}, only=answer)
    assert not_passed(pasted)
    called = results_of(EXERCISE_OF[answer], {answer: tool_loop}, only=answer)
    assert {result.mistake for result in called.values()} == {"borrowed"}
