"""Other right designs pass, and each named mistake is named. The answers are model-written."""

from copy import deepcopy
from functools import partial

import pytest
from notebook_answers import mistakes_in, results_of

from ordersupport import Limits, Outcome, ToolAnswer
from ordersupport.model import ToolSpec

OK, FAILED = Outcome.OK, Outcome.FAILED


def reader(flag=True, blocks=None, error=lambda error: "It failed."):
    def to_answer(response):
        if "result" not in response:
            return ToolAnswer(error(response["error"]), FAILED)
        text = ""
        for block in response["result"]["content"][:blocks]:
            text += block.get("text", f"[{block['type']} left out]") + "\n"
        failed = flag and response["result"].get("isError", False)
        return ToolAnswer(text[:-1] or "No content.", FAILED if failed else OK)

    return to_answer


def lister(keep=lambda name, allow: name in allow, late=False):
    def to_tools(listed, allow, send):
        tools = []
        for item in [each for each in listed if keep(each["name"], allow)]:
            spec = ToolSpec(item["name"], item.get("description") or "", item["inputSchema"])
            early = partial(lambda name, /, **given: send(name, given), spec.name)
            tools.append((spec, (lambda **given: send(spec.name, given)) if late else early))  # noqa: B023
        return tuple(tools)

    return to_tools


def binder(copy=deepcopy, merge=lambda given, ours: dict(given, **ours)):
    def bound_tool(listed, customer_id, send):
        schema = copy(listed["inputSchema"])
        schema["properties"].pop("customerId", None)
        if "customerId" in schema.get("required", []):
            schema["required"].remove("customerId")
        spec = ToolSpec(listed["name"], listed["description"], schema)
        return spec, lambda **given: send(spec.name, merge(given, {"customerId": customer_id}))

    return bound_tool


def reporter(words=lambda child: child.reason, failed=lambda child: child.status != "completed"):
    return lambda child: ToolAnswer(child.answer or words(child), FAILED if failed(child) else OK)


def limiter(kept=1, least=min):
    def child_limits(own, turns, tool_calls, seconds):
        try:
            return Limits(*map(least, vars(own).values(), (turns - kept, tool_calls, seconds)))
        except ValueError:
            return None

    return child_limits


def sharer(counts=lambda run: True):
    def make_delegate(ask, user, turns):
        runs = []

        def delegate(question):
            if left := turns - sum(run.total_model_calls for run in runs if counts(run)):
                runs.append(ask(question=question, user=user, max_turns=left))
                return runs[-1]
            return None

        return delegate

    return make_delegate


MCP = [
    ("to_answer", reader(), None),
    ("to_answer", reader(flag=False), "ignores_is_error"),
    ("to_answer", reader(blocks=1), "first_block_only"),
    ("to_answer", reader(error=str), "repeats_server_error"),
    ("to_tools", lister(), None),
    ("to_tools", lister(lambda name, allow: True), "ignores_allow_list"),
    ("to_tools", lister(lambda name, allow: not allow or name in allow), "empty_list_allows_all"),
    ("to_tools", lister(late=True), "closure_keeps_last_tool"),
    ("bound_tool", binder(), None),
    ("bound_tool", binder(copy=dict), "changes_input"),
    ("bound_tool", binder(merge=lambda given, ours: ours | given), "model_replaces_the_id"),
]
DELEGATION = [
    ("result_of", reporter(), None),
    ("result_of", reporter(words=repr), "passes_on_child_text"),
    ("result_of", reporter(failed=lambda child: False), "child_failure_succeeds"),
    ("result_of", reporter(failed=lambda child: not child.answer), "child_errors_forgotten"),
    ("child_limits", limiter(), None),
    ("child_limits", limiter(kept=0), "keeps_no_turn"),
    ("child_limits", limiter(least=lambda own, left: left), "ignores_own_limits"),
    ("make_delegate", sharer(), None),
    ("make_delegate", sharer(lambda run: False), "fresh_budget_each_time"),
    ("make_delegate", sharer(lambda run: run.answer), "failed_child_is_free"),
]
CASES = [("15_mcp", *each) for each in MCP] + [("16_agents_as_tools", *each) for each in DELEGATION]


@pytest.mark.parametrize(
    ("stem", "name", "answer", "mistake"), CASES, ids=[f"{each[1]}-{each[3]}" for each in CASES]
)
def test_an_answer_gets_its_verdict(stem, name, answer, mistake):
    found = mistakes_in(results_of(stem, {name: answer}, only=name))
    assert found[:1] == ([mistake] if mistake else [])
