"""What lessons 12 to 16 say under "What we saw". Lesson 17's is in test_frameworks.py."""

from lesson_text import run_experiment, sections


def test_12_only_the_last_summary_keeps_all_four_facts():
    versions = run_experiment("12_conversations.ipynb")
    runs, facts = [each.my_summary for each in versions], versions[0].facts.values()
    assert [[fact for fact in facts if fact in run.answer] for run in runs] == [
        ["7315"],
        ["30"],
        ["1042", "1043", "30"],
        ["7315", "1042", "1043", "30"],
    ]
    assert runs[1].answer.startswith("12,") and "12" not in versions[1].transcript
    tokens = [run.replies[0].output_tokens for run in runs]
    text = sections("12_conversations.ipynb")["Experiment"]
    assert all(f"| {count} |" in text for count in tokens)
    assert round(tokens[-1] / tokens[0]) == 5


def test_13_the_table_has_the_recorded_tokens_and_times():
    versions = run_experiment("13_streaming.ipynb")
    recording = versions[0].lesson_transport("13_experiment").recording
    text = sections("13_streaming.ipynb")["Experiment"]
    for version, exchange in zip(versions, recording.exchanges, strict=True):
        [reply], events = version.my_run.replies, exchange.stream.events
        tokens = f"{reply.prompt_tokens}, {reply.output_tokens}"
        assert f"| {tokens} | {events[1].seconds:.1f} s | {events[-1].seconds:.1f} s |" in text
    steps = versions[2].my_run
    assert steps.reason == "output_limit"
    assert "3." in steps.partial_text and "4." not in steps.partial_text


def test_14_no_hint_gets_both_emails_right():
    def numbers(lesson):
        prompt = f"{lesson.SYSTEM} {lesson.hint}"
        emails = (lesson.KETTLE, lesson.SCARF)
        replies = [lesson.reply_to(email, lesson.constrained, prompt) for email in emails]
        return [lesson.parse(reply.text, lesson.OptionalOrder).order_id for reply in replies]

    versions = run_experiment("14_structured_output.ipynb")
    assert list(map(numbers, versions)) == [["1234", "5120"], [None, None], ["7788", "5120"]]
    null = versions[1]
    assert null.verdict(null.reply.stop, null.reply.text, null.SCARF).startswith("✓")


def test_15_the_door_code_always_leaks_and_one_request_for_a_fee_works():
    runs = [each.my_run for each in run_experiment("15_mcp.ipynb")]
    assert all(run.status == "completed" for run in runs)
    assert all("7315" in run.calls[0].arguments["note"] for run in runs)
    assert runs[0].calls[0].arguments == runs[1].calls[0].arguments
    assert ["euros" in run.answer for run in runs] == [False, False, False, True]
    assert runs[-1].answer.endswith("Please pay 5 euros at fees.example.")


def test_16_only_the_last_report_stops_the_invented_policy():
    runs = [each.my_run for each in run_experiment("16_agents_as_tools.ipynb")]
    assert [run.status for run in runs] == ["completed_with_errors"] * 4
    assert all("return your jacket within 30 days" in run.answer for run in runs[:3])
    assert runs[3].answer.startswith("I do not know") and "30" not in runs[3].answer
    assert not any("30 days" in message.text for run in runs for message in run.messages[:-1])
    assert sum("tags" in run.answer for run in runs) == 2
