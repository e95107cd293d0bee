"""What a run costs, at prices that you give. An unknown count makes an unknown cost, never 0."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ordersupport.evals.not_run import why_not_run
from ordersupport.run import Run, Span


class Tokens(NamedTuple):
    prompt: int | None
    output: int | None


@dataclass(frozen=True, kw_only=True)
class Prices:
    """The price of a million tokens, in any one currency. Take them from your provider's list."""

    prompt: float
    output: float

    def __post_init__(self) -> None:
        for name, price in vars(self).items():
            if not (isinstance(price, int | float) and 0 <= price < math.inf):
                raise ValueError(f"The {name} price is {price!r}. Give a number, 0 or more.")


def spans_in(run: Run, name: str) -> list[Span]:
    """The spans with this name, those of the run's children included."""
    return [span for span in run.all_spans if span.name == name]


def tokens_of(work: Run | Span) -> Tokens:
    """The tokens of a run and its children, or of one `model.call` span.

    One unknown call makes a total unknown.
    """
    calls = [work] if isinstance(work, Span) else spans_in(work, "model.call")

    def total(attribute: str) -> int | None:
        counts = [call.attributes[attribute] for call in calls if attribute in call.attributes]
        return sum(counts) if len(counts) == len(calls) else None

    return Tokens(total("model.prompt_tokens"), total("model.output_tokens"))


def cost_of(work: Run | Span, prices: Prices) -> float | None:
    """The cost of a run or a `model.call` span, or None if unknown. No discount for caching."""
    prompt, output = tokens_of(work)
    if prompt is None or output is None:
        return None
    return (prompt * prices.prompt + output * prices.output) / 1_000_000


def cost_row(work: Run | Span, prices: Prices) -> dict[str, int | str]:
    """Tokens and cost as a table's cells. One run costs too little to read, so it is per 1,000."""
    prompt, output = tokens_of(work)
    cost = cost_of(work, prices)
    missing = "not run" if isinstance(work, Run) and why_not_run(work) else "unknown"
    return {
        "prompt tokens": missing if prompt is None else prompt,
        "output tokens": missing if output is None else output,
        "cost per 1,000": missing if cost is None else f"{cost * 1000:.2f}",
    }
