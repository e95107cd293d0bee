"""All that was handed in is marked, or is shown to the instructor with the reason."""

import shutil

import pytest
from grading_helpers import (
    enter,
    grade,
    imported,
    lab_files,
    ordersupport,
    page_of,
    reasons_in,
    rows_of,
    scores_in,
    students_in,
    write,
)
from messy_class import (
    FIRST,
    RIGHT,
    ROOT,
    STARTER,
    UNCAPPED,
    cell_with,
    cells_of,
    code,
    notebook,
    zipped,
)

from ordersupport.course.lab.evidence import write_evidence

PAPER = "lab/implementation/paper.toml"
PROSE = "A model that alternates between two lookups never repeats itself"


def without_prose(*added):
    blank = next(cell for cell in STARTER if "why_still_a_cap = " in cell["source"])
    kept = [blank if "why_still_a_cap = " in cell["source"] else cell for cell in RIGHT]
    kept = [cell for cell in kept if "solution-only" not in cell["metadata"].get("tags", [])]
    return notebook([*kept[:-1], *added, kept[-1]])


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    folder, blank = tmp_path_factory.mktemp("labs"), lab_files("exercises")
    built = lab_files() | {PAPER: blank[PAPER]}
    shutil.copytree(ROOT / "solutions/lab", folder / "lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_evidence()
    evidence = {"lab/evidence.md": (folder / "lab/evidence.md").read_bytes()}
    paper = lab_files() | evidence | {"lab.ipynb": blank["lab.ipynb"]}
    side = {name: content for name, content in built.items() if name != "lab.ipynb"}
    fresh = {f"fresh/{name}": blank[name] for name in blank if name != "lab.ipynb"}
    curly = paper[PAPER].decode().replace('"not_found"', "“not_found”")
    assert "“" in curly
    work = {
        "built": built,
        "paper": paper,
        "no notebook": side,
        "a web page": side | {"lab.html": "<html></html>"},
        "half a notebook": side | {"lab.ipynb": built["lab.ipynb"][:5000]},
        "blank copy too": paper | fresh,
        "blank decision too": built | {"lab/decision-Copy1.md": blank["lab/decision.md"]},
        "two decisions": built | {"lab/decision-Copy1.md": "I chose the other design after all."},
        "curly quotes": paper | {PAPER: curly},
    }
    write(folder / "in", {f"{name}.zip": zipped(files) for name, files in work.items()})
    rows = "".join(f"{name},{number},A,\n" for number, name in enumerate(work, 1))
    write(folder, {"export.csv": f"Student,ID,Section,Lab (7)\n{rows}"})
    assert grade(folder).status == 0
    return folder / "out"


@pytest.mark.parametrize("student", ["no notebook", "a web page", "half a notebook"])
@pytest.mark.slow
def test_a_lab_whose_notebook_was_lost_has_no_mark(labs, student):
    assert scores_in(labs)[student] is None and reasons_in(labs)[student]
    assert dict(zip(imported(labs, 0), imported(labs), strict=True))[student] == ""


@pytest.mark.parametrize("student", ["built", "paper", "blank copy too", "blank decision too"])
@pytest.mark.slow
def test_a_blank_copy_never_hides_a_filled_file(labs, student):
    assert (scores_in(labs)[student], reasons_in(labs)[student]) == (13, "")
    assert "Not attempted" not in page_of(labs, students_in(labs)[student]["feedback"][9:-5])


@pytest.mark.slow
def test_two_filled_copies_of_one_file_are_listed(labs):
    assert "decision-Copy1.md is marked" in reasons_in(labs)["two decisions"]


@pytest.mark.slow
def test_a_syntax_error_in_the_paper_is_listed(labs):
    assert "paper.toml has a syntax error" in reasons_in(labs)["curly quotes"]


@pytest.mark.slow
def test_the_instructor_sees_the_stages_the_prose_and_the_paper(labs):
    header, *rows = rows_of(labs / "marks.csv")
    row = dict(zip(header, next(row for row in rows if row[0] == "paper"), strict=True))
    stages = students_in(labs)["paper"]["stages"]
    assert len(stages) == 4 and {row[area] for area in stages} == {"Demonstrated"}
    page = page_of(labs)
    assert all(area in page for area in stages)
    assert "The requirement</h" in page and "## The requirement" not in page
    assert "missing_note" in page and "missing_note" in page_of(labs, "paper")


@pytest.fixture(scope="module")
def oddities(tmp_path_factory):
    folder, right = tmp_path_factory.mktemp("oddities"), notebook(RIGHT)
    libraries = {f".venv/lib/site-packages/{number}.py": "" for number in range(2_001)}
    markup = '"**Bold** <img src=x> [a](http://example.org) ![b](http://example.org/b.png)"'
    work = {
        "json/loop.ipynb.json": right,
        "txt/loop.ipynb.txt": right,
        "no suffix/loop": right,
        "another suffix/loop.ipynb": notebook(STARTER),
        "another suffix/final.json": right,
        "libraries/work.zip": zipped({"loop.ipynb": right} | libraries),
        "lesson/06_turn_cap.ipynb": notebook(cells_of("notebooks")),
        "two notebooks/a.ipynb": notebook(UNCAPPED),
        "two notebooks/b.ipynb": right,
        "text cell/a.ipynb": without_prose({"cell_type": "markdown", "source": f"{PROSE} 1."}),
        "cell type/a.ipynb": notebook([*UNCAPPED, cell_with(FIRST) | {"cell_type": "Code"}]),
        "comment/a.ipynb": without_prose(code(f"# {PROSE} 2.")),
        "variable/a.ipynb": without_prose(code(f'my_answer = "{PROSE} 3."')),
        "document/a.ipynb": without_prose(),
        "document/answer.docx": b"PK",
        "blank/a.ipynb": without_prose(),
        "markup/a.ipynb": without_prose(code(f"why_still_a_cap = {markup}")),
    }
    write(folder / "in", work)
    assert grade(folder).status == 0
    enter(folder / "out", "json", why_still=2)
    assert grade(folder).status == 0
    return folder / "out"


@pytest.mark.parametrize("student", ["json", "txt", "no suffix", "another suffix", "libraries"])
@pytest.mark.slow
def test_a_notebook_is_known_by_its_content(oddities, student):
    assert students_in(oddities)[student]["automatic_score"] == 6


@pytest.mark.slow
def test_an_answer_in_a_cell_of_no_known_type_is_not_passed_over(oddities):
    assert scores_in(oddities)["cell type"] is None
    assert f"cell {len(UNCAPPED) + 1} has no known type" in reasons_in(oddities)["cell type"]


@pytest.mark.slow
def test_a_lesson_is_called_a_lesson(oddities):
    assert scores_in(oddities)["lesson"] is None
    assert reasons_in(oddities)["lesson"].count("is the lesson 06_turn_cap, not the exercise") == 1


@pytest.mark.slow
def test_the_later_of_two_notebooks_is_marked_and_both_are_named(oddities):
    assert scores_in(oddities)["two notebooks"] == 6
    assert "a.ipynb, b.ipynb" in reasons_in(oddities)["two notebooks"]


@pytest.mark.slow
def test_prose_in_an_unexpected_place_is_shown_and_listed(oddities):
    reasons = reasons_in(oddities)
    for number, student in enumerate(["text cell", "comment", "variable"], 1):
        assert f"{PROSE} {number}." in page_of(oddities) and "other prose" in reasons[student]
    assert "answer.docx" in reasons["document"] and not reasons["blank"]


@pytest.mark.slow
def test_prose_is_markdown_and_a_students_html_is_text(oddities):
    for page in (page_of(oddities), page_of(oddities, "markup")):
        assert "<strong>Bold</strong> &lt;img src=x&gt;" in page
        assert "<img" not in page and 'href="http://example.org' not in page


def test_a_zip_of_a_whole_workspace_counts_as_the_exercise_that_was_worked(tmp_path):
    assert ordersupport("new", tmp_path / "ws").status == 0
    write(tmp_path / "ws", {"exercises/06_turn_cap.ipynb": notebook(RIGHT)})
    write(tmp_path / "in", {"cy.ipynb": notebook(RIGHT)})
    for name in ("ann", "bo"):
        shutil.make_archive(tmp_path / "in" / name, "zip", tmp_path, "ws")
    grade(tmp_path)
    found = students_in(tmp_path / "out").values()
    assert [(each["score"], each["max_score"], each["reasons"]) for each in found] == [
        (6, 6, [])
    ] * 3
