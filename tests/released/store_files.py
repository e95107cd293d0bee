"""Stores what a user of one release would store, as test data for the later ones.

In a checkout of that release, with its own Python: python PATH/store_files.py OUT.zip
"""

import csv
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from enum import EnumType
from pathlib import Path
from pkgutil import resolve_name

import typer
from ordersupport.cli import app
from pydantic import BaseModel

from ordersupport import Agent, Assistant, ScriptedModel, ToolCall, asks, connect, save_run, says
from ordersupport.evals.ledger import append_to_ledger

CHECKOUT = Path.cwd()
sys.path.append(str(CHECKOUT / "tests" / "grading"))


class Verdict(BaseModel):
    refund: bool


def command(*arguments):
    line = [sys.executable, "-m", "ordersupport", *arguments]
    return subprocess.run(line, capture_output=True, text=True).stdout


def store_commands():
    commands = typer.main.get_command(app).commands
    flags = {
        name: [flag for each in found.params for flag in each.opts if flag.startswith("-")]
        for name, found in commands.items()
    }
    Path("flags.json").write_text(json.dumps(flags, indent=1))
    shutil.copy(CHECKOUT / "solutions/06_turn_cap.ipynb", ".")
    Path("ask.json").write_text(command("ask", "Where is my order 1042?", "--json"))
    Path("check.json").write_text(command("check", "06_turn_cap.ipynb", "--json"))
    Path("eval.json").write_text(command("eval", "--json"))
    findings = json.loads(command("doctor", "--json"))["findings"]
    without_paths = [each | {"detail": ""} for each in findings]
    Path("doctor.json").write_text(json.dumps({"findings": without_paths}, indent=1))


def store_names():
    """Each name that the release shows, with the keywords and attributes that it shows too."""
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    texts = [page.read_text("utf-8") for page in pages]
    for folder in ("notebooks", "exercises", "solutions"):
        for path in CHECKOUT.glob(f"{folder}/*.ipynb"):
            texts += ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
    text = "\n".join(texts)
    listed = re.findall(r"^\| `(ordersupport[\w.]*)` \|([^|]+)\|", text, re.M)
    imported = re.findall(r"from (ordersupport[\w.]*) import (\([^)]*\)|[\w, ]+)", text)
    in_prose = re.findall(r"`(\w+)`, from `(ordersupport[\w.]*)`", text)
    names = {f"{module}:{name}" for module, cell in listed for name in re.findall(r"`(\w+)", cell)}
    names |= {f"{module}:{name}" for module, line in imported for name in re.findall(r"\w+", line)}
    names |= {f"{module}:{name}" for name, module in in_prose}
    keywords, attributes = (
        set(re.findall(r"(\w+)=", text)),
        set(re.findall(r"\.([a-zA-Z]\w*)", text)),
    )
    import ordersupport.course.loops.cases  # noqa: F401 (the one module among the names)

    for name in filter(lambda name: inspect.isclass(resolve_name(name)), list(names)):
        module, _, own_name = name.partition(":")
        # Outside the top-level classes, a common word such as `.text` is often a coincidence.
        members = (
            attributes if module == "ordersupport" else re.findall(rf"{own_name}\.(\w+)", text)
        )
        names |= {f"{name}.{each}" for each in vars(resolve_name(name)).keys() & set(members)}
    shown = {}
    for name in sorted(names):
        method = name.partition(":")[2].partition(".")[2]
        in_calls = re.findall(r"(\w+)=", " ".join(re.findall(rf"\.{method}\(.*", text)))
        shown[name] = sorted(
            parameters_of(resolve_name(name)) & set(in_calls if method else keywords)
        )
    Path("names.json").write_text(json.dumps(shown, indent=1))


def parameters_of(found):
    """The parameters that can be given by name."""
    try:
        parameters = (
            () if isinstance(found, EnumType) else inspect.signature(found).parameters.values()
        )
    except (TypeError, ValueError):  # a constant, a module or an exception
        return set()
    return {
        each.name
        for each in parameters
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def store_runs():
    plain = Assistant(connect("practice")).ask("Where are my orders 1042 and 2001?")
    inner = Agent(ScriptedModel(says("Très bien.")))
    expert = inner.as_tool("expert", "Asks an expert.")
    call = ToolCall("a", "expert", {next(iter(expert.spec.parameters["properties"])): "Refund?"})
    script = ScriptedModel(asks(call), says('{"refund": true}'))
    nested = Agent(script, [expert], output=Verdict).ask("May I have a refund?")
    assert nested.output and nested.children
    save_run(plain, "plain_run.json")
    save_run(nested, "nested_run.json")
    append_to_ledger("ledger.csv", plain, nested, request_type="status", notes="café")


def store_marks():
    from marking_server import Tab, marking_command

    subprocess.run([sys.executable, CHECKOUT / "tests/grading/messy_class.py", "class", "12"])
    download, export = next(Path("class").glob("*.zip")), next(Path("class").glob("*.csv"))
    grade = ["grade", str(download), "--out", "marks", "--gradebook", str(export)]
    print(command(*grade))
    sheet = Path("marks/your_marks.csv")
    rows = list(csv.reader(sheet.read_text("utf-8-sig").splitlines()))
    rows[1][rows[0].index("comment")] = "Très bien"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    with marking_command("marks") as (_, address):
        tab = Tab(address).follow("why_still_a_cap")
        tab.send("mark", give="1", comment="Say why.").open("/finish").send("write")


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        store_names()
        store_commands()
        store_runs()
        store_marks()
        command("new", "workspace")
        shutil.move("workspace/.ordersupport-workspace.json", "workspace.json")
        shutil.rmtree("workspace")  # the same files are in the release's course zip
        shutil.make_archive(str(out.with_suffix("")), "zip")
