"""Tools as people write them."""

import asyncio
import functools
import json
import sqlite3
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import partial, update_wrapper
from typing import Annotated, Literal

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from ordersupport import Agent, ScriptedModel, Tool, Toolbox, ToolCall, asks, says


def run(tool, /, **arguments):
    toolbox = Toolbox([tool])
    return toolbox.run(ToolCall("a", toolbox.specs[0].name, arguments))


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


def by_position(member, title: str) -> str:
    """Lend a book."""
    return f"{member}/{title}"


def by_keyword(title: str, member: str) -> str:
    """Lend a book."""
    return f"{member}/{title}"


async def later(member: str, title: str) -> str:
    """Lend a book."""
    await asyncio.sleep(0)
    return f"{member}/{title}"


@dataclass
class Desk:
    """A lending desk."""

    member: str

    def lend(self, title: str) -> str:
        """Lend a book."""
        return f"{self.member}/{title}"

    @logged
    async def lend_later(self, title: "str") -> str:
        """Lend a book."""
        return self.lend(title)

    def __call__(self, title: str) -> str:
        """Lend a book."""
        return self.lend(title)

    @classmethod
    def lend_to(cls, member: str, title: str) -> str:
        """Lend a book."""
        return cls(member).lend(title)


HANDLERS = {
    "method": (Desk("m-7").lend, "lend"),
    "decorated async method": (Desk("m-7").lend_later, "lend_later"),
    "callable object": (Desk("m-7"), "Desk"),
    "partial by position": (partial(by_position, "m-7"), "by_position"),
    "partial by keyword": (partial(by_keyword, member="m-7"), "by_keyword"),
    "first bound by keyword": (partial(by_position, member="m-7"), "by_position"),
    "named partial": (update_wrapper(partial(by_position, "m-7"), by_position), "by_position"),
    "named keyword": (update_wrapper(partial(by_keyword, member="m-7"), by_keyword), "by_keyword"),
    "partial of a decorator": (partial(logged(later), "m-7"), "later"),
    "decorated partial": (
        logged(update_wrapper(partial(by_keyword, member="m-7"), by_keyword)),
        "by_keyword",
    ),
    "partial of a class method": (partial(Desk.lend_to, member="m-7"), "lend_to"),
    "async partial": (partial(later, member="m-7"), "later"),
    "cached": (partial(functools.cache(by_position), "m-7"), "by_position"),
}


@pytest.mark.parametrize("same_thread", [False, True])
@pytest.mark.parametrize(("handler", "name"), HANDLERS.values(), ids=HANDLERS)
def test_every_kind_of_callable_works_and_hides_what_is_bound(handler, name, same_thread):
    tool = Tool(handler, same_thread=same_thread)
    assert (tool.spec.name, tool.spec.description) == (name, "Lend a book.")
    assert tool.spec.parameters["properties"] == {"title": {"type": "string"}}
    forged = run(tool, title="Dune", member="m-8")
    assert (forged.outcome, forged.ran) == ("invalid_arguments", False)

    async def in_a_notebook():
        content = run(tool, title="Dune").content
        await asyncio.sleep(0)  # the notebook's own loop still works
        return content

    assert run(tool, title="Dune").content == asyncio.run(in_a_notebook()) == "m-7/Dune"


def test_async_tools_share_one_event_loop_as_their_clients_need():
    async def loop_id() -> int:
        return id(loops.setdefault(asyncio.get_running_loop(), object()))

    loops = {}
    assert len({run(loop_id).content for _ in range(3)}) == 1


@pytest.mark.parametrize("same_thread", [False, True])
def test_a_late_async_tool_is_stopped(same_thread):
    started, stopped = threading.Event(), threading.Event()

    async def hangs() -> str:
        try:
            started.set()
            await asyncio.sleep(3600)
        finally:
            stopped.set()

    assert run(Tool(hangs, timeout_seconds=0.3, same_thread=same_thread)).outcome == "timeout"
    assert not started.is_set() or stopped.wait(30)


@pytest.mark.parametrize("same_thread", [False, True])
@pytest.mark.parametrize("error", [SystemExit, asyncio.CancelledError, TimeoutError, KeyError])
def test_whatever_an_async_tool_raises_is_one_failed_call(error, same_thread):
    async def breaks() -> str:
        raise error

    assert run(Tool(breaks, same_thread=same_thread)).outcome == "failed"
    assert run(partial(later, "m-7"), title="Dune").outcome == "ok"


def test_a_tool_that_is_tied_to_a_thread_is_told_how_to_stay_on_it():
    database = sqlite3.connect(":memory:")

    def count() -> int:
        return database.execute("select 7").fetchone()[0]

    def ask(tool):
        return Agent(ScriptedModel(asks(ToolCall("a", "count")), says("Done.")), [tool]).ask("Hi")

    assert "same_thread=True" in ask(count).spans_named("tool.call")[0].error
    assert ask(Tool(count, same_thread=True)).results[0].content == "7"
    database.close()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.int64(7), "7"),
        (np.float32(0.5), "0.5"),
        (np.bool_(False), "false"),
        (
            {"counts": np.array([[1, 2]]), np.int64(3): [np.str_("a")]},
            '{"counts":[[1,2]],"3":["a"]}',
        ),
        (Desk("m-7"), '{"member":"m-7"}'),
        (date(2026, 1, 31), '"2026-01-31"'),
    ],
)
def test_results_become_json(value, text):
    assert run(Tool(lambda: value, name="give")).content == text


def test_a_generator_is_read_as_part_of_the_call():
    def threads():
        yield threading.get_ident()

    def endless():
        while True:
            yield 1

    assert json.loads(run(threads).content) != [threading.get_ident()]
    assert run(endless).outcome == "failed"


def test_parameters_may_have_any_name():
    def query(
        schema: str, _id: int, model_config: str, json: bool, title: str = Field("a")
    ) -> list:
        return [schema, _id, model_config, json, title]

    given = {"schema": "s", "_id": 1, "model_config": "m", "json": True}
    assert run(query, **given).content == '["s",1,"m",true,"a"]'


def test_tools_with_similar_signatures_share_nothing():
    def make(usual):
        def pick(value: object = usual) -> str:
            return repr(value)

        return Tool(pick)

    make(1).spec.parameters["properties"].clear()
    assert [run(make(each)).content for each in (1, True, [1])] == ["1", "True", "[1]"]
    assert "value" in make(1).spec.parameters["properties"]


class Speed(Enum):
    """How fast."""

    SLOW = "slow"
    FAST = "fast"


class Post(BaseModel):
    kind: Literal["post"]
    title: str = Field(description="Mr or Ms")
    speed: Speed = Field(description="Of this parcel")


class Collect(BaseModel):
    kind: Literal["collect"]
    day: date


class Shelf(BaseModel):
    name: str
    shelves: list["Shelf"] = []


POST = {"kind": "post", "title": "Ms", "speed": "fast"}


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Post, POST),
        (Speed | None, "slow"),
        (list[Post] | None, [POST]),
        (dict[str, Post], {"a": POST}),
        (tuple[Speed, Post], ["slow", POST]),
        (Annotated[Post | Collect, Field(discriminator="kind")], POST),
    ],
)
def test_nested_schemas_are_written_out_and_still_check(kind, value):
    def send(what: kind) -> list:
        return [what]

    schema = Tool(send).spec.parameters
    assert not any(word in json.dumps(schema) for word in ("$ref", "$defs", '"const"'))
    assert Draft202012Validator(schema).is_valid({"what": value})
    assert not Draft202012Validator(schema).is_valid({"what": [{"kind": "fax"}]})
    assert json.loads(run(send, what=value).content) == [value]


def test_a_nested_argument_arrives_as_its_model_or_its_error_names_the_place():
    def send(parcels: list[Post]) -> str:
        return f"{parcels[0].speed} {parcels[0].title!r}"

    fields = Tool(send).spec.parameters["properties"]["parcels"]["items"]["properties"]
    assert (fields["title"]["description"], fields["speed"]["description"]) == (
        "Mr or Ms",
        "Of this parcel",
    )
    assert run(send, parcels=[POST | {"title": 7}]).content == "Speed.FAST '7'"
    assert (
        "parcels.1.speed: Input should be" in run(send, parcels=[POST, POST | {"speed": 1}]).content
    )
    assert len(run(send, parcels=[{}] * 10_000).content) < 2000


def test_a_type_that_contains_itself_keeps_its_definition():
    def store(shelf: Shelf) -> str:
        return shelf.shelves[0].name

    checker = Draft202012Validator(Tool(store).spec.parameters)
    assert not checker.is_valid({"shelf": {"name": "a", "shelves": [{"name": "b", "shelves": 1}]}})
    assert run(store, shelf={"name": "a", "shelves": [{"name": "b"}]}).content == "b"


def spread(*titles: str): ...
def anything(**details: str): ...
def in_order(title: str, /): ...
def with_database(database: sqlite3.Connection): ...
def with_callback(then: Callable[[], str]): ...
def unknown_type(book: "Novel"): ...  # noqa: F821
async def trickle(title: str):
    yield title


@pytest.mark.parametrize(
    ("handler", "says"),
    [
        ("find_book", "needs a function, and this is a str"),
        (spread, r"cannot fill `\*titles"),
        (anything, "Tool.from_schema"),
        (in_order, "positional-only"),
        (with_database, "functools.partial.*Connection"),
        (with_callback, "cannot write one of its arguments"),
        (unknown_type, "'Novel' is not defined"),
        (trickle, "do not yield"),
        (Desk.lend, "from an object"),
        (lambda: "Hello", "Pass name="),
        (sys.exit, "exit: "),
    ],
)
def test_what_cannot_be_a_tool_is_refused_with_the_reason(handler, says):
    with pytest.raises((TypeError, ValueError), match=says):
        Tool(handler)


def test_a_gate_must_return_an_answer_or_nothing():
    result = run(Tool(Desk("m-7"), gate=lambda call: "no"), title="Dune")
    assert (result.outcome, result.ran) == ("failed", False)


LOAN = {
    "type": "object",
    "properties": {"title": {"type": "string", "title": "Title"}, "days": {"type": "integer"}},
    "required": ["title"],
}


def test_from_schema_offers_the_schema_and_passes_keywords():
    tool = Tool.from_schema("lend", "Lend a book.", LOAN, lambda **given: given)
    assert vars(tool.spec) == {"name": "lend", "description": "Lend a book.", "parameters": LOAN}
    assert (
        run(tool, title="Dune", days=3, note="x").content == '{"title":"Dune","days":3,"note":"x"}'
    )
    for arguments, words in [({}, "is a required"), ({"title": "a", "days": "b"}, "days: ")]:
        result = run(tool, **arguments)
        assert (result.outcome, result.ran) == ("invalid_arguments", False)
        assert words in result.content


@pytest.mark.parametrize(
    "handler",
    [
        partial(lambda **given: given["member"], member="m-7"),
        lambda title, days=1, member="m-7", **rest: member,
        lambda title, days=1: "m-7",
    ],
)
def test_an_open_schema_cannot_reach_a_parameter_that_it_does_not_name(handler):
    tool = Tool.from_schema("lend", "", LOAN, handler)
    assert run(tool, title="Dune").content == "m-7"
    assert run(tool, title="Dune", member="m-8").outcome == "invalid_arguments"


def test_from_schema_writes_references_out_and_keeps_both_limits():
    schema = {
        "properties": {"days": {"$ref": "#/definitions/a~1b", "maximum": 30}},
        "definitions": {"a/b": {"type": "integer", "maximum": 14}},
    }
    tool = Tool.from_schema("lend", "", schema, lambda days: days)
    assert "$ref" not in json.dumps(tool.spec.parameters)
    assert [run(tool, days=days).outcome for days in (14, 20)] == ["ok", "invalid_arguments"]


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        ({"type": "string"}, '"type": "object"'),
        ("{}", '"type": "object"'),
        ({"properties": {"title": {"type": "text"}}}, r"invalid schema at \$.properties.title"),
        ({"properties": {"title": {"$ref": "other.json"}}}, "not a place in this schema"),
        ({"properties": {"title": {"$ref": "#/$defs/lost"}}}, "not a place in this schema"),
        ({"properties": {"titel": {}}}, "`titel`, which the handler cannot take"),
        ({"properties": {"title": {}, "member": {}}}, "`member`, which the handler cannot take"),
    ],
)
def test_a_schema_that_cannot_work_is_refused(schema, says):
    with pytest.raises((TypeError, ValueError), match=says):
        Tool.from_schema("lend", "", schema, partial(by_keyword, member="m-7"))
