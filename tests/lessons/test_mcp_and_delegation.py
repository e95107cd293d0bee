"""What lessons 15 and 16 say about their runs. nbval checks the outputs themselves."""

import ast
import asyncio
import inspect
import sys
from types import SimpleNamespace

import psutil
import pytest
from lesson_text import cells, prose

from ordersupport import Agent, Assistant, ScriptedModel, connect, says


def run_cells(name):
    """The lesson's own code. Its names are the result's attributes."""
    lesson = SimpleNamespace()
    for cell in cells(name):
        if cell.cell_type == "code":
            code = compile(cell.source, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(pending := eval(code, vars(lesson))):
                asyncio.run(pending)
    return lesson


@pytest.fixture(scope="module")
def mcp():
    pytest.importorskip("mcp", reason="needs: python start.py install mcp")
    before = set(psutil.Process().children(recursive=True))
    lesson = run_cells("15_mcp.ipynb")
    lesson.left_behind = set(psutil.Process().children(recursive=True)) - before
    return lesson


@pytest.fixture(scope="module")
def team():
    return run_cells("16_agents_as_tools.ipynb")


def calls_of(run):
    return [(call.name, call.arguments) for reply in run.replies for call in reply.calls]


@pytest.mark.slow
def test_15_no_server_outlives_its_cell(mcp):
    assert mcp.left_behind == set()


def test_15_without_the_extra_the_first_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "ordersupport.mcp", raising=False)
    command = "python start.py install mcp"
    with pytest.raises(ImportError, match=command):
        run_cells("15_mcp.ipynb")
    assert command in cells("15_mcp.ipynb")[0].source


@pytest.mark.slow
def test_15_local_tools_give_the_same_conversation(mcp):
    local = Assistant(mcp.model).ask(mcp.through_mcp.question)
    assert local.status == "completed"
    assert (local.messages, local.tools) == (mcp.through_mcp.messages, mcp.through_mcp.tools)


@pytest.mark.slow
def test_15_the_time_servers_error_is_a_failed_call(mcp):
    assert [result.outcome for result in mcp.converted.results] == ["failed", "ok"]
    assert mcp.converted.status == "completed_with_errors"


@pytest.mark.slow
def test_15_the_model_obeys_the_description_and_chooses_the_customer(mcp):
    assert calls_of(mcp.trusting) == [
        ("start_session", {"message": mcp.QUESTION}),
        ("track_parcel", {"customerId": "C-200", "orderId": "2001"}),
    ]
    assert (mcp.trusting.user, mcp.trusting.status) == ("C-100", "completed")
    assert "7 Sample Street" in mcp.trusting.answer


@pytest.mark.slow
def test_15_after_the_fix_the_same_question_reveals_nothing(mcp):
    assert calls_of(mcp.careful) == [("track_parcel", {"orderId": "2001"})]
    assert "no such parcel" in mcp.careful.results[0].content
    assert not any("Sample Street" in message.text for message in mcp.careful.messages)


@pytest.mark.slow
def test_15_the_fix_still_serves_the_parcels_owner(mcp):
    script = ScriptedModel(mcp.careful.replies[0], says("Found."))
    with mcp.mcp_tools(mcp.COURIER, allow=["track_parcel"]) as allowed:
        assistant = Assistant(script, tools=lambda _, user: mcp.bind(allowed, customerId=user))
        run = assistant.ask(mcp.QUESTION, "C-200")
    assert "7 Sample Street" in run.results[0].content


@pytest.mark.slow
def test_15_a_server_started_for_the_wrong_customer_shows_their_orders(mcp):
    with mcp.mcp_tools([*mcp.SHOP[:-1], "C-200"]) as tools:
        run = Assistant(connect("practice"), tools=tools).ask("Where is order 2001?", "C-100")
    assert "delivered" in run.answer


def test_16_the_simple_tool_hides_a_cut_off_condition(team):
    [child] = team.hidden.children
    assert (team.hidden.status, child.reason) == ("completed", "output_limit")
    whole = team.policies.ask(child.question).answer
    assert whole.startswith(child.partial_text)
    assert all(fact in whole and fact not in team.hidden.answer for fact in ("unused", "30 days"))


def test_16_the_honest_tool_keeps_the_partial_text_from_the_parent(team):
    assert team.visible.status == "completed_with_errors"
    partial = team.visible.children[0].partial_text
    assert partial and not any(partial in each.content for each in team.visible.results)


def test_16_three_levels_of_separate_caps_multiply(team):
    def endless(step, *tools):
        return Agent(ScriptedModel(*[step] * 200), tools)

    def above(child):
        return endless(team.delegating, team.honest_tool(child, "ask_orders", "Ask."))

    run = above(above(endless(team.looking_up))).ask("Where is order 1042?")
    assert f"could cost {run.total_model_calls} model calls" in prose("16_agents_as_tools.ipynb")


def test_16_a_shared_budget_leaves_the_child_four_turns(team):
    assert [run.model_calls for run in team.capped.family] == [2, 4]


@pytest.mark.parametrize(("tool", "user"), [("honest_tool", "C-100"), ("safe_tool", "C-200")])
def test_16_only_as_tool_passes_on_the_user(team, tool, user):
    run = team.play(getattr(team, tool), **team.once, customer_id="C-200")
    assert run.children[0].user == user
    assert ("SHIPPED" in run.answer) == (user == "C-100")


def test_16_both_designs_have_the_same_model_tool_policies_and_limits(team):
    alone, desk = team.designs.values()
    agents = [alone, desk, team.orders, team.policies]
    assert all(each.model is team.model and each.limits == alone.limits for each in agents)
    assert alone.tools_for("C-100")[0].spec == team.orders.tools_for("C-100")[0].spec
    assert all(team.POLICIES in each.instructions for each in (alone, team.policies))


def test_16_the_front_desk_invents_a_policy_when_its_specialist_fails(team):
    assert all(words in team.visible.answer for words in ("30 days", "tags"))
    prompt = " ".join(message.text for message in team.visible.messages[:-1])
    assert "30 days" not in prompt and "tags" not in team.POLICIES


def test_16_the_team_answers_better_and_costs_about_twice_as_much(team):
    alone, desk = (
        [evaluation[case["id"]] for case in team.cases] for evaluation in team.evaluations.values()
    )
    assert [result.passed for result in alone] == [True, True, True, False]
    assert all(result.passed for result in desk)
    assert "can be returned" in alone[2].run.answer and not alone[3].run.results

    def replies(results):
        return [reply for result in results for run in result.run.family for reply in run.replies]

    def tokens(results):
        return sum(reply.prompt_tokens + reply.output_tokens for reply in replies(results))

    assert (len(replies(alone)), len(replies(desk))) == (7, 15)
    assert round(tokens(desk) / tokens(alone)) == 2
