"""The arithmetic of an evaluation: pass^k, a paired test, and a judge's agreement."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import comb, isfinite
from numbers import Real
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.values import RESULT, FunctionTask, Transcript
from ordersupport.evals.statistics import paired_p_value, pass_hat_k
from ordersupport_checks._values import sequences, wrong_return

Result = bool | None
Trials = dict[str, list[Result]]
Version = dict[str, Result]
Labels = tuple[list[Result], list[Result]]

RESULTS: tuple[Result, ...] = (True, False, None)
NAMES = ("jacket", "jeans", "boots", "Jacket", "jacket ", "", *untidy.TEXTS)
MEASURES = ("agreement", "false_passes", "kappa")


def note_number(notes: Transcript, value: object, label: str = RESULT) -> None:
    """Two right calculations can differ in a float's last digits, so compare the fraction."""
    if isinstance(value, Real) and not isinstance(value, bool) and isfinite(value):
        notes.value(f"{float(value):.9g}", label, key=Fraction(float(value)).limit_denominator())
    else:
        notes.value(value, label)


def share(part: float, whole: float, flaws: Flaws = ()) -> float | None:
    if not whole:
        return 0.0 if "zero_for_unknown" in flaws else None
    return part / whole


def pass_hat(trials: Trials, k: int, flaws: Flaws = ()) -> float | None:
    scores = []
    for results in trials.values():
        judged = [each for each in results if each is not None or "no_result_fails" in flaws]
        count, passes = len(judged), judged.count(True)
        if count < k:
            scores += [0.0] if "short_case_scores_zero" in flaws else []
        elif "power_of_the_rate" in flaws:
            scores.append((passes / count) ** k)
        elif "first_k_trials" in flaws:
            scores.append(all(judged[:k]))
        elif "any_of_k" in flaws:
            scores.append(1 - pass_hat_k(count, count - passes, k))
        else:
            scores.append(pass_hat_k(count, passes, k))
    return share(sum(scores), len(scores), flaws)


def repeated_trials(rng: CaseRandom) -> Iterator[tuple[Trials, int]]:
    for results, k in product(sequences(RESULTS, range(4)), (1, 2, 3)):
        yield {"jacket": list(results)}, k
    yield {}, 1
    for choices, count, k in product((RESULTS[:2], RESULTS), (2, 3, 5, len(NAMES)), (1, 2, 3, 5)):
        for shortest in (0, k):
            lengths = {name: rng.shape.randint(shortest, k + 4) for name in NAMES[:count]}
            yield {name: rng.shape.choices([True, *choices], k=n) for name, n in lengths.items()}, k
    twice: list[Result] = [True, False, True]
    yield {"jacket": twice, "jeans": list(twice), "boots": [True, True]}, 2
    yield {"jacket": [*twice, *[True] * 8, False]}, 8


def use_pass_hat(function: Any, case: tuple[Trials, int], notes: Transcript) -> None:
    trials, k = case
    notes.given(*(f"{name!r}: {results}" for name, results in trials.items()), f"k is {k}")
    note_number(notes, notes.call(function, trials, k))


def _has_a_gap(notes: Transcript) -> bool:
    trials, k = notes.case
    return not trials or any(None in each or len(each) < k for each in trials.values())


def sign_test(before: Version, after: Version, flaws: Flaws = ()) -> tuple[int, int, float]:
    pairs = [(before[case], after[case]) for case in before if case in after]
    if "pairs_cases_by_position" in flaws:
        pairs = list(zip(before.values(), after.values(), strict=False))
    if "no_result_fails" in flaws:
        pairs = [(bool(old), bool(new)) for old, new in pairs]
    fixes, regressions = pairs.count((False, True)), pairs.count((True, False))
    tosses, fewer = fixes + regressions, min(fixes, regressions)
    counts = [fewer] if "only_this_split" in flaws else range(fewer + 1)
    one_side = sum(comb(tosses, heads) for heads in counts) / (1 << tosses)
    p_value = one_side if "one_direction" in flaws else 2 * one_side
    return fixes, regressions, p_value if "p_value_above_one" in flaws else min(1.0, p_value)


def two_versions(rng: CaseRandom) -> Iterator[tuple[Version, Version]]:
    def versions(pairs: Sequence[tuple[Result, Result]]) -> tuple[Version, Version]:
        names = [*NAMES, *(f"case {number}" for number in rng.numbers(len(pairs)))]
        named = list(zip(names, pairs, strict=False))
        return {name: old for name, (old, _) in named}, {name: new for name, (_, new) in named}

    fix, regression = (False, True), (True, False)
    for fixes, regressions in [*product(range(5), repeat=2), (6, 0), (2, 7), (6, 4)]:
        yield versions([fix] * fixes + [regression] * regressions)
    for pair in product(RESULTS, RESULTS):
        yield from (versions([pair]), versions([fix, pair, fix]))
    yield versions([(True, True), (False, False)] * 3 + [fix] * 4 + [regression])
    for pairs in ([fix, regression], [regression, (True, True), fix, fix, (False, False)]):
        before, after = versions(pairs)
        yield before, untidy.reordered(after)
        for name in before:
            [fewer_before], [fewer_after] = (
                untidy.without_optional(each, name) for each in (before, after)
            )
            yield from ((fewer_before, after), (before, fewer_after))
    yield {"jacket": True}, {"jeans": False}


def use_sign_test(function: Any, case: tuple[Version, Version], notes: Transcript) -> None:
    notes.given(f"before is {case[0]}", f"after is {case[1]}")
    returned = notes.call(function, *case)
    if not (isinstance(returned, tuple | list) and len(returned) == 3):
        raise wrong_return(returned, "three values")
    labels = ("The number of fixes", "The number of regressions", "The p-value")
    for value, label in zip(returned, labels, strict=True):
        note_number(notes, value, label)


def _is_untidy(notes: Transcript) -> bool:
    before, after = notes.case
    return list(before) != list(after) or None in [*before.values(), *after.values()]


def measure_judge(
    truth: list[Result], verdicts: list[Result], flaws: Flaws = ()
) -> dict[str, float | None]:
    pairs = zip(truth, verdicts, strict=True)
    runs = [
        (bool(a), bool(b)) for a, b in pairs if None not in (a, b) or "no_result_fails" in flaws
    ]
    count, agreed = len(runs), sum(right == verdict for right, verdict in runs)
    passes, passed = sum(right for right, _ in runs), sum(verdict for _, verdict in runs)
    among = count - passes
    if "false_passes_of_all_runs" in flaws:
        among = count
    elif "false_passes_of_judges_passes" in flaws:
        among = passed
    by_chance = passes * passed + (count - passes) * (count - passed)  # of count ** 2 pairings
    return {
        "agreement": share(agreed, count, flaws),
        "false_passes": share(runs.count((False, True)), among, flaws),
        "kappa": share(agreed * count - by_chance, count**2 - by_chance, flaws),
    }


def judged_runs(rng: CaseRandom) -> Iterator[Labels]:
    whole, every = list(product(RESULTS[:2], RESULTS[:2])), list(product(RESULTS, RESULTS))
    mixes = [list(each) for n in range(5) for each in combinations_with_replacement(whole, n)]
    mixes += [[pair, *others] for pair in every for others in ([], whole[:2], [*whole, whole[0]])]
    mixes += [rng.shape.choices(kinds, k=n) for kinds in (whole, every) for n in (7, 10, 23, 40)]
    mixes.append([*whole[:1] * 39, (True, False)])  # chance is close to 1, and is not 1
    for runs in mixes:
        rng.shape.shuffle(runs)
        yield [right for right, _ in runs], [verdict for _, verdict in runs]


def use_measure_judge(function: Any, case: Labels, notes: Transcript) -> None:
    notes.given(f"truth is {case[0]}", f"verdicts is {case[1]}")
    returned = notes.call(function, *case)
    if not (isinstance(returned, Mapping) and set(returned) == set(MEASURES)):
        raise wrong_return(returned, "a dictionary with just the three keys")
    for name in MEASURES:
        note_number(notes, returned[name], f"`{name}`")


def _lacks_a_value(notes: Transcript) -> bool:
    truth, verdicts = notes.case
    return None in [*truth, *verdicts, *measure_judge(truth, verdicts).values()]


RELIABILITY = FunctionTask(
    "pass_hat",
    pass_hat,
    repeated_trials,
    use_pass_hat,
    flaws=["power_of_the_rate", "first_k_trials", "any_of_k", "no_result_fails"]
    + ["short_case_scores_zero", "zero_for_unknown"],
    forbidden=[pass_hat_k],
    essential=lambda notes: notes.case == ({"jacket": [True, True, False]}, 2),
)
COMPARISON = FunctionTask(
    "sign_test",
    sign_test,
    two_versions,
    use_sign_test,
    flaws=["one_direction", "only_this_split", "p_value_above_one", "no_result_fails"]
    + ["pairs_cases_by_position"],
    forbidden=[paired_p_value],
    essential=lambda notes: sign_test(*notes.case)[:2] == (3, 1),
)
JUDGE = FunctionTask(
    "measure_judge",
    measure_judge,
    judged_runs,
    use_measure_judge,
    flaws=["false_passes_of_all_runs", "false_passes_of_judges_passes", "no_result_fails"]
    + ["zero_for_unknown"],
    essential=lambda notes: not _lacks_a_value(notes) and measure_judge(*notes.case)["kappa"],
)

EXERCISE = Exercise(
    "21_evaluating_conversations",
    "Evaluating conversations",
    [
        *RELIABILITY.checks(
            Part("pass_hat", "Is right when every case has k results or more, and no None"),
            Part("gaps", "Is right when results are missing", _has_a_gap),
        ),
        *COMPARISON.checks(
            Part("sign_test", "Is right when both versions have every result, in the same order"),
            Part("pairs", "Is right when results are missing, or in another order", _is_untidy),
        ),
        *JUDGE.checks(
            Part("judge", "Is right when every result and every measure exists"),
            Part("unknown", "Is right when a result or a measure does not exist", _lacks_a_value),
        ),
    ],
    [Written("trusting_a_judge", "Does 90% agreement show that a judge works?")],
)
