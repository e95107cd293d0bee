"""A lesson's model, with a scripted server in the place of the built-in model's."""

import re
from threading import Event
from types import SimpleNamespace

import httpx
import mock_server
import nbclient
import nbformat
import pytest

from ordersupport import Agent, Assistant, lesson_model, recorded
from ordersupport.course.experiments import NotRecorded, lesson_transport
from ordersupport.display.live_progress import LiveProgress
from ordersupport.evals.evaluation import evaluate
from ordersupport.providers import builtin
from ordersupport.shop.store import Store

LESSON, RECORDED = "00_the_whole_system", "Where is my order 1042?"


@pytest.fixture
def asked(monkeypatch):
    """The requests that reach the built-in model, which is installed."""
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(200, json=mock_server.ok("openai", "A live reply.")["body"])

    monkeypatch.setattr(builtin, "is_installed", lambda *_: True)
    monkeypatch.setattr(builtin, "BuiltInTransport", lambda *_: httpx.MockTransport(answer))
    return requests


def test_an_unchanged_question_is_replayed_although_a_model_is_installed(asked):
    run = Assistant(lesson_model(LESSON)).ask(RECORDED)
    assert run.model == recorded(LESSON).info and run.answer and asked == []


def test_a_changed_question_is_live_and_the_next_run_is_recorded_again(asked):
    assistant = Assistant(lesson_model(LESSON))
    run = assistant.ask(RECORDED.lower())
    assert (run.answer, run.model.kind) == ("A live reply.", "live")
    assert "recorded" not in run.model.label
    assert {span.attributes["model.kind"] for span in run.spans} == {"live"}
    assert assistant.model.label == run.model.label
    assert (
        assistant.ask(RECORDED).model.label == assistant.model.label == recorded(LESSON).info.label
    )


def test_a_run_that_two_models_answered_names_both(asked):
    store = Store.load()
    store.orders["1042"].status = "DELIVERED"
    run = Assistant(lesson_model(LESSON), store=store).ask(RECORDED)
    assert run.model.kind == "live" and "1 of 2 replies recorded: smollm2" in run.model.label
    kinds = [span.attributes["model.kind"] for span in run.spans_named("model.call")]
    assert kinds == ["recorded", "live"]


def test_recorded_never_goes_live(asked):
    assert Assistant(recorded(LESSON)).ask("Anything else?").reason == "no_recording"
    assert asked == []


def test_no_other_api_answers_for_ollamas(asked):
    with pytest.raises(NotRecorded, match="cannot use this API"):
        Assistant(lesson_model("07_on_the_wire", "ollama")).ask("Anything else?")
    client = httpx.Client(base_url="http://localhost", transport=lesson_transport("07_on_the_wire"))
    with pytest.raises(NotRecorded, match="cannot use this API"):
        client.post("/api/chat", json={})
    assert asked == []


def test_a_transport_says_what_answered_its_latest_request(asked):
    transport = lesson_transport("13_streaming")
    client = httpx.Client(base_url="http://localhost", transport=transport)
    assert "A live reply." in client.post("/v1/chat/completions", json={"new": 1}).text
    assert transport.label.startswith("live: ")
    exchange = transport.recording.exchanges[0]
    client.post(exchange.path, json=exchange.request)
    assert transport.label == "recorded: granite" and len(asked) == 1


def catching_everything(model, toolbox, messages, limits):
    try:
        model.reply(messages)
    except Exception:
        return


@pytest.mark.parametrize(
    "use",
    [
        lambda model: Agent(model).ask("New?"),
        lambda model: Agent(model).ask("New?", cancel=Event()),
        lambda model: Agent(model, loop=catching_everything).ask("New?"),
        lambda model: evaluate(Assistant(model, instructions="Other words.")),
    ],
)
def test_with_no_model_a_change_gives_no_result(use):
    with pytest.raises(NotRecorded, match=re.escape(builtin.how_to_get())):
        use(lesson_model(LESSON))


@pytest.mark.slow
def test_with_no_model_a_cell_shows_one_line():
    code = f"from ordersupport import *\nprint(Agent(lesson_model({LESSON!r})).ask('New?').answer)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.NotebookClient(notebook, kernel_name="python3", allow_errors=True).execute()
    [output] = notebook.cells[0].outputs
    [line] = output.traceback
    assert line.startswith("Not run: ") and "\n" not in line


def test_the_notice_counts_while_one_call_waits(monkeypatch):
    shown, has_counted = [], Event()

    def show(text):
        shown.append(text)
        if len(shown) == 2:
            has_counted.set()

    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(execution_count=1))
    progress = LiveProgress()
    progress._show = show
    with progress.showing("live: test"):
        assert has_counted.wait(60)
    assert "s in all" in shown[0] and "s in all" in shown[1] and "it went to" in shown[-1]
