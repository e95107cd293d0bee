"""The application behind a form, which asks the agent with the form's choices."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ordersupport._runtime.resuming import Restartable, once
from ordersupport.agent import Agent
from ordersupport.display.background import CellThread
from ordersupport.display.forms.chosen_model import ChosenModel
from ordersupport.display.forms.edits import Edits
from ordersupport.display.forms.faults import Fault, FaultyModel, faulty_tools, with_fault
from ordersupport.display.forms.progress import AnnouncedModel, Progress
from ordersupport.display.view import View
from ordersupport.guardrails.approval import Approver
from ordersupport.loop import Loop
from ordersupport.model import Model, info_of
from ordersupport.providers import builtin
from ordersupport.run import Limits, Run
from ordersupport.shop.assistant import Assistant
from ordersupport.tools import Tool

PRACTICE_TOOLS = {"get_order_status", "refund_policy"}


@dataclass(frozen=True)
class Application:
    """An agent, and a view of the data that its tools change."""

    agent: Agent
    show_data: Callable[[], View] | None = None


MakeApplication = Callable[[Model, Approver], Application]


@dataclass(frozen=True)
class Attempt:
    """One question, with the choices that the form showed when it was asked."""

    question: str
    user: str | None
    after: Run | None
    model: Model
    fault: Fault
    loop: Loop
    limits: Limits


class FormSession:
    """`made_from` holds the notebook's objects that the application depends on."""

    def __init__(
        self,
        make_application: MakeApplication,
        made_from: Iterable[object],
        ask_person: Approver,
        warn: Callable[[str], object],
    ) -> None:
        self._make_application, self._made_from = make_application, list(made_from)
        self._warn, self._edits, self._cell_thread = warn, Edits(), CellThread()
        self.model = ChosenModel()
        self.application = make_application(self.model, ask_person)

    @property
    def loop(self) -> Loop:
        return self._edits.latest(self.application.agent.loop)

    def ask(self, attempt: Attempt, progress: Progress) -> Run:
        agent = once("agent", self._agent_for, attempt, progress)
        run = agent.ask(
            attempt.question,
            agent.signed_in(attempt.user),
            after=attempt.after,
            on_text=progress.add_text,
            on_span=progress.add_span,
            cancel=progress.job.cancel,
        )
        return replace(run, model=with_fault(run.model, attempt.fault))

    def _agent_for(self, attempt: Attempt, progress: Progress) -> Agent:
        self.model.use(attempt.model)
        agent = self.application.agent
        tools = agent.tools_for(agent.signed_in(attempt.user))
        self._warn_of_edits(tools)
        _refuse_practice_outside_the_shop(agent, tools, attempt.model)
        tools = faulty_tools(tools, attempt.fault)
        for tool in tools:
            if tool.same_thread:
                tool.handler = self._cell_thread.calling(tool.handler, progress.job.cancel)
            if not isinstance(tool, Restartable):  # a loop may call it with no toolbox
                tool.handler = partial(_call_once, tool.name, tool.handler)
        return agent.replace(
            model=FaultyModel(agent.model, attempt.fault, self.model.info),
            tools=tools,
            # Announcing happens round the traced model, so it is no part of a call's time.
            loop=lambda traced, *rest: attempt.loop(AnnouncedModel(traced, progress), *rest),
            limits=attempt.limits,
        )

    def _warn_of_edits(self, tools: list[Tool]) -> None:
        if stale := self._edits.replaced([*self._made_from, *tools, *(t.handler for t in tools)]):
            self._warn(
                f"You have changed {', '.join(stale)}, but this form has the old version. "
                "To update it, run the cells from your change down to this form."
            )


def _call_once(name: str, handler: Callable[..., Any], /, *values: Any, **named: Any) -> Any:
    return once((name, values, named), partial(handler, *values, **named))


def _refuse_practice_outside_the_shop(agent: Agent, tools: list[Tool], model: Model) -> None:
    """Its sentence about orders would pass for a completed answer."""
    is_shop = isinstance(agent, Assistant) or any(tool.name in PRACTICE_TOOLS for tool in tools)
    if info_of(model).kind == "practice" and not is_shop:
        how = "" if builtin.is_installed() else f" {builtin.how_to_get()}"
        raise ValueError(
            "The practice model knows only the shop, so it cannot answer for this agent. "
            f"Choose a live model.{how}"
        )
