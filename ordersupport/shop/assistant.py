"""The application: it knows who is asking, chooses the tools, and runs a loop."""

from collections.abc import Callable, Iterable

from opentelemetry.trace import TracerProvider

from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model
from ordersupport.run import Limits, Run
from ordersupport.shop.harness import traced_run
from ordersupport.shop.store import Store
from ordersupport.shop.tools import shop_tools
from ordersupport.storage import export
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Tool

INSTRUCTIONS = "You are the order-support assistant of an online shop."
MAX_QUESTION_CHARACTERS = 20_000

# Makes the tools for one customer, with that customer's id bound inside them.
ToolMaker = Callable[[Store, str], Iterable[Tool]]


class BadQuestion(ValueError):
    """A question that is refused before any model sees it."""


class Assistant:
    """Answers customers' questions. `tools` is a list, or a ToolMaker like `shop_tools`."""

    def __init__(
        self,
        model: Model,
        *,
        loop: Loop = tool_loop,
        tools: ToolMaker | Iterable[Tool] = shop_tools,
        instructions: str = INSTRUCTIONS,
        limits: Limits = Limits(),
        store: Store | None = None,
        tracer_provider: TracerProvider | None = None,
    ) -> None:
        self.model, self.loop, self.instructions, self.limits = model, loop, instructions, limits
        self.store = store or Store.load()
        self._tools = tools if callable(tools) else list(tools)
        self._tools_by_customer: dict[str, list[Tool]] = {}
        self._provider = tracer_provider or export.tracer_provider(export.traces_endpoint())
        self._tracer = self._provider.get_tracer("ordersupport")

    def tools_for(self, customer_id: str) -> list[Tool]:
        if not callable(self._tools):
            return self._tools
        if customer_id not in self._tools_by_customer:  # deriving schemas is slow: do it once
            self._tools_by_customer[customer_id] = list(self._tools(self.store, customer_id))
        return self._tools_by_customer[customer_id]

    def ask(self, question: str, customer_id: str = "C-100", *, after: Run | None = None) -> Run:
        """Answer one question. With `after`, it follows up on that run's conversation."""
        self._check(question, customer_id, after)
        history = after.messages if after else [Message("system", self.instructions)]
        # A key pasted by mistake would otherwise travel on into tool arguments and spans.
        messages = [*history, Message("user", redact_keys(question.strip()))]
        tools = self.tools_for(customer_id)
        return traced_run(
            self.loop,
            self.model,
            tools,
            messages,
            self.limits,
            customer_id=customer_id,
            tracer=self._tracer,
            export_failing=export.is_failing(self._provider),
        )

    def _check(self, question: str, customer_id: str, after: Run | None) -> None:
        if not question.strip():
            raise BadQuestion('The question is empty. Try "Where is my order 1042?".')
        if len(question) > MAX_QUESTION_CHARACTERS:
            raise BadQuestion(
                f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Shorten it."
            )
        if customer_id not in self.store.customers:
            known = ", ".join(self.store.customers)
            raise BadQuestion(f"Unknown customer {customer_id!r}. Choose one of: {known}.")
        if after and after.customer_id != customer_id:
            raise BadQuestion(
                f"That conversation belongs to {after.customer_id}, and may hold their orders. "
                f"Pass customer_id={after.customer_id!r}, or leave out `after` to start a new one."
            )
