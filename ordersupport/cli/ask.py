"""ordersupport ask"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ordersupport.cli import common
from ordersupport.run import Limits, Run


def command(
    question: str,
    customer: Annotated[str, typer.Option(help="Who is signed in.")] = "C-100",
    provider: common.Provider = "practice",
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    max_turns: common.MaxTurns = Limits.max_turns,
    max_output_tokens: common.MaxOutputTokens = None,
    save: Annotated[Path | None, typer.Option(help="Save the run to this new JSON file.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Ask the assistant one question, and print the answer with its timeline."""
    from ordersupport.display.text import run_as_text
    from ordersupport.shop.assistant import Assistant
    from ordersupport.storage.saved_run import save_run

    if save and save.exists():
        raise FileExistsError(f"{save} exists. Choose another name for --save.")
    chosen = common.model_from(provider, model, base_url, max_output_tokens)
    assistant = Assistant(chosen, limits=Limits(max_turns=max_turns))
    run = assistant.ask(question, customer_id=customer)
    common.say(json.dumps(summary(run), indent=1) if as_json else run_as_text(run))
    if save:
        save_run(run, save)
    raise typer.Exit(1 if run.answer is None else 0)


def summary(run: Run) -> dict[str, Any]:
    return {
        "status": run.status,
        "reason": run.reason,
        "answer": run.answer,
        "partial_text": run.partial_text,
        "message": run.message,
        "model": run.model.label,
        "trace_id": run.trace_id,
        "model_calls": run.model_calls,
        "tool_results": [
            {"call_id": each.call_id, "name": each.name, "outcome": each.outcome, "ran": each.ran}
            for each in run.results
        ],
    }
