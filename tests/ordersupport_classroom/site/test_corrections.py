"""A lecturer's own course on the site, and corrections to it while a student works.

Each test has a browser with empty storage. To save time, an open notebook starts no Python.
"""

import gzip
import json
import zipfile
from pathlib import Path

import own_course
import pytest
from browsers import running_chromium
from playwright.sync_api import expect
from visitor import PANEL, Visitor, serving

from ordersupport_classroom.notebook_file import source_of
from ordersupport_classroom.site.build import build_site, configure
from ordersupport_classroom.site.contents import site_files, write_listing
from ordersupport_classroom.syllabus import load_course

pytestmark = pytest.mark.browser

HERE = Path(__file__).parent
ADDRESS = "my%20school/lab/index.html"
LAB, DECISION = "exercises/lab.ipynb", "exercises/lab/decision.md"
ANSWER = "study_notes = {'Tides': 'They follow the moon. Café.'}"
MORE = '"04_tool_failure", "05_abnormal_stop", "06_turn_cap", "lab"'
STORAGE = "(await jupyterapp.serviceManager.contents._defaultDrive.storage)"


class Lecturer:
    def __init__(self, folder):
        source = own_course.write_course(folder / "source")
        own_course.edit(source / "course.toml", '"order_numbers"]', f'{MORE}, "order_numbers"]')
        self.site, course = folder / "www" / "my school", load_course(source)
        build_site(self.site, course)
        configure(self.site, notebookStartsKernel=False)
        self.first_files = self.files = site_files(course)

    def publish(self, changes):
        """Does quickly what a second build would do. A change of None withdraws a file."""
        self.files = {name: each for name, each in (self.files | changes).items() if each}
        for name, content in changes.items():
            path = self.site / "files" / name
            path.write_bytes(content) if content else path.unlink(missing_ok=True)
            folder, _, last = name.rpartition("/")
            listing_path = self.site / "api" / "contents" / folder / "all.json"
            listing = json.loads(listing_path.read_bytes())
            kind = "notebook" if name.endswith(".ipynb") else "file"
            entry = listing | {"name": last, "path": name, "type": kind, "content": None}
            others = [each for each in listing["content"] if each["name"] != last]
            listing["content"] = [*others, entry] if content else others
            listing_path.write_text(json.dumps(listing))
        listing = json.loads((self.site / "course.json").read_bytes())
        write_listing(self.site, self.files, listing["first"], listing["update"])

    def correct(self, name, old, new):
        assert old.encode() in self.files[name]
        self.publish({name: self.files[name].replace(old.encode(), new.encode(), 1)})

    def undo_everything(self):
        everything = dict.fromkeys(self.files) | self.first_files
        self.publish({n: each for n, each in everything.items() if each != self.files.get(n)})


class Student(Visitor):
    def wait_for_notebook(self):
        self.until(f"window.jupyterapp && {PANEL}?.context?.isReady")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def show(self, path, factory="default"):
        self.command("docmanager:open", path=path, factory=factory)
        self.until(f"{PANEL}.context?.path === {path!r} && {PANEL}.context.isReady")

    def answer_the_lab(self):
        self.show(DECISION, "Editor")
        self.page.locator(".jp-FileEditor .cm-line", has_text="Write your answer").first.click()
        self.page.keyboard.type(" My decision.")
        self.until(f"{PANEL}.context.model.toString().includes('My decision.')")
        self.until(f"!{PANEL}.context.model.dirty")  # the site saves by itself
        self.show(LAB)
        self.type_cells({3: ANSWER})
        self.until(f"!{PANEL}.model.dirty")

    def come_back(self):
        """Load the page again, and return what it says about the update."""
        self.visit(ADDRESS)
        return self.read_news()

    def read_news(self):
        dialog = self.page.locator(".jp-Dialog", has_text="The course was updated")
        dialog.wait_for()
        paths, texts = (dialog.locator(tag).all_inner_texts() for tag in ("dt", "dd"))
        dialog.get_by_role("button").last.click()
        while self.page.evaluate(f"(async () => {STORAGE}.getItem('.update-news.json'))()"):
            self.page.wait_for_timeout(50)
        return dict(zip(paths, texts, strict=True))

    def read(self, path):
        """A file's text, or that of all a notebook's cells."""
        if path.endswith(".ipynb"):
            return "\n".join(map(source_of, self.content_of(path, "json")["cells"]))
        return self.content_of(path, "text")

    def names_in(self, folder):
        return {each["name"] for each in self.content_of(folder, None)}

    def content_of(self, path, form):
        script = "([path, options]) => jupyterapp.serviceManager.contents.get(path, options)"
        return self.page.evaluate(script, [path, {"content": True, "format": form}])["content"]

    def updates_run(self):
        return sum("/update-" in path for path, _ in self.server.sent)


@pytest.fixture(scope="module")
def school(programs, tmp_path_factory):
    lecturer = Lecturer(tmp_path_factory.mktemp("school"))
    with serving(lecturer.site.parent) as server, running_chromium() as browser:
        yield lecturer, browser, server


@pytest.fixture
def lecturer(school):
    yield school[0]
    school[0].undo_everything()


@pytest.fixture
def student(school):
    student = Student(*school[1:])
    student.server.sent.clear()
    student.visit(ADDRESS)
    yield student
    student.context.close()
    assert student.server.other_hosts == []


def test_a_lecturers_own_lesson_and_exercise_work(student):
    assert student.page.evaluate(f"{PANEL}.context.path") == "contents.ipynb"
    assert "07_on_the_wire.ipynb" not in student.names_in("notebooks")
    student.page.get_by_role("link", name="Order numbers").first.click()
    student.until(f"{PANEL}.context.path === {own_course.LESSON!r}")
    picture = student.page.get_by_alt_text("A form")
    student.page.wait_for_function("each => each.naturalWidth === 90", arg=picture.element_handle())
    student.show(own_course.EXERCISE)
    student.page.evaluate(
        f"{PANEL}.sessionContext.changeKernel({{ name: 'python' }}).then(Boolean)"
    )
    for answer, expected in [("text", "0 of 2"), ("text.strip().removeprefix('#')", "2 of 2")]:
        student.type_cells({2: f"def tidy_number(text):\n    return {answer}"})
        (report,) = student.run_all()[-1]["outputs"]
        assert "".join(report["data"]["text/plain"]).startswith(expected)

    # A file that Python replaces is still known to be made from the course's current version.
    code = "from ordersupport.storage.files import write_file\nwrite_file(Path('typed.txt'), b'7')"
    student.type_cells({2: code})
    student.run_all()
    student.until(f"!{PANEL}.model.dirty")
    student.visit(ADDRESS)
    assert (student.read("exercises/typed.txt"), student.updates_run()) == ("7", 0)


def test_corrections_reach_a_started_lab_twice_and_a_conflict_keeps_both(
    lecturer, student, tmp_path
):
    student.answer_the_lab()
    student.visit(ADDRESS)
    assert student.updates_run() == 0

    lecturer.correct(LAB, "A student keeps notes", "A pupil keeps notes")
    lecturer.correct(DECISION, "# ", "# Corrected: ")
    student.show(LAB)
    student.page.evaluate("window.dispatchEvent(new Event('focus'))")
    expect(student.button("Update")).to_be_visible()
    student.type_cells({7: "unsaved = True"})
    with student.page.expect_navigation():
        student.button("Update").click()
    assert student.read_news() == dict.fromkeys([LAB, DECISION], "Merged with your work.")
    student.wait_for_notebook()
    for words in ("A pupil keeps", ANSWER, "unsaved = True"):
        assert words in student.read(LAB)
    assert "# Corrected: " in student.read(DECISION) and "My decision." in student.read(DECISION)
    expect(student.button("Update")).to_have_count(0)

    lecturer.correct(LAB, "A pupil keeps notes", "A reader keeps notes")
    lecturer.correct(LAB, "study_notes = ...", "study_notes = {}")
    lecturer.correct(DECISION, "Write your answer here.", "Answer in one line.")
    student.save("exercises/Ann lab.ipynb", student.content_of(LAB, "json"))
    news = student.come_back()
    assert "Your copy exercises/Ann lab.ipynb was not updated." in news[LAB]
    assert "Course update" in news[LAB] and "decision.md.new" in news[DECISION]
    for words in (
        "A reader keeps",
        ANSWER,
        "\nstudy_notes = {}",
        "+ study_notes = {}",
        "Your version is above",
    ):
        assert student.read(LAB).count(words) == 1
    assert "My decision." in student.read(DECISION)
    assert "Answer in one line." in student.read(f"{DECISION}.new")

    student.show(LAB)
    handed_in = zipfile.ZipFile(student.download(tmp_path, "ann"))
    assert b"My decision." in handed_in.read("lab/decision.md")
    assert "Café" in handed_in.read("lab.ipynb").decode()
    student.visit(ADDRESS)
    assert student.updates_run() == 2


@pytest.mark.parametrize("first", [f"?path={LAB}", ""], ids=["link", "front page"])
def test_a_phone_shows_the_file_list_only_when_asked(school, first):
    student = Student(*school[1:], width=390, height=800)
    files = student.page.locator("#filebrowser")
    for query in (first, "?path=exercises/06_turn_cap.ipynb", ""):
        student.visit(ADDRESS + query)
        if query:  # JupyterLab opens the list when it has found the linked file in it
            selected = files.locator(".jp-DirListing-item.jp-mod-selected")
            selected.wait_for(state="attached")
        expect(files).to_be_hidden()
        expect(student.button("Help")).to_be_in_viewport(ratio=1)
        student.page.locator(".jp-SideBar [data-id=filebrowser]").click()
        student.page.wait_for_timeout(1000)  # the next visit restores this layout
        expect(files).to_be_visible()
    student.context.close()


def test_a_notebook_that_the_student_renamed_is_said_to_miss_a_correction(lecturer, student):
    copy = "exercises/Ann lab.ipynb"
    student.show(LAB)
    student.type_cells({3: ANSWER})
    student.until(f"!{PANEL}.model.dirty")
    student.close_all()
    student.page.evaluate(
        "([a, b]) => jupyterapp.serviceManager.contents.rename(a, b)", [LAB, copy]
    )
    lecturer.correct(LAB, "A student keeps notes", "A pupil keeps notes")
    assert student.come_back() == {LAB: f"Updated. Your copy {copy} was not updated."}
    assert ANSWER in student.read(copy) and "A pupil keeps" in student.read(LAB)
    student.visit(ADDRESS)
    assert student.updates_run() == 1


def test_renamed_and_withdrawn_files_keep_their_work(lecturer, student):
    old, new = "exercises/01_no_tool_reply.ipynb", "exercises/01_first_reply.ipynb"
    student.answer_the_lab()
    student.save("exercises/lab/mine.txt", "my own file")
    student.show(old)
    student.type_cells({3: "mine = 1"})
    student.until(f"!{PANEL}.model.dirty")
    gone = [name for name in lecturer.files if name.startswith("exercises/lab")]
    lecturer.publish({new: lecturer.files[old], old: None} | dict.fromkeys(gone))
    news = student.come_back()
    assert f"It was {old}" in news[new] and f"withdrawn/{LAB}" in news[LAB]
    assert "mine = 1" in student.read(new) and ANSWER in student.read(f"withdrawn/{LAB}")
    assert not student.names_in("exercises") & {"01_no_tool_reply.ipynb", "lab.ipynb"}
    assert "withdrawn" in student.names_in("")
    assert student.names_in("withdrawn/exercises/lab") == {"decision.md"}
    assert student.names_in("exercises/lab") >= {"mine.txt"}
    assert student.page.evaluate(f"(async () => {STORAGE}.getItem('exercises/lab'))()")


def test_an_older_tab_can_still_save_and_the_correction_arrives_again(lecturer, student):
    student.answer_the_lab()
    student.show(DECISION, "Editor")
    lecturer.correct(DECISION, "# ", "# Corrected: ")
    first_tab, student.page = student.page, student.context.new_page()
    assert list(student.come_back()) == [DECISION]
    student.page.close()

    student.page = first_tab
    student.page.locator(".jp-FileEditor .cm-line", has_text="My decision.").click()
    student.page.keyboard.type(" A late thought.")
    student.command("docmanager:save")
    assert "Corrected" not in student.read(DECISION)
    assert list(student.come_back()) == [DECISION]
    for words in ("# Corrected: ", "My decision.", "A late thought."):
        assert student.read(DECISION).count(words) == 1


def test_an_update_that_stops_half_way_changes_nothing_and_runs_again(lecturer, student):
    student.answer_the_lab()
    before = student.read(LAB), student.read(DECISION)
    lecturer.correct(LAB, "A student keeps notes", "A pupil keeps notes")
    lecturer.correct(DECISION, "# ", "# Corrected: ")
    # A browser does this to the transaction of a tab that is closed, or whose disk is full.
    student.page.add_init_script("""{
        const put = IDBObjectStore.prototype.put;
        IDBObjectStore.prototype.put = function (value, key) {
            const request = put.call(this, value, key);
            if (key === "exercises/lab.ipynb" && !sessionStorage.stopped) {
                sessionStorage.stopped = "yes";
                this.transaction.abort();
            }
            return request;
        } }""")
    student.visit(ADDRESS)
    expect(student.button("Update")).to_be_visible()
    assert (student.read(LAB), student.read(DECISION)) == before
    expect(student.page.get_by_text("The course was updated")).to_have_count(0)
    assert student.come_back().keys() == {LAB, DECISION}
    assert "A pupil keeps" in student.read(LAB) and ANSWER in student.read(LAB)


def test_a_download_is_updated_on_another_computer(lecturer, student, school, tmp_path):
    name = "exercises/06_turn_cap.ipynb"
    student.show(name)
    student.type_cells({3: "mine = 'é'"})
    download = student.download(tmp_path, "ann")
    lecturer.correct(name, "A turn cap guarantees", "A turn cap ensures")
    student.page.close()

    student = Student(*school[1:])
    student.visit(ADDRESS)
    student.command("filebrowser:go-to-path", path="exercises")
    student.page.evaluate("""void jupyterapp.serviceManager.contents.fileChanged.connect(
        (_, { newValue }) => window.isUploaded ||= newValue?.name === "06_turn_cap.ipynb")""")
    with student.page.expect_file_chooser() as choosing:
        student.page.get_by_title("Upload Files").first.click()
    choosing.value.set_files(download)
    student.page.get_by_role("button", name="Overwrite").click()
    student.until("window.isUploaded")
    assert student.come_back() == {name: "Merged with your work."}
    assert "A turn cap ensures" in student.read(name) and "mine = 'é'" in student.read(name)
    student.context.close()


def test_work_that_release_1_1_0_stored_is_updated(lecturer, student, tmp_path):
    """The file is a copy of that site's storage, after work on the lab and on lesson 04."""
    stored = gzip.decompress((HERE / "stored_by_1.1.0.json.gz").read_bytes()).decode()
    script = f"""async text => {{
        for (const [path, model] of Object.entries(JSON.parse(text))) {{
            await {STORAGE}.setItem(path, model);
        }} }}"""
    student.page.evaluate(script, stored)
    lecturer.correct(DECISION, "# ", "# Corrected: ")
    lesson = "notebooks/04_tool_failure.ipynb"
    news = dict.fromkeys([LAB, DECISION, lesson], "Merged with your work.")
    news[LAB] += " Your copy exercises/lab-earlier1.ipynb was not updated."
    assert student.come_back() == news
    for name, work in [(LAB, "Tides follow the moon"), (lesson, "mine = 4")]:
        text = student.read(name)
        assert work in text
        for cell in json.loads(lecturer.files[name])["cells"]:
            assert source_of(cell) in text
    assert "# Corrected: " in student.read(DECISION) and "short. Café." in student.read(DECISION)
    student.show(lesson)
    ours, theirs = (
        [cell["metadata"].get("ordersupport_site") for cell in notebook["cells"]]
        for notebook in (student.notebook(), json.loads(lecturer.files[lesson]))
    )
    assert ours == theirs and any(ours)

    student.show("exercises/lab-earlier1.ipynb")  # that release made such copies
    handed_in = zipfile.ZipFile(student.download(tmp_path, "ann"))
    assert {"lab.ipynb", "lab/decision.md", "lab/evidence.md"} <= set(handed_in.namelist())
