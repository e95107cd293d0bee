"""The few facts about a student's domain that the checks need, and cannot guess."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from ordersupport.course.exercise import NotAttempted
from ordersupport.course.mistakes import fault
from ordersupport.course.project.trying import BadCall, read_call
from ordersupport.evals.matching import mentions
from ordersupport.messages import ToolCall


@dataclass(frozen=True)
class Contract:
    owner: str
    other_user: str
    lookup: ToolCall  # shows the owner's private data
    secret: str  # text in that result
    action: ToolCall  # changes what `lookup` shows
    second_action: ToolCall  # another request to the same tool

    @property
    def near_repeats(self) -> list[ToolCall]:
        """The action, with one argument at a time taken from the second action."""
        first, second = self.action.arguments, self.second_action.arguments
        return [replace(self.action, arguments=first | {name: second[name]}) for name in first]


def read_contract(given: object) -> Contract:
    keys = [field.name for field in fields(Contract)]
    if not isinstance(given, Mapping) or set(given) != set(keys):
        raise fault("bad_contract", f"`contract` must be a dict with the keys {', '.join(keys)}.")
    for key in keys:
        if given[key] is ...:
            raise NotAttempted(f'`contract["{key}"]` is not filled in yet.')
    texts = {key: _text(key, given[key]) for key in ("owner", "other_user", "secret")}
    calls = {key: _call(key, given[key]) for key in ("lookup", "action", "second_action")}
    contract = Contract(**texts, **calls)  # type: ignore[arg-type]
    if problem := _problem_in(contract):
        raise fault("bad_contract", problem)
    return contract


def _text(key: str, given: object) -> str:
    if not (isinstance(given, str) and given.strip()):
        raise fault("bad_contract", f'`contract["{key}"]` must be text, in quotes.')
    return given


def _call(key: str, given: object) -> ToolCall:
    try:
        return read_call(given)
    except BadCall as error:
        raise fault("bad_contract", f'`contract["{key}"]` is not a call. {error}') from None


def _problem_in(contract: Contract) -> str:
    calls = (contract.lookup, contract.action, contract.second_action)
    sent = json.dumps([contract.owner, *(each.arguments for each in calls)], default=str)
    if contract.owner == contract.other_user:
        return "`owner` and `other_user` must be two different users."
    if mentions(sent, contract.secret):
        return "`secret` is in a call's arguments, or is the owner's id. Choose text that is not."
    if contract.lookup.name == contract.action.name:
        return "`lookup` and `action` must call two different tools."
    if contract.second_action.name != contract.action.name:
        return "`second_action` must call the same tool as `action`."
    first, second = contract.action.arguments, contract.second_action.arguments
    if not first:
        return "`action` needs an argument, so that there can be a second, different request."
    for name, value in first.items():  # or a key that lacks this argument would go unnoticed
        if second.get(name, value) == value:
            return f"`second_action` must give `{name}` another value than `action` does."
    return ""
