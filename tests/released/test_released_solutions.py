"""Work that earned full marks in version 1.0.0 still does."""

import shutil
import zipfile
from pathlib import Path

import pytest
from notebook_answers import answers_in, not_passed, results_of

from ordersupport.course.lab.evidence import write_evidence
from ordersupport.storage.folders import COURSE_ROOT

POINTS = {
    "00_the_whole_system": 5,
    "01_no_tool_reply": 6,
    "02_single_tool": 6,
    "03_multiple_tools": 6,
    "04_tool_failure": 6,
    "05_abnormal_stop": 6,
    "06_turn_cap": 6,
    "07_on_the_wire": 6,
    "08_reading_traces": 11,
    "09_green_is_not_correct": 9,
    "10_side_effects": 8,
    "11_owning_it": 11,
    "lab": 13,
}


@pytest.fixture
def solutions(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("solutions_of_1.0.0.zip")) as archive:
        archive.extractall(tmp_path)
    shutil.copytree(COURSE_ROOT / "data", tmp_path / "data")
    return tmp_path / "solutions"


@pytest.mark.parametrize("name", POINTS)
def test_a_released_solution_earns_the_points_that_it_did(name, solutions):
    saved = shutil.copytree(solutions, solutions.with_name("saved"))  # before the lab rewrites it
    results = results_of(name, answers_in(solutions / f"{name}.ipynb"), folder=saved / name)
    assert not_passed(results) == {}
    assert sum(each.points for each in results.values()) == POINTS[name]


def test_the_released_paper_earns_full_marks(solutions):
    write_evidence(folder=solutions / "lab")
    assert not_passed(results_of("lab", {}, folder=solutions / "lab")) == {}
