"""What the build takes in, what it leaves out, and what a failure leaves behind."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ordersupport_classroom.destination import replacing
from ordersupport_classroom.file_sets import unzipped
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.site import contents, downloads
from ordersupport_classroom.site.build import build_site, default_cache
from ordersupport_classroom.syllabus import load_course, student_files

ROOT = Path(__file__).parents[3]


def publish(folder, **files):
    with replacing(folder, load_course()) as new:
        new.mkdir()
        for name, text in files.items():
            (new / name).write_text(text)


def everything_in(folder):
    return {
        p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in folder.rglob("*")
    }


def test_the_site_holds_the_desktops_files(site):
    for name, content in student_files(load_course()).items():
        if name.endswith(".ipynb"):
            ours, desktop = (
                read_notebook(site / "files" / name)["cells"],
                json.loads(content)["cells"],
            )
            assert list(map(source_of, ours)) == list(map(source_of, desktop))
        else:
            assert (site / "files" / name).read_bytes() == content


def test_the_site_holds_no_solution_and_no_path_of_this_computer(site):
    (package,), (update,) = site.glob("pyodide-*/ordersupport-*.zip"), site.glob("update-*.zip")
    files = unzipped(package.read_bytes()) | unzipped(update.read_bytes())
    files |= {name: content for name, content in everything_in(site).items() if content}
    assert not [name for name in files if "solutions/" in name or "grading/" in name]
    about_markers = ("ordersupport_classroom/release.py", "ordersupport_classroom/unmarked.py")
    for name, content in files.items():
        assert b"BEGIN SOLUTION" not in content or name in about_markers, name
        assert os.fsencode(site.parent.name) not in content and bytes(ROOT) not in content, name


def test_the_lock_file_names_only_files_of_the_site(site):
    (lock,) = site.glob("pyodide-*/lock-*.json")
    for package in json.loads(lock.read_bytes())["packages"].values():
        content = (lock.parent / package["file_name"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == package["sha256"]


def test_a_full_cache_needs_neither_pip_nor_npm(site, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: pytest.fail(f"ran {command}"))
    assert all(path.is_file() for path in downloads.fetch(default_cache(), print).values())


@pytest.mark.parametrize(("tool", "name"), [("pip", "pydantic-core"), ("npm", "pyodide")])
def test_a_failed_download_names_the_package_and_keeps_the_site(
    site, tmp_path, monkeypatch, tool, name
):
    cache, folder = tmp_path / "cache", tmp_path / "www" / "site"
    shutil.copytree(default_cache(), cache, ignore=shutil.ignore_patterns(f"{name}-*", ".*"))
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(cache), "npm_config_offline": "true"}
    for variable, value in {**offline, "npm_config_cache": str(tmp_path / "npm")}.items():
        monkeypatch.setenv(variable, value)
    publish(folder, page="earlier")
    before = everything_in(folder.parent)
    with pytest.raises(OSError, match=f"(?s)^{tool} could not download.*{name}"):
        build_site(folder, cache=cache)
    assert everything_in(folder.parent) == before


def test_a_damaged_cache_is_named(site, tmp_path):
    cache = shutil.copytree(default_cache(), tmp_path / "cache")
    for path in cache.glob("httpx-*/*"):
        path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(OSError, match=f"damaged.*Delete {re.escape(str(cache))}"):
        build_site(tmp_path / "site", cache=cache)
    assert not (tmp_path / "site").exists()


def test_the_command_says_when_node_is_missing(tmp_path):
    environment = os.environ | {"PATH": str(tmp_path)}
    command = [sys.executable, "-m", "ordersupport", "site", "site"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "Install Node.js" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_new_build_replaces_its_own_files_and_keeps_yours(tmp_path):
    folder = tmp_path / "site"
    (folder / ".git" / "refs").mkdir(parents=True)
    publish(folder, page="first", dropped="first")
    (folder / "CNAME").write_text("course.example")
    publish(folder, page="second")
    found = everything_in(folder)
    assert found.keys() == {".git", ".git/refs", "CNAME", "page", "ordersupport-site.json"}
    assert (found["page"], found["CNAME"]) == (b"second", b"course.example")
    with pytest.raises(FileExistsError, match="CNAME"):
        publish(folder, CNAME="ours")
    assert everything_in(folder) == found


def test_an_interruption_in_the_last_step_brings_the_earlier_site_back(tmp_path, monkeypatch):
    publish(tmp_path / "www", page="earlier")
    before, rename = everything_in(tmp_path), Path.rename

    def interrupted(path, target):
        if path.name == "site":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path / "www", page="new")
    assert everything_in(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("essays", "not a site"),
        ("essays/one.txt", "is a file"),
        (".", "from outside"),
        (ROOT / "data" / "site", "course's own files"),
    ],
)
def test_a_folder_that_is_not_for_a_site_is_refused(tmp_path, monkeypatch, name, message):
    (tmp_path / "essays").mkdir()
    (tmp_path / "essays" / "one.txt").write_text("mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, OSError), match=message):
        publish(Path(name))
    assert everything_in(tmp_path) == {"essays": False, "essays/one.txt": b"mine"}


def test_a_misspelt_tag_is_refused(monkeypatch):
    cell = {"cell_type": "code", "source": "", "metadata": {"tags": ["needs-thread"]}}
    files = {"notebooks/own.ipynb": json.dumps({"cells": [cell]}).encode()}
    monkeypatch.setattr(contents, "student_files", lambda _: files)
    with pytest.raises(ValueError, match=r"own\.ipynb, cell 1: change needs-thread to one of"):
        contents.site_files(load_course())


def test_a_course_that_cannot_be_handed_out_is_refused_before_any_work(programs, tmp_path):
    shutil.copyfile(ROOT / "solutions" / "06_turn_cap.ipynb", tmp_path / "own.ipynb")
    (tmp_path / "course.toml").write_text(
        'version = 1\ntitle = "Mine"\n[[parts]]\ntitle = "One"\nlessons = ["own"]\n'
        '[lessons.own]\ntitle = "Own"\nnotebook = "own.ipynb"\n'
    )
    with pytest.raises(ValueError, match="solution"):
        build_site(tmp_path / "site", load_course(tmp_path), cache=tmp_path / "cache")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["course.toml", "own.ipynb"]


def test_a_step_that_needs_a_terminal_says_what_to_do_on_the_site():
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("exercises/*.ipynb")]:
        for cell in read_notebook(path)["cells"]:
            text = source_of(cell) if cell["cell_type"] == "markdown" else ""
            if re.search(r"terminal|start\.py|\*Stop\*|Hand in a zip", text):
                assert re.search("browser edition|If you installed the workbook, `", text), path


def test_the_browser_has_the_desktops_versions():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    desktop = dict(line.partition(" ;")[0].split("==") for line in lines if "==" in line)
    desktop["snowballstemmer"] = desktop["pystemmer"]
    pins = {name: version for group in downloads.PINS.values() for name, version in group.items()}
    differing = {name for name in pins.keys() & desktop if pins[name] != desktop[name]}
    assert differing <= {"numpy", "rpds-py"}
    extra = (ROOT / "requirements-site.txt").read_text(encoding="utf-8")
    assert f"jupyterlite-core=={pins['jupyterlite-pyodide-kernel']}\n" in extra
