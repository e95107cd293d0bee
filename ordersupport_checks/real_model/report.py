"""Checks a student's report against the replay. A failure names the entry, and not its value."""

from collections.abc import Mapping
from typing import Any

from ordersupport.course.exercise import Attempt, NotAttempted
from ordersupport.course.mistakes import fault
from ordersupport_checks._side_files import require_no_key
from ordersupport_checks.real_model.method import VERSIONS, HandedInExperiment, compared

REPORT = "experiment_report.md"
FEWEST_WORDS = 5
OTHER_NAMES = {"system prompt": "prompt", "the system prompt": "prompt"}  # as the task has it
CONCLUSIONS = ("better", "worse", "no clear difference")


def notes_each_failure(attempt: Attempt) -> None:
    notes = attempt.answers.get("failures", ...)  # {} is an answer here
    if notes is ...:
        raise NotAttempted("`failures` is not filled in yet.")
    if not isinstance(notes, Mapping):
        raise fault("failure_not_read", "`failures` must be a dict, from a case's id to a note.")
    experiment = HandedInExperiment(attempt)
    baseline = experiment.replay("baseline", experiment.development).evaluation
    failed = [result.id for result in baseline.results if result.failures]
    notes = {str(name): note for name, note in notes.items()}
    for name in notes:
        if name not in failed:
            sentence = f"`{name}` is not a development case that the baseline fails."
            raise fault("failure_not_read", sentence)
    for name in failed:
        if not isinstance(notes.get(name), str) or len(notes[name].split()) < FEWEST_WORDS:
            sentence = f"The baseline fails `{name}`, which has no note of {FEWEST_WORDS} words."
            raise fault("failure_not_read", sentence)


def has_true_facts(attempt: Attempt) -> None:
    attempt["report"]  # a blank report is not attempted, whatever the files hold
    require_no_key({REPORT: attempt.files.get(REPORT, "")})
    experiment = compared(attempt)
    development, held_out = map(experiment.both, (experiment.development, experiment.held_out))
    comparison = experiment.comparison()
    facts: dict[str, Any] = {
        "model": experiment.record.recording.model,
        "changed": experiment.changed_parts(),
        "development": dict(zip(VERSIONS, (e.evaluation.passed for e in development), strict=True)),
        "held_out": dict(zip(VERSIONS, (e.evaluation.passed for e in held_out), strict=True)),
        "fixed": comparison.fixes,
        "regressions": comparison.regressions,
        "comparisons": len(experiment.record.log.comparisons),
    }
    for key, fact in facts.items():
        given = _entry(attempt, key)
        if isinstance(fact, dict) and not (isinstance(given, Mapping) and set(given) == set(fact)):
            form = "a dict with the keys " + " and ".join(f'"{name}"' for name in fact)
            raise fault("bad_report", f'`report["{key}"]` must be {form}.')
        if _plain(given) != _plain(fact):
            sentence = f'`report["{key}"]` is {given!r}, which is not what the replay shows.'
            raise fault("report_is_untrue", sentence)


def has_a_true_conclusion(attempt: Attempt) -> None:
    given = _entry(attempt, "conclusion")
    if _plain(given) not in map(_plain, CONCLUSIONS):
        raise fault("bad_report", f"The conclusion must be one of: {', '.join(CONCLUSIONS)}.")
    if _plain(given) != _plain(compared(attempt).comparison().verdict):
        sentence = f"“{given}” does not follow from the replay of the held-out cases."
        raise fault("conclusion_does_not_follow", sentence)


def _entry(attempt: Attempt, key: str) -> Any:
    report = attempt["report"]
    if not isinstance(report, Mapping) or key not in report:
        raise fault("bad_report", f'`report` must be a dict that has the key "{key}".')
    if report[key] is ...:
        raise NotAttempted(f'`report["{key}"]` is not filled in yet.')
    return report[key]


def _plain(value: object) -> object:
    """Without order or letter case. One name is the same as a list of that name."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list | tuple | set | frozenset):
        names = (str(each).strip().casefold() for each in value)
        return sorted(OTHER_NAMES.get(name, name) for name in names)
    return value
