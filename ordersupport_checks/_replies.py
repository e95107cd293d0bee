"""What the two exercises that read a server's replies share."""

import json
from pathlib import Path
from typing import Any

from ordersupport.course.values import FunctionTask
from ordersupport.messages import StopReason, ToolCall

_KNOWN = (StopReason.END_TURN, StopReason.TOOL_USE, StopReason.OUTPUT_LIMIT, StopReason.REFUSAL)
ANTHROPIC = dict(zip(("end_turn", "tool_use", "max_tokens", "refusal"), _KNOWN, strict=True))
OPENAI = dict(zip(("stop", "tool_calls", "length", "content_filter"), _KNOWN, strict=True))


class ReplyTask(FunctionTask):
    """A task that the package's adapters must not do for the student."""

    def borrowed(self, called: dict[int, Any]) -> str:
        paths = (Path(name) for name in {code.co_filename for code in called.values()})
        adapters = (p.stem for p in paths if p.parent.parts[-2:] == ("ordersupport", "providers"))
        return next((f"providers.{name}" for name in sorted(adapters)), super().borrowed(called))


def call_of(call_id: str, name: str, text: str) -> ToolCall:
    try:
        return ToolCall(call_id, name, json.loads(text or "{}"))
    except ValueError:
        return ToolCall(call_id, name, {}, text)


def as_dicts(calls: object) -> object:
    """Show every field of each call, because a ToolCall's repr leaves one out."""
    if isinstance(calls, list | tuple):
        return [vars(call) if isinstance(call, ToolCall) else call for call in calls]
    return calls
