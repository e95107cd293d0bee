"""One set of limits for a run and the agents that it delegates to."""

from threading import Lock

from ordersupport.messages import Outcome
from ordersupport.model import ModelError
from ordersupport.run import Limits
from ordersupport.tools import ToolError


class Budget:
    """The model calls and tool calls that a run has left.

    A loop counts only its own calls. So once a run delegates, the limits are enforced here.
    """

    def __init__(self, limits: Limits) -> None:
        self._turns, self._tool_calls = limits.max_turns, limits.max_tool_calls
        self._lenders: list[Budget] = []  # the parent's budget, then the grandparent's
        self._spending = Lock()  # a loop may run several tools at once
        self._is_shared = False
        self._stopped_by: str | None = None

    def draw_on(self, parent: "Budget") -> None:
        self._lenders, self._spending = [parent, *parent._lenders], parent._spending
        self._is_shared = parent._is_shared = True

    @property
    def turns_left(self) -> int:
        # Each run above this one keeps a turn in which to read its result.
        return min(each._turns - kept for kept, each in enumerate([self, *self._lenders]))

    @property
    def tool_calls_left(self) -> int:
        return min(each._tool_calls for each in [self, *self._lenders])

    def spend_turn(self) -> None:
        with self._spending:
            if self._is_shared and (self._stopped_by or self.turns_left < 1):
                message = "The agents have used up the limits that they share. Raise the Limits."
                raise ModelError(self._stopped_by or "turn_cap", message)
            for each in [self, *self._lenders]:
                each._turns -= 1

    def spend_tool_call(self) -> None:
        with self._spending:
            if self._is_shared and min(self.turns_left, self.tool_calls_left) < 1:
                self._stopped_by = "turn_cap" if self.turns_left < 1 else "tool_cap"
                raise ToolError(Outcome.NOT_RUN, f"Not run: {self._stopped_by}.")
            for each in [self, *self._lenders]:
                each._tool_calls -= 1
