"""Against a real Ollama, on all three of its APIs: OLLAMA_MODEL=... pytest -m live"""

import pytest
from mock_server import APIS, QUESTION

from ordersupport import Assistant, Limits, connect
from ordersupport.providers.connect import settings_for

pytestmark = pytest.mark.live


def live(api, model=None, **options):
    ollama = settings_for("ollama")
    url = ollama.base_url + ("/v1" if api == "openai" else "")
    return Assistant(connect(api, model or ollama.model, url, **options), limits=Limits(3))


@pytest.mark.parametrize("api", APIS)
def test_an_order_is_answered_through_the_tool(api):
    run = live(api).ask(QUESTION)
    assert run.status == "completed", run.message
    assert [(each.name, each.outcome) for each in run.results] == [("get_order_status", "ok")]
    assert "27" in run.answer
    assert all(reply.prompt_tokens and reply.output_tokens for reply in run.replies)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("limit", [5, 35])
def test_a_cut_off_runs_nothing_whatever_its_label(api, limit):
    run = live(api, max_output_tokens=limit).ask("Where are orders 1042 and 1043?")
    assert (run.status, run.reason) == ("unfinished", "output_limit")
    assert not any(result.ran for result in run.results)


@pytest.mark.parametrize("api", APIS)
def test_a_model_that_is_not_pulled_says_so(api):
    run = live(api, "no-such-model").ask(QUESTION)
    assert run.reason == "model_not_found"
    assert "ollama pull no-such-model" in run.message


def test_a_prompt_past_the_context_is_refused_not_shortened():
    run = live("ollama", context_tokens=512).ask("Where is it? " * 600)
    assert (run.status, run.reason) == ("error", "context_full"), run.message
