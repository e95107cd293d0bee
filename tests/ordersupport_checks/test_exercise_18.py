"""Wrong answers get the hint that is true of them, and other right designs get full marks."""

import pytest
from notebook_answers import mistakes_in, not_passed, results_after

NAME = "18_inside_a_call"
ALL_OR_NONE = "items and all(map(is_call, items))"

WRONG = [
    ("render", "no_open_block", ' + f"{START}assistant{END_ROLE}"', ""),
    ("render", "calls_not_rendered", "if message.calls:", "if False:"),
    ("render", "drops_text_before_calls", "text += ", "text = "),
    ("render", "empty_tools_block", "if tools:", "if True:"),
    ("render", "differs", "message.text", "message.text.strip()"),
    ("render", "changes_input", "blocks = []", "blocks = []; tools.reverse()"),
    ("parse_reply", "parses_cut_off_text", "if cut_off:", "if False:"),
    ("parse_reply", "keeps_part_of_a_list", ALL_OR_NONE, "(items := [*filter(is_call, items)])"),
    ("parse_reply", "unmarked_call_is_answer", """ or '"arguments"' in text""", ""),
    ("parse_reply", "no_id_of_its_own", 'f"call_{number}"', 'item["name"]'),
    ("parse_reply", "differs", "text.partition", "text.rpartition"),
    ("without_markers", "marker_remains", "while any", "if any"),
    ("without_markers", "differs", "return text", "return text.strip()"),
]

RIGHT = {
    "render": """
def render(messages, tools):
    if tools:
        first = [m for m in messages if m.role == "system"]
        messages = first + [Message("available_tools", json.dumps(tools))] + messages[len(first):]
    prompt = ""
    for m in messages:
        calls = [json.dumps(dict(name=c.name, arguments=c.arguments)) for c in m.calls]
        ending = CALL + "[" + ", ".join(calls) + "]" if calls else ""
        prompt += START + m.role + END_ROLE + m.text + ending + END + "\\n"
    return prompt + START + "assistant" + END_ROLE
""",
    "parse_reply": """
import uuid
def parse_reply(text, cut_off):
    if cut_off:
        return Reply(stop=StopReason.OUTPUT_LIMIT, text=text, calls=[])
    if CALL not in text:
        return Reply(StopReason.LEAKED_CALL if '"arguments"' in text else StopReason.END_TURN, text)
    before, after = text.split(CALL, 1)
    try:
        items = json.loads(after)
        assert type(items) is list and items
        calls = tuple(ToolCall(uuid.uuid4().hex, c["name"], c["arguments"]) for c in items)
        assert all(type(c.name) is str and type(c.arguments) is dict for c in calls)
    except Exception:
        return Reply(StopReason.LEAKED_CALL, text)
    return Reply(StopReason.TOOL_USE, before, calls)
""",
    "without_markers": """
def without_markers(text):
    kept = ""
    for letter in text:
        kept += letter
        for marker in MARKERS:
            kept = kept.removesuffix(marker)
    return kept
""",
}


@pytest.mark.parametrize(("answer", "mistake", "old", "new"), WRONG)
def test_a_wrong_answer_is_given_its_own_mistake(answer, mistake, old, new):
    assert set(mistakes_in(results_after(NAME, answer, old, new))) == {mistake}


@pytest.mark.parametrize("answer", RIGHT)
def test_another_right_design_passes(answer):
    assert not_passed(results_after(NAME, answer, source=RIGHT[answer])) == {}
