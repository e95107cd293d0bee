import re
import subprocess
import sys
import warnings
from dataclasses import replace

import pytest
from matplotlib.figure import Figure
from sample_runs import AWKWARD, answered, lookup, run_of, svg_of, taking, words_in

from ordersupport import (
    Assistant,
    Limits,
    ModelError,
    Reply,
    ScriptedModel,
    StopReason,
    ToolCall,
    asks,
    completed,
    display,
    says,
    tool_loop,
    unfinished,
)
from ordersupport.display.bar_chart import Bar, Panel, bar_chart
from ordersupport.display.drawing import COLOURS, IN_THE_DARK, INK, PAPER, WASH, WIDTH
from ordersupport.display.paths import path_of
from ordersupport.display.run_view import run_view
from ordersupport.display.text import run_as_text
from ordersupport.display.wording import columns, duration, shorten, wrap
from ordersupport.tracing import span

PICTURES = [
    run_view,
    display.timeline,
    display.state_diagram,
    display.system_diagram,
    display.time_and_tokens,
    display.context_growth,
]
CUT_OFF = Reply(StopReason.OUTPUT_LIMIT, "Your order is", [lookup()])


def test_a_run_shows_its_answer_model_trace_id_and_timeline():
    run = answered()
    bundle = run._repr_mimebundle_()
    assert set(bundle) == {"text/html", "text/plain"}
    for shown in bundle.values():
        assert all(part in shown for part in ("It has shipped.", run.model.label, run.trace_id))
    assert {"7.0 s", "tool_use, 300 tokens in, 40 out", "✓ ok"} <= set(
        words_in(bundle["text/html"])
    )


def test_a_timeline_counts_the_calls_of_a_reply_that_has_several():
    run = run_of(asks(lookup("1042", "a"), lookup("1043", "b")), says("One has shipped."))
    assert "tool_use, 2 calls" in words_in(display.timeline(run).html)


def test_partial_text_is_marked_as_no_answer():
    for shown in run_of(CUT_OFF)._repr_mimebundle_().values():
        assert "No answer." in shown and "cut off at the output limit" in shown
        assert shown.index("Partial text, not an answer") < shown.index("Your order is")


@pytest.mark.parametrize("draw", PICTURES)
def test_outside_text_stays_text_and_raises_no_warning(draw):
    call = ToolCall(AWKWARD, AWKWARD, {AWKWARD: AWKWARD * 50})
    run = run_of(asks(call), says(AWKWARD * 200), question=AWKWARD)
    run = replace(run, model=replace(run.model, note=AWKWARD))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        view = draw(run)
    assert "<img src=x" not in view.html
    assert any(
        '$a_$ costs $5 <img src=x onerror="alert(1)"> & 你好' in w for w in words_in(view.html)
    )
    assert all(shown.encode() for shown in view._repr_mimebundle_().values())


@pytest.mark.parametrize("draw", PICTURES)
def test_a_picture_is_small_labelled_and_has_alt_text(draw):
    run = answered()
    view = draw(run)
    assert len(view.html) < 25_000
    assert re.search(r'alt="[^"]{40,}"', view.html)
    assert run.model.label in view.text and run.model.label in " ".join(words_in(view.html))


@pytest.mark.parametrize("draw", PICTURES)
def test_a_run_with_no_model_call_can_be_drawn(draw):
    run = run_of(loop=lambda *_: unfinished("escalated"))
    assert "scripted" in " ".join(words_in(draw(run).html))


def test_a_quick_tool_keeps_a_visible_bar_beside_a_slow_model():
    bars = svg_of(display.timeline(answered()).html).findall(".//{*}rect[@fill='#00795a']")
    widths = [float(bar.get("width").rstrip("%")) / 100 * WIDTH for bar in bars]
    assert widths == pytest.approx([3, 3], abs=0.1)  # one for each layout


def test_a_time_stays_on_one_line_with_its_unit():
    assert wrap("first token after 2.5 s", 21, 2) == ["first token after", "2.5 s"]


def test_a_long_argument_wraps_and_stays_in_sight():
    address = "Flat 12, 221 Long Example Street, Northtown, Somewhere Else"
    call = ToolCall("a", "change_address", {"orderId": "3003", "address": address})
    view = display.timeline(run_of(asks(call), says("Done.")))
    assert address in " ".join(words_in(view.html)) and address in view.text


def test_a_streamed_call_shows_its_time_to_first_token():
    run = Assistant(ScriptedModel(says("It has shipped."))).ask("Where?", on_text=lambda _: None)
    assert "first token after" in " ".join(words_in(display.timeline(run).html))
    assert "first token" not in display.timeline(answered()).text


def contrast(*colours):
    """WCAG's contrast ratio."""

    def luminance(colour):
        channels = [value / 255 for value in bytes.fromhex(colour[1:])]
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("ink", sorted({INK, *COLOURS.values()}))
def test_each_colour_can_be_read_in_both_themes(ink):
    assert contrast(ink, PAPER) >= 4.5
    assert contrast(IN_THE_DARK[ink], IN_THE_DARK[WASH]) >= 4.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("abcde", "abcde"),
        ("abcdef", "abcd…"),
        (" a\n b ", "a b"),
        ("你好你好", "你好…"),
        ("e\u0301" * 5, "e\u0301" * 5),
        ("e\u0301" * 6, "e\u0301" * 4 + "…"),
    ],
)
def test_text_is_shortened_by_its_width_on_the_page(text, expected):
    assert shorten(text, 5) == expected and columns(expected) <= 5


def test_text_with_no_width_is_still_shortened():
    line = shorten("e" + "\u0301" * 100_000, 5)
    assert len(line) < 50 and line.endswith("…")


def test_a_timeline_shows_the_call_that_ran_when_the_loop_changed_it():
    def changing_loop(model, toolbox, messages, limits):
        (call,) = model.reply(messages).calls
        return completed(toolbox.run(replace(call, arguments={"orderId": "1043"})).content)

    text = display.timeline(run_of(asks(lookup("1042")), loop=changing_loop)).text
    assert 'orderId="1043"' in text and 'orderId="1042"' not in text


def bar_lengths(panels, maximum=None):
    bars = svg_of(bar_chart(["row"], panels, "", maximum).view("").html)
    return [float(each.get("width")) for each in bars.iterfind(".//{*}rect[@fill='red']")]


def test_panels_share_a_scale_only_when_the_chart_has_a_maximum():
    panels = [Panel("A", [Bar(10, "10", "red")]), Panel("B", [Bar(5, "5", "red")])]
    longer, shorter = bar_lengths(panels, maximum=10)
    assert longer == pytest.approx(2 * shorter, abs=0.2)
    first, second = bar_lengths(panels)
    assert first == pytest.approx(second, rel=0.05)


def test_errors_and_calls_not_run_are_marked_in_words():
    failed = run_of(asks(ToolCall("a", "nothing")), says("Sorry."))
    assert any(w.startswith("✕ unknown_tool") for w in words_in(display.timeline(failed).html))
    assert "■ not_run" in words_in(display.timeline(run_of(CUT_OFF)).html)


def test_forty_spans_each_get_their_own_line():
    calls = [lookup(str(5000 + number), f"c{number}") for number in range(37)]
    run = run_of(asks(*calls), says("None."), limits=Limits(max_tool_calls=40))
    texts = svg_of(display.timeline(run).html).iterfind(".//{*}text")
    heights = [float(each.get("y")) for each in texts if " · " in each.text]
    assert len(heights) == 40
    assert min(b - a for a, b in zip(heights, heights[1:], strict=False)) >= 30


def test_an_unknown_span_is_nested_and_shows_its_outcome_and_summary():
    def loop(*arguments):
        notes = {"guard.summary": "2 claims", "guard.outcome": "passed", "guard.more": "hidden"}
        with span("guard.check", {}), span("guard.claim", notes):
            pass
        return tool_loop(*arguments)

    text = run_as_text(run_of(says("Hello."), loop=loop))
    assert re.search(r"\n  guard.check .* m?s\n    guard.claim .*  passed, 2 claims\n", text)


def deaf_loop(model, toolbox, messages, limits):
    model.reply(messages)
    return completed(model.reply(messages).text)


@pytest.mark.parametrize(
    ("steps", "options", "path"),
    [
        ([says("Hi.")], {}, "model reply completed"),
        ([asks(lookup()), says("Hi.")], {}, "model reply tools model reply completed"),
        (
            [asks(ToolCall("a", "nothing")), says("Hi.")],
            {},
            "model reply failed_tools model reply completed_with_errors",
        ),
        ([CUT_OFF], {}, "model reply abnormal"),
        ([asks(lookup())], {"limits": Limits(max_turns=1)}, "model reply limit"),
        ([ModelError("unreachable", "Start it.")], {}, "model error"),
        ([ModelError("deadline", "Too late.")], {}, "model limit"),
        ([asks(lookup()), says("Hi.")], {"loop": deaf_loop}, "model reply model reply completed"),
        ([], {"loop": lambda *_: unfinished("escalated")}, "other"),
    ],
)
def test_the_state_diagram_follows_what_the_loop_really_did(steps, options, path):
    run = run_of(*steps, **options)
    assert path_of(run) == ["question", *path.split()]
    assert ("ask again" in words_in(display.state_diagram(run).html)) == ("reply model" in path)


def test_several_runs_are_counted_and_the_plain_diagram_counts_nothing():
    words = words_in(display.state_diagram(answered(), answered(), run_of(CUT_OFF)).html)
    assert {"×3", "tool calls ×2", "an answer ×2", "cap or deadline", "output_limit"} <= set(words)
    assert not any("×" in word for word in words_in(display.state_diagram().html))


def test_the_sequence_passes_everything_through_the_application():
    steps = re.findall(r"\d\. (\w)\w+ -> (\w)", display.system_diagram(answered()).text)
    assert " ".join(map("".join, steps)) == "UA AM MA AT TA AM MA AU"
    assert "-> Tool" not in display.system_diagram(run_of(CUT_OFF)).text


def test_charts_sum_tokens_and_never_take_unknown_for_zero():
    partly = run_of(taking(1, asks(lookup()), 300, 40), says("Hi."))
    text = display.time_and_tokens({"whole": answered(), "partly": partly}).text
    assert re.search(r"whole: .*; 720 in, 60 out\npartly: .*; tokens not reported", text)
    assert display.context_growth(answered()).text.endswith("turn 1: 300\nturn 2: 420 (+120)")


def test_a_figure_of_ones_own_becomes_a_picture():
    figure = Figure()
    figure.subplots().set_title("Scores")
    view = display.picture(figure, 'A "chart"')
    assert "Scores" in words_in(view.html) and 'alt="A &#34;chart&#34;"' in view.html


def test_durations_keep_the_form_that_nbval_sanitises():
    assert list(map(duration, [0.2, 12.4, 999.7, 3420])) == ["<1 ms", "12 ms", "1.0 s", "3.4 s"]


def test_views_and_pictures_load_no_plotting_or_widget_library():
    code = (
        "import sys, ordersupport.display.text\n"
        "from ordersupport.display import conversation, state_diagram, table, timeline\n"
        "state_diagram()\n"
        "conversation([])\n"
        "print({'matplotlib', 'IPython', 'ipywidgets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
