"""The command `ordersupport eval`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordersupport.model import Model
from ordersupport.run import Limits
from ordersupport_classroom.cli import agents, common

if TYPE_CHECKING:
    from ordersupport.evals.attempt import CaseAttempt
    from ordersupport.evals.evaluation import CaseResult, Evaluation

# How lesson 09 recorded a real model on the cases in data/evals. A replay must ask the same.
RECORDING = "09_evaluation"
RECORDED_OUTPUT_TOKENS = 200
RECORDED_TURNS = 3


def command(
    cases: Annotated[
        Path | None,
        typer.Argument(help="A folder, or a .json or .jsonl file.", show_default="data/evals"),
    ] = None,
    assistant: Annotated[str, typer.Option(help=agents.HELP)] = "baseline",
    against: Annotated[
        str | None, typer.Option(help="An earlier version to show it beside.")
    ] = None,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Replay a real model's runs of the course's cases.")
    ] = False,
    provider: common.Provider = "practice",
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    max_turns: common.MaxTurns = Limits.max_turns,
    max_output_tokens: common.MaxOutputTokens = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each case, for pass rates.")] = 1,
    state: Annotated[
        str | None,
        typer.Option(help="module:function that makes new data for each attempt's assistant."),
    ] = None,
    user_model: Annotated[
        str | None,
        typer.Option(help="The model, on the same server, that plays the user in a scenario."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Save each failing run in this folder, by trace id.")
    ] = None,
    as_json: common.AsJson = False,
    temperature: common.Temperature = None,
    headers: common.Headers = None,
    extra_body: common.ExtraBody = None,
) -> None:
    """Run evaluation cases, and say which fail and how.

    Exits with 0 if all pass, 1 if any fails, and 3 if none fails but some could not be run.
    """
    from ordersupport.evals.cases import load_cases
    from ordersupport.evals.comparison import compare
    from ordersupport.evals.evaluation import evaluate
    from ordersupport.evals.importing import function_named, in_one_line
    from ordersupport.evals.setup import Setup
    from ordersupport.providers import recording
    from ordersupport.storage.redaction import redact_keys, without_keys

    def connected(name: str | None) -> Model:
        options = base_url, max_output_tokens, temperature, headers, extra_body
        return common.model_from(provider, name, *options)

    if user_model and provider == "practice":
        raise ValueError("Only a language model can play the user. Add --provider.")
    if not recorded:
        chosen = connected(model)
    elif (
        provider != "practice"
        or temperature is not None
        or any([model, base_url, max_output_tokens, headers, extra_body])
    ):
        raise ValueError(
            "--recorded replays one model with fixed settings. "
            "Leave out --provider, --model and the other options for a model."
        )
    else:
        chosen = recording.recorded(RECORDING, max_output_tokens=RECORDED_OUTPUT_TOKENS)
        max_turns = min(max_turns, RECORDED_TURNS)
    names = [against, assistant] if against else [assistant]
    # A new agent for each attempt, so that no case sees what another has changed.
    makers = [partial(agents.agent_named, name, chosen, Limits(max_turns)) for name in names]
    with redirect_stdout(sys.stderr):  # a `print` in a tool or a check must not spoil the report
        loaded = load_cases(cases)
        make_state = function_named(state) if state else None
        user = connected(user_model) if user_model else None
        for make in makers:  # a mistake in the second must not wait until the first has run
            try:
                Setup(make, make_state, user, loaded)
            except ValueError:
                raise
            except Exception as error:
                raise ValueError(f"No attempt can be started. {in_one_line(error)}") from None
        if save:
            save.mkdir(parents=True, exist_ok=True)
        progress = partial(common.say, error=True)
        evaluations = [
            evaluate(
                make, loaded, repeats=repeats, state=make_state, user_model=user, progress=progress
            )
            for make in makers
        ]
    latest = evaluations[-1]
    content, text = summary(latest), [failures_in_full(latest), score(latest)]
    if against:
        both = compare(evaluations[0], latest, (against, assistant))
        content |= {"against": summary(both.before)}
        content |= {"regressions": both.regressions, "fixes": both.fixes}
        content |= {"not_compared": both.not_run, "by_other_models": both.by_other_models}
        content |= {"verdict": both.verdict, "p_value": both.p_value}
        content |= {"gain": both.gain and asdict(both.gain)}
        text[-1] = repr(both)
    common.say(
        json.dumps(without_keys(content), indent=1) if as_json else redact_keys("".join(text))
    )
    if save:
        save_failing_runs(evaluations, save)
    raise typer.Exit(1 if latest.failed else 3 if any(e.why_not_run for e in evaluations) else 0)


def failures_in_full(evaluation: "Evaluation") -> str:
    lines = []
    for result in evaluation.results:
        if result.failures:
            lines += [repr(result), f"  asked: {result.case.input}"]
            if run := result.run:
                if result.case.scenario and run.question != result.case.input:
                    lines.append(f"  last asked: {run.question}")
                lines += [f"  answer: {run.answer or '(none)'}", f"  trace: {run.trace_id}"]
            lines.append("")
    return "".join(f"{line}\n" for line in lines)


def score(evaluation: "Evaluation") -> str:
    counts = (f"\n  {name}: {count}" for name, count in evaluation.categories.items())
    text = f"{evaluation.score} [{evaluation.model}]{''.join(counts)}"
    return "\n".join([text, *evaluation.summary])


def summary(evaluation: "Evaluation") -> dict[str, Any]:
    return {
        "version": 1,
        "model": evaluation.model,
        "passed": evaluation.passed,
        "failed": evaluation.failed,
        "not_run": evaluation.not_run,
        "total": len(evaluation.results),
        "categories": evaluation.categories,
        "rates": {name: asdict(rate) for name, rate in evaluation.rates.items()},
        "cases": [
            {
                "id": result.id,
                "passed": result.passed,
                **outcome(result),
                "pass_rate": result.pass_rate,
                "attempts": [outcome(attempt) for attempt in result.attempts],
            }
            for result in evaluation.results
        ],
    }


def outcome(judged: "CaseAttempt | CaseResult") -> dict[str, Any]:
    return {
        "failures": [
            {"category": each.category, "detail": each.detail} for each in judged.failures
        ],
        "not_run": judged.not_run or None,
        "trace_id": judged.run and judged.run.trace_id,
        "answer": judged.run and judged.run.answer,
    }


def save_failing_runs(evaluations: list["Evaluation"], folder: Path) -> None:
    from ordersupport.storage.saved_run import save_run

    for result in (result for each in evaluations for result in each.results):
        for attempt in result.attempts:
            for run in attempt.runs if attempt.failures else ():
                save_run(run, folder / f"{run.trace_id}.json")
