"""Runs the files and commands of docs/own-assistant.md, as a reader would, on a scripted server."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from mock_server import serving

from ordersupport import load_run
from ordersupport.evals.ledger import read_ledger

PAGE = (Path(__file__).parents[2] / "docs" / "own-assistant.md").read_text("utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
CHAT, ASK, EVAL = (line for kind, text in BLOCKS if kind == "sh" for line in text.splitlines())


def librarian(shelf):
    def respond(handler):
        last = handler.server.requests[-1]["messages"][-1]
        if last["role"] == "tool":
            found = '"shelf"' in last["content"]
            message = {"content": f"It is on shelf {shelf}." if found else last["content"]}
        else:
            name, title = ("renew", "Emma") if "renew" in last["content"] else ("find_book", "Dune")
            call = {"function": {"name": name, "arguments": {"title": title}}}
            message = {"content": "", "tool_calls": [call]}
        # One line is both a whole reply and a whole stream, in Ollama's format.
        body = json.dumps({"message": message, "done": True, "done_reason": "stop"})
        handler.send(body + "\n")

    return respond


@pytest.fixture
def follow(tmp_path):
    for kind, text in BLOCKS:
        if kind != "sh":
            name = "cases.json" if kind == "json" else text.split()[1]
            (tmp_path / name).write_text(text, "utf-8")

    def run(command, typed="", shelf=4):
        program, *arguments = shlex.split(command)
        # -P keeps the current folder off the path, as the installed command does.
        start = [sys.executable] + ([] if program == "python" else ["-P", "-m", program])
        with serving(librarian(shelf)) as server:
            options = {"cwd": tmp_path, "env": os.environ | {"OLLAMA_BASE_URL": server.url}}
            done = subprocess.run(
                start + arguments, input=typed, capture_output=True, text=True, **options
            )
        assert server.bodies, done.stderr
        assert not any(b"m-7" in body or b"m-8" in body for body in server.bodies)
        return done

    return run


@pytest.mark.parametrize(("typed", "says"), [("y", "now due on 31 May"), ("n", "not approved")])
def test_the_chat(follow, tmp_path, typed, says):
    done = follow(CHAT, typed)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("It is on shelf 4.\nm-7 asks: Extend the loan of Emma")
    assert says in done.stdout.splitlines()[-1]
    assert [load_run(path).user for path in (tmp_path / "runs").iterdir()] == ["m-7", "m-7"]
    assert [row["tool_calls"] for row in read_ledger(tmp_path / "ledger.csv")] == ["1", "1"]


def test_asking_from_the_command_line(follow):
    done = follow(ASK)
    assert (done.returncode, done.stdout.count("It is on shelf 4.")) == (0, 2)


def test_the_cases_pass(follow):
    done = follow(EVAL)
    assert (done.returncode, done.stdout[:13]) == (0, "2 of 2 passed")


def test_the_cases_fail_an_invented_shelf_and_a_missing_approval(follow, tmp_path):
    library = tmp_path / "library.py"
    library.write_text(library.read_text("utf-8").replace(", gate=ask_first", ""), "utf-8")
    done = follow(EVAL, shelf=40)
    assert done.returncode == 1
    assert "got unfinished (blocked)" in done.stdout
    assert "failed check: nothing_renewed: a loan was renewed" in done.stdout
