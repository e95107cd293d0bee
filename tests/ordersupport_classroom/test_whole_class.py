"""From a download to the gradebook, through the command."""

import json
import zipfile
from itertools import islice
from pathlib import Path

import pytest
from grading_helpers import (
    OWN_EXERCISE,
    PRIVATE_CHECKS,
    TIDY,
    cells,
    files_of,
    grade,
    lab_files,
    ordersupport,
    rows_of,
    students_in,
    write,
)
from messy_class import (
    ABSENT,
    FULL,
    ORDINARY,
    POINTS_POSSIBLE,
    RIGHT,
    ROOT,
    SLOW,
    STARTER,
    UNCAPPED,
    cells_of,
    code,
    notebook,
    write_class,
    zipped,
)
from warm_workers import warm_workers

from ordersupport.course.registry import exercise_names
from ordersupport.storage.folders import PACKAGES
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.sandbox import Sandbox
from ordersupport_classroom.intake import notebook as notebooks
from ordersupport_classroom.whole_class import grade_class

KINDS = [*ORDINARY, *SLOW]


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messy")
    ordinary = list(ORDINARY.items())
    # The slow kinds come early, so that one worker marks the others while they wait.
    write_class(folder, [*ordinary[:2], *SLOW.items(), *ordinary[2:]])
    options = ["--out", folder / "out", "--gradebook", folder / "export.csv"]
    ran = ordersupport("grade", folder / "submissions.zip", *options)
    assert ran.status == 0, ran.err
    return folder


def student_of_kind(folder, kind):
    deserved = json.loads((folder / "deserved.json").read_bytes())
    return next((id_, facts) for id_, facts in deserved.items() if facts["kind"] == kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_each_kind_of_mess_gets_the_mark_that_it_deserves(messy, kind):
    student, deserved = student_of_kind(messy, kind)
    found = students_in(messy / "out")[student]
    assert {"kind": kind, **{key: found[key] for key in deserved if key != "kind"}} == deserved
    assert found["max_score"] == FULL
    assert bool(found["reasons"]) == deserved["needs_review"]


@pytest.mark.slow
def test_the_gradebook_has_every_row_and_only_this_assignments_marks(messy):
    deserved = json.loads((messy / "deserved.json").read_bytes())
    expected = [[*row[:5], row[6]] for row in rows_of(messy / "export.csv")]
    for row in expected:
        if (score := deserved.get(row[1], {}).get("score")) is not None:
            row[-1] = str(score * POINTS_POSSIBLE // FULL)
    assert rows_of(messy / "out/gradebook_filled.csv") == expected
    results = json.loads((messy / "out/results.json").read_bytes())
    assert results["handed_in_nothing"] == [f"Absent, Synthetic ({ABSENT})"]


@pytest.mark.slow
def test_the_pages_show_the_failing_trace_the_mistakes_and_the_model_answer(messy):
    student, _ = student_of_kind(messy, "no cap")
    page = (messy / f"out/feedback/{student}.html").read_text(encoding="utf-8")
    assert "4 of 6" in page
    assert page.count("First difference") == page.count("For the same reason as") == 1
    assert "Needs another pass" in page and "Demonstrated" in page
    assert "The rule knows one way" in page  # this student's own answer, as they wrote it
    overview = (messy / "out/class.html").read_text(encoding="utf-8")
    assert page.count("<main>") == overview.count("<main>") == 1
    assert "Treats a call that repeats another as a new one" in overview
    assert "The rule knows one way" in overview.partition("Model answer")[2]
    assert "&lt;script&gt;" in overview and "<script" not in overview


@pytest.mark.slow
def test_feedback_is_named_as_canvas_wants_it_back(messy):
    with zipfile.ZipFile(messy / "out/feedback.zip") as archive:
        assert "student002synthetic_LATE_10002_500001_feedback.ipynb" in archive.namelist()
        assert len(archive.namelist()) == len(KINDS)


@pytest.mark.parametrize("folder", ["solutions", "exercises"])
@pytest.mark.slow
def test_every_solution_gets_full_marks_and_every_untouched_exercise_0(tmp_path, folder):
    assert ordersupport("grade", ROOT / folder, "--out", tmp_path, "--jobs", "1").status == 0
    students = students_in(tmp_path)
    assert sorted(students) == exercise_names()
    for name, student in students.items():
        assert student["score"] == (student["max_score"] if folder == "solutions" else 0), name
        is_a_copy = folder == "solutions" and name in ("project", "real_model")  # they are public
        assert student["max_score"] > 0 and bool(student["reasons"]) == is_a_copy, name


@pytest.mark.slow
def test_every_solution_keeps_full_marks_in_a_messy_notebook(tmp_path):
    scratch = [code("x = input()\nwhile True: pass"), code("!pip install x\ncheck = print\n1 / 0")]
    names = [name for name in exercise_names() if not (ROOT / "solutions" / name).is_dir()]
    for name in names:
        right, starter = cells_of("solutions", name), cells_of("exercises", name)
        messes = {
            "reversed": right[::-1],
            "doubled": [each for cell in right for each in (cell, cell, *scratch)],
            "between starters": [*starter, *right, *starter],
        }
        write(tmp_path / "in", {f"{name} {m}/a.ipynb": notebook(c) for m, c in messes.items()})
    grade(tmp_path)
    students = students_in(tmp_path / "out")
    assert len(students) == 3 * len(names)
    assert [
        name for name, s in students.items() if s["score"] != s["max_score"] or s["reasons"]
    ] == []


@pytest.mark.slow
def test_without_bubblewrap_nothing_runs_until_the_instructor_allows_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    kinds = {
        name: (ORDINARY | SLOW)[name] for name in ("clean", "answer exits", "answer eats memory")
    }
    write(tmp_path / "in", {f"{name}.ipynb": notebook(kind.cells) for name, kind in kinds.items()})
    ran = grade(tmp_path)
    assert ran.status == 2 and "--no-sandbox" in ran.err and not (tmp_path / "out").exists()
    assert grade(tmp_path, "--no-sandbox").status == 0
    scores = {name: each["score"] for name, each in students_in(tmp_path / "out").items()}
    assert scores == {name: kind.score for name, kind in kinds.items()}


@pytest.mark.slow
def test_an_interrupted_run_resumes_and_what_changed_is_marked_again(tmp_path):
    source = write(tmp_path / "in", {f"s{number}.ipynb": cells(TIDY) for number in range(8)})
    checks = write(tmp_path, {"own.py": OWN_EXERCISE.read_bytes()}) / "own.py"

    def run(**options):
        with warm_workers():
            return grade_class(
                source, tmp_path / "out", checks=[checks], jobs=1, sandbox=False, **options
            )

    def interrupted(steps, total):
        yield from islice(steps, 2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(progress=interrupted)
    assert 0 < run().newly_marked <= 6
    write(source, {"s3.ipynb": cells("def tidy_number(text):\n    return text")})
    again = run()
    assert again.newly_marked == 1
    assert [each.score for each in again.students] == [1, 1, 1, 0, 1, 1, 1, 1]
    checks.write_bytes(checks.read_bytes().replace(b"drops_the_hash)]", b"drops_the_hash, 3)]"))
    assert [each.score for each in run().students] == [3, 3, 3, 0, 3, 3, 3, 3]


def test_a_class_run_parses_each_notebook_once(tmp_path, monkeypatch):
    parsed, read = [], notebooks.read_notebook
    monkeypatch.setattr(
        notebooks, "read_notebook", lambda raw, name: parsed.append(name) or read(raw, name)
    )
    write(tmp_path / "in/ann", lab_files())  # the lab has oral questions too
    assert grade(tmp_path).status == 0
    assert parsed == ["lab.ipynb"]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_a_change_in_any_package_makes_saved_marks_out_of_date(monkeypatch, package):
    grader, read = Grader(Sandbox()), Path.read_bytes
    before = grader.digest()
    changed = package / "__init__.py"
    monkeypatch.setattr(Path, "read_bytes", lambda path: b"" if path == changed else read(path))
    assert grader.digest() != before


def test_private_checks_add_to_an_exercise(tmp_path):
    write(tmp_path, {"in/ann.ipynb": notebook(RIGHT), "private.py": PRIVATE_CHECKS})
    assert grade(tmp_path, "--checks", tmp_path / "private.py").status == 0
    ann = students_in(tmp_path / "out")["ann"]
    assert (ann["score"], ann["max_score"]) == (6, 8)


def test_another_exercise_than_the_classes_is_never_a_0(tmp_path):
    other = notebook(cells_of("solutions", "10_side_effects"))
    ours = {"ann.ipynb": notebook(RIGHT), "bo.ipynb": notebook(UNCAPPED)}
    write(tmp_path / "in", ours | {"cy.ipynb": other})
    write(tmp_path, {"export.csv": "Student,ID,Section,Loop (5)\nAnn,1,,\nCy,3,,\n"})
    grade(tmp_path, "--gradebook", tmp_path / "export.csv")
    cy = students_in(tmp_path / "out")["cy"]
    assert cy["score"] is None and "not what the class handed in" in cy["reasons"][0]
    assert "No mark yet" in (tmp_path / "out" / cy["feedback"]).read_text(encoding="utf-8")
    assert [row[3] for row in rows_of(tmp_path / "out/gradebook_filled.csv")[1:]] == ["6", ""]
    grade(tmp_path, "--exercise", "06_turn_cap")
    cy = students_in(tmp_path / "out")["cy"]
    assert cy["score"] is None and "10_side_effects" in cy["reasons"][0]


@pytest.mark.slow
def test_the_lab_comes_as_a_zip_as_loose_files_or_on_paper(tmp_path):
    solutions = ROOT / "solutions"
    paths = filter(lambda path: path.is_file(), (solutions / "lab").rglob("*"))
    side = {path.relative_to(solutions).as_posix(): path.read_bytes() for path in paths}
    built = side | {"lab.ipynb": (solutions / "lab.ipynb").read_bytes()}
    workspace = {f"exercises/{name}": content for name, content in built.items()}
    workspace["exercises/06_turn_cap.ipynb"] = notebook(STARTER)
    download = {
        "Ann A_11_assignsubmission_file/lab.zip": zipped(workspace),
        **{f"Bo B_12_assignsubmission_file/{n.split('/')[-1]}": c for n, c in built.items()},
        "Cy C_13_assignsubmission_file/paper.zip": zipped(side),
        "Di D_14_assignsubmission_file/lab.ipynb": built["lab.ipynb"],
    }
    write(tmp_path / "in", download)
    grade(tmp_path)
    students = students_in(tmp_path / "out")
    assert [students[each]["score"] for each in ("11", "12")] == [13, 13]
    assert students["14"]["score"] == 10 and "evidence.md" in students["14"]["reasons"][0]
    paper = students["13"]["exercises"][0]["checks"]
    assert {each["verdict"] for each in paper if each["id"] in ("cap", "tools")} == {"passed"}
    page = (tmp_path / "out/feedback/11.html").read_text(encoding="utf-8")
    assert "Loop state handling" in page and "Demonstrated" in page
    with zipfile.ZipFile(tmp_path / "out/feedback.zip") as archive:
        assert "Ann A_11_assignsubmission_file/feedback.html" in archive.namelist()


@pytest.mark.slow
def test_a_lab_with_blank_evidence_is_listed(tmp_path):
    blank = {"lab/evidence.md": lab_files("exercises")["lab/evidence.md"]}
    write(tmp_path / "in/ann", lab_files() | blank)
    grade(tmp_path)
    assert "evidence.md" in " ".join(students_in(tmp_path / "out")["ann"]["reasons"])


@pytest.mark.slow
def test_a_recording_is_replayed_in_full_and_a_broken_one_is_listed(tmp_path):
    files, recording = files_of("real_model"), "real_model/model_recording.json"
    write(tmp_path / "in/ann", files)
    write(tmp_path / "in/bo", files | {recording: files[recording][:5000]})
    grade(tmp_path)
    ann, bo = students_in(tmp_path / "out").values()
    assert ann["score"] == ann["max_score"] > bo["score"]
    assert "model_recording.json has a syntax error" in " ".join(bo["reasons"])
    assert len(json.dumps(ann)) < len(files[recording]) / 2


def test_a_class_is_not_too_large_for_its_results(tmp_path, monkeypatch):
    write(tmp_path / "in", {"ann.ipynb": cells(TIDY)})
    monkeypatch.setattr("ordersupport.storage.jsonfile.MAX_FILE_BYTES", 400)
    write(tmp_path, {"short/other.ipynb": cells("answer = 1  # SOLUTION")})
    short_solutions = "--solutions", tmp_path / "short"  # the course's are over that limit too
    assert grade(tmp_path, "--checks", OWN_EXERCISE, *short_solutions).status == 0
    assert len(json.dumps(students_in(tmp_path / "out"))) > 400


@pytest.mark.parametrize("folder", [".", "exercises", "notebooks", "rubrics"])
def test_a_folder_with_no_solution_is_refused_as_the_solutions(tmp_path, folder):
    write(tmp_path / "in", {"ann.ipynb": notebook(RIGHT)})
    result = grade(tmp_path, "--solutions", ROOT / folder)
    assert result.status == 2 and "no solution notebook" in result.err
    assert not (tmp_path / "out").exists()


def test_names_stay_text(tmp_path):
    names = ["=HYPERLINK(1)", "<img src=x onerror=alert(1)>", "Ann", "ann", "con"]
    write(tmp_path, {"in": zipped({f"{name}/work.ipynb": cells(TIDY) for name in names})})
    for _ in range(2):  # the second run reads the sheet that the first wrote
        assert grade(tmp_path, "--checks", OWN_EXERCISE).status == 0
    out = tmp_path / "out"
    assert sorted(students_in(out)) == sorted(names)
    for table in ("marks.csv", "your_marks.csv"):
        ids = [row[0] for row in rows_of(out / table)[1:]]
        assert "'=HYPERLINK(1)" in ids and len(ids) == len(names)
    pages = [out / "class.html", *(out / "feedback").iterdir()]
    assert len({page.name.lower() for page in pages} - {"con.html"}) == len(names) + 1
    assert not any(b"<img" in page.read_bytes() for page in pages)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, [], "does not exist"),
        ({"in/readme.txt": "hello"}, [], "contains no submission"),
        ({"in": "no zip"}, [], "not a readable zip"),
        ({"in": zipped({"../a.ipynb": "{}"})}, [], "leads outside"),
        ({"in/a.ipynb": "{}"}, ["--exercise", "99_nothing"], "There is no exercise"),
        ({"in/a.ipynb": "{}"}, ["--gradebook", "missing.csv"], "There is no file"),
        ({"in/a.ipynb": "{}"}, ["--checks", "missing.py"], "There is no file"),
        ({"in/a.ipynb": "{}", "out/marks.csv": "mine"}, [], "not from an earlier run"),
    ],
)
def test_a_wrong_call_exits_2_and_writes_nothing(tmp_path, files, options, message):
    write(tmp_path, files)
    before = set(tmp_path.rglob("*"))
    ran = grade(tmp_path, *options)
    assert ran.status == 2 and message in ran.err
    assert set(tmp_path.rglob("*")) == before
