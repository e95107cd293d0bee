"""A workspace of a shaped course: its order, its links and its updates."""

import json
import posixpath
import re
from functools import cache

import nbformat
import pytest
from bs4 import BeautifulSoup
from course_files import course_files
from grading_helpers import ordersupport, write
from markdown_it import MarkdownIt

from ordersupport.storage.folders import COURSE_ROOT, WORKSPACE_MARKER
from ordersupport_classroom import diagnosis
from ordersupport_classroom.release import is_untouched
from ordersupport_classroom.syllabus import load_course, student_files

OURS = {each.name[:2] if each.number else each.name: each.name for each in load_course().entries}
REORDERED = "00 01 02 03 04 05 06 10 09 07 13 08 11 project"


def course_of(folder, numbers, more="", title="Mine"):
    names = [OURS[each] for each in numbers.split()]
    text = (
        f"version = 1\ntitle = '{title}'\n[[parts]]\ntitle = '{title}'\nlessons = {names}\n{more}"
    )
    return write(folder, {"course.toml": text})


def prose(content):
    cells = json.loads(content)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]


@cache
def html_of(text):
    return BeautifulSoup(MarkdownIt().enable("table").render(text), "html.parser")


def dead_links(files):
    for name, content in files.items():
        texts = prose(content) if name.endswith(".ipynb") else []
        for text in [content.decode()] if name.endswith(".md") else texts:
            for tag in html_of(text).select("a, img") if "](" in text else ():
                target = tag.get("href") or tag["src"]
                path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
                if not target.startswith("https://") and path not in files:
                    yield name, target


@pytest.fixture(scope="module")
def reordered(tmp_path_factory):
    more = "[lessons.09_green_is_not_correct]\nexercise = false"
    return student_files(load_course(course_of(tmp_path_factory.mktemp("mine"), REORDERED, more)))


def test_our_own_course_is_handed_out_as_it_is_in_the_repository():
    expected = {name: (COURSE_ROOT / name).read_bytes() for name in course_files()}
    files = student_files(load_course())
    assert [name for name in files | expected if files.get(name) != expected.get(name)] == []


@pytest.mark.parametrize("name", ["workshop", "five-weeks", "semester"])
def test_a_schedule_makes_a_workspace_with_no_dead_link(tmp_path, name):
    assert "contents.ipynb" in ordersupport("new", tmp_path, "--course", name).out
    files = {each: (tmp_path / each).read_bytes() for each in course_files(tmp_path)}
    files["contents.ipynb"] = (tmp_path / "contents.ipynb").read_bytes()
    assert list(dead_links(files)) == []
    listed = {page for each in load_course(name).entries for page in (each.lesson, each.exercise)}
    notebooks = {each for each in files if each.endswith(".ipynb")}
    assert notebooks - listed == {"contents.ipynb", "notebooks/python_primer.ipynb"}
    for each in ("contents.ipynb", "notebooks/00_the_whole_system.ipynb"):
        nbformat.validate(json.loads(files[each]))


def test_the_links_and_the_contents_follow_the_new_order(reordered):
    order = [OURS[each] for each in REORDERED.split()]
    for before, name, after in zip(order, order[1:], order[2:], strict=False):
        links = html_of(prose(reordered[f"notebooks/{name}.ipynb"])[-1]).select("a")
        targets = [posixpath.basename(each["href"]).removesuffix(".ipynb") for each in links]
        assert [each for each in targets if each != name] == [after, before, "contents"]
    table = html_of(prose(reordered["contents.ipynb"])[0])
    rows = [row.a for row in table.select("tr:has(a)")]
    assert len({each["href"] for each in table.select("td a")}) == len(table.select("td a"))
    assert [posixpath.basename(each["href"]) for each in rows] == [f"{n}.ipynb" for n in order]
    assert "This was the last lesson." in prose(reordered["notebooks/11_owning_it.ipynb"])[-1]
    assert "exercise" not in prose(reordered["notebooks/09_green_is_not_correct.ipynb"])[-1]
    the_map = reordered["notebooks/images/course_map.svg"].decode()
    assert the_map.count("not in this course") == 1 and "18" not in re.findall(
        r"lessons? (\d+)", the_map
    )


def test_what_was_left_out_is_no_link_and_is_said_to_be_missing(reordered):
    assert list(dead_links(reordered)) == []
    assert "Lesson 20 (not in this course)" in "".join(
        prose(reordered["notebooks/06_turn_cap.ipynb"])
    )
    assert "Lesson 19 is not in" in prose(reordered["notebooks/00_the_whole_system.ipynb"])[1]
    project = reordered["exercises/project.ipynb"]
    assert "exercise 09 (not in this course)" in "".join(prose(project))
    assert is_untouched(json.loads(project))


def test_a_mention_of_a_lesson_that_now_comes_later_is_corrected(tmp_path):
    files = student_files(load_course(course_of(tmp_path, "00 01 02 03 04 05 06 14 10")))
    assert "Lesson 10 comes later" in prose(files["notebooks/14_structured_output.ipynb"])[1]


def test_no_notebook_speaks_of_an_order_outside_its_generated_cells():
    for path in [*COURSE_ROOT.glob("notebooks/*.ipynb"), *COURSE_ROOT.glob("exercises/*.ipynb")]:
        texts = [t for t in prose(path.read_bytes()) if not t.startswith(("## Next", "## The map"))]
        words = r"(?i)(next|previous|last) (lesson|exercise)|\bpart (one|two|three|four)"
        assert not re.findall(words, "\n".join(texts)), path


def test_a_title_is_text(tmp_path):
    title = r"1. <img src=x> **a** [b](c) `d` | $e$ \(f\) &amp; ~~g~~ _h_ #"
    more = f"[lessons.01_no_tool_reply]\ntitle = '{title}'\nsummary = '{title}'"
    files = student_files(load_course(course_of(tmp_path, "00 01", more, title)))
    page = html_of(prose(files["contents.ipynb"])[0])
    assert page.h1.text == title and page.text.count(title) == 4
    assert title in html_of(prose(files["notebooks/00_the_whole_system.ipynb"])[-1]).text


def test_an_update_keeps_the_course_and_never_widens_it_in_silence(tmp_path):
    course, workspace = course_of(tmp_path / "mine", "00 01 02"), tmp_path / "work"
    dropped = workspace / "notebooks/03_multiple_tools.ipynb"
    ordersupport("new", workspace, "--course", course)
    course_of(course, "00 01")
    write(workspace, {"exercises/02_single_tool.ipynb": "my work"})
    assert "2 files withdrawn" in ordersupport("new", workspace).out
    assert (workspace / "withdrawn/exercises/02_single_tool.ipynb").read_text() == "my work"
    (course / "course.toml").unlink()
    assert "no longer there" in ordersupport("new", workspace).err
    (workspace / WORKSPACE_MARKER).unlink()
    assert "does not say which" in ordersupport("new", workspace).err and not dropped.exists()


@pytest.mark.slow
def test_a_student_can_go_on_to_the_full_course(tmp_path, monkeypatch):
    ordersupport("new", tmp_path, "--course", "workshop")
    monkeypatch.chdir(tmp_path)
    assert diagnosis._course()[0] == "ok"
    assert ordersupport("new", tmp_path, "--course", "full").status == 0
    assert not (tmp_path / "contents.ipynb").exists()
    assert "already up to date" in ordersupport("new", tmp_path).out
    for name in ("notebooks/06_turn_cap.ipynb", "notebooks/24_pause_and_resume.ipynb"):
        assert prose((tmp_path / name).read_bytes()) == prose((COURSE_ROOT / name).read_bytes())


def test_an_exam_keeps_to_the_course_also_when_a_student_is_added(tmp_path):
    course = course_of(tmp_path, "00 01 02 03 04 05")
    exam = ["exam", tmp_path / "roster.csv", "--out", tmp_path / "exam"]
    write(tmp_path, {"roster.csv": "ID,Name\n1,Ann\n"})
    assert "1 new paper of 9 points" in ordersupport(*exam, "--course", course).out
    assert not re.findall(r"[Ll]esson (06|09|12)", (tmp_path / "exam/papers/1.html").read_text())
    write(tmp_path, {"roster.csv": "ID,Name\n1,Ann\n2,Bo\n"})
    assert "other lessons" in ordersupport(*exam, "--course", "full").err
    assert "1 new paper of 9 points" in ordersupport(*exam).out


def test_a_practice_paper_keeps_to_the_course_of_the_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {WORKSPACE_MARKER: '{"course": "workshop"}'}))
    ordersupport("exam", "--practice", "--out", "practice")
    assert (
        "5 questions, for 22 points" in (tmp_path / "practice/papers/practice-1.html").read_text()
    )
