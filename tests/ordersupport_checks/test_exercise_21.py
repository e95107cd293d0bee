"""Other right designs pass, and each named mistake is named. The answers are model-written."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb
from statistics import mean

import pytest
from notebook_answers import mistakes_in, results_of

from ordersupport.evals.statistics import paired_p_value, pass_hat_k

NAME = "21_evaluating_conversations"


def known(results):
    return [each for each in results if each is not None]


def by_counting(results, k):
    return mean(Fraction(all(picked)) for picked in combinations(results, k))


def by_drawing(results, k):
    chance = 1.0
    for drawn in range(k):
        chance *= max(0, sum(results) - drawn) / (len(results) - drawn)
    return chance


def reliability(score=by_drawing, clean=known, short=(), unknown=None):
    def pass_hat(trials, k):
        scores = []
        for results in map(clean, trials.values()):
            scores += [score(results, k)] if len(results) >= k else short
        return mean(scores) if scores else unknown

    return pass_hat


def tail(tosses, fewer):
    return sum(comb(tosses, heads) * 0.5**tosses for heads in range(fewer + 1))


def by_name(before, after):
    return [(before[case], after[case]) for case in before.keys() & after.keys()]


def comparison(p_value=lambda *split: min(1, 2 * tail(*split)), pair=by_name):
    def sign_test(before, after):
        counts = Counter(pair(before, after))
        fixes, regressions = counts[False, True], counts[True, False]
        return [fixes, regressions, p_value(fixes + regressions, min(fixes, regressions))]

    return sign_test


def judge(among=lambda tp, fp, fn, tn: fp + tn, unknown=None, read=lambda result: result):
    def ratio(part, whole):
        return part / whole if whole else unknown

    def measure_judge(truth, verdicts):
        counts = Counter(zip(map(read, verdicts), map(read, truth), strict=True))
        tp, fp, fn, tn = (counts[a, b] for a in (True, False) for b in (True, False))
        return {
            "kappa": ratio(2 * (tp * tn - fn * fp), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "false_passes": ratio(fp, among(tp, fp, fn, tn)),
            "agreement": ratio(tp + tn, tp + fp + fn + tn),
        }

    return measure_judge


ANSWERS = [
    (None, reliability()),
    (None, reliability(by_counting)),
    ("power_of_the_rate", reliability(lambda results, k: mean(map(int, results)) ** k)),
    ("first_k_trials", reliability(lambda results, k: float(all(results[:k])))),
    ("any_of_k", reliability(lambda results, k: 1 - by_drawing([not r for r in results], k))),
    ("no_result_fails", reliability(clean=lambda results: list(map(bool, results)))),
    ("short_case_scores_zero", reliability(short=[0])),
    ("zero_for_unknown", reliability(unknown=0)),
    ("differs", reliability(lambda results, k: round(by_drawing(results, k), 4))),
    ("borrowed", reliability(lambda results, k: pass_hat_k(len(results), sum(results), k))),
    (None, comparison()),
    ("one_direction", comparison(tail)),
    ("only_this_split", comparison(lambda n, fewer: min(1, 2 * comb(n, fewer) / 2**n))),
    ("p_value_above_one", comparison(lambda *split: 2 * tail(*split))),
    (
        "pairs_cases_by_position",
        comparison(pair=lambda a, b: zip(a.values(), b.values(), strict=False)),
    ),
    ("no_result_fails", comparison(pair=lambda *v: [(bool(a), bool(b)) for a, b in by_name(*v)])),
    ("crashed", comparison(pair=lambda a, b: [(a[case], b[case]) for case in a])),
    ("borrowed", comparison(lambda n, fewer: paired_p_value([1] * (n - fewer) + [-1] * fewer))),
    (None, judge()),
    ("false_passes_of_all_runs", judge(among=lambda *counts: sum(counts))),
    ("false_passes_of_judges_passes", judge(among=lambda tp, fp, fn, tn: tp + fp)),
    ("no_result_fails", judge(read=bool)),
    ("zero_for_unknown", judge(unknown=0.0)),
    ("differs", judge(unknown=float("nan"))),
]


@pytest.mark.parametrize(("mistake", "answer"), ANSWERS)
def test_an_answer_is_told_its_mistake_and_no_other(mistake, answer):
    name = answer.__name__
    assert set(mistakes_in(results_of(NAME, {name: answer}, only=name))) == {mistake} - {None}
