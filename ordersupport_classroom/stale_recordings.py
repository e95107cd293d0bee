"""Finds a change to the shop's data that stops a lesson from matching its recording.

A recorded request contains tool results, and those come from the data.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ordersupport.messages import ToolCall
from ordersupport.providers.recording.differences import contrast
from ordersupport.providers.recording.format import Recording
from ordersupport.providers.replies import read_call
from ordersupport.shop.help_centre import HelpCentre
from ordersupport.shop.store import Store
from ordersupport.shop.tools import shop_tools
from ordersupport.tools import Toolbox

_ID_FIELDS = ("call_id", "tool_call_id", "tool_use_id", "id")


def first_stale_result(
    recordings: dict[str, Recording], store: Store, help_centre: HelpCentre
) -> str | None:
    """Describes the first recorded result that today's data no longer gives."""
    toolboxes = [Toolbox(shop_tools(store, customer)) for customer in store.customers]
    shop_names = {spec.name for toolbox in toolboxes for spec in toolbox.specs}
    articles = [article.as_json() for article in help_centre.articles]

    # Lessons also change tools on purpose. So of the results that were recorded for one call,
    # today's data must give one that found something, and one that did not.
    groups: dict[tuple[str, str, bool], dict[str, str]] = defaultdict(dict)
    for file, recording in recordings.items():
        for exchange in recording.exchanges:
            for call, result in _results_in(exchange.request):
                if call.name == "search_help":
                    for line in result.splitlines():
                        if line.startswith('{"id"') and line not in articles:
                            return f"A help article differs from {file}: {contrast(line, articles)}"
                elif call.name in shop_names and result and not result.startswith("Error"):
                    group = (call.name, json.dumps(call.arguments), " found" in result)
                    groups[group].setdefault(result, file)
    for (name, arguments, _), recorded in groups.items():
        call = ToolCall("", name, json.loads(arguments))
        today = [toolbox.run(call).content for toolbox in toolboxes]
        if recorded.keys().isdisjoint(today):
            result, file = next(iter(recorded.items()))
            return (
                f"The result of {name} {arguments} differs from {file}: {contrast(result, today)}"
            )
    return None


def _results_in(request: Any) -> Iterator[tuple[ToolCall, str]]:
    """Each tool result in a request, beside its call, in any API's format."""
    calls: dict[str, ToolCall] = {}
    for entry in _objects(request):
        call_id = next((str(entry[name]) for name in _ID_FIELDS if name in entry), "")
        function = entry.get("function", entry)
        result = entry.get("content", entry.get("output"))
        if call_id in calls and isinstance(result, str):
            yield calls[call_id], result
        elif call_id and isinstance(function, dict) and isinstance(function.get("name"), str):
            arguments = function.get("arguments", function.get("input"))
            calls[call_id] = read_call(call_id, function["name"], arguments)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)
