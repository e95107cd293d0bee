"""Wrong answers get the hint that is true of them, and other right designs get full marks."""

import pytest
from notebook_answers import mistakes_in, not_passed, results_after

EXERCISE_OF = {
    **dict.fromkeys(["broken_pairs", "fit_to_budget", "clear_old_results"], "12_conversations"),
    **dict.fromkeys(["join_calls", "assemble", "answer_on_screen"], "13_streaming"),
    **dict.fromkeys(["ReturnRequest", "read_request", "extract"], "14_structured_output"),
}
DOES_NOT_FIT = 'raise ValueError("The newest exchange does not fit.")'
STOP_TEST = "if reply.stop != StopReason.END_TURN:"

WRONG = [
    ("broken_pairs", "misses_lone_call", "ids.update(waiting)", "pass"),
    ("broken_pairs", "misses_lone_result", "ids.add(message.call_id)", "pass"),
    ("fit_to_budget", "splits_exchange", '== "user":', '!= "system":'),
    ("fit_to_budget", "drops_system_prompt", "system + messages", "messages"),
    ("fit_to_budget", "system_prompt_is_free", "count(kept)", "count(messages[start:])"),
    ("fit_to_budget", "budget_edge", "<= max_tokens", "< max_tokens"),
    ("fit_to_budget", "sends_too_much", DOES_NOT_FIT, "return kept"),
    ("fit_to_budget", "drops_the_question", DOES_NOT_FIT, "return system"),
    ("fit_to_budget", "changes_input", "return kept", "messages[:] = kept; return kept"),
    ("fit_to_budget", "differs", "return kept", "return [kept]"),
    (
        "fit_to_budget",
        "borrowed",
        "# BEGIN SOLUTION",
        "import ordersupport.history as h; return h.fit_history(messages, max_tokens, count)",
    ),
    ("clear_old_results", "clears_newest_results", "at < newest and ", ""),
    ("clear_old_results", "clears_short_results", " and len(message.text) > len(CLEARED)", ""),
    ("clear_old_results", "removes_messages", "message = replace(", "continue  # "),
    ("clear_old_results", "changes_other_fields", "text=CLEARED", "text=CLEARED, call_id=''"),
    ("join_calls", "adds_to_latest_call", 'at_index[fragment["index"]]["', 'started[-1]["'),
    ("join_calls", "merges_calls", 'fragment.get("id")', 'fragment["index"] not in at_index'),
    ("join_calls", "differs", ' or "{}"', ""),
    ("assemble", "no_end_marker", "not has_ended or ", ""),
    ("assemble", "no_stop_reason", " or stop_reason is None", ""),
    ("assemble", "skips_error_event", 'kind == "error"', "False"),
    ("assemble", "differs", "StopReason.UNKNOWN", "StopReason.END_TURN"),
    ("answer_on_screen", "draft_is_one_piece", '"".join(pieces)', "piece"),
    ("answer_on_screen", "draft_becomes_answer", "final(run.answer)", 'final("".join(pieces))'),
    ("answer_on_screen", "draft_left_after_a_crash", "screen.withdraw()\n        raise", "raise"),
    ("ReturnRequest", "schema_too_loose", "{4}$", "{4}"),
    ("ReturnRequest", "schema_too_loose", "Field(pattern", "Field(None, pattern"),
    ("ReturnRequest", "schema_too_loose", "forbid", "ignore"),
    ("ReturnRequest", "schema_too_loose", "min_length=1, ", ""),
    ("ReturnRequest", "schema_too_loose", "max_length=5", "max_length=6"),
    ("ReturnRequest", "schema_too_strict", "max_length=5", "max_length=4"),
    ("ReturnRequest", "schema_too_strict", "str | None", "str"),
    ("ReturnRequest", "differs", "(BaseModel)", ""),
    ("read_request", "ignores_stop_reason", STOP_TEST, "if False:"),
    ("read_request", "only_cut_off", STOP_TEST, "if reply.stop == StopReason.OUTPUT_LIMIT:"),
    ("read_request", "invented_order", "request.order_id is not None", "False"),
    ("read_request", "part_of_a_number", 're.findall(r"\\d+", email)', "email"),
    ("read_request", "invented_item", "in request.items", "in []"),
    ("read_request", "item_case", ".lower()", ""),
    ("extract", "no_repair", "range(2)", "range(1)"),
    ("extract", "repairs_too_often", "range(2)", "range(3)"),
    ("extract", "ignores_stop_reason", STOP_TEST, "if False:"),
    ("extract", "repair_request", "reply.message, ", ""),
    ("extract", "repair_request", ": {error}", ""),
]

RIGHT = {
    "broken_pairs": """
def broken_pairs(messages):
    broken = []
    for at, message in enumerate(messages):
        end = next((i for i in range(at + 1, len(messages)) if messages[i].role != "tool"), None)
        answered = [each.call_id for each in messages[at + 1 : end]]
        broken += [call.id for call in message.calls if call.id not in answered]
        asking = [each for each in messages[:at] if each.role != "tool"][-1:]
        asked = [call.id for each in asking for call in each.calls]
        if message.role == "tool" and message.call_id not in asked:
            broken.append(message.call_id)
    return set(broken)
""",
    "fit_to_budget": """
from ordersupport.history import exchanges
def fit_to_budget(messages, max_tokens, count):
    system, groups = messages[: messages[0].role == "system"], exchanges(messages)
    while groups and count(system) + sum(map(count, groups)) > max_tokens:
        groups.pop(0)
    if not groups:
        raise ValueError
    return [replace(each) for each in sum(groups, system)]
""",
    "answer_on_screen": """
def answer_on_screen(ask, screen):
    text, answer = "", None
    def hear(piece):
        nonlocal text
        text += piece
        screen.draft(text=text)
    try:
        answer = ask(on_text=hear).answer
    finally:
        screen.final(answer) if answer is not None else screen.withdraw()
""",
    "ReturnRequest": """
import enum, pydantic
Wish = enum.Enum("Wish", {"REFUND": "refund", "NEW": "replacement"})
class ReturnRequest(BaseModel, extra="forbid"):
    items: pydantic.conlist(str, min_length=1, max_length=5)
    wants: Wish
    order_id: str | None

    @pydantic.field_validator("order_id")
    @classmethod
    def four_digits(cls, value):
        assert value is None or (len(value) == 4 and value.isdigit())
        return value
""",
    "extract": """
def extract(model, messages, read, tries=2):
    reply = model.reply(messages, [])
    if reply.stop is StopReason.END_TURN:
        try:
            return read(reply.text)
        except ValueError as error:
            messages += [reply.message, Message("user", str(error))]
            return extract(model, messages, read, 1) if tries == 2 else None
""",
}


@pytest.mark.parametrize(("answer", "mistake", "old", "new"), WRONG)
def test_a_wrong_answer_is_given_its_own_mistake(answer, mistake, old, new):
    assert set(mistakes_in(results_after(EXERCISE_OF[answer], answer, old, new))) == {mistake}


@pytest.mark.parametrize("answer", RIGHT)
def test_another_right_design_passes(answer):
    assert not_passed(results_after(EXERCISE_OF[answer], answer, source=RIGHT[answer])) == {}
