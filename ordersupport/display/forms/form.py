"""The form: its controls, a conversation for each user, and a card for each approval."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import ipywidgets as widgets

from ordersupport._runtime.resuming import Paused, current_steps, once
from ordersupport._runtime.threads import Interruption
from ordersupport.display import background
from ordersupport.display.background import Job
from ordersupport.display.controls import (
    COLUMN,
    button,
    choice,
    number_box,
    on_enter,
    row,
    show_if,
    text_box,
)
from ordersupport.display.forms import advice
from ordersupport.display.forms.approval_card import ApprovalCard
from ordersupport.display.forms.edits import reads_limits
from ordersupport.display.forms.faults import Fault, with_fault
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.forms.progress import Progress, ProgressPanel
from ordersupport.display.forms.run_panel import RunPanel
from ordersupport.display.forms.session import Attempt, FormSession, MakeApplication
from ordersupport.display.live import LiveView
from ordersupport.display.view import alert, render
from ordersupport.guardrails.approval import ApprovalRequest, Decision
from ordersupport.run import Limits, Run
from ordersupport.shop.assistant import Assistant

MAX_TURN_CAP = 20


class QuestionForm(widgets.VBox):  # type: ignore[misc]
    """A form that makes one run at a time. `runs` holds every run that it has made.

    With `single_messages`, each message starts a new conversation, and there are fewer controls.
    """

    def __init__(
        self,
        make_application: MakeApplication,
        picker: ModelPicker,
        question: str,
        users: Sequence[str] | None,
        made_from: Iterable[object] = (),
        *,
        single_messages: bool = False,
    ) -> None:
        super().__init__(layout=COLUMN)
        self.session = FormSession(make_application, made_from, self._ask_person, self._warn)
        self.picker = picker
        self.runs: list[Run] = []
        self.job: Job | None = None
        self._single_messages = single_messages
        self._conversations: dict[str | None, list[Run]] = defaultdict(list)
        self._advice: dict[str, str] = {}  # by trace id
        self._asked: list[object] = []
        self._connection = ExitStack()
        self._paused: Job | None = None

        agent = self.session.application.agent
        self.question = text_box("Question", question, width=260)
        on_enter(self.question, self._ask)
        self.ask = button("Send" if single_messages else "Ask", self._ask, button_style="primary")
        self.stop = button("Stop", self._cancel)
        self.new = button("New conversation", self._start_again)
        label = "Customer" if isinstance(agent, Assistant) else "User"
        users = users or agent.users
        self.sign_in = choice(users, label) if users else text_box(label, placeholder="optional id")
        self.sign_in.observe(self._change_user, "value")
        self.fault = choice([fault.value for fault in Fault], "Fault")
        turns = agent.limits.max_turns
        self.turn_cap = number_box("Turn cap", turns, max(MAX_TURN_CAP, turns), width=130)
        self.earlier, self.notice, self.data = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.cards, self.progress, self.panel = widgets.VBox(), ProgressPanel(), RunPanel()
        outputs = self.earlier, self.notice, self.cards, self.progress, self.data, self.panel
        self.children = [*self._controls(), *outputs]
        self._show_data()
        self._set_running(False)

    def view(self, name: str, title: str, purpose: str) -> LiveView:
        """The form, with the card that a notebook shows in its place when it has no kernel."""
        question = self.question.value
        card = render("form", title=title, purpose=purpose, question=question)
        return LiveView(card, f"{name}, starting from: {question}", self)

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

    def _controls(self) -> list[widgets.Widget]:
        # Without threads, no click can arrive during a run.
        buttons = [self.ask, self.stop] if background.has_threads() else [self.ask]
        if self._single_messages:
            return [row(self.question, *buttons), self.picker]
        top = row(self.question, *buttons, self.new)
        return [top, row(self.sign_in, self.turn_cap), row(self.fault), self.picker]

    def _ask(self) -> None:
        if self.ask.disabled:  # Enter and a double click arrive even when it is disabled
            return
        self.picker.refresh()
        controls = self.question, self.sign_in, self.fault, self.turn_cap
        asked = [*(control.value for control in controls), *self.picker.values]
        if self.job and asked == self._asked and self.job.could_be_double_clicked():
            return
        self._asked = asked
        self._set_running(True)
        if self._single_messages:
            self.conversation.clear()
        self._clear(latest=None)  # or the last answer would pass for this question's
        try:
            attempt = self._new_attempt()
        except Exception as error:
            self._finish(error)
        else:
            self._start_job(attempt)

    def _new_attempt(self) -> Attempt:
        model = self._connection.enter_context(self.picker.connected())
        question, fault, loop = self.question.value, Fault(self.fault.value), self.session.loop
        after, limits = self._run_to_continue(), self._limits()
        self._advice_by_reason = self._advice_on_controls(fault)
        return Attempt(question, self.user, after, model, fault, loop, limits)

    def _run_to_continue(self) -> Run | None:
        # A question that never got a reply is left out, so that asking again does not send two.
        answered = [run for run in self.conversation if run.replies]
        if answered and (why := advice.why_left_out(answered[-1])):
            self._warn(why)
        return next((run for run in reversed(answered) if not advice.why_left_out(run)), None)

    def _limits(self) -> Limits:
        """The run's deadline must not cut short the timeout that the form shows."""
        limits, turns = self.session.application.agent.limits, self.turn_cap.value
        needed = self.picker.timeout.value * turns if self.picker.provider else 0
        return replace(limits, max_turns=turns, max_seconds=max(limits.max_seconds, needed))

    def _advice_on_controls(self, fault: Fault) -> dict[str, str]:
        by_reason = advice.picker_advice(self.picker)
        if self.conversation:
            by_reason |= advice.NEW_CONVERSATION
        if not self._single_messages and reads_limits(self.session.loop):
            by_reason |= advice.TURN_CAP
        return by_reason | advice.FAULTS.get(fault, {})

    def _start_job(self, attempt: Attempt) -> None:
        def draw() -> None:
            progress.model = with_fault(self.session.model.answering, attempt.fault)
            self.progress.show(progress)

        self.job = Job(lambda: self.session.ask(attempt, progress), self._finish, draw)
        self._progress = progress = Progress(attempt.question, attempt.user, self.job)
        self.job.start()

    def _ask_person(self, request: ApprovalRequest) -> None:
        steps = current_steps()
        if not (steps or background.has_threads()):
            self._warn(advice.CANNOT_PAUSE.format(call=request.call))
            request.decide(Decision.NO_APPROVER)
            return
        card = once(request.call, self._add_card, request)  # a resumed gate finds the same card
        if decision := card.request.decision:
            request.decide(decision)
        elif steps:
            steps.stop(Paused())
        request.wait()
        card.draw()

    def _add_card(self, request: ApprovalRequest) -> ApprovalCard:
        card = ApprovalCard(request, self._decided)
        self._show_data()
        self.cards.children += (card,)
        self._progress.add_request(request)
        return card

    def _pause(self, card: ApprovalCard, progress: Progress) -> None:
        """No thread waits for this card, so timers count its seconds and end it."""

        def tick() -> None:
            if progress.needs_decision:
                self.progress.show(progress)
                background.set_timer(1, tick)

        self._paused = progress.job
        background.set_timer(card.request.seconds, partial(card.decide, Decision.TIMED_OUT))
        tick()

    def _decided(self) -> None:
        self._asked = []  # so that the next click on Ask is not taken for a double click
        if job := self._paused:
            self._paused = None
            job.start()

    def _cancel(self) -> None:
        if self.job:
            self.job.cancel.set()

    def _finish(self, outcome: Run | BaseException) -> None:
        """Show the run, or the exception that came in its place."""
        if isinstance(outcome, Paused):
            self._pause(self.cards.children[-1], self._progress)
            return
        try:
            for card in self.cards.children:  # a loop can end while one of its calls still waits
                card.decide(Decision.CANCELLED)
            self._connection.close()
            self.progress.show(None)
            if isinstance(outcome, Run):
                self.runs.append(outcome)
                self._conversations[outcome.user].append(outcome)
                self._advice[outcome.trace_id] = advice.advice_for(outcome, self._advice_by_reason)
                self._show(latest=self.last_run)
                if outcome.unknown_effects:
                    self._warn(advice.about_unknown_effects(outcome))
            elif isinstance(outcome, KeyboardInterrupt):
                self._say("Interrupted. You can ask again.", "error")
            elif isinstance(outcome, Interruption):  # such as a message that is not recorded
                self._warn(str(outcome))
            elif isinstance(outcome, ValueError):  # its message is written for the user
                self._say(str(outcome), "error")
            else:
                self._say(f"{type(outcome).__name__}: {outcome}", "error")
            self._show_data()
        finally:
            self._set_running(False)

    def _start_again(self) -> None:
        if not self.new.disabled:
            self.conversation.clear()
            self._asked = []
            self._clear(latest=None)
            self._set_running(False)
            self._say("This is a new conversation.")

    def _change_user(self, _: object) -> None:
        if self.ask.disabled:  # a late change must not take away a card that is waiting
            return
        self._clear(latest=self.last_run)
        self._set_running(False)
        self._say(f"Signed in as {self.user or 'nobody'}. Each user has a separate conversation.")

    def _set_running(self, running: bool) -> None:
        self.sign_in.disabled = running
        self.new.disabled = running or not self.conversation
        show_if(reads_limits(self.session.loop), self.turn_cap)
        self.stop.disabled, self.ask.disabled = not running, running

    def _clear(self, latest: Run | None) -> None:
        self.notice.value, self.cards.children = "", ()
        self._show(latest)

    def _show(self, latest: Run | None) -> None:
        earlier = [run for run in self.conversation if run is not latest]
        self.earlier.value = render("earlier", runs=earlier) if earlier else ""
        self.panel.show(latest, self._advice.get(latest.trace_id, "") if latest else "")

    def _show_data(self) -> None:
        if show_data := self.session.application.show_data:
            self.data.value = show_data().html

    def _say(self, text: str, tone: str = "plain") -> None:
        if (line := str(alert(text, tone))) not in self.notice.value:
            self.notice.value += line

    def _warn(self, text: str) -> None:
        self._say(text, "stopped")
