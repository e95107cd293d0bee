"""The application's side of a question: who is asking, which tools they get, and which loop."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from threading import Event
from typing import TYPE_CHECKING, Any, Self

from opentelemetry.trace import TracerProvider
from pydantic import BaseModel

from ordersupport._runtime.delegation import agent_tool
from ordersupport._runtime.follow_up import history_after
from ordersupport._runtime.harness import Harness
from ordersupport._runtime.output import Output
from ordersupport._runtime.questions import MAX_QUESTION_CHARACTERS as MAX_QUESTION_CHARACTERS
from ordersupport._runtime.questions import BadQuestion as BadQuestion
from ordersupport._runtime.questions import check_question, id_of
from ordersupport.guardrails.approval import check_waits
from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model
from ordersupport.run import Limits, Run, Span
from ordersupport.storage import export
from ordersupport.tools import Tool, Toolbox, as_tools

if TYPE_CHECKING:  # an agent with no store loads none of the store's code
    from ordersupport._runtime.stored_runs import StoredRuns
    from ordersupport.storage.run_store import RunStore

Tools = Iterable[Tool | Callable[..., Any]]
# Makes the tools for one user, with that user's id bound inside them.
ToolsForUser = Callable[[Any], Tools]


class Agent:
    """A model, its tools and a loop. It keeps nothing between questions, so threads can share it.

    `tools` is a list of Tools or functions, or a function from the user's id to such a list,
    which is called for each question. With `output`, an answer must be JSON that validates as that
    pydantic model, and `run.output` is the object. A `store` keeps each run, so that another
    process can continue a conversation or resume a run that waits for approval.
    """

    users: Sequence[str] | None = None  # the ids that may ask, where a subclass knows them

    def __init__(
        self,
        model: Model,
        tools: Tools | ToolsForUser = (),
        instructions: str = "",
        *,
        loop: Loop = tool_loop,
        limits: Limits = Limits(),
        tracer_provider: TracerProvider | None = None,
        output: type[BaseModel] | None = None,
        store: "RunStore | None" = None,
    ) -> None:
        if not hasattr(model, "reply"):
            raise TypeError(f'A {type(model).__name__} is not a model. Try connect("ollama").')
        self.model, self.loop, self.instructions, self.limits = model, loop, instructions, limits
        self._tools, self.run_store = _prepared(tools), _checked_store(store)
        self._check_listed_tools()
        self._output = None if output is None else Output(output)
        self._provider = tracer_provider or export.default_provider()
        self._tracer = self._provider.get_tracer("ordersupport")

    def ask(
        self,
        question: str,
        user: str | None = None,
        *,
        after: Run | None = None,
        conversation: str | None = None,
        on_text: Callable[[str], object] | None = None,
        on_span: Callable[[Span], object] | None = None,
        cancel: Event | None = None,
    ) -> Run:
        """Answer one question. With `after`, it continues that run under this agent's instructions.

        With `conversation`, it continues the user's stored conversation of that id, or starts it.
        `on_text` gets each piece of text as it comes. That text is provisional: only `run.answer`
        is an answer. `on_span` gets each span as it finishes. Setting `cancel` ends the run.
        """
        user = self.signed_in(user)
        check_question(question, user, after, conversation)
        history = [*(history_after(after) if after else ()), Message("user", question.strip())]
        callbacks = {"on_text": on_text, "on_span": on_span, "cancel": cancel}
        if self.run_store or conversation is not None:
            return self._stored(user, **callbacks).ask(history, conversation)
        return self._harness(user, **callbacks).run(self._whole_loop(), history, self.limits)

    def resume(
        self,
        trace_id: str,
        user: str | None = None,
        *,
        approved: bool | Mapping[str, bool],
        on_text: Callable[[str], object] | None = None,
        on_span: Callable[[Span], object] | None = None,
        cancel: Event | None = None,
    ) -> Run:
        """Go on with a stored run that ended `waiting`. `user` is the one who asked its question.

        `approved` is the decision on all of `run.waiting`, or one for each call's id. The first
        decision stands: resuming again runs nothing, and gives the run that it led to.
        """
        signed_in = self.signed_in(user)
        if user is None and signed_in is not None:  # such as the shop's example customer
            raise BadQuestion("Pass user=, with the id of the user who asked the question.")
        stored = self._stored(signed_in, on_text=on_text, on_span=on_span, cancel=cancel)
        run = stored.resume(trace_id, approved)
        return self._output.restored(run) if self._output else run

    def as_tool(self, name: str, description: str) -> Tool:
        """This agent as a tool of another. It works for that run's user, within that run's limits.

        It starts a new conversation for each call. Unless it completes cleanly, the call fails.
        """
        if self.run_store:
            raise ValueError(
                f"{name} has a store, but a run inside another's tool cannot pause or be "
                "continued. Use replace(store=None), and give tools that wait to the outer agent."
            )

        def ask(question: str, user: str | None, limits: Limits) -> Run:
            if self.signed_in(user) != user:  # such as the shop's example customer
                raise BadQuestion(f"{name} needs a user. Pass user= to the agent that calls it.")
            return self.replace(limits=limits).ask(question, user)

        return agent_tool(ask, self.limits, name, description)

    def signed_in(self, user: str | None) -> str | None:
        """The user to answer as. Raises BadQuestion for one who may not ask."""
        if self.users is not None and user not in self.users:
            raise BadQuestion(f"Unknown user {user!r}. Choose one of: {', '.join(self.users)}.")
        return user

    def tools_for(self, user: str | None) -> list[Tool]:
        if not callable(self._tools):
            return self._tools
        tools = self._tools(user)
        if isinstance(tools, str | dict) or not isinstance(tools, Iterable):
            raise TypeError(
                f"`tools` is a function that returned a {type(tools).__name__}, and not a list "
                "of tools. If it is itself a tool, put it in a list: tools=[function]."
            )
        return as_tools(tools)

    def replace(self, *, tools: Tools | ToolsForUser | None = None, **changes: Any) -> Self:
        """A copy with other `tools`, or with any other argument but `tracer_provider` changed."""
        changeable = {"model", "instructions", "loop", "limits", "output", "store"}
        if unknown := sorted(changes.keys() - changeable):
            raise TypeError(f"replace() cannot change `{unknown[0]}`. Make a new Agent.")
        other = copy(self)
        if "output" in changes:
            output = changes.pop("output")
            other._output = None if output is None else Output(output)
        if "store" in changes:
            other.run_store = _checked_store(changes.pop("store"))
        vars(other).update(changes, _tools=self._tools if tools is None else _prepared(tools))
        if self.run_store and not other.run_store:
            other._check_listed_tools()
        return other

    def _check_listed_tools(self) -> None:
        if not callable(self._tools):
            check_waits(self._tools, self.limits, self.run_store is not None)

    def _whole_loop(self) -> Loop:
        return self._output.around(self.loop) if self._output else self.loop

    def _harness(self, user: str | None, **callbacks: Any) -> Harness:
        tools = self.tools_for(user)
        check_waits(tools, self.limits, self.run_store is not None)
        failing = export.is_failing(self._provider)
        return Harness(
            self.model, tools, id_of(user), self._tracer, self.instructions, failing, **callbacks
        )

    def _stored(self, user: str | None, **callbacks: Any) -> "StoredRuns":
        from ordersupport._runtime.stored_runs import StoredRuns

        if self.run_store is None:
            raise BadQuestion('This agent has no store. Give it store=RunStore("runs.sqlite").')
        if not isinstance(user, str | None):  # or a resume would make the tools for another value
            raise BadQuestion("A store keeps a user's id as text. Pass user=str(the_id).")
        harness = self._harness(user, **callbacks)
        return StoredRuns(self.run_store, harness, self._whole_loop(), self.limits)


def _prepared(tools: Tools | ToolsForUser) -> list[Tool] | ToolsForUser:
    """A list is checked at once, so that a mistake in it does not wait for the first question."""
    if isinstance(tools, Tool):
        raise TypeError(f"`tools` is one Tool. Put it in a list: tools=[{tools.name}].")
    return tools if callable(tools) else list(Toolbox(tools).tools.values())


def _checked_store(store: "RunStore | None") -> "RunStore | None":
    if store is not None and not hasattr(store, "waiting"):
        raise TypeError(f'`store` is a {type(store).__name__}. Pass RunStore("runs.sqlite").')
    return store
