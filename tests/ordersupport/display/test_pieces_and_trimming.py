"""The pictures of tokens, streams and trimmed histories."""

import base64
import re
from xml.etree import ElementTree

import pytest

from ordersupport import Message, ToolCall
from ordersupport.display.drawing import WIDTH
from ordersupport.display.pieces import arrival_chart, candidates_chart, pieces_diagram
from ordersupport.display.trimming import trimming_diagram

MARKUP = "<script>alert(1)</script>"
HISTORY = [
    Message("user", "Thanks."),
    Message("assistant", calls=[ToolCall("a", "track", {"id": "1042"})]),
    Message("tool", MARKUP, call_id="a"),
    Message("user", "Thanks."),
]


def shapes(view, tag):
    [encoded] = re.findall(r"base64,([^\"]+)", str(view.html))
    return ElementTree.fromstring(base64.b64decode(encoded)).findall(f".//{{*}}{tag}")


def statuses(view):
    return [line.partition(":")[0] for line in view.text.splitlines()[1:]]


def test_a_cut_shows_which_half_of_a_pair_is_left():
    start_cut, end_cut = (trimming_diagram(HISTORY, kept) for kept in (HISTORY[2:], HISTORY[:2]))
    assert statuses(start_cut) == ["dropped", "dropped", "sent without its call", "sent"]
    assert statuses(end_cut) == ["sent", "sent without its result", "dropped", "dropped"]


def test_text_stays_text():
    for view in (
        trimming_diagram(HISTORY, HISTORY),
        pieces_diagram({"row": [MARKUP]}),
        arrival_chart([(1, MARKUP)]),
        candidates_chart(MARKUP, {MARKUP: 1}, allowed=bool),
    ):
        assert any(MARKUP in each.text for each in shapes(view, "text"))
        assert "<script" not in view.html


def test_many_pieces_wrap_and_are_all_counted():
    view = pieces_diagram({"row": [" word", "x" * 500] * 400})
    boxes = [each.attrib for each in shapes(view, "rect") if "rx" in each.attrib]
    assert view.text.startswith("row (800)") and 300 < len(boxes) < 310
    assert all(float(box.get("x", 0)) + float(box["width"]) <= WIDTH for box in boxes if "x" in box)


def test_an_event_without_text_is_no_first_token():
    view = arrival_chart([(0.1, ""), (2, "Hello"), (3, "."), (4, "")])
    assert "2 pieces, from 2.0 s on" in view.text and "after 4.0 s" in view.text
    with pytest.raises(ValueError, match="No text"):
        arrival_chart([(1, "")])


def test_candidates_are_ranked_and_marked_in_words():
    view = candidates_chart('{"id": "', {"1": 0.25, "not": 0.5}, allowed=str.isdigit)
    assert view.text.splitlines()[1:] == [
        "not: 50.0%, removed by the schema",
        "1: 25.0%, allowed by the schema",
    ]
    longer, shorter = (float(each.get("width")) for each in shapes(view, "rect")[-2:])
    assert longer == pytest.approx(2 * shorter, abs=0.2)
