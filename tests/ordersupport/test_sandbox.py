"""A program stays inside its limits, and its calls obey the rules of any other call."""

from functools import partial
from threading import Event

import pytest
from pydantic import BaseModel

from ordersupport import (
    Agent,
    Limits,
    Outcome,
    RunStore,
    ScriptedModel,
    Tool,
    ToolAnswer,
    ToolCall,
    asks,
    load_run,
    save_run,
    says,
)
from ordersupport.display import conversation, system_diagram, timeline
from ordersupport.guardrails.approval import later, needs_approval
from ordersupport.sandbox import ProgramLimits, with_programs
from ordersupport.shop.returns import ReturnsDesk
from ordersupport.shop.returns_tools import returns_tools

KEEPS_CALLING = "while True:\n  try:\n    echo('a')\n  except BaseException:\n    pass"


def echo(text: str) -> str:
    """Repeat a text."""
    return text


def script(*programs):
    calls = (ToolCall(f"call_{at}", "run_python", {"code": c}) for at, c in enumerate(programs))
    return ScriptedModel(*map(asks, calls), says("Finished."))


def run_programs(*programs, tools=(echo,), user=None, limits=Limits(), cancel=None, **own_limits):
    loop = with_programs(program_limits=ProgramLimits(**own_limits))
    return Agent(script(*programs), tools, loop=loop, limits=limits).ask("Go.", user, cancel=cancel)


def reports(run):
    """What the model read of each program."""
    return [message for message in run.messages if message.role == "tool"]


def report_of(program, **options):
    [report] = reports(run_programs(program, **options))
    return "failed" if report.is_error else "ok", report.text


def test_a_program_chains_calls_and_the_model_reads_only_what_it_prints():
    desk = ReturnsDesk.load()
    program = (
        "order = find_orders('boots')[0]\n"
        "item = get_order(order_id=order['order_id'])[0]\n"
        "exchange_item(item['item_id'], size=str(int(item['size']) + 1))\n"
        "print('sent')"
    )
    run = run_programs(program, tools=partial(returns_tools, desk), user="C-100")
    assert desk.changes == {"I-742": "43"} and run.status == "completed"
    assert [each.text for each in reports(run)] == ["sent"]
    assert run.spans_named("program.run")[0].attributes["program.code"] == program
    names = [span.attributes["tool.name"] for span in run.spans_named("tool.call")]
    assert names == ["find_orders", "get_order", "exchange_item"]
    assert len({call.id for call in run.calls}) == 3


@pytest.mark.parametrize(
    ("call", "outcomes"),
    [
        ("return_item('I-742')", ["not_found"]),
        ("return_item('I-742', customer='C-100')", ["invalid_arguments"]),
        ("return_item('I-742', 'C-100')", []),
    ],
)
def test_a_program_cannot_act_for_another_user(call, outcomes):
    desk = ReturnsDesk.load()
    run = run_programs(call, tools=partial(returns_tools, desk), user="C-200")
    assert [each.outcome for each in run.results] == outcomes and desk.changes == {}


@pytest.mark.parametrize(("decision", "outcome"), [("approve", "ok"), ("deny", "denied")])
def test_a_call_from_a_program_needs_its_approval(decision, outcome):
    asked = []

    def approver(request):
        asked.append((request.user, request.call))
        getattr(request, decision)()

    tool = Tool(echo, gate=needs_approval(approver))
    run = run_programs("echo('a')\nprint('went on')", tools=[tool], user="C-1")
    assert asked == [("C-1", 'echo(text="a")')]
    assert [each.outcome for each in run.results] == [outcome]
    assert ("went on" in reports(run)[-1].text) == run.results[0].ran == (outcome == "ok")
    assert run.status == "completed"


@pytest.mark.parametrize("approved", [True, False])
def test_a_program_waits_for_approval_and_repeats_no_call(approved, tmp_path):
    entered = []

    def note(text: str) -> str:
        """Keep a note."""
        entered.append(text)
        return text

    def agent(model):
        tools = [note, Tool(note, name="pay", gate=needs_approval(later, "Pay"))]
        return Agent(model, tools, loop=with_programs(), store=RunStore(tmp_path / "runs.sqlite"))

    program = "x = note('a')\ntry:\n  pay(x + 'b')\nexcept BaseException:\n  note('no')\nprint(x)"
    paused = agent(script(program)).ask("Go.", "C-1")
    assert paused.reason == "waiting" and entered == ["a"]
    run = agent(script()).resume(paused.trace_id, "C-1", approved=approved)
    assert run.status == "completed" and entered == ["a", "ab" if approved else "no"]
    assert [each.text for each in reports(run)] == ["a"]


def test_a_run_with_programs_can_be_shown_saved_and_continued(tmp_path):
    run = run_programs("print(echo('a'))", "1 +")
    assert "echo" in repr(timeline(run)) and "run_python" in repr(conversation(run))
    assert run._repr_mimebundle_() and system_diagram(run)
    save_run(run, tmp_path / "run.json")
    assert "program.run" in repr(timeline(load_run(tmp_path / "run.json")))
    follow_up = Agent(script(), [echo], loop=with_programs()).ask("Thanks.", after=run)
    assert follow_up.messages[: len(run.messages)] == run.messages


def test_a_model_cannot_call_a_tool_from_outside_a_program():
    model = ScriptedModel(asks(ToolCall("1", "echo", {"text": "a"})), says("Done."))
    run = Agent(model, [echo], loop=with_programs()).ask("Go.")
    assert run.status == "completed_with_errors" and run.spans_named("program.run")[0].error
    assert "Tools: run_python" in reports(run)[0].text


def test_all_programs_share_the_tool_cap_and_none_can_catch_it():
    run = run_programs("echo('a')", KEEPS_CALLING, "echo('a')", limits=Limits(max_tool_calls=5))
    assert [each.outcome for each in run.results] == ["ok"] * 5 + ["not_run"] * 2
    assert (run.status, run.reason, run.answer) == ("unfinished", "tool_cap", None)


def test_a_program_may_use_the_last_call():
    assert run_programs("echo('a')", limits=Limits(max_tool_calls=1)).status == "completed"


def test_a_subagent_spends_the_same_budget():
    looking = asks(ToolCall("", "echo", {"text": "a"}))
    child = Agent(ScriptedModel(*[looking, says("Found.")] * 9), [echo]).as_tool("ask", "Ask.")
    limits = Limits(max_turns=30, max_tool_calls=5)
    run = run_programs("while True: ask('Where?')", tools=[child], limits=limits)
    assert sum(result.ran for each in run.family for result in each.results) == 5
    assert run.children[-1].reason == "tool_cap" and run.status == "completed_with_errors"


def test_cancelling_stops_a_program_at_its_next_call():
    cancel, entered = Event(), []

    def echo(text: str) -> str:
        """Repeat a text."""
        entered.append(cancel.set())
        return text

    run = run_programs(KEEPS_CALLING, tools=[echo], cancel=cancel)
    assert run.reason == "cancelled" and len(entered) == 1


def test_a_failure_that_the_program_catches_stays_visible_without_its_secret():
    def lookup() -> str:
        """Look up."""
        raise OSError("password=swordfish")

    run = run_programs("try:\n  lookup()\nexcept Exception as e:\n  print('ok')", tools=[lookup])
    assert run.status == "completed_with_errors" and len(run.unknown_effects) == 1
    assert "may have taken effect" in reports(run)[-1].text
    assert "swordfish" not in repr(run.messages)


def test_a_program_that_stops_says_what_it_had_called():
    outcome, text = report_of("echo('a')\nprint('so far')\n1 / 0")
    assert outcome == "failed"
    assert text.splitlines()[:2] == ["so far", "The program stopped after it had called echo."]


def test_a_foreign_record_and_a_missing_one_read_alike():
    def answering(outcome):
        return Tool(lambda: ToolAnswer("Not found.", outcome), name="get", description="Get.")

    outcomes = Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED
    foreign, missing = (run_programs("get()", tools=[answering(each)]) for each in outcomes)
    assert foreign.messages == missing.messages


@pytest.mark.parametrize(
    ("program", "limits", "words"),
    [
        ("while True: pass", {"max_seconds": 0.05}, "TimeoutError"),
        ("[0] * 10**7", {"max_memory_bytes": 10**7}, "MemoryError"),
        # Monty drops the extra output, and reports it only once the program has stopped.
        ("while True: print('a')", {"max_output_bytes": 100, "max_seconds": 0.5}, "MemoryError"),
        ("raise ValueError('a' * 10**6)", {}, "ValueError"),
        ("def f(): f()\nf()", {}, "RecursionError"),
        ("import subprocess", {}, "ModuleNotFoundError"),
        ("import os\nos.getenv('PATH')", {}, "not supported"),
        ("missing()", {}, "NameError"),
        ("1 +", {}, "SyntaxError"),
        ("echo('a', text='b')", {}, "two values for text"),
        ("echo({1})", {}, "not JSON serializable"),
        ("echo(float('nan'))", {}, "not JSON compliant"),
        ("x = [1]\nfor _ in range(60): x = [x, x]\necho(x)", {}, "over 100,000 characters"),
    ],
)
def test_a_bad_program_fails_with_its_reason_and_the_next_one_runs(program, limits, words):
    run = run_programs(program, "print(1)", **limits)
    bad, good = reports(run)
    assert run.status == "completed_with_errors" and run.spans_named("program.run")[0].error
    assert bad.is_error and words in bad.text and len(bad.text) <= 20_000
    assert good.text == "1" or words == "TimeoutError"  # 50 ms can pass on a busy computer


def test_a_program_cannot_read_or_write_a_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("private")
    for action in ("print(open({!r}).read())", "open({!r}, 'w').write('changed')"):
        outcome, text = report_of(action.format(path.as_posix()))
        assert outcome == "failed" and "PermissionError" in text
    assert path.read_text() == "private"


def test_nothing_is_kept_between_programs():
    assert "NameError" in reports(run_programs("secret = 1", "print(secret)"))[-1].text


@pytest.mark.parametrize("text", ["1042", "null", '"a"', "[unclosed", "Größe 🙂"])
def test_a_text_stays_text(text):
    assert report_of(f"print(echo({text!r}) == {text!r})") == ("ok", "True")


def test_a_tool_can_have_the_name_of_a_builtin_and_be_passed_around():
    tool = Tool(echo, name="open")
    assert report_of("f = open\nprint(f('a'))", tools=[tool]) == ("ok", "a")


@pytest.mark.parametrize("name", ["get-order", "return"])
def test_a_tool_that_no_program_could_call_is_refused_before_the_model_is_asked(name):
    run = run_programs("1", tools=[Tool(echo, name=name)])
    assert run.model_calls == 0 and "Give that tool a Python name" in run.message


def test_the_model_is_told_of_each_function_and_its_nested_arguments():
    class Address(BaseModel):
        street: str

    def move(to: Address, floor: int = 0) -> str:
        """Move house."""
        return to.street

    class Curious:
        def reply(self, messages, tools):
            return says("\n".join(f"{each.name}: {each.description}" for each in tools))

    answer = Agent(Curious(), [echo, move], loop=with_programs()).ask("Go.").answer
    first, second, third = answer.splitlines()
    assert first.startswith("run_python: ") and second == "echo(text: string): Repeat a text."
    assert "street" in third and " = ...): Move house." in third
    assert report_of("print(move({'street': 'Elm'}))", tools=[move]) == ("ok", "Elm")


@pytest.mark.parametrize("value", [0, -1, float("inf"), float("nan")])
def test_a_limit_cannot_be_switched_off(value):
    with pytest.raises(ValueError, match="finite numbers above 0"):
        ProgramLimits(max_seconds=value)
