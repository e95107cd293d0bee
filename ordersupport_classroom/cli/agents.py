"""The `--assistant` option: a version of the shop's assistant, or an agent of your own."""

from typing import TYPE_CHECKING

from ordersupport.model import Model
from ordersupport.run import Limits

if TYPE_CHECKING:
    from ordersupport.agent import Agent

HELP = "baseline, prompted, guarded, or module:function for an Agent of your own."


def agent_named(name: str, model: Model, limits: Limits, *state: object) -> "Agent":
    from ordersupport.agent import Agent
    from ordersupport.evals.importing import function_named, in_one_line
    from ordersupport_classroom.shop_versions import VERSIONS, assistant_version

    if name in VERSIONS:
        if state:
            raise ValueError(f"{name} takes no state. With --state, name a module:function.")
        return assistant_version(name, model, limits)
    if ":" not in name:
        raise ValueError(f"There is no version {name!r}. Choose one of: {HELP}")
    make = function_named(name)
    try:
        agent = make(model, limits, *state)
    except Exception as error:
        arguments = "model, limits, state" if state else "model, limits"
        raise ValueError(f"{name}({arguments}) failed. {in_one_line(error)}") from None
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} returned a {type(agent).__name__}. Make it return an Agent.")
    return agent
