import subprocess
import sys
from dataclasses import replace

import pytest
from sample_runs import AWKWARD, answered, lookup, run_of

from ordersupport import Message, asks, says
from ordersupport.display import conversation, loop_diff, runs_table, table
from ordersupport.display.transcript import NO_CALL, NO_RESULT, pair_up

TWO_CALLS = asks(lookup("1042", "a"), lookup("1043", "b")).message


def result(call_id):
    return Message("tool", f"result of {call_id}", call_id=call_id)


def test_results_are_paired_by_id_whatever_their_order():
    (entry,) = pair_up([TWO_CALLS, result("b"), result("a")])
    assert [each.result.text for each in entry.calls] == ["result of a", "result of b"]


@pytest.mark.parametrize(
    ("rest", "unanswered", "unasked"),
    [
        ([result("a"), result("b")], 0, 0),
        ([result("a")], 1, 0),
        ([result("a"), result("a")], 1, 1),
        ([result("a"), result("b"), result("c")], 0, 1),
        ([result("a"), says("Too soon.").message, result("b")], 1, 1),
    ],
)
def test_a_broken_pairing_is_flagged(rest, unanswered, unasked):
    view = conversation([TWO_CALLS, *rest])
    for shown in (view.html, view.text):
        assert (shown.count(NO_RESULT), shown.count(NO_CALL)) == (unanswered, unasked)


def test_only_a_run_adds_the_outcome_that_the_model_never_saw():
    run = run_of(asks(lookup("2001")), says("Not found."))
    assert "trace: not_authorized" in conversation(run).html
    assert "not_authorized" not in conversation(run.messages).html


def test_hidden_reasoning_never_shows():
    run = run_of(replace(says("Hello."), native={"ollama": {"thinking": "SECRET"}}))
    assert "SECRET" not in str(conversation(run)._repr_mimebundle_())


def test_outside_text_is_escaped_everywhere():
    messages = [asks(lookup(AWKWARD, AWKWARD), text=AWKWARD).message, result(AWKWARD)]
    run = answered()
    run = replace(run, messages=messages, model=replace(run.model, note=AWKWARD))
    for html in (conversation(run).html, table([{AWKWARD: AWKWARD}]).html):
        assert "&lt;img" in html and "<img" not in html and html.encode()


def test_a_reply_in_place_of_its_message_is_named():
    with pytest.raises(TypeError, match=r"messages\[0\] is a Reply"):
        conversation([says("Hello.")])


def test_a_table_has_a_column_for_every_key():
    assert table([{"a": 0}, {"b": None, "c": "x"}]).text == "a | b | c\n0 |  | \n |  | x"
    assert table([]).text == "No rows."


def test_a_table_of_runs_names_the_model():
    lines = runs_table({"one tool": answered()}).text.splitlines()
    assert lines[1] == "one tool | completed | 2 | ok | It has shipped."
    assert lines[2].startswith("Model: scripted")


@pytest.mark.slow
def test_a_diff_reads_functions_from_notebook_cells(tmp_path):
    cells = [
        "def once(m):\n    r = m()\n    return r",
        "def again(m):\n    while True:\n        r = m()",
        "from ordersupport.display import loop_diff; print(loop_diff(once, again))",
    ]
    code = (
        "from IPython import InteractiveShell\n"
        f"shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})\n"
        f"for cell in {cells!r}: shell.run_cell(cell)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[1:] == [
        "  def again(m):",
        "+     while True:",
        "~         r = m()",
        "-     return r",
    ]


def test_a_diff_does_not_mark_an_unchanged_opening_as_new():
    def ask(model):
        reply = model()
        return reply.text

    once = ask

    def ask(model):
        reply = model()
        if reply:
            reply = model()
        return reply.text

    summary, *lines = loop_diff(once, ask).text.splitlines()
    assert summary == "In ask: 2 lines added (+), 0 removed (-)."
    assert [line[0] for line in lines] == [" ", " ", "+", "+", " "]


def test_a_diff_of_something_with_no_source_says_so():
    with pytest.raises(ValueError, match="Define it with def"):
        loop_diff(print, print)
