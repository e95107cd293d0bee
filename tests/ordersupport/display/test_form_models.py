"""Which model a form uses, what it says about it, and what it advises when that model fails."""

import json
from types import SimpleNamespace

import httpx
import pytest
from form_helpers import press
from mock_server import down_url, ok, serving

from ordersupport import (
    Agent,
    Assistant,
    ScriptedModel,
    completed,
    connect,
    fitted,
    lesson_model,
    requiring,
    says,
)
from ordersupport.display import model_offer, question_widget, returns_widget
from ordersupport.display.approving import approval_widget
from ordersupport.display.forms.model_picker import BUILT_IN
from ordersupport.display.model_download import download_panel
from ordersupport.providers import builtin

LIVE_ANSWER = "The built-in model says hello."


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    """A built-in model that is missing until `installed` is set, and gives `response`."""
    state = SimpleNamespace(installed=False, requests=[], downloads=0, failure=None, seen=[])
    state.response = ok("openai", LIVE_ANSWER)

    def respond(request):
        state.requests.append(json.loads(request.content))
        return httpx.Response(200, json=state.response["body"])

    def install(report):
        state.downloads += 1
        report(500_000_000, 1_500_000_000)
        if state.failure:
            raise state.failure
        state.installed = True

    monkeypatch.setattr(builtin, "is_installed", lambda *_: state.installed)
    monkeypatch.setattr(builtin, "install", install)
    monkeypatch.setitem(vars(builtin), "BuiltInTransport", lambda *_: httpx.MockTransport(respond))
    download_panel.cache_clear()
    yield state
    download_panel.cache_clear()


@pytest.fixture(autouse=True)
def no_double_clicks(monkeypatch):
    monkeypatch.setattr("ordersupport.display.background.DOUBLE_CLICK_SECONDS", 0)


def ask(form, question=None):
    form.question.value = question or form.question.value
    press(form.ask, form)
    return form.last_run


def ending(form):
    """What is on show about the run, without the part that is folded."""
    return form.panel.ending.value.partition("<details")[0]


def recorded_approval_form():
    model = lesson_model("10_side_effects", max_output_tokens=200)
    return approval_widget(model, "Please cancel order 1043.")


FORMS = {
    "practice": question_widget,
    "scripted": lambda: question_widget(Agent(ScriptedModel(says("Hi."))), question="Hello"),
    "recorded": recorded_approval_form,
}


@pytest.mark.parametrize("kind", FORMS)
@pytest.mark.parametrize("installed_first", [True, False])
def test_every_form_uses_the_built_in_model_once_it_is_installed(built_in, kind, installed_first):
    twin = FORMS[kind]().text
    built_in.installed = installed_first
    view = FORMS[kind]()
    form = view.widget
    assert f"</b> {'live' if installed_first else kind}: " in form.picker.answering.value
    built_in.installed = True
    run = ask(form)
    assert (run.answer, run.model.kind, view.text) == (LIVE_ANSWER, "live", twin)
    assert run.model.label in form.picker.answering.value and run.model.label in ending(form)


@pytest.mark.parametrize("installed_first", [True, False])
def test_a_choice_stands(built_in, installed_first):
    built_in.installed = installed_first
    form = question_widget().widget
    form.picker.choice.value = "practice"
    form.picker.choice._handle_custom_msg({"event": "click"}, [])  # as a browser reports it
    built_in.installed = True
    assert ask(form).model.label in form.picker.answering.value and not built_in.requests


def test_an_agent_keeps_its_own_live_or_custom_model(built_in):
    class Mine:
        def reply(self, messages, tools=()):
            return says("Mine.")

    built_in.installed = True
    with serving(ok("ollama", "Mine.")) as server:
        for model in fitted(connect("ollama", "own", server.url), 1000), Mine():
            assert ask(question_widget(Agent(model)).widget, "Whose?").answer == "Mine."


def test_a_wrapper_stays_around_the_chosen_model(built_in):
    built_in.installed = True
    agent = Assistant(fitted(connect("practice"), max_tokens=400))
    form = question_widget(agent).widget
    for number in range(6):
        run = ask(form, f"Question {number}. {'Long. ' * 20}")
    assert len(built_in.requests[-1]["messages"]) < len(run.messages[:-1])
    assert run.model.kind == "live" and agent.ask("Hello").model.kind == "practice"


def test_a_wrapper_stays_in_the_returns_form_too(built_in):
    built_in.installed = True
    form = returns_widget(requiring(ScriptedModel(), tool="find_orders")).widget
    assert ask(form).model.kind == "live"
    assert [each["function"]["name"] for each in built_in.requests[0]["tools"]] == ["find_orders"]


def test_the_practice_model_does_not_answer_for_another_domain():
    def find(title: str):
        """Find a book."""

    agent = Agent(connect(), [find])
    for options in {"loop": agent}, {"make_agent": lambda model, approver: Agent(model, [find])}:
        form = question_widget(**options).widget
        assert ask(form, "Do you have Dune?") is None
        assert "knows only the shop" in form.notice.value and "To get the" in form.notice.value


def test_a_message_that_is_not_recorded_gets_one_line():
    form = recorded_approval_form().widget
    assert ask(form, "Cancel my boots.") is None and not form.ask.disabled
    assert "Not run: there is no recording" in form.notice.value
    assert "NotRecorded" not in form.notice.value


def test_a_recording_that_goes_live_is_labelled_live_and_keeps_the_fault(built_in):
    built_in.installed = True
    form = question_widget(Assistant(lesson_model("10_side_effects"))).widget
    form.picker.choice.value, form.fault.value = "recorded", "reply cut off"
    label = ask(form, "Something new.").model.label
    assert label.startswith("live: ") and label.count("fault injected") == 1


def test_nothing_is_downloaded_until_the_offer_is_accepted(built_in):
    view, form = model_offer(), question_widget().widget
    assert not form.picker.offer.children and BUILT_IN in form.picker.answering.value
    form.picker.choice.value = BUILT_IN
    (panel,) = form.picker.offer.children
    for shown in view.html, panel.words.value:
        assert all(words in shown for words in ("1.5 GB", "Apache", "of memory"))
    assert ask(form) is None and "not installed" in form.notice.value and built_in.downloads == 0

    press(panel.download, panel)
    assert "Installed" in view.widget.words.value and panel.download.layout.display == "none"
    assert ask(form).answer == LIVE_ANSWER and not form.picker.offer.children
    assert model_offer().text == view.text and built_in.downloads == 1


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (builtin.SetupError("The disk is <full>."), "✕ The disk is &lt;full&gt;."),
        (RuntimeError("odd"), "RuntimeError: odd"),
        (KeyboardInterrupt(), "Stopped."),
    ],
)
def test_a_failed_download_says_why_and_can_be_tried_again(built_in, failure, words):
    built_in.failure, panel = failure, model_offer().widget
    press(panel.download, panel)
    assert words in panel.status.value and "Installed" not in panel.words.value
    built_in.failure = None
    press(panel.download, panel)
    assert panel.status.value == "" and "Installed" in panel.words.value


def test_a_browser_gets_no_download_button(monkeypatch):
    monkeypatch.setattr("sys.platform", "emscripten")
    panel = model_offer().widget
    assert panel.download.layout.display == "none" and "A browser cannot" in panel.words.value


def at_server(form, url):
    form.picker.choice.value, form.picker.address.value = "live: ollama", url
    return form


@pytest.mark.parametrize(
    ("response", "box"),
    [
        ({"status": 404, "body": {"error": "model 'x' not found"}}, "Name box"),
        ({"status": 404, "body": "No such page"}, "Server box"),
        ({"status": 400, "body": {"error": "it has no tools"}}, "Name box"),
    ],
)
def test_advice_names_a_box_and_the_error_is_still_there(response, box):
    with serving(response) as server:
        form = at_server(question_widget().widget, server.url)
        run = ask(form)
    assert box in ending(form) and "The server answered" not in ending(form) + form.panel.body.value
    assert "The server answered" in run.message and "The server answered" in form.panel.ending.value


def test_an_agent_whose_own_server_is_down_is_not_sent_to_a_box():
    form = question_widget(Agent(connect("ollama", "own", down_url()))).widget
    assert ask(form, "Hello").reason == "unreachable" and " box" not in form.panel.ending.value


def test_the_output_limit_is_the_one_in_its_box(built_in):
    built_in.installed = True
    built_in.response["body"]["choices"][0]["finish_reason"] = "length"
    form = question_widget().widget
    form.picker.output_limit.value = 77
    assert ask(form).reason == "output_limit" and built_in.requests[0]["max_tokens"] == 77
    assert "Output limit box" in ending(form) and form.picker.limits.layout.display == ""
    form.fault.value = "reply cut off"
    ask(form)
    assert "Output limit box" not in ending(form)


def crashes_on_a_failed_tool(model, toolbox, messages, limits):
    while (reply := model.reply(messages, toolbox.specs)).calls:
        messages.append(reply.message)
        messages.extend(toolbox.execute(call).message for call in reply.calls)
    messages.append(reply.message)
    return completed(reply.text)


def test_a_call_with_no_result_is_never_sent_with_a_later_question():
    lookup, answer = ok("ollama", calls=[("a", {"orderId": "1042"})]), ok("ollama", "Fine.")
    with serving(answer, lookup, answer) as server:
        form = at_server(question_widget(crashes_on_a_failed_tool).widget, server.url)
        ask(form, "First")
        form.fault.value = "tool fails"
        assert ask(form, "Second").reason == "crashed"
        assert ask(form, "Third").answer == "Fine." and "is not sent that" in form.notice.value
        sent = [each["content"] for each in server.requests[-1]["messages"][1:]]
        assert sent == ["First", "Fine.", "Third"]
        ask(form, "Fourth")
        assert form.notice.value == ""


def test_a_refused_history_is_blamed_on_the_loop_that_made_it():
    def forgets_the_result(model, toolbox, messages, limits):
        messages.append(model.reply(messages, toolbox.specs).message)
        return completed(model.reply(messages, toolbox.specs).text)

    lookup = ok("ollama", calls=[("a", {"orderId": "1042"})])
    with serving(lookup, {"status": 400, "body": {"error": "no result"}}) as server:
        form = at_server(question_widget(forgets_the_result).widget, server.url)
        ask(form)
    assert "Correct the loop" in ending(form)
