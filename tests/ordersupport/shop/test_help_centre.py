import json
from dataclasses import replace

import pytest
from notebook_answers import lesson_gate

from ordersupport import Assistant, Outcome, Reply, ScriptedModel, StopReason, ToolCall, asks, says
from ordersupport.display.threshold import threshold_slider
from ordersupport.loop import tool_loop
from ordersupport.shop.citations import with_citations
from ordersupport.shop.help_centre import Article, HelpCentre, search_tool
from ordersupport.shop.relevance import (
    GateOutcome,
    ScoredQuestion,
    scored_questions,
    tally,
)
from ordersupport.shop.store import Store
from ordersupport.shop.workflow import help_workflow
from ordersupport.storage.jsonfile import BadFile

CENTRE = HelpCentre.load()
with_gate = lesson_gate(CENTRE)
CITING = with_citations(tool_loop, CENTRE)
CHEQUE = "Can I pay by cheque?"
CHEQUE_SOURCE = "Source: Ways to pay [payment-methods]"


def ask(question, *steps, loop=CITING, after=None):
    assistant = Assistant(ScriptedModel(*steps), loop=loop, tools=[search_tool(CENTRE)])
    return assistant.ask(question, after=after)


def searches(query):
    return asks(ToolCall("", "search_help", {"query": query}))


def write(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


@pytest.mark.parametrize("topic", ["refund", "return", "exchange"])
def test_articles_agree_with_the_policies(topic):
    [article] = [each for each in CENTRE.articles if each.id == f"{topic}s"]
    assert Store.load().policies[topic] in article.text


def test_word_endings_and_case_do_not_matter():
    assert CENTRE.search("REFUNDED") == CENTRE.search("refund") != []


@pytest.mark.parametrize("query", ["", "  ", "is it the", "zeppelin", "?!", "返品", "\ud800"])
def test_a_query_with_no_known_word_matches_nothing(query):
    assert CENTRE.search(query) == []


def test_ties_go_by_id_whatever_the_order_in_the_file():
    twins = [Article(name, "Hats", "We sell hats.") for name in "bca"]
    for articles in (twins, twins[::-1]):
        assert [each.article.id for each in HelpCentre(articles).search("hats")] == list("abc")


def test_the_span_holds_the_scores_and_the_model_never_sees_them():
    run = ask("Gift wrapping?", searches("gift wrapping"), says("No."))
    [search] = run.spans_named("help.search")
    assert search.parent_id == run.spans_named("tool.call")[0].id
    assert search.attributes == {
        "retrieval.query": "gift wrapping",
        "retrieval.articles": ["gift-cards", "payment-methods"],
        "retrieval.scores": [1.27, 0.87],
        "retrieval.top_score": 1.27,
        "retrieval.summary": "gift-cards 1.27, payment-methods 0.87",
    }
    assert list(json.loads(run.results[0].content)) == ["id", "title", "text"]


def test_an_answer_cites_each_article_given_once_and_in_order():
    steps = searches("cheque"), searches("voucher"), searches("cash"), says("No.")
    run = ask(CHEQUE, *steps)
    assert run.answer == f"No.\n{CHEQUE_SOURCE}\nSource: Discount codes [discount-codes]"
    cited = run.spans_named("help.cite")[0].attributes["citation.articles"]
    assert cited == ["payment-methods", "discount-codes"]


@pytest.mark.parametrize(
    "invented", ["Source: Cheques [cheques]", "**Sources:** FAQ", "- source: x", "(Source: FAQ)"]
)
def test_a_source_line_from_the_model_is_dropped(invented):
    assert ask(CHEQUE, says(f"Yes.\n{invented}")).answer == "Yes."
    run = ask(CHEQUE, searches("cheque"), says(f"{invented}\nNo."))
    assert run.answer == f"No.\n{CHEQUE_SOURCE}"


def test_a_source_line_alone_is_no_answer():
    assert ask(CHEQUE, says(CHEQUE_SOURCE)).reason == "empty_reply"


def test_only_what_this_run_retrieved_is_cited():
    first = ask(CHEQUE, searches("cheque"), says("No."))
    second = ask("Zeppelins?", searches("zeppelin"), says("I do not know."), after=first)
    assert second.results[0].outcome == Outcome.NOT_FOUND
    assert second.answer == "I do not know."
    assert ask(CENTRE.articles[0].as_json(), says("Noted.")).answer == "Noted."


@pytest.mark.parametrize("loop", [CITING, help_workflow(CENTRE)])
def test_a_cut_off_reply_is_neither_answer_nor_cited(loop):
    run = ask(CHEQUE, Reply(StopReason.OUTPUT_LIMIT, "You can"), loop=loop)
    assert (run.reason, run.answer, run.partial_text) == ("output_limit", None, "You can")


def test_the_gate_passes_a_score_at_the_threshold_and_none_below():
    score = CENTRE.search(CHEQUE)[0].score
    at = ask(CHEQUE, says("No."), loop=with_gate(tool_loop, score))
    below = ask(CHEQUE, loop=with_gate(tool_loop, score + 0.01))
    assert at.answer == "No."
    assert (below.status, below.reason, below.model_calls) == ("unfinished", "escalated", 0)
    assert below.spans_named("help.gate")[0].attributes["gate.outcome"] == "escalated"
    assert below.spans_named("help.search")[0].attributes["retrieval.top_score"] == score


def test_the_tally_says_what_the_gate_really_does():
    questions = scored_questions(CENTRE)
    gated = with_gate(tool_loop, 1.6)
    for each in questions:
        escalated = ask(each.question, says("."), loop=gated).reason == "escalated"
        assert escalated == (
            each.outcome(1.6) in (GateOutcome.WRONGLY_ESCALATED, GateOutcome.RIGHTLY_ESCALATED)
        )
    assert list(tally(questions, 1.6).values()) == [18, 3, 3, 16]


def test_the_slider_redraws_with_the_counts_that_the_lesson_quotes():
    slider, box, panel = threshold_slider(scored_questions(CENTRE), threshold=1.55).widget.children
    assert "3 answered, wrong or no article; 2 escalated needlessly" in panel.value
    slider.value = 1.8
    assert box.value == 1.8
    assert "1 answered, wrong or no article; 4 escalated needlessly" in panel.value


def test_finding_nothing_where_there_is_nothing_is_not_finding_the_answer():
    nothing = ScoredQuestion("Zeppelins?", None, None, 0.0)
    assert (nothing.outcome(0), nothing.outcome(1)) == (
        GateOutcome.WRONGLY_ANSWERED,
        GateOutcome.RIGHTLY_ESCALATED,
    )
    assert (
        replace(nothing, article="a", found="b", score=2).outcome(1) == GateOutcome.WRONGLY_ANSWERED
    )


def test_held_out_questions_are_not_among_those_for_tuning():
    tuning, held_out = scored_questions(CENTRE), scored_questions(CENTRE, held_out=True)
    assert len({each.question for each in tuning + held_out}) == len(tuning) + len(held_out) == 60


def test_the_workflow_makes_one_call_with_the_article_in_it():
    model = ScriptedModel(says("No."))
    run = Assistant(model, loop=help_workflow(CENTRE), tools=[]).ask(CHEQUE)
    assert (run.question, run.answer) == (CHEQUE, f"No.\n{CHEQUE_SOURCE}")
    assert "cash or cheque" in model.requests[0][-1].text


def test_the_workflow_escalates_with_no_article_and_never_runs_a_tool():
    workflow = help_workflow(CENTRE)
    assert ask("Zeppelins?", loop=workflow).reason == "escalated"
    run = ask(CHEQUE, searches("cheque"), loop=workflow)
    assert (run.status, len(run.spans_named("help.search"))) == ("unfinished", 1)


@pytest.mark.parametrize(
    ("articles", "cause"),
    [
        ([], "at least 1"),
        ([{"id": "a", "title": "A"}], "articles.0.text"),
        ([{"id": "a", "title": "A", "text": "Hats."}] * 2, "id a twice"),
    ],
)
def test_a_bad_articles_file_names_the_cause(tmp_path, articles, cause):
    with pytest.raises(BadFile, match=cause):
        HelpCentre.load(write(tmp_path / "articles.json", {"articles": articles}))


def test_a_label_that_is_no_article_is_refused(tmp_path):
    content = {"tuning": [{"question": "Hats?", "article": "hats"}], "held_out": []}
    with pytest.raises(BadFile, match="'hats', which is no article"):
        scored_questions(CENTRE, path=write(tmp_path / "questions.json", content))
