"""What a course file can say, and the message for each mistake in one."""

import runpy

import pytest
from grading_helpers import ordersupport, write
from own_course import COURSE, MANUAL

from ordersupport.course.registry import exercise_names
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.syllabus import load_course
from ordersupport_classroom.syllabus.course_file import LessonTable

NOTEBOOK = '"notebooks/order_numbers.ipynb"'
MISTAKES = [
    ('"01_no_tool_reply", ', "", "02_single_tool needs 01_no_tool_reply, which is left out"),
    ('"01_no_tool_reply", "02_single_tool"', '"02_single_tool", "01_no_tool_reply"', "comes later"),
    ('["03_multiple_tools"', '["02_single_tool"', "listed twice, in 'Monday' and in 'Tuesday'"),
    ('["03_multiple_tools"', '["03"', "no such lesson. Did you mean '03_multiple_tools'?"),
    ('needs = ["02_single_tool"]', 'needs = ["02_one_tool"]', "Did you mean '02_single_tool'?"),
    ('needs = ["02_single_tool"]', 'needs = ["order_numbers"]', "which is no other lesson"),
    ("[lessons.00_the_whole_system]", "[lessons.00_whole]", "Did you mean '00_the_whole_system'?"),
    ("[lessons.00_the_whole_system]", "[lessons.lab]", "remove its name from its part"),
    ("[lessons.00_the_whole_system]", "[lessons.order_numbers]", "only once"),
    ("[lessons.order_numbers]", '[lessons."../up"]', "cannot be a file name"),
    (
        "minutes =",
        "minuts =",
        "[lessons.order_numbers] has the unknown key 'minuts'. Did you mean 'minutes'?",
    ),
    (
        'title = "Monday"',
        'Titel = "Monday"',
        "part 1 has the unknown key 'Titel'. Did you mean 'title'?",
    ),
    ("note =", "minutes =", "move it under the right one"),
    ("[[parts]]", "[[part]]", "Did you mean 'parts'?"),
    ("minutes = 40", 'minutes = "40"', "Write it like minutes = 45"),
    ("minutes = 40", "minutes = true", "Write it like minutes = 45"),
    ("minutes = 40", "minutes = 0", "greater than or equal to 1"),
    ('["02_single_tool"]', '"02_single_tool"', "'needs' in [lessons.order_numbers] is wrong"),
    ("exercise = false", "exercise = 0", "or false"),
    ("minutes = 40", 'lead_in = "Go on."', "without one {link}"),
    ("minutes = 40", 'map = ["tools"]', "has no number for the map"),
    ('title = "Order numbers"', "", "has no title"),
    ("version = 1", "", "has no 'version'. Add it, as in version = 1"),
    ("version = 1", "version = 2\nnew = 1", "Upgrade ordersupport"),
    ('"Monday"', "“Monday”", "straight quotes"),
    ("version = 1", "version = " + "[" * 5000, "nested too deeply"),
    ("version = 1", "#" * 200_001, "too large"),
    (NOTEBOOK, '"../a.ipynb"', "leads out of"),
    (NOTEBOOK, '"/etc/a.ipynb"', "leads out of"),
    (NOTEBOOK, r"'C:\a.ipynb'", "leads out of"),
    (NOTEBOOK, r'"my\notes.ipynb"', "Write paths with /"),
    (NOTEBOOK, '"notes.md"', "ends in .ipynb"),
    ("exercises/order_numbers.ipynb", "exercises/a.ipynb", "Call it order_numbers.ipynb"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_fix(tmp_path, old, new, message):
    assert old in COURSE
    with pytest.raises(BadFile) as refused:
        load_course(write(tmp_path, {"course.toml": COURSE.replace(old, new)}))
    assert message in str(refused.value) and "course.toml" in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_the_same_course(tmp_path, encoding):
    text = COURSE.replace("Monday", "Día 1")
    clean = load_course(write(tmp_path, {"course.toml": text}))
    text = text.replace(NOTEBOOK, r"'notebooks\order_numbers.ipynb'").replace("\n", "\r\n")
    assert load_course(write(tmp_path, {"course.toml": text.encode(encoding)})) == clean


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    folder = write(tmp_path / "mine", {"course.toml": COURSE})
    (folder / "notebooks").symlink_to(tmp_path)
    with pytest.raises(BadFile, match="leads out of"):
        load_course(folder)


def test_a_table_changes_only_its_keys_and_can_waive_a_need(tmp_path):
    text = COURSE.replace('"01_no_tool_reply", ', "") + "[lessons.02_single_tool]\nneeds = []\n"
    first, second, *_ = load_course(write(tmp_path, {"course.toml": text})).entries
    assert (first.exercise, first.minutes, second.title) == (None, 30, "02 · A single tool")


def test_a_copy_of_a_ready_course_works_anywhere_and_is_never_written_over(tmp_path):
    copy = tmp_path / "mine/course.toml"
    assert "06_turn_cap: 6 points" in ordersupport("course", "full", "--copy", copy).out
    assert load_course(copy).parts == load_course().parts
    assert "exists" in ordersupport("course", "workshop", "--copy", copy).err
    assert "workshop" in ordersupport("course", tmp_path / "none.toml").err
    assert "Unpack it" in ordersupport("course", tmp_path / "mine.zip").err


def test_our_course_has_every_notebook():
    entries = load_course().entries
    assert sorted(each.name for each in entries if each.exercise) == exercise_names()
    lessons = {path.stem for path in COURSE_ROOT.glob("notebooks/*.ipynb")}
    assert {each.name for each in entries if each.lesson} == lessons - {"python_primer"}
    assert load_course("semester").entries == entries


def test_the_map_the_links_and_the_tables_are_current():
    """If not, run scripts/update_course.py."""
    assert list(runpy.run_path(str(COURSE_ROOT / "scripts/update_course.py"))["outdated"]()) == []


def test_the_manual_has_every_key():
    assert [key for key in LessonTable.model_fields if f"`{key}`" not in MANUAL] == []
