"""A workspace of either release, with every exercise answered, updates with nothing lost."""

import hashlib
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from course_files import course_files
from grading_helpers import marked

from ordersupport.storage.folders import COURSE_ROOT, WORKSPACE_MARKER
from ordersupport_classroom.intake.starters import RELEASES
from ordersupport_classroom.merging.cells import code_of
from ordersupport_classroom.merging.changes import list_changes
from ordersupport_classroom.merging.notebooks import Note
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.release import is_untouched
from ordersupport_classroom.syllabus import make_workspace
from ordersupport_classroom.workspace import Action

HERE = Path(__file__).parent
SOLUTIONS = {"1.0.0": "solutions_of_1.0.0.zip", "1.1.0": "course_of_1.1.0.zip"}
PAPER, BLANK = "exercises/lab/implementation/paper.toml", "exercises/01_no_tool_reply.ipynb"

pytestmark = pytest.mark.slow


def lines_of(path, of=source_of):
    return {line for cell in read_notebook(path)["cells"] for line in of(cell).split("\n")}


def work_in(path, solutions):
    """Answer an exercise, or add a note to each cell of a lesson. Returns the new lines."""
    notebook, given = read_notebook(path), lines_of(path)
    if path.parent.name == "exercises":
        answers = {cell["id"]: cell for cell in read_notebook(solutions / path.name)["cells"]}
        for cell in notebook["cells"]:
            cell["source"] = answers[cell["id"]]["source"]
    else:
        for cell in notebook["cells"]:
            cell["source"] = f"{source_of(cell)}\n# My note on {cell['id']}"
    path.write_text(json.dumps(notebook), "utf-8")
    return lines_of(path) - given


@pytest.fixture(scope="module", params=SOLUTIONS)
def updated(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("release")
    folder = root / "workspace"
    shutil.unpack_archive(RELEASES / f"{request.param}.zip", folder)
    shutil.unpack_archive(HERE / SOLUTIONS[request.param], root)
    names = list(course_files(folder))
    files = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}
    manifest = {"format": "ordersupport.workspace", "version": 1, "files": files}
    (folder / WORKSPACE_MARKER).write_text(json.dumps(manifest))
    notebooks = [name for name in names if name.endswith(".ipynb") and name != BLANK]
    written = {name: work_in(folder / name, root / "solutions") for name in notebooks}
    paper = (folder / PAPER).read_text("utf-8")
    (folder / PAPER).write_text(paper.replace('read_note = ""', 'read_note = "Mine"'), "utf-8")
    return folder, written, make_workspace(folder)


def test_every_line_survives(updated):
    folder, written, outcomes = updated
    for name, lines in written.items():
        assert (folder / name).exists() == (COURSE_ROOT / name).exists()
        renamed = [new for new, each in outcomes.items() if f"It was {name}" in each.detail]
        places = (folder / place for place in (name, f"withdrawn/{name}", *renamed))
        (path,) = filter(Path.exists, places)
        assert lines and lines <= lines_of(path)
        nbformat.validate(read_notebook(path))
    assert not list(folder.rglob("*.new"))
    paper = (COURSE_ROOT / PAPER).read_text("utf-8").replace('read_note = ""', 'read_note = "Mine"')
    assert (folder / PAPER).read_text("utf-8") == paper


def test_the_tasks_are_todays(updated):
    folder, written, _ = updated
    for name in (name for name in written if name.startswith("exercises/")):
        tasks = lines_of(COURSE_ROOT / name) - lines_of(COURSE_ROOT / name, code_of)
        assert tasks <= lines_of(folder / name)
    assert is_untouched(read_notebook(folder / BLANK))


def test_a_second_run_changes_nothing(updated):
    folder = updated[0]
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert {each.action for each in make_workspace(folder).values()} == {
        Action.CURRENT,
        Action.KEPT,
    }
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_merged_exercise_gets_full_marks_and_no_review(updated):
    path = updated[0] / "exercises/06_turn_cap.ipynb"
    (exercise,) = marked({path.name: path.read_bytes()}).exercises
    assert all(result.passed for result in exercise.results) and not exercise.review


def test_the_grader_takes_nothing_in_a_conflict_for_the_students_work():
    notebook = read_notebook(COURSE_ROOT / BLANK)
    raw = [source_of(cell) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    notebook["cells"] += [{"cell_type": "raw", "source": source} for source in raw]
    changes = list_changes("An earlier wording that this grader has never seen at all.", "Another.")
    notes = [*Note, Note.BOTH_CHANGED + changes]
    notebook["cells"] += [{"cell_type": "markdown", "source": note} for note in notes]
    (exercise,) = marked({"a.ipynb": json.dumps(notebook).encode()}).exercises
    assert not exercise.review and not any(exercise.written.values())


def test_the_package_has_the_originals_of_all_that_1_1_0_wrote(stored, tmp_path):
    shutil.unpack_archive(RELEASES / "1.1.0.zip", tmp_path / "release")
    for name, digest in json.loads((stored / "workspace.json").read_bytes())["files"].items():
        if not name.startswith("data/recordings/"):
            assert hashlib.sha256((tmp_path / "release" / name).read_bytes()).hexdigest() == digest
