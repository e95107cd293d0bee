"""Calls and reasoning that a server left in the text, for each model family that has a parser.

The samples follow the parsers of Ollama, llama.cpp and vLLM, and llama.cpp's chat templates.
"""

import pytest

from ordersupport import Reply, StopReason
from ordersupport.model import ToolSpec
from ordersupport.providers.replies import correct_reply
from ordersupport.storage.reasoning import AnswerFilter

TOOLS = [ToolSpec("find", "Find a book.", {})]
ARGS = '{"title": "Dune"}'
JSON = f'{{"name": "find", "arguments": {ARGS}}}'

CALLS = {
    "Apertus": f'<|tools_prefix|>[{{"find": {ARGS}}}]<|tools_suffix|>',
    "Command": f'<|START_ACTION|>[{{"tool_name": "find", "parameters": {ARGS}}}]<|END_ACTION|>',
    "DeepSeek V3, Cogito": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>find<｜tool▁sep｜>{ARGS}",
    "DeepSeek V4": '<｜DSML｜ calls>\n<｜DSML｜ invoke name="find">',
    "Dots": '<dots_function_call><invoke name="find">',
    "FunctionGemma": "<start_function_call>call:find{title:<escape>Dune<escape>}",
    "Functionary 3.1": f"<function=find>{ARGS}</function>",
    "Gemma 4": '<|tool_call>call:find{title:<|"|>Dune<|"|>}<tool_call|>',
    "GigaChat": f"<|function_call|>{JSON}",
    "GLM, Laguna, Ling": "<tool_call>find<arg_key>title</arg_key><arg_value>Dune</arg_value>",
    "gpt-oss": f"<|channel|>commentary to=functions.find <|constrain|>json<|message|>{ARGS}",
    "Granite": f"<|tool_call|>[{JSON}]",
    "Hermes, Qwen, ERNIE": f"<tool_call>\n{JSON}\n</tool_call>",
    "Hunyuan 3": "<tool_calls:opensource>\n<tool_call:opensource>find<tool_sep:opensource>",
    "Inkling": f"<|message_model|>find<|content_invoke_tool_json|>{JSON}",
    "InternLM": f"<|action_start|><|plugin|>{JSON}",
    "K2 Horizon": "<ifm|tool_calls><ifm|tool_call>find",
    "Kimi K2": f"<|tool_calls_section_begin|><|tool_call_begin|>functions.find:0{ARGS}",
    "Kimi K3": '<|open|>tools<|sep|><|open|>call tool="find" index="1"<|sep|>',
    "LFM2": '<|tool_call_start|>[find(title="Dune")]<|tool_call_end|>',
    "Llama 3": f"<|python_tag|>{JSON}",
    "Llama 4": '<|python_start|>[find(title="Dune")]<|python_end|>',
    "LongCat": f"<longcat_tool_call>{JSON}",
    "MiniCPM 5": '<function name="find"><param name="title">Dune</param></function>',
    "MiniMax": '<minimax:tool_call>\n<invoke name="find">',
    "Mistral": f"[TOOL_CALLS]find[ARGS]{ARGS}",
    "Muse": '<atem:function_calls>\n<atem:invoke name="find">',
    "Nemotron": f"<TOOLCALL>[{JSON}]</TOOLCALL>",
    "OLMo 3": '<function_calls>find(title="Dune")</function_calls>',
    "Phi-4 mini": f"functools[{JSON}]",
    "PLaMo": "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_name:plamo|>find",
    "Qwen3 Coder": "<function=find>\n<parameter=title>\nDune\n</parameter>",
    "Seed": "<seed:tool_call>\n<function=find>",
    "Solar": "<|tool_calls|><|tool_call:begin|>a<|tool_call:name|>find",
    "Step 3": '<｜tool_calls_begin｜><steptml:invoke name="find">',
    "Zaya": "<zyphra_tool_call>\n<function=find>",
}
WITHOUT_MARKERS = {
    "Apertus": f'[{{"find": {ARGS}}}]',
    "Command R+": f'Action:\n```json\n[{{"tool_name": "find", "parameters": {ARGS}}}]```',
    "DeepSeek R1": f"function\nfind\n```json\n{ARGS}\n```",
    "Functionary 3.2": f">>>find\n{ARGS}",
    "gpt-oss": f"analysisLook it up.assistantcommentary to=functions.find json{ARGS}",
    "Kimi K2": f"functions.find:0{ARGS}",
    "Llama, xLAM": JSON,
    "Mistral": f"find{ARGS}",
    "Python": '[find(title="Dune")]',
    "Python, one to a line": 'find(title="Dune")\nfind(title="Emma")',
}

REASONING = {
    "Apriel": "Here are my reasoning steps:\nHm.\n[BEGIN FINAL RESPONSE]\nYes.[END FINAL RESPONSE]",
    "Command": "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>",
    "DeepSeek, Qwen, GLM": "\n<think>\nHm.\n</think>\n\nYes.",
    "twice": "<think>Hm.</think> <think>Hm.</think>Yes.",
    "Gemma 4": "<|channel>thought\nHm.<channel|>Yes.",
    "gpt-oss": "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    "<|channel|>final<|message|>Yes.<|return|>",
    "Granite 3.2": "Here is my thought process:\nHm.\nHere is my response:\nYes.",
    "Granite 3.3, ERNIE": "<think>Hm.</think><response>Yes.</response>",
    "Hunyuan A13B": "<think>\nHm.\n</think>\n<answer>\nYes.</answer>",
    "Hunyuan 3": "<think:opensource>Hm.</think:opensource>Yes.",
    "Inkling": "<|message_model|><|content_thinking|>Hm.<|end_message|><|message_model|>"
    "<|content_text|>Yes.<|end_message|>",
    "K2 Horizon": "<ifm|think_fast>Hm.</ifm|think_fast>Yes.",
    "Kimi K3": "<|open|>think<|sep|>Hm.<|close|>think<|sep|><|open|>response<|sep|>Yes."
    "<|close|>response<|sep|><|close|>message<|sep|>",
    "MiniMax M3": "<mm:think>Hm.</mm:think>Yes.",
    "Mistral": "[THINK]Hm.[/THINK]Yes.",
    "Muse": " to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Yes.<|eot|>",
    "PLaMo": "<|plamo:begin_think:plamo|>Hm.<|plamo:end_think:plamo|>Yes.",
    "Seed": "<seed:think>Hm.</seed:think>\nYes.",
    "Solar": "<|think|>Hm.<|end|><|begin|>assistant<|content|>Yes.<|end|>",
}
OPENED_IN_THE_PROMPT = {
    "Apriel": "Hm.\n[BEGIN FINAL RESPONSE]\nYes.",
    "Command": "Hm.<|END_THINKING|><|START_TEXT|>Yes.<|END_TEXT|>",
    "DeepSeek, Qwen, GLM": "Hm.\n</think>\n\nYes.",
    "gpt-oss": "analysisHm.assistantfinalYes.",
    "Hunyuan 3": "Hm.</think:opensource>Yes.",
    "Kimi K3": "Hm.<|close|>think<|sep|><|open|>response<|sep|>Yes.<|close|>response<|sep|>",
}

ANSWERS = [
    "I used find to look it up.",
    'I called find(title="Dune") and it is in.',
    "You can find (or order) it here.\nfind us at the desk",
    '{"name": "Dune", "copies": 2}',
    "<b>Dune</b> is in. 3 < 4, and <tools> are on floor 2.",
    "<answer>Yes.</answer>",
    "  [1] Dune",
    "Some models write <think> and </think> around their reasoning.",
    "Here is my thought process: we have two copies, so yes.",
    "Here",
    "<thin",
    "analysis of the catalogue shows two copies",
]


def judged(text):
    return correct_reply(Reply(StopReason.END_TURN, text), 1024, TOOLS)


def in_pieces(text, size):
    answer = AnswerFilter()
    pieces = [answer.add(text[start : start + size]) for start in range(0, len(text), size)]
    return "".join(pieces) + answer.finish()


@pytest.mark.parametrize("text", [*CALLS.values(), *WITHOUT_MARKERS.values()])
@pytest.mark.parametrize("before", ["", "Let me look.\n", "<think>Hm.</think>", "<think>Hm.\n"])
def test_a_call_in_the_text_is_recognised(text, before):
    assert judged(before + text).stop == StopReason.LEAKED_CALL


@pytest.mark.parametrize("family", CALLS)
def test_markup_is_recognised_even_if_the_tool_does_not_exist(family):
    assert judged(CALLS[family].replace("find", "invented")).stop == StopReason.LEAKED_CALL


@pytest.mark.parametrize("text", [*REASONING.values(), *OPENED_IN_THE_PROMPT.values()])
def test_reasoning_is_left_out_of_the_answer(text):
    assert judged(text) == Reply(StopReason.END_TURN, "Yes.")


@pytest.mark.parametrize("family", REASONING)
def test_reasoning_is_not_shown_however_a_stream_splits_it(family):
    assert {in_pieces(REASONING[family], size) for size in range(1, 30)} == {"Yes."}


@pytest.mark.parametrize("family", [each for each in REASONING if REASONING[each][:4] != "Here"])
def test_reasoning_that_is_cut_off_leaves_no_text(family):
    assert judged(REASONING[family].partition("Hm.")[0] + "Hm.").text == ""


def test_reasoning_may_mention_a_call():
    assert judged(f"<think>No <tool_call>{JSON} needed.</think>Yes.").stop == StopReason.END_TURN


@pytest.mark.parametrize("text", ANSWERS)
def test_an_ordinary_answer_is_left_alone(text):
    assert judged(text) == Reply(StopReason.END_TURN, text)
    assert in_pieces(text, 1) == text
