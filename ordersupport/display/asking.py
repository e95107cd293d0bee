"""The question widget: ask anything, choose the model, inject a fault, and follow up."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from ordersupport.display.controls import COLUMN, FITTED, LABEL, choice, row
from ordersupport.display.faults import Fault, FaultyModel, faulty_tools
from ordersupport.display.run_panel import RunPanel
from ordersupport.display.view import View, render
from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message, Reply
from ordersupport.model import Model, ToolSpec, info_of
from ordersupport.providers.connect import ADAPTERS, connect
from ordersupport.providers.settings import DEFAULT_OLLAMA_MODEL, setting
from ordersupport.run import Limits, Run
from ordersupport.shop.assistant import INSTRUCTIONS, Assistant, ToolMaker
from ordersupport.shop.store import Store
from ordersupport.shop.tools import shop_tools
from ordersupport.tools import Tool

LIVE = {f"live: {provider}": provider for provider in ADAPTERS}
MAX_TURN_CAP = 20


def question_widget(
    loop: Loop = tool_loop,
    tools: ToolMaker | Iterable[Tool] = shop_tools,
    question: str = "Where is my order 1042?",
    models: Mapping[str, Callable[[], Model]] | None = None,
    *,
    instructions: str = INSTRUCTIONS,
    store: Store | None = None,
) -> View:
    """A form that drives `loop`. `models` take the practice model's place, before the live ones.

    Each factory in `models` is called once for each question, so a script starts afresh.
    """
    assistant = Assistant(connect(), loop=loop, tools=tools, instructions=instructions, store=store)
    form = QuestionForm(assistant, question, models or {"practice": connect})
    text = f"Question widget, starting from: {question}"
    return View(render("form", question=question, models=form.model.options), text, form)


class QuestionForm(widgets.VBox):  # type: ignore[misc]
    """The controls, and the conversation so far. `runs` holds every run that it has made."""

    def __init__(
        self, assistant: Assistant, question: str, models: Mapping[str, Callable[[], Model]]
    ) -> None:
        self.assistant, self.models = assistant, models
        self.runs: list[Run] = []
        self.last_run: Run | None = None  # what a follow-up would continue

        self.question = widgets.Text(
            question, description="Question", style=LABEL, layout={"flex": "1 1 220px"}
        )
        self.ask = widgets.Button(description="Ask", button_style="primary", layout=FITTED)
        self.follow_up = widgets.Button(
            description="Follow up",
            tooltip="Ask this as the next question of the same conversation",
            disabled=True,
            layout=FITTED,
        )
        self.customer = choice(assistant.store.customers, "Customer")
        self.model = choice(list({**models, **LIVE}), "Model")
        self.model_name = widgets.Text(description="Name", style=LABEL, layout={"width": "220px"})
        self.fault = choice([fault.value for fault in Fault], "Fault")
        self.turn_cap = widgets.BoundedIntText(
            Limits.max_turns,
            min=1,
            max=MAX_TURN_CAP,
            description="Turn cap",
            style=LABEL,
            layout={"width": "130px"},
        )
        self.notice = widgets.HTML()
        self.panel = RunPanel()

        self.ask.on_click(lambda _: self._ask(after=None))
        self.follow_up.on_click(lambda _: self._ask(after=self.last_run))
        self.question.on_msg(self._ask_on_enter)
        self.customer.observe(self._change_customer, "value")
        self.model.observe(self._offer_model_name, "value")
        self._offer_model_name()
        rows = [
            row(self.question, self.ask, self.follow_up),
            row(self.customer, self.turn_cap),
            row(self.model, self.model_name),
            row(self.fault),
        ]
        super().__init__([*rows, self.notice, self.panel], layout=COLUMN)

    def _ask_on_enter(self, _: object, content: dict[str, Any], __: object) -> None:
        if content.get("event") == "submit":
            self._ask(after=None)

    def _ask(self, after: Run | None) -> None:
        self.panel.show(None)  # or the last answer would pass for this question's
        try:
            run = self._assistant().ask(self.question.value, self.customer.value, after=after)
            self._show(run)
        except KeyboardInterrupt:
            self._say("Interrupted. Ask again when you like.", "stopped")
        except Exception as error:  # raised from a callback, it would go to a log that is not open
            kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
            self._say(f"{kind}{error}", "error")
        else:
            self.runs.append(run)
            self._say("")

    def _assistant(self) -> Assistant:
        """The assistant that the controls describe."""
        base, label, fault = self.assistant, self.model.value, Fault(self.fault.value)
        if label in self.models:
            model = self.models[label]()
        else:
            model = connect(LIVE[label], self.model_name.value.strip())
        return Assistant(
            FaultyModel(model, fault),
            # Announcing happens round the traced model, so that it is no part of a call's time.
            loop=lambda traced, *rest: base.loop(AnnouncedModel(traced, self._say), *rest),
            tools=faulty_tools(base.tools_for(self.customer.value), fault),
            instructions=base.instructions,
            limits=replace(base.limits, max_turns=self.turn_cap.value),
            store=base.store,
        )

    def _show(self, run: Run | None) -> None:
        self.panel.show(run)
        self.last_run = run
        self.follow_up.disabled = run is None

    def _say(self, text: str, tone: str = "waiting") -> None:
        self.notice.value = render("notice", text=text, tone=tone) if text else ""

    def _change_customer(self, _: object) -> None:
        self._show(None)  # the old conversation may hold the other customer's orders
        self._say(f"Signed in as {self.customer.value}. This is a new conversation.", "plain")

    def _offer_model_name(self, _: object = None) -> None:
        provider = None if self.model.value in self.models else LIVE[self.model.value]
        self.model_name.layout.display = None if provider else "none"
        usual = DEFAULT_OLLAMA_MODEL if provider == "ollama" else ""
        self.model_name.value = (setting(provider, "MODEL") or usual) if provider else ""


class AnnouncedModel:
    """Says which turn it is before each call, because a live model can take many seconds."""

    def __init__(self, model: Model, announce: Callable[[str], None]) -> None:
        self.model, self.announce, self.info = model, announce, info_of(model)
        self.turn = 0

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        self.turn += 1
        self.announce(f"Turn {self.turn}: waiting for the model ({self.info.label}).")
        return self.model.reply(messages, tools)
