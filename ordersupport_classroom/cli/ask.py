"""ordersupport ask"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordersupport.run import Limits, Run, Span
from ordersupport_classroom.cli import agents, common

if TYPE_CHECKING:
    from ordersupport.agent import Agent


def command(
    question: str,
    customer: Annotated[
        str | None,
        typer.Option("--customer", "--user", help="Who is signed in.", show_default="C-100"),
    ] = None,
    provider: common.Provider = "practice",
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    max_turns: common.MaxTurns = Limits.max_turns,
    max_output_tokens: common.MaxOutputTokens = None,
    save: Annotated[Path | None, typer.Option(help="Save the run to this new JSON file.")] = None,
    as_json: common.AsJson = False,
    assistant: Annotated[str, typer.Option(help=agents.HELP)] = "baseline",
    stream: Annotated[bool, typer.Option("--stream", help="Print text as it comes.")] = False,
    temperature: common.Temperature = None,
    headers: common.Headers = None,
    extra_body: common.ExtraBody = None,
) -> None:
    """Ask the assistant one question, and print the answer with its timeline."""
    from ordersupport.display.text import run_as_text
    from ordersupport.storage.saved_run import save_run

    if save and save.exists():
        raise FileExistsError(f"{save} exists. Choose another name for --save.")
    chosen = common.model_from(
        provider, model, base_url, max_output_tokens, temperature, headers, extra_body
    )
    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a tool may `print`
        agent = agents.agent_named(assistant, chosen, Limits(max_turns=max_turns))
        user = agent.signed_in(customer)
        if stream and not as_json:
            run = ask_aloud(agent, question, user)
        else:
            run = agent.ask(question, user, on_text=(lambda piece: None) if stream else None)
    common.say(json.dumps(summary(run), indent=1) if as_json else run_as_text(run))
    if save:
        save_run(run, save)
    raise typer.Exit(1 if run.answer is None else 0)


def ask_aloud(agent: "Agent", question: str, user: str | None) -> Run:
    """Print each turn's text as it comes. The report that follows says whether it is an answer."""
    line_is_open = False

    def write(piece: str) -> None:
        nonlocal line_is_open
        line_is_open = True
        common.say(piece, end="")

    def end_the_turn(span: Span) -> None:
        nonlocal line_is_open
        if span.name == "model.call" and line_is_open:
            line_is_open = False
            common.say("\n")

    return agent.ask(question, user, on_text=write, on_span=end_the_turn)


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
