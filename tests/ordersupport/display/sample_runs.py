"""Runs to draw, and a way to read a picture back."""

import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

from ordersupport import Assistant, ScriptedModel, ToolCall, asks, says
from ordersupport.tracing import advance_clock

AWKWARD = '$a_$ costs $5 <img src=x onerror="alert(1)"> & 你好 مرحبا \x1b\ud800'


def lookup(order="1042", call_id="a"):
    return ToolCall(call_id, "get_order_status", {"orderId": order})


def taking(seconds, reply, prompt_tokens=None, output_tokens=None):
    def step(messages):
        advance_clock(seconds)
        return replace(reply, prompt_tokens=prompt_tokens, output_tokens=output_tokens)

    return step


def run_of(*steps, question="Where is my order?", **options):
    return Assistant(ScriptedModel(*steps), **options).ask(question)


def answered():
    return run_of(taking(7, asks(lookup()), 300, 40), taking(3, says("It has shipped."), 420, 20))


def svg_of(html):
    encoded = re.search(r"base64,([^\"]+)", html)[1]
    return ElementTree.fromstring(base64.b64decode(encoded))


def words_in(html):
    """Each line of text in the first picture."""
    return [each.text for each in svg_of(html).iterfind(".//{*}text")]
