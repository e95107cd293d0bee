import json
import shutil
from itertools import count
from pathlib import Path

import pytest
from course_files import course_files
from grading_helpers import ordersupport, write

from ordersupport.storage.folders import WORKSPACE_MARKER
from ordersupport_classroom.merging.notebooks import Note
from ordersupport_classroom.syllabus import workspaces
from ordersupport_classroom.workspace import Action, update, write_workspace
from ordersupport_classroom.workspace.history import HISTORY, STAMP

LESSON, EXERCISE, REPORT = "notebooks/00.ipynb", "exercises/00.ipynb", "exercises/00/report.md"
TASK = "Write\nthe\nanswer\nin\nteh cell."
CORRECTED = TASK.replace("teh", "the")


def notebook(*sources):
    cells = [
        {"id": f"c{number}", "cell_type": "markdown", "metadata": {}, "source": [source]}
        for number, source in enumerate(sources)
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def sources(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]


def files_of(course):
    return {name: (course / name).read_bytes() for name in course_files(course)}


def update_from(workspace, course):
    return write_workspace(workspace, files_of(course))


def actions(workspace, course):
    return {name: each.action for name, each in update_from(workspace, course).items()}


def visible(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name[0] != "."}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture
def course(tmp_path):
    left_behind = "solutions/00.ipynb", "notebooks/.ipynb_checkpoints/0", "data/__pycache__/a.pyc"
    files = {LESSON: notebook("A lesson."), EXERCISE: notebook(TASK, "?"), REPORT: "# Why\n?\n"}
    return write(tmp_path / "course", files | dict.fromkeys(left_behind, "x"))


@pytest.fixture
def workspace(tmp_path, course):
    """The student has answered, and the course has been corrected since."""
    folder = tmp_path / "Zoë's cours d'été"
    assert actions(folder, course) == dict.fromkeys([LESSON, EXERCISE, REPORT], Action.ADDED)
    write(folder, {EXERCISE: notebook(TASK, "Mine."), REPORT: "# Why\nBecause.\n"})
    corrections = {LESSON: notebook("A new lesson."), EXERCISE: notebook(CORRECTED, "?")}
    write(course, corrections | {REPORT: "# Why?\n?\n"})
    return folder


def test_corrections_arrive_and_the_work_stays(course, workspace):
    before = visible(workspace)
    done = actions(workspace, course)
    assert done == {LESSON: Action.UPDATED, EXERCISE: Action.MERGED, REPORT: Action.MERGED}
    assert sources(workspace / LESSON) == ["A new lesson."]
    assert sources(workspace / EXERCISE) == [CORRECTED, "Mine."]
    assert (workspace / REPORT).read_text() == "# Why?\nBecause.\n"
    backups = visible(workspace / HISTORY / "backups").values()
    assert set(backups) == {before[EXERCISE], before[REPORT]}


def test_a_second_run_changes_nothing_and_a_later_correction_arrives(course, workspace):
    update_from(workspace, course)
    before = visible(workspace)
    done = actions(workspace, course)
    assert done == {LESSON: Action.CURRENT, EXERCISE: Action.KEPT, REPORT: Action.KEPT}
    assert visible(workspace) == before
    write(course, {EXERCISE: notebook(CORRECTED + " Now.", "?"), REPORT: "# Why so?\n?\n"})
    update_from(workspace, course)
    assert sources(workspace / EXERCISE) == [CORRECTED + " Now.", "Mine."]
    assert (workspace / REPORT).read_text() == "# Why so?\nBecause.\n"


@pytest.mark.parametrize("copy", ["exercises/Ann's.ipynb", "mine.ipynb", "my work/week 1/a.ipynb"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_copy_that_misses_a_correction_is_named_once(course, workspace, copy, is_renamed):
    work = notebook(TASK, "Mine.")
    write(workspace, {copy: work, "exercises/.ipynb_checkpoints/00.ipynb": work})
    write(workspace, {"notes.ipynb": notebook("Write\nnotes."), "damaged.ipynb": "{"})
    if is_renamed:
        (workspace / EXERCISE).unlink()
    for expected in ({EXERCISE: f"Your copy {copy} was not updated."}, {}):
        outcomes = update_from(workspace, course)
        assert {name: each.detail for name, each in outcomes.items() if each.detail} == expected
    assert (workspace / copy).read_text() == work


def test_a_copy_that_has_the_correction_is_not_named(course, workspace):
    update_from(workspace, course)
    (workspace / EXERCISE).rename(workspace / "first try.ipynb")
    assert update_from(workspace, course)[EXERCISE].detail == ""


def test_conflicts_keep_both_and_the_command_says_so(course, workspace, monkeypatch):
    write(course, {REPORT: "# Why\n??\n", "data/a.json": "1"})
    mine = TASK.replace("teh", "my")
    write(workspace, {EXERCISE: notebook(mine, "Mine.")})
    write(workspace, {f"{REPORT}.new": "my notes", "data/a.json": "2"})
    monkeypatch.setattr(workspaces, "student_files", lambda _: files_of(course))
    out = ordersupport("new", workspace).out
    assert "3 files kept in both versions" in out and "report.md-2.new" in out
    assert f'{EXERCISE}  Search it for "Course update", which marks 1 place.' in out
    first, note, *others = sources(workspace / EXERCISE)
    assert [first, *others] == [mine, CORRECTED, "Mine."]
    assert note.startswith(Note.BOTH_CHANGED) and "\n- teh cell.\n+ the cell.\n" in note
    found = visible(workspace)
    assert (found[REPORT], found[f"{REPORT}-2.new"]) == (b"# Why\nBecause.\n", b"# Why\n??\n")
    assert (found["data/a.json"], found["data/a.json.new"]) == (b"2", b"1")
    assert found[f"{REPORT}.new"] == b"my notes"
    assert "in both" not in ordersupport("new", workspace).out and visible(workspace) == found


def test_a_renamed_exercise_takes_the_work_along(course, workspace):
    (course / EXERCISE).rename(course / "exercises/01.ipynb")
    assert EXERCISE in update_from(workspace, course)["exercises/01.ipynb"].detail
    assert sources(workspace / "exercises/01.ipynb") == [CORRECTED, "Mine."]
    assert not (workspace / EXERCISE).exists()


def test_withdrawn_work_is_put_aside_and_returns_with_its_exercise(course, workspace):
    write(workspace, {"notebooks/own.ipynb": notebook("My own.")})
    update_from(workspace, course)
    (course / LESSON).unlink()
    (course / EXERCISE).unlink()
    write(course, {"notebooks/other.ipynb": notebook("Something else.")})
    done = update_from(workspace, course)
    assert done[LESSON].action == done[EXERCISE].action == Action.WITHDRAWN
    assert f"withdrawn/{EXERCISE}" in done[EXERCISE].detail
    left = {REPORT, "notebooks/own.ipynb", "notebooks/other.ipynb", f"withdrawn/{EXERCISE}"}
    assert set(visible(workspace)) == left
    assert Action.WITHDRAWN not in actions(workspace, course).values()
    write(course, {EXERCISE: notebook(TASK, "?")})
    update_from(workspace, course)
    assert sources(workspace / EXERCISE) == [TASK, "Mine."]


def test_an_update_may_stop_at_any_step(course, workspace, tmp_path, monkeypatch):
    write(course, {REPORT: "# Why\nA hint.\n?\n", "data/new.json": "1"})
    (course / EXERCISE).rename(course / "exercises/01.ipynb")
    (course / LESSON).unlink()
    write(workspace, {LESSON: notebook("A lesson.", "My note.")})
    whole = shutil.copytree(workspace, tmp_path / "whole")
    update_from(whole, course)

    def stopping(method, steps):
        def step(*arguments):
            if next(steps, None) is None:  # and so does every later step, as after a power cut
                raise KeyboardInterrupt
            return method(*arguments)

        return step

    for allowed in count():
        folder, steps = shutil.copytree(workspace, tmp_path / str(allowed)), iter(range(allowed))
        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "rename"):
                    patch.setattr(Path, name, stopping(getattr(Path, name), steps))
                update_from(folder, course)
            break
        except KeyboardInterrupt:
            update_from(folder, course)
            assert visible(folder) == visible(whole)
    assert allowed > 10


def test_a_tab_that_saves_over_the_update_loses_nothing(course, workspace):
    update_from(workspace, course)
    unsaved = {EXERCISE: notebook(TASK, "Mine, and more."), LESSON: notebook("A lesson.", "Note.")}
    write(workspace, unsaved)
    update_from(workspace, course)
    assert sources(workspace / EXERCISE) == [CORRECTED, "Mine, and more."]
    assert sources(workspace / LESSON) == ["A new lesson.", "Note."]


def test_a_save_during_the_merge_is_not_replaced(course, workspace, monkeypatch):
    def saving_meanwhile(*notebooks, merge=update.merge_notebooks):
        write(workspace, {EXERCISE: notebook(TASK, f"Later {next(saves)}.")})
        return merge(*notebooks)

    saves = count()
    monkeypatch.setattr(update, "merge_notebooks", saving_meanwhile)
    assert actions(workspace, course)[EXERCISE] == Action.SKIPPED
    assert sources(workspace / EXERCISE) == [TASK, "Later 1."]


NEWER = json.dumps({"cells": [], "metadata": {STAMP: {"version": 2}}})


@pytest.mark.parametrize(
    "damaged", ["", notebook(TASK)[:50], "[]", '{"cells": [1]}', "[" * 9999, b"\xff\x00\x01", NEWER]
)
def test_a_damaged_notebook_is_left_alone_and_merged_once_repaired(course, workspace, damaged):
    before = visible(write(workspace, {EXERCISE: damaged}))[EXERCISE]
    done = update_from(workspace, course)
    assert done[EXERCISE].action == Action.SKIPPED and "00.ipynb" in done[EXERCISE].detail
    assert done[LESSON].action == Action.UPDATED and visible(workspace)[EXERCISE] == before
    update_from(write(workspace, {EXERCISE: notebook(TASK, "Mine.")}), course)
    assert sources(workspace / EXERCISE) == [CORRECTED, "Mine."]


def test_without_the_originals_both_versions_are_kept(course, workspace):
    shutil.rmtree(workspace / HISTORY)
    done = actions(workspace, course)
    assert done == {LESSON: Action.UPDATED, EXERCISE: Action.CONFLICT, REPORT: Action.CONFLICT}
    assert sources(workspace / EXERCISE) == [TASK, "Mine."]
    assert sources(workspace / f"{EXERCISE}.new") == [CORRECTED, "?"]


def test_nothing_outside_the_workspace_is_touched(course, workspace, tmp_path):
    outside = write(tmp_path, {"outside.md": "# Why\n?\n"}) / "outside.md"
    manifest = json.loads((workspace / WORKSPACE_MARKER).read_bytes())
    for name in ("../outside.md", "data/../../outside.md", str(outside)):
        manifest["files"][name] = manifest["files"][REPORT]
    write(workspace, {WORKSPACE_MARKER: json.dumps(manifest), "data/own.txt": ""})
    (workspace / REPORT).unlink()
    (workspace / REPORT).symlink_to(outside)
    assert actions(workspace, course)[REPORT] == Action.SKIPPED
    assert outside.read_text() == "# Why\n?\n"


def test_a_deleted_file_comes_back(course, workspace):
    (workspace / EXERCISE).unlink()
    update_from(workspace, course)
    assert (workspace / EXERCISE).read_bytes() == (course / EXERCISE).read_bytes()


@pytest.mark.parametrize(("manifest", "words"), [("{", "delete it"), ('{"version": 2}', "Upgrade")])
def test_an_unusable_manifest_stops_everything_and_may_be_deleted(
    course, workspace, manifest, words
):
    write(workspace, {WORKSPACE_MARKER: manifest})
    with pytest.raises(ValueError, match=words):
        update_from(workspace, course)
    (workspace / WORKSPACE_MARKER).unlink()
    assert actions(workspace, course)[LESSON] == Action.UPDATED
    assert sources(workspace / EXERCISE) == [TASK, "Mine."]
    assert actions(workspace, course)[LESSON] == Action.CURRENT
    assert json.loads((workspace / WORKSPACE_MARKER).read_bytes())["version"] == 1


@pytest.mark.parametrize(
    ("destination", "words"),
    [(".", "course's own"), ("data/inside", "course's own"), (LESSON, "is a file")],
)
def test_a_destination_that_cannot_work_is_refused(course, destination, words, monkeypatch):
    with pytest.raises((ValueError, OSError), match=words):
        monkeypatch.setattr(workspaces, "COURSE_ROOT", course)
        workspaces.make_workspace(course / destination)


def test_a_file_in_a_folders_place_is_named_and_kept(course, tmp_path):
    write(tmp_path, {"work/notebooks": "mine"})
    with pytest.raises(OSError, match="notebooks. Move that"):
        update_from(tmp_path / "work", course)
    assert (tmp_path / "work/notebooks").read_bytes() == b"mine"
