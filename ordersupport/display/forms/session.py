"""The application behind a form: it asks the agent, and repeats a run that had to pause.

Without threads, a run cannot wait for a click on Approve, so it is paused. The click resumes it
by making a new application, and asking every question again with the same replies and decisions.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from threading import Event

from ordersupport.agent import Agent
from ordersupport.display.background import CellThread
from ordersupport.display.forms.chosen_model import ChosenModel
from ordersupport.display.forms.edits import Edits
from ordersupport.display.forms.faults import Fault, FaultyModel, faulty_tools, with_fault
from ordersupport.display.forms.progress import AnnouncedModel, Progress
from ordersupport.display.view import View
from ordersupport.guardrails.approval import ApprovalRequest, Approver, Decision
from ordersupport.loop import Loop
from ordersupport.messages import Reply
from ordersupport.model import Model, ModelError, ScriptedModel, info_of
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


# Makes an application with new data.
MakeApplication = Callable[[Model, Approver], Application]


@dataclass(eq=False)
class Attempt:
    """One question, with all that is needed to ask it again with the same outcome."""

    question: str
    user: str | None
    after: Run | None
    model: Model
    fault: Fault
    loop: Loop
    limits: Limits
    replies: list[tuple[Reply, float]] = field(default_factory=list)  # each with its seconds
    requests: list[ApprovalRequest] = field(default_factory=list)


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
        self._ask_person, self._warn = ask_person, warn
        self._edits, self._cell_thread = Edits(), CellThread()
        self._attempts: list[Attempt] = []
        self._decided: deque[ApprovalRequest] = deque()
        self.model = ChosenModel()
        self.application = make_application(self.model, self._approve)

    @property
    def loop(self) -> Loop:
        return self._edits.latest(self.application.agent.loop)

    def ask(self, attempt: Attempt, progress: Progress) -> Run:
        """Ask a new question, or resume the one that was paused."""
        if attempt in self._attempts:
            self._repeat_earlier_questions()
        else:
            self._attempts.append(attempt)
        agent = self._agent_for(attempt, attempt.model, progress.job.cancel).replace(
            # Announcing happens round the traced model, so it is no part of a call's time.
            loop=lambda traced, *rest: attempt.loop(AnnouncedModel(traced, progress), *rest)
        )
        run = agent.ask(
            attempt.question,
            agent.signed_in(attempt.user),
            after=attempt.after,
            on_text=progress.add_text,
            on_span=progress.add_span,
            cancel=progress.job.cancel,
        )
        return replace(run, model=with_fault(run.model, attempt.fault))

    def _repeat_earlier_questions(self) -> None:
        self.application = self._make_application(self.model, self._approve)
        for attempt in self._attempts[:-1]:
            if attempt.replies:
                ended = ScriptedModel(ModelError("cancelled", "The first run ended here."))
                agent = self._agent_for(attempt, ended, Event())
                agent.ask(attempt.question, agent.signed_in(attempt.user), after=attempt.after)

    def _agent_for(self, attempt: Attempt, model: Model, cancel: Event) -> Agent:
        self.model.use(model, attempt.replies)
        self._decided = deque(attempt.requests)
        agent = self.application.agent
        tools = agent.tools_for(agent.signed_in(attempt.user))
        self._warn_of_edits(tools)
        _refuse_practice_outside_the_shop(agent, tools, model)
        tools = faulty_tools(tools, attempt.fault)
        for tool in tools:
            if tool.same_thread:
                tool.handler = self._cell_thread.calling(tool.handler, cancel)
        faulty = FaultyModel(agent.model, attempt.fault, self.model.info)
        return agent.replace(model=faulty, tools=tools, loop=attempt.loop, limits=attempt.limits)

    def _approve(self, request: ApprovalRequest) -> None:
        if self._decided:
            earlier = self._decided.popleft()
            decision = earlier.decision if earlier.call == request.call else None
            request.decide(decision or Decision.DENIED)
        else:
            self._attempts[-1].requests.append(request)
            self._ask_person(request)

    def _warn_of_edits(self, tools: list[Tool]) -> None:
        if stale := self._edits.replaced([*self._made_from, *tools, *(t.handler for t in tools)]):
            self._warn(
                f"You have changed {', '.join(stale)}, but this form has the old version. "
                "To update it, run the cells from your change down to this form."
            )


def _refuse_practice_outside_the_shop(agent: Agent, tools: list[Tool], model: Model) -> None:
    """Its sentence about orders would pass for a completed answer."""
    is_shop = isinstance(agent, Assistant) or any(tool.name in PRACTICE_TOOLS for tool in tools)
    if info_of(model).kind == "practice" and not is_shop:
        how = "" if builtin.is_installed() else f" {builtin.how_to_get()}"
        raise ValueError(
            "The practice model knows only the shop, so it cannot answer for this agent. "
            f"Choose a live model.{how}"
        )
