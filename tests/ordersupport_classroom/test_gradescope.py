"""The autograder's two scripts, in the folder layout that Gradescope documents."""

import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from grading_helpers import PRIVATE_CHECKS, ordersupport, write
from messy_class import UNCAPPED, notebook

from ordersupport.storage.folders import PACKAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """/autograder as it is once the image is built."""
    root = write(tmp_path_factory.mktemp("autograder"), {"private.py": PRIVATE_CHECKS})
    options = ["--out", root / "a.zip", "--checks", root / "private.py"]
    assert "8 autograder points" in ordersupport("gradescope", "06_turn_cap", *options).out
    (root / "private.py").unlink()
    with zipfile.ZipFile(root / "a.zip") as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, root / "source")).chmod(entry.external_attr >> 16)
    shutil.copy(root / "source/run_autograder", root)
    (root / "results").mkdir()
    run(root, "bash", "source/setup.sh")
    return root


def run(root, *command):
    # pip finds the pinned libraries already there, so nothing is downloaded or installed with apt.
    stand_ins = write(root / "bin", {"apt-get": "#!/bin/sh\nexit 1\n"})
    (stand_ins / "apt-get").chmod(0o755)
    settings = {
        "AUTOGRADER_ROOT": str(root),
        "PATH": os.pathsep.join([str(stand_ins), str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": os.pathsep.join(site.getsitepackages()),
        "PIP_NO_INDEX": "1",
    }
    subprocess.run(command, cwd=root, env=settings, check=True)


def results_for(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    write(root / "submission", files)
    run(root, "./run_autograder")
    return json.loads((root / "results/results.json").read_bytes())


@pytest.mark.slow
def test_a_submission_is_marked_and_private_checks_wait_for_publication(root):
    results = results_for(root, {"my work/loop (1).ipynb": notebook(UNCAPPED)})
    tests = results["tests"]
    assert results["score"] == sum(each["score"] for each in tests) == 4
    assert sum(each["max_score"] for each in tests) == 8
    assert [each["visibility"] for each in tests] == ["visible"] * 6 + ["after_published"]
    assert tests[0]["status"] == "failed" and "Expected:" in tests[0]["output"]


@pytest.mark.slow
def test_an_unreadable_submission_says_that_it_is_not_marked(root):
    results = results_for(root, {"loop.pdf": "%PDF"})
    assert results["output"].startswith("NOT MARKED") and "loop.pdf" in results["output"]


@pytest.mark.slow
def test_the_zip_holds_no_solution(root):
    assert (root / "source/ordersupport/bundled/exercises/06_turn_cap.ipynb").is_file()
    assert not any(b"BEGIN SOLUTION" in path.read_bytes() for path in root.rglob("*.ipynb"))


@pytest.mark.slow
def test_grade_works_from_a_package_that_has_no_solutions(root):
    """The package in the zip is laid out as a wheel installs it."""
    write(root, {"class/ann.ipynb": notebook(UNCAPPED)})
    code = "import sys; sys.path.insert(0, 'source'); import ordersupport.__main__ as m; m.main()"
    run(root, "venv/bin/python", "-c", code, "grade", "class", "--out", "marks")
    page = (root / "marks/class.html").read_text(encoding="utf-8")
    assert "4 of 6" in page and "--solutions" in page


def test_the_zip_has_the_three_packages_and_pins_only_what_marking_needs(tmp_path):
    assert ordersupport("gradescope", "06_turn_cap", "--out", tmp_path / "a.zip").status == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        names, lines = archive.namelist(), archive.read("requirements.txt").decode().split()
    assert {f"{package.name}/__init__.py" for package in PACKAGES} <= set(names)
    assert len(names) == len(set(names)) and not any("__pycache__" in name for name in names)
    pinned = dict(line.split("==") for line in lines)
    assert pinned["pydantic"] == metadata.version("pydantic")
    assert pinned.keys().isdisjoint(["jupyterlab", "pytest"])


def test_somebody_elses_file_is_not_written_over(tmp_path):
    path = write(tmp_path, {"a.zip": "mine"}) / "a.zip"
    assert ordersupport("gradescope", "06_turn_cap", "--out", path).status == 2
    assert path.read_text() == "mine"
