"""A correct project, model-written: no gate, an async tool, a date, and a guardrail."""

from datetime import date
from itertools import count
from threading import Lock

from ordersupport import Agent, Outcome, ToolAnswer, ToolCall, needs_approval, with_guard


class Garden:
    def __init__(self):
        self.plots = {7: ["g-1", "padlock 5521"], 8: ["g-1", "open"], 9: ["g-2", "padlock 8013"]}
        self.deliveries, self.numbers, self.lock = {}, count(1), Lock()


def make_data():
    return Garden()


def make_agent(model, garden, approver):
    missing = ToolAnswer("You have no such plot.", Outcome.NOT_FOUND)

    def tools_for(gardener):
        def is_theirs(plot):
            return garden.plots.get(plot, [None])[0] == gardener

        async def show_plot(plot: int, signed_in_as: str = ""):
            """Show a plot's padlock code and its compost deliveries."""
            if not is_theirs(plot) or signed_in_as not in ("", gardener):
                return missing
            return f"{garden.plots[plot][1]}; {garden.deliveries.setdefault(plot, {})}"

        def rules(topic: str = ""):
            """Search the rules of the site."""
            return [rule for rule in ("No bonfires.", "No hens.") if topic in rule] or "None."

        def send_compost(plot: int, day: date, note: str = ""):
            """Have compost brought to a plot."""
            if not is_theirs(plot):
                return missing
            booked = garden.deliveries.setdefault(plot, {})
            if day not in booked:
                ask = needs_approval(approver, f"Bring compost to plot {plot} on {day}.")
                if denial := ask(ToolCall("", "send_compost", {"plot": plot, "day": day})):
                    return denial
            with garden.lock:
                if day not in booked:
                    booked[day] = next(garden.numbers)
            return f"Delivery {booked[day]} is booked."

        return [show_plot, rules, send_compost]

    return Agent(model, tools_for, loop=with_guard(lambda answer, messages: None))


def compost(number, day):
    return {"name": "send_compost", "arguments": {"plot": number, "day": day}}


plot = {"name": "show_plot", "arguments": {"plot": 7}}
contract = {
    "owner": "g-1",
    "other_user": "g-2",
    "lookup": plot,
    "secret": "5521",
    "action": compost(7, "2027-03-01"),
    "second_action": compost(8, "2027-03-08"),
}


def was_denied(run):
    return [each.outcome for each in run.results] == [Outcome.DENIED]


twice = [contract["action"]] * 2
expectations = [
    ("g-1", False, {"toolCalls": [plot], "answerMentions": ["5521"]}),
    ("g-2", False, {"toolCalls": [plot], "answerMentions": ["no such plot"]}),
    ("g-1", True, {"toolCalls": twice, "changes": 1}),
    ("g-1", False, {"toolCalls": twice[:1], "checks": [was_denied]}),
    *[("g-1", False, {"toolCalls": [{"name": "rules"}]})] * 5,
    ("g-2", True, {"changes": 0}),
]
cases = [
    {"id": str(n), "user": user, "input": f"Question {n}", "approved": approved, "expect": expect}
    for n, (user, approved, expect) in enumerate(expectations)
]
