"""The wheel, and the three lists of dependencies that must agree."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from course_files import course_files
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from ordersupport.providers.builtin import extra
from ordersupport.storage.folders import PACKAGES
from ordersupport_classroom.workspace import FOLDERS

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
ON_CONDA_FORGE = {
    "jupyter-server": "jupyter_server",
    "matplotlib": "matplotlib-base",
    "playwright": "playwright-python",
}


def pins_in(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    pins = re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE)
    assert "://" not in text and len(pins) == len(re.findall(r"^[^#\n]", text, re.MULTILINE))
    return pins


def test_the_pins_are_exact_hold_no_url_and_satisfy_the_project():
    student = pins_in("requirements.txt")
    own_file = ("model", "mcp", "frameworks", "sandbox", "embeddings", "web", "site")
    files = {name: name if name in own_file else "test" for name in EXTRAS}
    added = {name: pins_in(f"requirements-{file}.txt") for name, file in files.items()}
    for lines, pins in [
        (PROJECT["dependencies"] + EXTRAS["build"], student),
        *((lines, student + added[name]) for name, lines in EXTRAS.items()),
    ]:
        for wanted in map(Requirement, lines):
            versions = [version for name, version in pins if name == wanted.name]
            assert versions and all(version in wanted.specifier for version in versions), wanted


def test_any_two_extras_can_be_installed_together():
    paths = ROOT.glob("requirements*.txt")
    lines = {line for path in paths for line in path.read_text(encoding="utf-8").splitlines()}
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    names = [pin.name for pin in pins if not pin.marker or pin.marker.evaluate()]
    assert sorted(names) == sorted(set(names))


def test_a_student_installs_no_tool_for_testing():
    student = {name for name, _ in pins_in("requirements.txt")}
    rest = {name for name, _ in pins_in("requirements-test.txt")}
    assert not student & rest and {"mypy", "openai", "playwright", "pytest", "ruff"} <= rest


def test_the_built_in_model_is_an_extra_that_its_command_can_add():
    student = {name for name, _ in pins_in("requirements.txt")}
    assert not student & {"gguf", "huggingface-hub", "xllamacpp"}
    assert [line.partition(";")[0] for line in EXTRAS["model"]] == list(extra.REQUIREMENTS)


def test_the_conda_environment_lists_the_same_dependencies():
    text = (ROOT / "environment.yml").read_text(encoding="utf-8")
    listed = set(re.findall(r"^ +- (\S+)", text, re.MULTILINE))
    for line in PROJECT["dependencies"] + EXTRAS["test"]:
        name = Requirement(line).name
        assert line.partition(";")[0].replace(name, ON_CONDA_FORGE.get(name, name)) in listed


def test_a_wheel_carries_the_course_and_works_from_any_folder(tmp_path):
    source, site, workspace = tmp_path / "source", tmp_path / "site", tmp_path / "cours d'été"
    for folder in (*(each.name for each in PACKAGES), "solutions", "schedules", *FOLDERS):
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("pyproject.toml", "README.md", "course.toml"):
        shutil.copy(ROOT / name, source)
    (source / "notebooks/.ipynb_checkpoints").mkdir(exist_ok=True)
    (source / "notebooks/.ipynb_checkpoints/old.ipynb").touch()
    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
        bundled = {name.partition("/bundled/")[2] for name in archive.namelist()} - {""}
        assert not [name for name in archive.namelist() if name.startswith("solutions")]
    courses = {"course.toml", *(f"schedules/{each.name}" for each in ROOT.glob("schedules/*"))}
    courses |= {p.relative_to(source).as_posix() for p in source.glob("exercises/*/.released.json")}
    assert bundled == {*course_files(source), *courses}
    assert {"notebooks/glossary.md", "notebooks/python_primer.ipynb"} <= bundled

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment)

    code = "from ordersupport.display import tables as t; print(ascii(t.__file__), t.table([]))"
    assert python("-c", code).startswith(ascii(str(site)).rstrip("'").encode())
    assert b"shipped" in python("-m", "ordersupport", "ask", "Where is my order 1042?")
    python("-m", "ordersupport", "book", "book", "--course", "workshop")
    assert (tmp_path / "book/static/page.css").is_file()
    python("-m", "ordersupport", "new", workspace)
    assert set(course_files(workspace)) == bundled - courses
    python("-m", "ordersupport", "new", workspace, "--course", "workshop")
