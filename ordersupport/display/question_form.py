"""The question widget: hold a conversation with any agent, choose its model, and inject a fault."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import ipywidgets as widgets

from ordersupport.agent import Agent
from ordersupport.display.background import CellThread, Job
from ordersupport.display.controls import button, choice, number_box, row, show_if, text_box
from ordersupport.display.edits import Edits, reads_limits
from ordersupport.display.faults import Fault, FaultyModel, faulty_tools
from ordersupport.display.form import RunForm
from ordersupport.display.live import LiveView
from ordersupport.display.model_picker import ModelPicker
from ordersupport.display.progress import AnnouncedModel, Progress, ProgressPanel
from ordersupport.display.view import render
from ordersupport.loop import Loop, tool_loop
from ordersupport.model import Model, info_of
from ordersupport.providers.connect import connect
from ordersupport.run import Limits, Run, Span
from ordersupport.shop.assistant import INSTRUCTIONS, Assistant, ToolMaker
from ordersupport.shop.store import Store
from ordersupport.shop.tools import shop_tools
from ordersupport.tools import Tool

MAX_TURN_CAP = 20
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
) -> LiveView:
    """A form for an agent of your own or, given a loop, for the shop's assistant with that loop.

    `models` are offered before the live ones, in place of the agent's own model. Each is a
    function, called once for each question, so that a script starts afresh. `users` are the ids
    to offer for signing in.
    """
    if isinstance(loop, Agent):
        if (tools, instructions, store) != (shop_tools, INSTRUCTIONS, None):
            raise TypeError("An Agent has its own tools and instructions. Set them on the Agent.")
        agent, question = loop, question or ""
    else:
        agent = Assistant(connect(), loop=loop, tools=tools, instructions=instructions, store=store)
        question = SHOP_QUESTION if question is None else question
    info = info_of(agent.model)
    own_model = {info.name if info.kind == "live" else info.kind: lambda: agent.model}
    form = QuestionForm(agent, question, models or own_model, users or agent.users, tools)
    purpose = "Choose the model, inject a fault, and watch the run."
    return form.view("Question widget", "Ask your own question.", purpose)


class QuestionForm(RunForm):
    """The controls, and a conversation for each user."""

    def __init__(
        self,
        agent: Agent,
        question: str,
        models: Mapping[str, Callable[[], Model]],
        users: Sequence[str] | None,
        given_tools: object,
    ) -> None:
        super().__init__(text_box("Question", question, width=260), "Ask", self._start)
        self.agent = agent
        self._conversations: dict[str | None, list[Run]] = defaultdict(list)
        self._edits, self._cell_thread = Edits(), CellThread()
        self._made_from = [agent, agent.instructions, given_tools]
        self._asked: list[object] = []

        self.new = button("New conversation", self._start_again)
        label = "Customer" if isinstance(agent, Assistant) else "User"
        self.sign_in = choice(users, label) if users else text_box(label, placeholder="optional id")
        self.sign_in.observe(self._change_user, "value")
        self.picker = ModelPicker(models)
        self.fault = choice([fault.value for fault in Fault], "Fault")
        turns = agent.limits.max_turns
        self.turn_cap = number_box("Turn cap", turns, max(MAX_TURN_CAP, turns), width=130)
        self.earlier, self.progress = widgets.HTML(), ProgressPanel()
        self.set_running(False)
        rows = [
            row(self.question, *self.buttons, self.new),
            row(self.sign_in, self.turn_cap),
            self.picker,
            row(self.fault),
        ]
        self.children = [*rows, self.earlier, self.notice, self.progress, self.panel]

    @property
    def user(self) -> str | None:
        return self.sign_in.value.strip() or None

    @property
    def conversation(self) -> list[Run]:
        """The signed-in user's runs. Another user's may contain private data, so they are apart."""
        return self._conversations[self.user]

    @property
    def last_run(self) -> Run | None:
        return self.conversation[-1] if self.conversation else None

    def _start(self) -> None:
        controls = self.question, self.sign_in, self.picker.choice, self.fault, self.turn_cap
        asked = [control.value for control in (*controls, *self.picker.server.children)]
        if self.job and asked == self._asked and self.job.could_be_double_clicked():
            return
        self._asked = asked
        self.set_running(True)
        self._show(latest=None)  # or the last answer would pass for this question's
        self.say("")
        progress = Progress(self.question.value, self.user)
        work, draw = partial(self._run, progress), partial(self.progress.show, progress)
        self.job = Job(work, self.finish, draw)
        self.job.start()

    def _run(self, progress: Progress, job: Job) -> Run:
        def on_turn(words: str) -> None:
            progress.begin_turn(words)
            job.about_to_wait()

        def on_text(piece: str) -> None:
            progress.pieces.append(piece)
            job.progressed()

        def on_span(span: Span) -> None:
            progress.add_span(span)
            job.progressed()

        fault, loop = Fault(self.fault.value), self._edits.latest(self.agent.loop)
        # A question that never got a reply is left out, so that asking again does not send two.
        after = next((run for run in reversed(self.conversation) if run.replies), None)
        with self.picker.connected() as model:
            agent = self.agent.replace(
                model=FaultyModel(model, fault),
                # Announcing happens round the traced model, so it is no part of a call's time.
                loop=lambda traced, *rest: loop(AnnouncedModel(traced, on_turn), *rest),
                tools=self._tools(progress.user, fault, job),
                limits=self._limits(),
            )
            progress.model = info_of(agent.model)
            ask = partial(agent.ask, on_text=on_text, on_span=on_span, cancel=job.cancel)
            return ask(progress.question, progress.user, after=after)

    def _tools(self, user: str | None, fault: Fault, job: Job) -> list[Tool]:
        tools = self.agent.tools_for(self.agent.signed_in(user))
        if stale := self._edits.replaced([*self._made_from, *tools, *(t.handler for t in tools)]):
            self.say(
                f"You have changed {', '.join(stale)}, but this form has the old version. "
                "To update it, run the cells from your change down to this form.",
                "stopped",
            )
        copies = faulty_tools(tools, fault)
        for tool in copies:
            if tool.same_thread:
                tool.handler = self._cell_thread.calling(tool.handler, job.cancel)
        return copies

    def _limits(self) -> Limits:
        """The run's deadline must not cut short the timeout that the form shows."""
        limits, turns = self.agent.limits, self.turn_cap.value
        needed = self.picker.timeout.value * turns if self.picker.provider else 0
        return replace(limits, max_turns=turns, max_seconds=max(limits.max_seconds, needed))

    def finish(self, outcome: Run | BaseException) -> None:
        self.progress.show(None)
        super().finish(outcome)

    def show_run(self, run: Run) -> None:
        self._conversations[run.user].append(run)
        self._show(latest=self.last_run)

    def set_running(self, running: bool) -> None:
        self.sign_in.disabled = running
        self.new.disabled = running or not self.conversation
        show_if(reads_limits(self._edits.latest(self.agent.loop)), self.turn_cap)
        super().set_running(running)

    def _show(self, latest: Run | None) -> None:
        earlier = [run for run in self.conversation if run is not latest]
        self.earlier.value = render("earlier", runs=earlier) if earlier else ""
        self.panel.show(latest)

    def _start_again(self) -> None:
        if not self.new.disabled:
            self.conversation.clear()
            self._asked = []
            self._show(latest=None)
            self.set_running(False)
            self.say("This is a new conversation.")

    def _change_user(self, _: object) -> None:
        self._show(latest=self.last_run)
        self.set_running(self.ask.disabled)
        self.say(f"Signed in as {self.user or 'nobody'}. Each user has a separate conversation.")
