"""Other right designs pass, and each named mistake is named. The answers are model-written."""

from functools import partial
from inspect import Parameter, Signature
from uuid import uuid4

import pytest
from notebook_answers import mistakes_in, results_of

from ordersupport import Outcome, ToolCall


def carrier(stops=True, is_done=lambda report: report.ok):
    def carry_out(steps, do, earlier):
        seen = list(earlier)
        for step in steps:
            if not any(is_done(each) and each.step == step for each in seen):
                seen.append(do(step))
                if stops and not seen[-1].ok:
                    break
        return seen[len(earlier) :]

    return carry_out


def planner(plan_cost=1, after_failure="gave_up"):
    """This design uses task 1, and an exception for the budget."""

    def plan_and_act(plan, do, max_calls):
        costs, reports = [], []

        def paid(function, cost, argument):
            if sum(costs) >= max_calls:
                raise TimeoutError
            costs.append(cost)
            return function(argument)

        try:
            while True:
                steps = paid(plan, plan_cost, reports[:])
                reports += (new := carrier()(steps, partial(paid, do, 1), reports))
                if not new or new[-1].ok:
                    return after_failure if reports and not reports[-1].ok else "done"
        except TimeoutError:
            return "out_of_budget"

    return plan_and_act


def chooser(cost=lambda tokens: float("nan") if tokens is None else tokens):
    def worth_keeping(designs):
        scores = {name: (passed, cost(tokens)) for name, (passed, tokens) in designs.items()}
        return [
            name
            for name, (a, b) in scores.items()
            if not any(c >= a and d <= b and (c > a or d < b) for c, d in scores.values())
        ]

    return worth_keeping


def by_signature(names, values, named):
    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    signature = Signature([*parameters, Parameter("rest", Parameter.VAR_KEYWORD)])
    arguments = signature.bind_partial(*values, **named).arguments
    return arguments.pop("rest", {}) | arguments


def exposer(
    new_id=lambda: uuid4().hex,
    is_bad=lambda result: result.outcome != Outcome.OK,
    key=lambda name: "all",
    direct=False,
):
    def expose(toolbox, max_calls):
        used = {}

        def call(name, /, **arguments):
            if direct:
                return toolbox.tools[name].handler(**arguments)
            used[key(name)] = used.get(key(name), 0) + 1
            request = ToolCall(new_id(), name, arguments)
            is_over = used[key(name)] > max_calls
            result = toolbox.skip(request, reason="tool_cap") if is_over else toolbox.run(request)
            if is_bad(result):
                raise RuntimeError(result.content)
            return result.content

        return {name: partial(call, name) for name in toolbox.tools}

    return expose


def guard(combine=all):
    def make_guard(private, untrusted, outgoing):
        read = [False, False]

        def allow(name):
            if combine(read) and name in outgoing:
                return False
            read[:] = read[0] or name in private, read[1] or name in untrusted
            return True

        return allow

    return make_guard


PLANS = [
    ("carry_out", carrier(), None),
    ("carry_out", carrier(stops=False), "goes_on_after_a_failure"),
    ("carry_out", carrier(is_done=lambda report: False), "repeats_a_finished_step"),
    ("carry_out", carrier(is_done=lambda report: True), "skips_a_failed_step"),
    ("plan_and_act", planner(), None),
    ("plan_and_act", planner(plan_cost=0), "plans_are_free"),
    ("plan_and_act", planner(after_failure="done"), "giving_up_is_done"),
    ("worth_keeping", chooser(), None),
    ("worth_keeping", chooser(lambda tokens: tokens or 0), "unknown_cost_is_zero"),
]
CODE = [
    ("by_name", by_signature, None),
    ("expose", exposer(), None),
    ("expose", exposer(direct=True), "goes_around_the_toolbox"),
    ("expose", exposer(new_id=lambda: "call"), "calls_share_an_id"),
    ("expose", exposer(is_bad=lambda result: result.is_error), "a_no_is_a_value"),
    ("expose", exposer(key=lambda name: name), "a_budget_for_each_tool"),
    ("make_guard", guard(), None),
    ("make_guard", guard(any), "blocks_on_one_of_the_two"),
]
CASES = [("20_plans_and_workflows", *each) for each in PLANS]
CASES += [("22_code_as_action", *each) for each in CODE]


@pytest.mark.parametrize(
    ("stem", "name", "answer", "mistake"), CASES, ids=[f"{each[1]}-{each[3]}" for each in CASES]
)
def test_an_answer_gets_its_verdict(stem, name, answer, mistake):
    found = mistakes_in(results_of(stem, {name: answer}, only=name))
    assert found[:1] == ([mistake] if mistake else [])
