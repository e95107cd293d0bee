"""The built site in Chromium, with every other host blocked.

Starting Python is the expensive step. So the tests are one student's visit, in which the lessons
share one kernel and the exercises another. A kernel is cleared before each notebook.
Most notebooks are sent to that kernel without being drawn. A few are run as a student runs them.
"""

import csv
import json
import re
import subprocess
import sys
import zipfile
import zlib
from configparser import ConfigParser
from pathlib import Path

import mock_server
import nbformat
import pytest
from browsers import running_chromium
from playwright.sync_api import expect
from visitor import PANEL, Visitor, serving

from ordersupport.course.registry import load_exercise
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.unmarked import SOLUTION_ONLY

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[3]
LESSONS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
EXERCISES = sorted(path.stem for path in (ROOT / "exercises").glob("*.ipynb"))
ADDRESS = "my%20school/course/"


class LikeOllama(mock_server.Handler):
    """Answers a page only if that page's origin is listed."""

    def do_OPTIONS(self):
        self.send("", 200 if self.headers["origin"] in self.server.origins else 403)

    def end_headers(self):
        if self.headers["origin"] in self.server.origins:
            self.send_header("access-control-allow-origin", self.headers["origin"])
            self.send_header("access-control-allow-headers", "content-type")
        super().end_headers()


class Student(Visitor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kernels, self.scratch_count = {}, 0

    def kernel_in(self, folder):
        if folder not in self.kernels:
            self.kernels[folder] = self.start_kernel(folder)
        return self.kernels[folder]

    def run(self, cells, folder="notebooks"):
        """Run cells in the folder's kernel, with nothing defined."""
        # The tests share a kernel, and a lesson may change its folder.
        go_back = "import os, sys\nos.chdir(vars(sys).setdefault('first_folder', os.getcwd()))"
        fresh = [code_cell(go_back), code_cell("%reset -f")]
        return self.run_unseen(self.kernel_in(folder), [*fresh, *cells])[2:]

    def execute(self, code):
        (cell,) = self.run([code_cell(code)])
        return "".join(errors_in([cell])) or text_of(cell)

    def begin(self, path):
        """Open a notebook, with its folder's kernel and nothing defined."""
        folder = path.partition("/")[0]
        self.close_all()
        self.run([], folder)
        self.open(path, self.kernel_in(folder))

    def write(self, *cells):
        """Begin a new notebook with these cells."""
        self.scratch_count += 1
        path = f"notebooks/scratch{self.scratch_count}.ipynb"
        cells = [code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.save(path, {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
        self.begin(path)

    def solve(self, name):
        """Fill in an exercise's files, and return the text of each cell of its solution."""
        for path in filter(Path.is_file, (ROOT / "solutions" / name).rglob("*")):
            relative = path.relative_to(ROOT / "solutions").as_posix()
            if "__pycache__" not in relative:
                self.save(f"exercises/{relative}", path.read_text(encoding="utf-8"))
        cells = read_notebook(ROOT / "solutions" / f"{name}.ipynb")["cells"]
        return [source_of(c) for c in cells if SOLUTION_ONLY not in c["metadata"].get("tags", [])]


@pytest.fixture(scope="module")
def model_server():
    with mock_server.serving() as server:
        server.RequestHandlerClass, server.origins = LikeOllama, []
        yield server


@pytest.fixture(scope="module")
def visit(site, model_server):
    with serving(site.parents[1]) as server, running_chromium() as browser:
        student = Student(browser, server, [model_server.url.removeprefix("http://")])
        student.visit(ADDRESS)
        student.first_page = student.page.evaluate(f"{PANEL}.context.path")
        student.kernels["notebooks"] = student.open(student.first_page)
        student.run([])
        student.first_bytes = sum(size for _, size in server.sent)
        yield student


@pytest.fixture
def student(visit):
    yield visit
    asked, visit.server.other_hosts = visit.server.other_hosts, []
    assert asked == []


def code_cell(source):
    return {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}


def text_of(cell):
    """What nbval compares on the desktop: the text, without trace ids and durations."""
    parts = [each.get("data", {}).get("text/plain") or each.get("text") for each in cell["outputs"]]
    text = "\n".join("".join(part).rstrip("\n") for part in parts if part)
    rules = ConfigParser(interpolation=None)
    rules.read(ROOT / "tests" / "nbval_sanitize.cfg", encoding="utf-8")
    for section in rules.sections():
        text = re.sub(rules[section]["regex"], rules[section]["replace"], text)
    return text


def errors_in(cells):
    outputs = (output for cell in cells for output in cell["outputs"])
    return ["\n".join(each["traceback"]) for each in outputs if each["output_type"] == "error"]


def test_it_opens_on_the_first_lesson_which_runs(student):
    assert student.first_page == "notebooks/00_the_whole_system.ipynb"
    assert student.first_bytes < 40e6
    assert not [path for path, _ in student.server.sent if "update-" in path]
    expect(student.page.get_by_text("saved only in this browser, until you")).to_be_visible()
    cells = student.run_all()
    assert errors_in(cells) == [] and "October 27" in text_of(cells[2])
    student.close_all()


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_runs_and_says_what_it_says_on_the_desktop(student, site, name):
    cells = student.run(read_notebook(site / "files" / "notebooks" / name)["cells"])
    assert errors_in(cells) == []
    saved = read_notebook(ROOT / "notebooks" / name)["cells"]
    for ours, desktop in zip(cells, [c for c in saved if c["cell_type"] == "code"], strict=True):
        tags, text = desktop["metadata"].get("tags", []), text_of(ours)
        if any(tag.startswith("needs-") for tag in tags):
            line, _, text = text.partition("\n")
            assert re.fullmatch(
                r".*browser.*: this (is the cell's recorded output, .*|cell was not run)\.", line
            )
        if "nbval-ignore-output" not in tags:
            assert text == text_of(desktop), source_of(desktop)


@pytest.mark.parametrize("name", EXERCISES)
def test_a_solved_exercise_gets_full_marks(student, site, name):
    starter = read_notebook(site / "files" / "exercises" / f"{name}.ipynb")["cells"]
    solved = zip(starter, student.solve(name), strict=True)
    cells = student.run([cell | {"source": source} for cell, source in solved], "exercises")
    assert errors_in(cells) == []
    points = load_exercise(name).max_points
    assert text_of(cells[-1]).startswith(f"{points:g} of {points:g} points"), text_of(cells[-1])


@pytest.mark.parametrize(
    ("name", "suffix"), [("06_turn_cap", ".ipynb"), ("lab", ".zip"), ("real_model", ".zip")]
)
def test_a_download_gets_full_marks_from_grade(student, tmp_path, name, suffix):
    student.begin(f"exercises/{name}.ipynb")
    student.type_cells(dict(enumerate(student.solve(name))))
    student.run_all()
    path = student.download(tmp_path / "class", "ann")
    assert path.name == name + suffix
    if suffix == ".zip":
        side_files = {f"{name}/{each}" for each in load_exercise(name).side_files}
        assert {f"{name}.ipynb", *side_files} <= set(zipfile.ZipFile(path).namelist())
    command = [sys.executable, "-m", "ordersupport", "grade", "class", "--out", "marks"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with (tmp_path / "marks" / "marks.csv").open(encoding="utf-8-sig") as sheet:
        (row,) = csv.DictReader(sheet)
    assert float(row["score"]) == load_exercise(name).max_points


@pytest.mark.parametrize(
    ("calls", "points"),
    [
        ("[each.result() for each in [pool.submit(toolbox.run, c) for c in calls]]", 2),
        ("[pool.submit(toolbox.run, call).result() for call in calls]", 0),
        (
            "[f.result() for f in as_completed([pool.submit(toolbox.run, c) for c in calls])]",
            0,
        ),
    ],
    ids=["together", "one at a time", "in the order that they finish"],
)
def test_a_thread_pool_earns_what_it_earns_with_real_threads(student, capsys, calls, points):
    code = f"""
from concurrent.futures import ThreadPoolExecutor, as_completed
from ordersupport.course import check
from ordersupport.course.loops.reference import standard_loop
from ordersupport_checks._loops import early_branch_for

def parallel_loop(model, toolbox, messages, limits):
    def run(calls):
        with ThreadPoolExecutor() as pool:
            return {calls}
    return standard_loop(model, toolbox, messages, limits, branch=early_branch_for, run=run)

print(check("03_multiple_tools", parallel_loop=parallel_loop).points)
"""
    exec(code, {})
    assert float(student.execute(code)) == float(capsys.readouterr().out) == points


def test_a_prediction_and_the_question_form_answer_clicks(student):
    student.write(
        "from ordersupport.display import predict, question_widget",
        'predict("00_the_whole_system", "who_reads")',
        "question_widget()",
    )
    student.run_all()
    student.button("A").click()
    expect(student.page.get_by_role("alert").filter(has_text="Not correct")).to_be_visible()
    student.page.get_by_label("Question", exact=True).fill("Where is order 1043?")
    student.button("Ask").click()
    expect(student.page.get_by_text("Order 1043 is processing").first).to_be_visible()
    picture = student.page.get_by_alt_text(re.compile(r"tool\.call")).last
    expect(picture).to_be_visible()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    student.button("Turn by turn").click()
    expect(student.button("2")).to_be_visible()
    student.button("live: ollama").click()
    expect(student.page.get_by_label("Server")).to_be_visible()


# Its data is outside `make_agent`, and the agent that waits is inside another.
OWN_DATA = """
from ordersupport import Agent, Tool, needs_approval
from ordersupport.display import question_widget

effects = []

async def note() -> str:
    effects.append("note")
    return "Noted."

def pay() -> str:
    effects.append("pay")
    return "Paid."

def make_agent(model, approver):
    payer = Agent(model, [note, Tool(pay, gate=needs_approval(approver, "Pay the bill."))])
    return Agent(model, [payer.as_tool("payer", "Pays a bill.")])

def script():
    return ScriptedModel(
        asks(ToolCall("", "payer", {"question": "Pay it."})),
        asks(ToolCall("", "note"), ToolCall("", "pay")),
        says("Done."),
        lambda _: says(f"So far: {' '.join(effects)}."),
    )

question_widget(make_agent=make_agent, models={"script": script}, question="Pay my bill.")"""


def test_an_approval_waits_for_a_click(student):
    student.write(
        """
from ordersupport import ScriptedModel, ToolCall, asks, says
from ordersupport.display.approving import approval_widget

cancel = asks(ToolCall("", "cancel_order", {"orderId": "1043"})), says("Over.")
approval_widget(ScriptedModel(*cancel, *cancel), "Cancel order 1043.")""",
        OWN_DATA,
    )
    student.run_all()
    order = student.page.get_by_role("row").filter(has_text="1043").first
    for decision, status in [("Deny", "PROCESSING"), ("Approve", "CANCELLED")]:
        student.button("Send").click()
        expect(student.page.get_by_text("Waiting for your decision")).to_be_visible()
        student.button(decision).click()
        expect(student.button("Send")).to_be_enabled()
        expect(order).to_contain_text(status)
    for effects in "note pay", "note pay note pay":
        student.button("Ask").click()
        student.button("Approve").click()
        expect(student.page.get_by_text(f"So far: {effects}.", exact=True).first).to_be_visible()


def test_an_approval_that_nobody_decides_shows_as_expired(student):
    student.write("""
from ordersupport import ScriptedModel, ToolCall, asks, says
from ordersupport.display.approving import approval_widget

cancel = asks(ToolCall("", "cancel_order", {"orderId": "1043"})), says("Over.")
approval_widget(ScriptedModel(*cancel), "Cancel order 1043.", seconds=2)""")
    student.run_all()
    student.button("Send").click()
    form = student.page.locator(".jp-OutputArea").last
    expect(form.get_by_text("Expired. No decision in time").first).to_be_visible()
    expect(form.get_by_text("Over.").first).to_be_visible()
    expect(student.button("Send")).to_be_enabled()
    expect(form.get_by_role("button", name="Approve")).to_have_count(0)
    expect(form.get_by_text("Waiting for your decision")).to_have_count(0)


@pytest.mark.parametrize(
    "code",
    [
        "import matplotlib.pyplot",
        "from ordersupport.mcp import mcp_tools\nwith mcp_tools(['python']): pass",
        "import subprocess; subprocess.run(['ls'])",
        "import threading; threading.Thread().start()",
    ],
)
def test_what_cannot_work_gets_one_line(student, code):
    (error,) = errors_in(student.run([code_cell(code)]))
    assert "browser" in error and "\n" not in error and "start.py" not in error


def test_an_async_tool_runs(student):
    code = """
import asyncio, time
from ordersupport import Agent, ScriptedModel, ToolCall, asks, says

async def hours():
    "When we are open."
    await asyncio.sleep(0.01)
    time.sleep(0.01)
    return "9 to 5"

model = ScriptedModel(asks(ToolCall("1", "hours")), says("Done."))
print(Agent(model, tools=[hours]).ask("When?").results[0].content)
"""
    assert student.execute(code) == "9 to 5"


def test_a_data_file_reaches_python_byte_for_byte(student):
    name = "data/runs/00_jacket.json"  # its timestamps are too large for JavaScript's numbers
    printed = student.execute(f"print(__import__('zlib').crc32(open('../{name}', 'rb').read()))")
    assert int(printed) == zlib.crc32((ROOT / name).read_bytes())


def test_a_local_model_answers_once_it_allows_the_site(student, model_server):
    origin = f"http://{student.server.host}"
    ask = f"""
from ordersupport import Assistant, connect
model = connect("ollama", "demo", "{model_server.url}", timeout_seconds=SECONDS)
run = Assistant(model).ask("Hello", on_text=lambda _: None)
print(run.reason, run.message, run.answer)
"""
    model_server.responses = [mock_server.streamed("ollama", mock_server.ok("ollama", "Héllo!"))]
    assert f"OLLAMA_ORIGINS={origin}," in student.execute(ask.replace("SECONDS", "300"))
    model_server.origins = [origin]
    assert student.execute(ask.replace("SECONDS", "300")).endswith(" Héllo!")
    model_server.responses = [mock_server.hang]
    assert student.execute(ask.replace("SECONDS", "1")).startswith("timeout ")


def test_the_exercise_on_a_real_model_records_from_a_local_server(student, model_server):
    model_server.origins = [f"http://{student.server.host}"]
    model_server.responses = [mock_server.ok("ollama", "I do not know. 1.0 é")]
    cells = read_notebook(ROOT / "solutions" / "real_model.ipynb")["cells"]
    code = [source_of(cell) for cell in cells if cell["cell_type"] == "code"]
    before = code[: next(at for at, each in enumerate(code) if "Experiment(" in each)]
    record = f"""
Experiment(make_data, development_cases, held_out_cases, "ollama", folder="on_ollama",
    model="demo", base_url="{model_server.url}").run(make_agent)"""
    asked = []
    for _ in range(2):
        count = len(model_server.bodies)
        cells = student.run([code_cell(each) for each in (*before, record)], "exercises")
        assert errors_in(cells) == [] and "recorded: demo" in text_of(cells[-1])
        asked.append(len(model_server.bodies) - count)
    assert asked[0] >= 5 and asked[1] == 0


def test_a_key_is_never_sent_to_a_hosted_model(student):
    code = """
from ordersupport import connect
connect("openai", "any", "https://models.example/v1", api_key="not-a-key")"""
    assert "Do not type a key into this page" in student.execute(code)


def test_a_tagged_cell_shows_its_recorded_picture_each_time_that_it_is_run(student, site):
    cells = read_notebook(site / "files" / "notebooks" / "06_turn_cap.ipynb")["cells"]
    student.write(next(cell for cell in cells if "ordersupport_site" in cell["metadata"]))
    for _ in range(2):
        assert errors_in(student.run_all()) == []
        expect(student.page.get_by_text("this is the cell's recorded output")).to_be_visible()
        expect(student.page.get_by_alt_text(re.compile("track_parcel"))).to_be_visible()


def test_a_lesson_opens_with_the_outputs_that_a_jupyter_server_would_give(student):
    student.begin(path := "notebooks/10_side_effects.ipynb")
    opened, saved = (
        [cell["outputs"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
        for notebook in (student.notebook(), nbformat.read(ROOT / path, as_version=4))
    )
    assert opened == saved


def test_an_uploaded_notebook_shows_no_commas_between_saved_lines(student):
    lines = ["one\n", "two"]
    shown = [
        {"output_type": "display_data", "data": {kind: lines}, "metadata": {}}
        for kind in ("text/plain", "text/html", "application/json")
    ]
    printed = {"output_type": "stream", "name": "stdout", "text": lines}
    note = {"cell_type": "markdown", "source": "", "attachments": {"a": {"text/plain": lines}}}
    student.write(code_cell("") | {"outputs": [printed, *shown]}, note | {"metadata": {}})
    drawn = student.page.locator(".jp-OutputArea-output:visible")
    expect(drawn).to_have_text(["one two"] * 3 + [re.compile("2 items")])
    assert student.notebook()["cells"][1]["attachments"] == {"a": {"text/plain": "one\ntwo"}}


def test_check_stops_an_endless_answer(student):
    student.write(
        "def no_repeat_loop(model, toolbox, messages, limits):\n    while True:\n        pass",
        "from ordersupport.course import check",
        'check("06_turn_cap", no_repeat_loop=no_repeat_loop)',
        "6 * 7",
    )
    *_, report, after = map(text_of, student.run_all())
    assert report.startswith("0 of 2 points") and "no_repeat_loop, line" in report
    assert after == "42"


def test_an_edited_cell_that_cannot_run_says_so_and_shows_no_recorded_output(student, site):
    cells = read_notebook(site / "files" / "notebooks" / "15_mcp.ipynb")["cells"]
    cell = next(cell for cell in cells if "my_server = " in source_of(cell))
    edited, spaced = (cell | {"source": source_of(cell) + end} for end in ("\nx = 1", "\n\n"))
    edited, spaced = student.run([edited, spaced])
    assert len(edited["outputs"]) == 1 and "your version of this cell was not run" in text_of(
        edited
    )
    assert len(spaced["outputs"]) > 1 and "recorded output" in text_of(spaced)


@pytest.mark.parametrize(
    "line",
    [
        "print(list(range(n)))",
        "print(n); print(n, file=sys.stderr)",
        "display(n)",
        "display(list(range(n * 50)))",
        "display(HTML('<b>x</b>' * 20 * n))",
        "clear_output(); print(n)",
        "handle.update(n)",
        "label.value = str(n)",
    ],
)
def test_each_way_to_show_too_much_is_cut_and_the_next_cell_is_not(student, line):
    begin = """import sys, ipywidgets
from IPython.display import HTML, clear_output
label, handle = ipywidgets.Label(), display(0, display_id=True)"""
    count = 300 if "* " in line else 3000
    code = f"for n in range({count}):\n    {line}\n6 * 7"
    _, flood, after = student.run([code_cell(each) for each in (begin, code, "print('whole')")])
    assert text_of(flood).count("too much to show") == 1 and text_of(flood).endswith("42")
    assert len(json.dumps(flood["outputs"])) < 6e6 and len(flood["outputs"]) < 1100
    assert text_of(after) == "whole"


@pytest.mark.parametrize("code", ["print('x' * 10**7)", "'x' * 10**7", "assert 0, 'x' * 10**7"])
def test_one_huge_output_is_cut(student, code):
    (cell,) = student.run([code_cell(code)])
    assert "xxxx" in (outputs := json.dumps(cell["outputs"])) and len(outputs) < 300_000
    assert re.search("too (much|long) to show", outputs)


def test_stop_ends_an_endless_cell_and_the_page_still_works(student):
    student.write("seen = []\nwhile True:\n    seen.append(1)\n    print(seen)\n    display(seen)")
    student.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    student.until(f"{PANEL}.model.toString().includes('too much to show')")
    student.page.locator("[data-command='notebook:interrupt-kernel']").last.click()
    student.button("Restart").click()
    student.until(f"{PANEL}.sessionContext.session.kernel.status === 'idle'")
    student.type_cells({0: "6 * 7"})
    assert text_of(student.run_all()[0]) == "42"


def test_a_phone_gives_the_notebook_its_width(student):
    student.begin("exercises/06_turn_cap.ipynb")
    student.page.set_viewport_size({"width": 390, "height": 800})
    try:
        width = f"{PANEL}.node.querySelector('.jp-MarkdownOutput').offsetWidth"
        student.until(f"{width} > 300 && {width} < 390")
        for name in ("Download to hand in", "Help"):
            expect(student.button(name)).to_be_in_viewport(ratio=1)
        bar = student.page.locator(".ordersupport-bar").last.bounding_box()
        notebook = student.page.locator(".jp-NotebookPanel-notebook").last.bounding_box()
        assert bar["y"] + bar["height"] <= notebook["y"] + 1
    finally:
        student.page.set_viewport_size({"width": 1200, "height": 900})


def test_a_lesson_and_its_exercise_have_separate_kernels(student):
    student.close_all()
    lesson = student.open("notebooks/02_single_tool.ipynb")
    assert student.open("exercises/02_single_tool.ipynb") != lesson


def test_feedback_names_the_students_line_and_a_cell_stops_an_endless_answer(student):
    student.write(
        "def ending_of(reply):\n    reply.stop\n\ndef spins():\n    while True:\n        pass",
        "from ordersupport.course import check, stop_if_endless",
        'check("01_no_tool_reply", ending_of=ending_of)',
        "with stop_if_endless():\n    spins()",
    )
    *_, report, cell = map(text_of, student.run_all())
    assert "no `return`, after ending_of, line 2" in report and "reply.stop = 'end_turn'" in report
    assert "stopped in spins, line" in cell
