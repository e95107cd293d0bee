"""The seven documents: copying the templates, and whether the examples tell the truth."""

import re

import pytest
from notebook_answers import lesson_gate

from ordersupport import Assistant, Limits, load_run, recorded, tool_loop
from ordersupport.course.documents import TEMPLATES, copy_templates
from ordersupport.evals.evaluation import evaluate
from ordersupport.shop.citations import with_citations
from ordersupport.shop.help_centre import HELP_INSTRUCTIONS, HelpCentre, search_tool
from ordersupport.storage.folders import data_folder

EXAMPLES = data_folder() / "templates" / "examples"


def test_copying_again_restores_what_is_missing_and_keeps_the_rest(tmp_path):
    folder = tmp_path / "documents"
    assert len(copy_templates(folder)) == 7
    (folder / "runbook.md").write_text("Mine.", encoding="utf-8")
    (folder / "postmortem.md").unlink()
    assert copy_templates(folder) == ["postmortem.md"]
    assert (folder / "runbook.md").read_text(encoding="utf-8") == "Mine."


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_example_cites_runs_that_are_saved(name):
    cited = re.findall(r"\b[0-9a-f]{32}\b", (EXAMPLES / name).read_text(encoding="utf-8"))
    assert cited
    assert [load_run(EXAMPLES / "runs" / f"{each}.json").trace_id for each in cited] == cited


def test_each_sign_in_the_register_is_in_the_trace_that_it_cites():
    register = (EXAMPLES / "failure_register.md").read_text(encoding="utf-8")
    rows = re.findall(r"`(\S+)` has `(\S+)` = `(\w+)`.*\((runs/\w+\.json)\)", register)
    assert len(rows) == 5
    for name, field, value, path in rows:
        spans = load_run(EXAMPLES / path).spans_named(name)
        assert value in [str(span.attributes.get(field)) for span in spans]


@pytest.mark.parametrize(
    "threshold, failing",
    [(0, ["warranty-on-boots", "gift-wrapping"]), (1.8, []), (float("inf"), ["pay-by-cheque"])],
)
def test_the_example_cases_hold_the_gate_in_place(threshold, failing):
    centre = HelpCentre.load()
    desk = Assistant(
        recorded("08_reading_traces"),
        loop=lesson_gate(centre)(with_citations(tool_loop, centre), threshold),
        tools=[search_tool(centre)],
        instructions=HELP_INSTRUCTIONS,
        limits=Limits(max_turns=4),
    )
    results = evaluate(desk, EXAMPLES / "evaluation_set.json").results
    assert [result.id for result in results if not result.passed] == failing
