"""The question form in a real kernel, with a server that is slow, drops its stream or is down."""

import re
from threading import Event

import pytest
from lab import save_notebook
from mock_server import down_url, hang, ok, serving, streamed
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

AWKWARD = "It costs $5 or $6, \\(x\\) <b>bold</b> 你好"
ANSWER = "Order 1042 is on its way, and will arrive on Tuesday."
LOOKUP = streamed("ollama", ok("ollama", calls=[("a", {"orderId": "1042"})]))
SHOP = "from ordersupport.display import question_widget\nquestion_widget()"
LIBRARY = """
import sqlite3
from ordersupport import Agent, ScriptedModel, Tool, ToolCall, asks, says
from ordersupport.display import question_widget

books = sqlite3.connect(":memory:")

def count_books() -> str:
    "Count the books."
    return f"We have {books.execute('select 40 + 2').fetchone()[0]} books."

model = ScriptedModel(asks(ToolCall("a", "count_books", {})), lambda sent: says(sent[-1].text))
question_widget(Agent(model, [Tool(count_books, same_thread=True)]), question="How many?")
"""
GUARDED = """
import time
from ordersupport import Agent, ScriptedModel, ToolCall, asks, says, with_guard
from ordersupport.display import question_widget

def charge() -> str:
    raise ConnectionError("No confirmation came.")

def no_card(answer, messages):
    time.sleep(1)  # long enough for the form to draw any text that it has
    return "It has a card number."

model = ScriptedModel(asks(ToolCall("a", "charge")), says("I charged card " + "4111" * 4))
question_widget(Agent(model, [charge], loop=with_guard(no_card)), question="Pay")
"""


@pytest.fixture(scope="module")
def page(served, folder):
    cells = map(new_code_cell, [SHOP, "print('The kernel is', 'free')", LIBRARY, GUARDED])
    save_notebook(folder / "ask.ipynb", *cells)
    return served.open("ask.ipynb", height=1600)


@pytest.fixture
def run_cell(served, page):
    def run(index):
        cell = page.locator(".jp-CodeCell").nth(index)
        cell.locator(".jp-InputPrompt").click()
        served.command(page, "notebook:clear-cell-output")
        served.command(page, "notebook:run-cell")
        return cell.locator(".jp-OutputArea-output").first

    return run


@pytest.fixture
def form(run_cell):
    return run_cell(0)


def button(form, name):
    return form.get_by_role("button", name=name, exact=True)


def question(form):
    return form.get_by_label("Question", exact=True)


def point_at(form, url):
    button(form, "live: ollama").click()
    form.get_by_label("Server").fill(url)


def test_a_conversation_by_keyboard_alone(form):
    question(form).press("Enter")
    expect(form).to_contain_text("Order 1042 is shipped")
    expect(form.get_by_alt_text(re.compile("tool.call"))).to_be_visible()

    question(form).press("ControlOrMeta+a")
    question(form).press_sequentially(f"When will it arrive? {AWKWARD}")
    question(form).press("Enter")
    expect(form).to_contain_text(f"asked: When will it arrive? {AWKWARD}")
    expect(form.get_by_role("log")).to_contain_text("Where is my order 1042?")
    expect(form.get_by_text("Order 1042 is shipped")).to_have_count(2)

    button(form, "Turn by turn").press("Space")
    expect(form).to_contain_text("Turn 1 of 2")
    button(form, "2").press("Space")
    expect(form).to_contain_text("Turn 2 of 2")

    button(form, "C-200").press("Enter")
    expect(form).to_contain_text("Signed in as C-200")
    expect(form).not_to_contain_text("shipped")
    button(form, "C-100").press("Enter")
    expect(form).to_contain_text("shipped")

    expect(button(form, "New conversation")).to_be_enabled()
    question(form).focus()
    for key in ("Tab", "Tab", "Enter"):  # past Ask, to New conversation
        form.page.keyboard.press(key)
    expect(form).to_contain_text("This is a new conversation")
    expect(form).not_to_contain_text("shipped")


def test_blocked_text_never_shows_and_an_unknown_effect_does(run_cell):
    form = run_cell(3)
    expect(button(form, "Ask")).to_be_enabled()
    form.evaluate("""form => new MutationObserver(() => window.shown += form.textContent)
        .observe(form, {subtree: true, childList: true, characterData: true})""")
    button(form, "Ask").click()
    expect(form).to_contain_text("A call to charge did not finish normally")
    shown = form.page.evaluate("window.shown")
    assert "blocked" in shown and "4111" * 4 not in shown


def test_a_slow_server_streams_and_leaves_the_notebook_usable(form, run_cell):
    answer, release = streamed("ollama", ok("ollama", ANSWER)), Event()
    answer["chunks"].insert(6, release)
    with serving(LOOKUP, answer) as server:
        point_at(form, server.url)
        button(form, "Ask").dblclick()
        expect(form).to_contain_text("not yet an answer:Order 1042 is on")
        expect(form).not_to_contain_text("Tuesday")
        expect(form.get_by_alt_text(re.compile(r"tool\.call.*get_order_status"))).to_be_visible()
        expect(button(form, "Ask")).to_be_disabled()

        question(form).fill("")
        question(form).press_sequentially("And what about 1043?")
        question(form).press("Enter")
        expect(run_cell(1)).to_contain_text("The kernel is free")

        release.set()
        expect(form).to_contain_text("completed")
        expect(form).to_contain_text(ANSWER)
        expect(form).not_to_contain_text("not yet an answer")
        assert len(server.requests) == 2

        button(form, "Ask").click()
        expect(form.get_by_text(ANSWER)).to_have_count(2)
        asked = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"]
        assert asked == ["Where is my order 1042?", "And what about 1043?"]


@pytest.mark.parametrize("has_begun", [False, True])
def test_stop_ends_a_run_that_the_server_never_would(form, has_begun):
    begun = streamed("ollama", ok("ollama", ANSWER), share=0.5, end="hang")
    with serving(begun if has_begun else hang) as server:
        point_at(form, server.url)
        button(form, "Ask").click()
        expect(form).to_contain_text("Order 1042 is on" if has_begun else "Turn 1: waiting")
        question(form).focus()
        for key in ("Tab", "Enter"):
            form.page.keyboard.press(key)
        expect(form).to_contain_text("unfinished (cancelled)")
        expect(form.get_by_text("Partial text, not an answer")).to_have_count(int(has_begun))
        expect(button(form, "Ask")).to_be_enabled()


def test_the_timeout_is_the_one_in_the_form(form):
    with serving(hang) as server:
        point_at(form, server.url)
        form.get_by_label("Timeout").fill("1")
        button(form, "Ask").click()
        expect(form).to_contain_text("error (timeout)")
        expect(form.get_by_text("Raise the Timeout box")).to_be_visible()
        expect(form.get_by_text("timeout_seconds")).to_be_hidden()


def test_a_dropped_stream_is_not_an_answer(form):
    with serving(streamed("ollama", ok("ollama", ANSWER), share=0.5, end="drop")) as server:
        point_at(form, server.url)
        button(form, "Ask").click()
        expect(form).to_contain_text("No answer.")
        expect(form).to_contain_text("Partial text, not an answer:Order 1042 is on")


def test_a_server_that_is_down_or_mistyped_is_named(form):
    point_at(form, url := down_url())
    button(form, "Ask").click()
    expect(form).to_contain_text("error (unreachable)")
    expect(form.get_by_text(f"Cannot reach {url}. Start the server")).to_be_visible()
    expect(form.get_by_text("OLLAMA_BASE_URL")).to_be_hidden()
    form.get_by_label("Server").fill("my server")
    button(form, "Ask").click()
    expect(form).to_contain_text("is not a server address")


def test_another_agent_whose_tool_needs_the_thread_of_its_cell(run_cell):
    form = run_cell(2)
    button(form, "Ask").click()
    expect(form).to_contain_text("We have 42 books.")
