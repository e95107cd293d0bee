"""The names, commands, flags and JSON keys that a release showed still work."""

import inspect
import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
from grading_helpers import ordersupport as run_command

import ordersupport
from ordersupport_classroom.cli import app

ROOT = Path(__file__).parents[2]
MOVED = {  # each has its upgrade step in CHANGELOG.md
    "ordersupport.grading.whole_class:grade_class": "ordersupport_classroom.whole_class:grade_class"
}


def problem_with(name, keywords=()):
    try:
        module, _, inside = name.partition(":")
        __import__(module, fromlist=[inside.partition(".")[0]])  # the name may be a submodule
        found = resolve_name(name)
        if keywords:
            inspect.signature(found).bind_partial(**dict.fromkeys(keywords))
    except (ImportError, AttributeError, TypeError) as error:
        return f"{name}: {error!r}"
    return None


def test_every_name_that_a_release_showed_takes_the_keywords_that_it_showed(stored):
    shown = json.loads((stored / "names.json").read_bytes())
    assert len(shown) > 140
    problems = [problem_with(MOVED.get(name, name), keywords) for name, keywords in shown.items()]
    assert list(filter(None, problems)) == []


@pytest.mark.parametrize(
    ("name", "keywords"),
    [("ordersupport:nothing", []), ("ordersupport.nowhere:x", []), ("ordersupport:says", ["x"])],
)
def test_that_check_notices_a_break(name, keywords):
    assert problem_with(name, keywords)


def test_the_changelog_names_each_module_that_moved():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    modules = [name.partition(":")[0] for pair in MOVED.items() for name in pair]
    assert [module for module in modules if module not in changelog] == []


def test_the_manual_lists_every_top_level_name_and_only_names_that_exist():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    rows = re.findall(r"^\| `(ordersupport[\w.]*)` \|([^|]+)\|", page, re.M)
    listed = {f"{module}:{name}" for module, cell in rows for name in re.findall(r"`(\w+)", cell)}
    assert {f"ordersupport:{name}" for name in ordersupport.__all__} <= listed
    assert list(filter(None, map(problem_with, listed))) == []


def test_every_released_command_has_its_flags(stored):
    commands = typer.main.get_command(app).commands
    for name, flags in json.loads((stored / "flags.json").read_bytes()).items():
        assert set(flags) <= {flag for each in commands[name].params for flag in each.opts}, name


def keys_in(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, path)}
    if isinstance(value, dict):
        return {key for name in value for key in keys_in(value[name], f"{path}.{name}")}
    return {path}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [["ask", "Where is my order 1042?"], ["check", "06_turn_cap.ipynb"], ["eval"], ["doctor"]],
)
def test_a_command_prints_the_json_keys_that_it_did(command, stored, monkeypatch):
    monkeypatch.chdir(stored)
    released = json.loads((stored / f"{command[0]}.json").read_bytes())
    assert keys_in(released) <= keys_in(json.loads(run_command(*command, "--json").out))
