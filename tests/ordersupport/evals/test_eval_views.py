from ordersupport import Assistant, ScriptedModel, says
from ordersupport.display.scorecard import failure_chart, scorecard, side_by_side
from ordersupport.evals.comparison import compare
from ordersupport.evals.evaluation import evaluate

MARKUP = "<img src=x>"
CASES = [
    {"id": name, "input": MARKUP, "expect": {"answerMentions": ["yes"]}}
    for name in ("steady", "mended", f"broken{MARKUP}")
]


def judged(*answers):
    return evaluate(Assistant(ScriptedModel(*map(says, answers))), CASES)


def test_a_scorecard_holds_each_trace_and_shows_text_as_text():
    evaluation = judged("yes", MARKUP)  # the third case runs out of script, and has no run
    html = scorecard(evaluation).html
    assert evaluation["mended"].run.trace_id in html and "ScriptExhausted" in html
    assert MARKUP not in html and "scripted" in html


def test_regressions_come_first_and_are_marked_in_words():
    html = side_by_side(compare(judged("yes", "no", "yes"), judged("yes", "yes", "no"))).html
    places = [html.index(word) for word in ("broken", "REGRESSION", "mended", "✓ fixed", "steady")]
    assert places == sorted(places)


def test_the_chart_counts_cases_and_needs_no_failure():
    versions = {"old": judged("yes", "no", "no"), "new": judged("yes", "yes", "yes")}
    assert (
        "old: 1 of 3 passed; missing fact 2\nnew: 3 of 3 passed\n" in failure_chart(versions).text
    )
    assert "3 of 3" in failure_chart({"new": versions["new"]}).text
