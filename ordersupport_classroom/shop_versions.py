"""The versions of the assistant that lesson 09 compares, and `ordersupport eval` runs by name."""

from typing import Any

from ordersupport.model import Model
from ordersupport.run import Limits
from ordersupport.shop.assistant import INSTRUCTIONS, Assistant
from ordersupport.shop.guard import guarded
from ordersupport.shop.handover import handing_over

CAREFUL_INSTRUCTIONS = (
    f"{INSTRUCTIONS} Never guess an order number. If the customer gives none, ask for it."
)

VERSIONS: dict[str, dict[str, Any]] = {
    "baseline": {},  # what `ordersupport ask` runs
    "prompted": {"instructions": CAREFUL_INSTRUCTIONS},
    "guarded": {"loop": handing_over(guarded())},
}


def assistant_version(name: str, model: Model, limits: Limits = Limits()) -> Assistant:
    if name not in VERSIONS:
        raise ValueError(f"There is no version {name!r}. Choose one of: {', '.join(VERSIONS)}.")
    return Assistant(model, limits=limits, **VERSIONS[name])
