import re
import sys
from functools import partial
from types import ModuleType

import pytest
from form_helpers import press
from sample_runs import lookup

from ordersupport import (
    Agent,
    ModelError,
    ScriptedModel,
    ToolCall,
    asks,
    completed,
    says,
    tool_loop,
    with_guard,
)
from ordersupport.display import predict, question_widget
from ordersupport.display.forms.run_panel import PICTURES, STEPS
from ordersupport.storage.folders import WORKSPACE_MARKER
from ordersupport.storage.jsonfile import BadFile

WIDGET = "application/vnd.jupyter.widget-view+json"
QUESTIONS = """version = 1
[status]
question = "What does `status` say of <b>?"
[[status.options]]
text = "completed"
why = "A call failed."
[[status.options]]
text = "completed_with_errors"
why = "The failure is remembered."
right = true
"""


@pytest.fixture(autouse=True)
def no_double_clicks(monkeypatch):
    monkeypatch.setattr("ordersupport.display.background.DOUBLE_CLICK_SECONDS", 0)


def asked(form=None, **controls):
    form = form or question_widget().widget
    in_picker = {"model": form.picker.choice, "model_name": form.picker.name}
    for name, value in controls.items():
        (in_picker.get(name) or getattr(form, name)).value = value
    press(form.ask, form)
    return form


def test_a_widget_is_shown_with_a_fallback_and_the_same_text_each_time(monkeypatch):
    outputs = []
    monkeypatch.setattr("ordersupport.display.live.publish_display_data", outputs.append)
    for _ in range(2):
        question_widget()._ipython_display_()
    widget, first, _, second = outputs
    assert set(widget) == {WIDGET, "text/html"} and set(first) == {"text/html", "text/plain"}
    assert first["text/plain"] == second["text/plain"]
    assert "Where is my order 1042?" in first["text/html"]


def test_a_turn_says_when_the_loop_passed_over_a_call():
    def first_call_only(model, toolbox, messages, limits):
        reply = model.reply(messages, toolbox.specs)
        messages += [reply.message, toolbox.run(reply.calls[0]).message]
        return completed(model.reply(messages, toolbox.specs).text)

    for loop, words in ((first_call_only, "ran only 1 of them"), (tool_loop, "ran the tools")):
        form = asked(question_widget(loop).widget, question="Where are 1042 and 1043?")
        form.panel.view.value = STEPS
        assert f"2 tool calls. The loop {words}." in form.panel.body.value


def test_a_question_is_answered_and_can_be_seen_in_every_view():
    form = asked()
    assert "Order 1042 is shipped" in form.panel.ending.value
    bodies = set()
    for form.panel.view.value in [*PICTURES, STEPS]:
        bodies.add(form.panel.body.value)
    assert len(bodies) == 4 and all("practice" in body for body in bodies)


@pytest.mark.parametrize("question", ["Where is my order 1042?", "Can I return it?"])
@pytest.mark.parametrize(
    ("fault", "status", "reason", "turns"),
    [
        ("tool fails", "completed_with_errors", None, 2),
        ("reply cut off", "unfinished", "output_limit", 2),
        ("never stops", "unfinished", "turn_cap", 3),
    ],
)
def test_a_fault_is_injected_labelled_and_then_gone(question, fault, status, reason, turns):
    form = asked(question=question, fault=fault, turn_cap=3)
    run = form.last_run
    assert (run.status, run.reason, run.model_calls) == (status, reason, turns)
    assert f"scripted fault injected: {fault}" in form.panel.ending.value
    assert asked(form, fault="none").last_run.status == "completed"


def test_never_stops_also_holds_for_a_model_that_wanted_no_tool():
    assert asked(question="Hello", fault="never stops").last_run.reason == "turn_cap"


def test_a_conversation_is_shown_and_kept_until_a_new_one_starts():
    form = asked(asked(question="Where is 1043?"), question="When will it arrive?")
    assert "1043" in form.last_run.answer and "Where is 1043?" in form.earlier.value
    form.new.click()
    assert not form.earlier.value + form.panel.ending.value
    assert "1043" not in str(asked(form).last_run.messages)


def test_each_customer_has_a_separate_conversation():
    form = asked(question="Where is 1043?")
    form.sign_in.value = "C-200"
    assert not form.earlier.value + form.panel.body.value + form.panel.ending.value
    assert "1043" not in str(asked(form, question="When will it arrive?").last_run.messages)
    form.sign_in.value = "C-100"
    assert "Order 1043 is processing" in form.panel.ending.value


def test_a_question_that_got_no_reply_is_not_sent_twice():
    steps = iter([ModelError("unreachable", "Down."), says("Up.")])
    form = question_widget(models={"script": lambda: ScriptedModel(next(steps))}).widget
    roles = [message.role for message in asked(asked(form)).last_run.messages]
    assert roles == ["system", "user", "assistant"] and "unreachable" in form.earlier.value


@pytest.mark.parametrize("item", [says("Hi."), {"role": "assistant"}, "Hi.", None])
def test_a_loop_that_appends_no_message_is_told_so_and_the_form_goes_on(item):
    def careless(model, toolbox, messages, limits):
        reply = model.reply(messages)
        messages.append(item)
        return completed(reply.text)

    form = question_widget(careless).widget
    form.panel.view.value = STEPS
    words = f"messages[2] is a {type(item).__name__}, not a Message"
    assert words in asked(form).panel.body.value
    assert words in asked(form).notice.value and not form.ask.disabled
    assert [run.status for run in form.runs] == ["completed", "completed"]


def test_the_turn_cap_is_shown_only_for_a_loop_that_reads_its_limits():
    def ignores(model, toolbox, messages, limits):
        return completed(model.reply(messages).text)

    def passes_on(model, toolbox, messages, caps):
        return (lambda: tool_loop(model, toolbox, messages, caps))()

    loops = ignores, passes_on, tool_loop, partial(tool_loop)
    shown = [question_widget(loop).widget.turn_cap.layout.display == "" for loop in loops]
    assert shown == [False, True, True, True]


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    exec("from ordersupport import *; from ordersupport.display import *", vars(main))
    return lambda source: exec(source, vars(main)) or main


def test_the_form_runs_the_edited_loop(notebook):
    cell = "def my_loop(model, toolbox, messages, limits): return completed('{}')"
    notebook(cell.format("old"))
    form = notebook("view = question_widget(my_loop)").view.widget
    notebook(cell.format("new"))
    assert asked(form).last_run.answer == "new" and form.notice.value == ""


@pytest.mark.parametrize(
    ("name", "edit"),
    [("find", "def find(title: str):\n 'Find.'"), ("agent", "agent = Agent(connect())")],
)
def test_the_form_says_what_else_is_out_of_date(notebook, name, edit):
    notebook("def find(title: str):\n 'Find.'")
    notebook("agent = Agent(ScriptedModel(says('Hi.'), says('Hi.')), [find])")
    form = notebook("view = question_widget(agent, question='Hello')").view.widget
    assert asked(form).notice.value == ""
    notebook(edit)
    assert f"You have changed {name}," in asked(form).notice.value


@pytest.mark.parametrize("users", [None, ["m-1", "m-7"]])
def test_it_works_for_any_agent(users):
    def tools_of(member):
        def loans() -> str:
            """List the member's loans."""
            return f"{member} has Dune."

        return [loans]

    model = ScriptedModel(asks(ToolCall("a", "loans", {})), lambda history: says(history[-1].text))
    view = question_widget(Agent(model, tools_of, "You help a library."), users=users)
    form = asked(view.widget, sign_in="m-7", question="What have I borrowed?")
    assert form.last_run.answer == "m-7 has Dune." and form.picker.choice.value == "scripted"
    shown = [view.html, form.sign_in.description, form.panel.ending.value]
    shown += [draw(form.last_run).text for draw in PICTURES.values()]
    assert not re.search(r"customer|shop|C-100|1042", " ".join(shown), re.IGNORECASE)


def test_an_agent_is_not_given_other_tools_in_silence():
    with pytest.raises(TypeError, match="its own tools"):
        question_widget(Agent(ScriptedModel()), tools=[])


def test_stepping_reveals_one_turn_at_a_time():
    steps = asks(lookup("1042", "a")), asks(lookup("1043", "b")), says("Both found.")
    panel = asked(question_widget(models={"script": lambda: ScriptedModel(*steps)}).widget).panel
    panel.view.value = STEPS
    seen = []
    for panel.turn.value in (1, 2, 3):
        seen.append([w in panel.body.value for w in ("SHIPPED", "PROCESSING", "Both found.")])
    assert seen == [[True, False, False], [True, True, False], [True, True, True]]
    assert "The loop gave an answer." in panel.body.value


def interrupted(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("options", "controls", "words"),
    [
        ({}, {"question": "  "}, "The question is empty"),
        ({}, {"model": "live: openai"}, "No model is named for openai"),
        ({}, {"model": "live: anthropic", "model_name": "any"}, "ANTHROPIC_API_KEY"),
        ({"models": {"script": ScriptedModel}}, {}, "ScriptExhausted"),
        ({"loop": interrupted}, {}, "Interrupted"),
    ],
)
def test_trouble_shows_inside_the_widget_with_no_fallback(options, controls, words):
    form = asked(question_widget(**options).widget, **controls)
    assert words in form.notice.value and not form.runs


def test_an_earlier_answer_does_not_stand_under_a_new_error():
    form = asked(asked(), model="live: openai")
    assert form.panel.ending.value == "" and "Order 1042 is shipped" in form.earlier.value


@pytest.fixture
def questions(tmp_path, monkeypatch):
    (tmp_path / WORKSPACE_MARKER).touch()
    (tmp_path / "data/questions").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data/questions/lesson.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_prediction_explains_only_the_option_chosen(questions, encoding):
    questions.write_text(QUESTIONS, encoding=encoding, newline="\r\n")
    view = predict("lesson", "status")
    _, wrong, right, verdict = view.widget.children
    assert "Hidden until" in view.html and "remembered" not in view.text + verdict.value
    assert view.html.count("<details") == 2 and "<code>status</code> say of &lt;b&gt;" in view.html
    wrong.children[0].click()
    assert "Not correct" in verdict.value and "remembered" not in verdict.value
    right.children[0].click()
    assert "Correct" in verdict.value and "remembered" in verdict.value


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1", "version = 2", "Upgrade"),
        ("right = true", "", "exactly one"),
        ("right = true", "rihgt = true", "rihgt"),
        ("[status]", "[status", "TOML"),
        ("status", "other", "It has: other"),
    ],
)
def test_a_bad_question_file_names_the_cause(questions, old, new, words):
    questions.write_text(QUESTIONS.replace(old, new), encoding="utf-8")
    with pytest.raises(BadFile, match=words):
        predict("lesson", "status")


def test_the_form_says_when_the_named_model_file_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_MODEL", str(tmp_path / "typo.gguf"))
    assert "no model file" in question_widget().widget.picker.answering.value


def test_a_guarded_answer_is_never_sent_to_the_form():
    def watching_check(answer, messages):
        seen.extend(form._progress.pieces)
        return "It has a card number."

    seen = []
    agent = Agent(ScriptedModel(says("Her card is 4111.")), loop=with_guard(watching_check))
    form = question_widget(agent, question="Her card?").widget
    press(form.ask, form)
    form.panel.view.value = STEPS
    assert form.runs[0].reason == "blocked" and not seen
    assert "4111" not in form.panel.ending.value + form.panel.body.value


def test_the_form_says_when_a_call_may_have_taken_effect():
    assert "may have taken effect" in asked(fault="tool fails").notice.value
    assert not asked().notice.value
