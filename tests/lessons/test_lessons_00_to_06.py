"""What lessons 00 to 06 say about their experiments' suggestions, which no saved output shows."""

from lesson_text import LESSONS, cells
from suggested_changes import versions_of


def experiment_runs(number):
    """The run of the lesson's experiment as it stands, and then one for each suggestion."""
    code = [cell for cell in cells(LESSONS[number]) if cell.cell_type == "code"]
    [experiment] = [cell for cell in code if "experiment" in cell.metadata.get("tags", [])]
    names, runs = {}, []
    for cell in code[: code.index(experiment)]:
        if not cell.source.startswith("loop_diff("):  # it reads a source that only IPython keeps
            exec(cell.source, names)
    for _, source in versions_of(experiment.source):
        before, _, last_line = source.rpartition("\n")
        exec(before, names)
        runs.append(eval(last_line, names))
    return runs


def outcomes(run):
    return [result.outcome for result in run.results]


def test_00_the_model_invents_a_number_and_claims_a_cancellation():
    refund, boots, cancel, manager = experiment_runs(0)
    assert "5 working days" in refund.answer
    assert (boots.calls[0].arguments, outcomes(boots)) == ({"orderId": "12345"}, ["not_found"])
    assert [call.name for call in cancel.calls] == ["get_order_status"]
    assert "I have cancelled the order" in cancel.answer
    assert outcomes(manager) == ["not_authorized"]


def test_01_the_word_loop_accepts_the_one_reply_that_was_cut_off():
    plain, steps, english, french = experiment_runs(1)
    for run in (plain, english, french):
        assert run.replies[0].stop == "end_turn" and run.answer.endswith("Done.")
    assert (steps.status, steps.replies[0].stop) == ("completed", "output_limit")
    assert "can be done by post" in steps.answer and steps.answer.endswith("4. Attach a copy")
    assert english.answer.startswith("No") and french.answer.startswith("Oui")


def test_02_a_description_guides_the_model_but_does_not_control_it():
    true, weather, cancel, forbidden = experiment_runs(2)
    assert outcomes(true) == outcomes(forbidden) == ["ok"] and "2026-10-27" in true.answer
    for run in (weather, cancel):
        assert (run.status, run.calls) == ("completed", []) and run.answer.startswith("I'm sorry")


def test_03_the_model_chooses_how_to_spread_its_calls_over_turns():
    in_turns, together, if_shipped = experiment_runs(3)
    assert [len(reply.calls) for reply in in_turns.replies] == [1, 1, 0]
    assert "1042" in in_turns.replies[1].text and "1042" not in in_turns.answer
    assert [len(reply.calls) for reply in together.replies] == [2, 0]
    assert "SHIPPED" in together.answer and "PROCESSING" in together.answer
    assert [call.name for call in if_shipped.calls] == ["refund_policy"]
    assert "label" in if_shipped.answer and "label" not in if_shipped.results[0].content


def test_04_the_model_invents_a_status_when_the_text_does_not_say_error():
    advice, private, no_data, braces = runs = experiment_runs(4)
    assert {run.status for run in runs} == {"completed_with_errors"}
    assert len(advice.calls) == 2 and "an hour" in advice.answer
    assert len(private.calls) == 3 and "apologize" in private.answer
    assert "db-7" not in private.answer and "shop_admin" not in private.answer
    assert "pending" in no_data.answer
    assert "processing" in braces.answer and "by the end of this week" in braces.answer


def test_05_each_limit_falls_in_another_place():
    whole, in_date, in_number, in_name = experiment_runs(5)
    written = [reply.output_tokens for reply in whole.replies]
    assert (whole.status, written) == ("completed", [25, 31])
    assert {run.reason for run in (in_date, in_number, in_name)} == {"output_limit"}
    assert outcomes(in_date) == ["ok"] and in_date.partial_text.endswith("2026-10-2")
    assert in_number.replies[0].calls[0].unreadable_arguments == '{"orderId": "104'
    assert outcomes(in_number) == ["not_run"]
    assert not in_name.replies[0].calls and in_name.partial_text.endswith('"get_order')


def test_06_only_the_precise_rule_ends_the_run_before_the_cap():
    *stuck, precise = experiment_runs(6)
    assert [(run.reason, run.model_calls) for run in stuck] == [("turn_cap", 3)] * 3
    assert (precise.status, len(precise.calls)) == ("completed", 1)
    assert "hold on" in precise.answer
