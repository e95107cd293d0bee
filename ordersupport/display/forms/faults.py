"""Faults to inject into a working model or working tools. Each says that it was injected."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from enum import StrEnum
from typing import NoReturn

from ordersupport.messages import Message, Reply, StopReason, ToolCall
from ordersupport.model import Model, ModelInfo, ToolSpec, asks
from ordersupport.streaming import pass_on
from ordersupport.tools import Tool


class Fault(StrEnum):
    NONE = "none"
    TOOL_FAILS = "tool fails"
    CUT_OFF = "reply cut off"
    NEVER_STOPS = "never stops"


def with_fault(info: ModelInfo, fault: Fault) -> ModelInfo:
    """The label for a run in which `fault` was injected."""
    if fault == Fault.NONE:
        return info
    return replace(info, note=f"{info.note or info.name}, with a scripted fault injected: {fault}")


class FaultyModel:
    """A model for one question, whose replies are changed as `fault` says."""

    def __init__(self, model: Model, fault: Fault, info: ModelInfo) -> None:
        self.model, self.fault, self.info = model, fault, info
        self.calls_to_repeat: Sequence[ToolCall] = ()

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if self.calls_to_repeat:
            return asks(*self.calls_to_repeat)
        reply = pass_on(self, self.model, messages, tools)
        if self.fault == Fault.NEVER_STOPS:
            # Not a real tool, which might change something that nobody asked to change.
            self.calls_to_repeat = reply.calls or [ToolCall("", "think_again", {})]
            return reply if reply.calls else asks(*self.calls_to_repeat)
        if self.fault == Fault.CUT_OFF and not reply.calls:
            # A new Reply, so that no token count or server's copy of the whole text comes along.
            return Reply(StopReason.OUTPUT_LIMIT, reply.text[: len(reply.text) // 2])
        return reply


def faulty_tools(tools: Iterable[Tool], fault: Fault) -> list[Tool]:
    """The same tools to the model, but under TOOL_FAILS each handler raises."""
    copies = [copy(tool) for tool in tools]
    if fault == Fault.TOOL_FAILS:
        for tool in copies:
            tool.handler = _fail
    return copies


def _fail(**_: object) -> NoReturn:
    raise ConnectionError("Injected fault: the database is down.")
