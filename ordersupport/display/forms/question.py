"""The question widget: hold a conversation with any agent, choose its model, and inject a fault."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ordersupport.agent import Agent
from ordersupport.display.forms.chosen_model import with_innermost
from ordersupport.display.forms.form import QuestionForm
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.forms.session import Application
from ordersupport.display.live import LiveView
from ordersupport.guardrails.approval import Approver
from ordersupport.loop import Loop, tool_loop
from ordersupport.model import Model
from ordersupport.providers.connect import connect
from ordersupport.shop.assistant import INSTRUCTIONS, Assistant, ToolMaker
from ordersupport.shop.store import Store
from ordersupport.shop.tools import shop_tools
from ordersupport.tools import Tool

SHOP_QUESTION = "Where is my order 1042?"


def question_widget(
    loop: Loop | Agent = tool_loop,
    tools: ToolMaker | Iterable[Tool] = shop_tools,
    question: str | None = None,
    models: Mapping[str, Callable[[], Model]] | None = None,
    *,
    instructions: str = INSTRUCTIONS,
    store: Store | None = None,
    users: Sequence[str] | None = None,
    make_agent: Callable[..., Agent] | None = None,
) -> LiveView:
    """A form for an agent of your own or, given a loop, for the shop's assistant with that loop.

    For an agent that asks for approval, pass `make_agent` instead. The form calls
    `make_agent(model, approver=...)`, and shows Approve and Deny for each request.

    `models` are offered before the live ones, in place of the agent's own model. Each is a
    function, called once for each question, so that a script starts afresh. `users` are the ids
    to offer for signing in.
    """
    is_own_agent = make_agent is not None or isinstance(loop, Agent)
    if is_own_agent and (tools, instructions, store) != (shop_tools, INSTRUCTIONS, None):
        raise TypeError("An Agent has its own tools and instructions. Set them on the Agent.")
    if make_agent and loop is not tool_loop:
        raise TypeError("`make_agent` makes the whole agent, so pass no loop or agent with it.")
    if isinstance(loop, Agent):
        agent = loop
    else:
        agent = Assistant(connect(), loop=loop, tools=tools, instructions=instructions, store=store)

    def make_application(chosen: Model, approver: Approver) -> Application:
        if make_agent is None:
            return Application(agent.replace(model=with_innermost(agent.model, chosen)))
        if not isinstance(made := make_agent(chosen, approver=approver), Agent):
            raise TypeError(f"`make_agent` returned {type(made).__name__}. Return an Agent.")
        return Application(made)

    if models:
        picker = ModelPicker(models, prefers_built_in=False)
    else:
        picker = ModelPicker.offering(agent.model)
    if question is None:
        question = "" if is_own_agent else SHOP_QUESTION
    made_from = [make_agent] if make_agent else [agent, agent.instructions, tools]
    form = QuestionForm(make_application, picker, question, users, made_from)
    purpose = "Choose the model, inject a fault, and watch the run."
    return form.view("Question widget", "Ask your own question.", purpose)
