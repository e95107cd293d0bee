import json

import pytest

from ordersupport.storage.folders import WORKSPACE_MARKER
from ordersupport_classroom.workspace import Action, write_workspace

LESSON, EXERCISE = "notebooks/00.ipynb", "exercises/00.ipynb"


def put(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


@pytest.fixture
def course(tmp_path):
    left_behind = "solutions/00.ipynb", "notebooks/.ipynb_checkpoints/0", "data/__pycache__/a.pyc"
    for name in (LESSON, EXERCISE, *left_behind):
        put(tmp_path / "course", name, b"first")
    return tmp_path / "course"


@pytest.fixture
def workspace(tmp_path, course):
    folder = tmp_path / "Zoë's cours d'été"
    assert write_workspace(folder, course) == {LESSON: Action.ADDED, EXERCISE: Action.ADDED}
    return folder


def test_an_upgrade_adds_and_updates_but_keeps_the_students_work(course, workspace):
    put(workspace, EXERCISE, b"mine")
    put(workspace, "data/clash.json", b"mine")
    assert write_workspace(workspace, course) == {LESSON: Action.CURRENT, EXERCISE: Action.KEPT}
    for name in (LESSON, EXERCISE, "data/new.json", "data/clash.json"):
        put(course, name, b"second")
    assert write_workspace(workspace, course) == {
        LESSON: Action.UPDATED,
        EXERCISE: Action.KEPT_OUTDATED,
        "data/new.json": Action.ADDED,
        "data/clash.json": Action.KEPT_OUTDATED,
    }
    write_workspace(workspace, course)
    found = [(workspace / name).read_bytes() for name in (LESSON, EXERCISE, "data/clash.json")]
    assert found == [b"second", b"mine", b"mine"]


def test_a_deleted_file_comes_back(course, workspace):
    (workspace / EXERCISE).unlink()
    write_workspace(workspace, course)
    assert (workspace / EXERCISE).read_bytes() == b"first"


@pytest.mark.parametrize(("manifest", "words"), [("{", "delete it"), ('{"version": 2}', "Upgrade")])
def test_an_unusable_manifest_stops_everything_and_may_be_deleted(
    course, workspace, manifest, words
):
    put(workspace, WORKSPACE_MARKER, manifest.encode())
    put(workspace, EXERCISE, b"mine")
    with pytest.raises(ValueError, match=words):
        write_workspace(workspace, course)
    (workspace / WORKSPACE_MARKER).unlink()
    write_workspace(workspace, course)
    assert (workspace / EXERCISE).read_bytes() == b"mine"
    assert json.loads((workspace / WORKSPACE_MARKER).read_bytes())["version"] == 1


@pytest.mark.parametrize(
    ("destination", "words"),
    [(".", "course's own"), ("data/inside", "course's own"), (LESSON, "is a file")],
)
def test_a_destination_that_cannot_work_is_refused(course, destination, words):
    with pytest.raises((ValueError, OSError), match=words):
        write_workspace(course / destination, course)


def test_a_file_in_a_folders_place_is_named_and_kept(course, tmp_path):
    put(tmp_path, "work/notebooks", b"mine")
    with pytest.raises(OSError, match="notebooks. Move that"):
        write_workspace(tmp_path / "work", course)
    assert (tmp_path / "work/notebooks").read_bytes() == b"mine"
