"""Three real models on the evaluation cases.

python benchmarks/models.py                    replay the recordings, and print a table
python benchmarks/models.py --record granite   ask a live server for what the recording lacks

Each reply is saved when it arrives, so `--record` continues where it was interrupted.
"""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from ordersupport import Limits, recorded
from ordersupport.evals.cases import Case, load_cases
from ordersupport.evals.evaluation import Evaluation, evaluate
from ordersupport.model import Model
from ordersupport.storage.folders import data_folder
from ordersupport_classroom.shop_versions import assistant_version

# For each model: its provider, its name on the server, and the server.
SERVERS = {
    "smollm2": ("ollama", "smollm2-tools", "http://127.0.0.1:11434"),
    "granite": ("openai", "granite", "http://127.0.0.1:8080/v1"),
    "smollm3": ("openai", "smollm3", "http://127.0.0.1:8081/v1"),
}
SETS = {"first": "evals", "held-out": "evals_held_out"}
OUTPUT_TOKENS = 200
TIMEOUT_SECONDS = 4 * 3600  # a slow machine must not fail a case
LIMITS = Limits(max_turns=3, max_seconds=TIMEOUT_SECONDS)


def cases_of(case_set: str) -> list[Case]:
    return load_cases(data_folder() / SETS[case_set])


def recording_of(name: str, case_set: str) -> str:
    """Lesson 09's main recording already has SmolLM2 on the first set, with these settings."""
    return "09_evaluation" if (name, case_set) == ("smollm2", "first") else f"09_{name}"


def evaluated(model: Model, version: str, cases: list[Case]) -> Evaluation:
    return evaluate(assistant_version(version, model, LIMITS), cases, progress=lambda line: None)


def record(name: str, case_set: str, base_url: str | None, workers: int) -> None:
    provider, served_as, usual_url = SERVERS[name]
    model = recorded(
        recording_of(name, case_set),
        provider,
        record=True,
        model=served_as,
        base_url=base_url or usual_url,
        max_output_tokens=OUTPUT_TOKENS,
        timeout_seconds=TIMEOUT_SECONDS,
    )

    def run(case: Case) -> None:
        print(evaluated(model, "baseline", [case])[case.id], flush=True)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(run, cases_of(case_set)))


def row(name: str, case_set: str) -> str:
    """The guardrails change no request, so one recording serves both versions."""
    model = recorded(recording_of(name, case_set), max_output_tokens=OUTPUT_TOKENS)
    cases = cases_of(case_set)
    baseline, guarded = (evaluated(model, each, cases) for each in ("baseline", "guarded"))
    failed = [result.run for result in baseline.results if result.failures]
    if baseline.not_run or guarded.not_run:
        raise SystemExit(f"The recording is incomplete. Finish it with: --record {name}")
    endings = Counter(run.reason or run.status.value for run in failed if run)
    cells = [
        f"{len(cases)} {case_set}",
        f"`{name}`",
        str(baseline.passed),
        str(guarded.passed),
        ", ".join(f"`{ending}` {count}" for ending, count in endings.most_common()),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Three real models on the evaluation cases.")
    parser.add_argument("--record", choices=SERVERS)
    parser.add_argument("--set", choices=SETS, help="record only these cases")
    parser.add_argument("--base-url", help="the server, if it is not at the usual address")
    parser.add_argument("--workers", type=int, default=1, help="cases to record at a time")
    options = parser.parse_args()
    if options.record:
        for case_set in [options.set] if options.set else SETS:
            record(options.record, case_set, options.base_url, options.workers)
        return
    print("| Cases | Model | Passed | Passed with guardrails | How the failed runs ended |")
    print("|---|---|---|---|---|")
    for case_set, name in product(SETS, SERVERS):
        print(row(name, case_set))


if __name__ == "__main__":
    main()
