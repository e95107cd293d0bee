"""Puts the site together: JupyterLite, the course's files, Python, and our part of the page."""

import json
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from ordersupport.storage.files import write_file
from ordersupport_classroom.destination import course_for, replacing
from ordersupport_classroom.file_sets import sha256, write_files
from ordersupport_classroom.site.contents import GUIDE, site_files, write_contents, write_listing
from ordersupport_classroom.site.downloads import PINS, fetch, program, run
from ordersupport_classroom.site.python import LIBRARIES, npm_files, write_python
from ordersupport_classroom.syllabus import Course
from ordersupport_classroom.workspace import CONTENTS

PAGE = Path(__file__).with_name("page")
EXTENSION = "ordersupport"
PYODIDE = f"pyodide-{PINS['npm']['pyodide']}"
KERNEL = "@jupyterlite/pyodide-kernel-extension:kernel"
SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
    # An instructor's own notebook may name no kernel, and there is only one to choose.
    "@jupyterlab/notebook-extension:tracker": {"autoStartDefaultKernel": True},
}


def default_cache() -> Path:
    return user_cache_path("ordersupport", appauthor=False) / "site"


def build_site(
    folder: Path,
    course: Course | None = None,
    cache: Path | None = None,
    report: Callable[[str], object] = lambda _: None,
) -> None:
    """Write the site to `folder`, which is left as it was if anything fails."""
    course, cache = course or course_for(folder, None, "site"), cache or default_cache()
    program("node")  # say so before any download
    files = site_files(course)
    with replacing(folder, course) as site:
        archives = fetch(cache, report)
        report("Building the site.")
        write_contents(site.with_name("files"), files)
        try:
            options = write_python(site.with_name(PYODIDE), archives, files)
            build_jupyterlite(site, site.with_name("files"), archives)
            site.with_name(PYODIDE).rename(site / PYODIDE)
            kernel = {"pyodideUrl": f"./{PYODIDE}/pyodide.mjs", "loadPyodideOptions": options}
            _add_our_page(site, archives, kernel)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
            advice = f"Delete {cache}, and run this again."
            raise OSError(f"A downloaded package is damaged ({error}). {advice}") from None
        first = CONTENTS if CONTENTS in files else course.entries[0].page
        write_listing(site, files, first, kernel | {"libraries": LIBRARIES})


def build_jupyterlite(site: Path, files: Path, archives: Mapping[str, Path]) -> None:
    """A plain JupyterLite. It takes nothing from the extensions that happen to be installed."""
    config = {
        "LiteBuildConfig": {
            "apps": ["lab"],
            "contents": [str(files)],
            "ignore_contents": [],
            "federated_extensions": [str(archives[name].resolve()) for name in PINS["extensions"]],
            "ignore_sys_prefix": True,
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "output_dir": str(site),
        },
        "ContentsManager": {"allow_hidden": True},  # for the file that marks a workspace
    }
    project = site.with_name("jupyterlite")
    project.mkdir()
    (project / "jupyter_lite_config.json").write_text(json.dumps(config), encoding="utf-8")
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    run(command, "JupyterLite's build failed", "Fix that cause, and run this again.", project)


def configure(site: Path, **values: Any) -> None:
    path = site / "jupyter-lite.json"
    config = json.loads(path.read_bytes())
    data = config["jupyter-config-data"]
    values["federated_extensions"] = data["federated_extensions"] + values.pop("extensions", [])
    data.update(values)
    path.write_text(json.dumps(config, indent=1), encoding="utf-8")


def _add_our_page(site: Path, archives: Mapping[str, Path], kernel: dict[str, Any]) -> None:
    scripts = {path.name: path.read_bytes() for path in sorted(PAGE.iterdir()) if path != GUIDE}
    fflate = npm_files(archives["fflate"])
    scripts |= {"fflate.js": fflate["esm/browser.js"], "fflate.LICENSE.txt": fflate["LICENSE"]}
    own = site / "extensions" / EXTENSION
    write_file(own / "prepare.js", scripts.pop("prepare.js"))
    # In a folder named by their content, scripts cannot be mixed with those in a browser's cache.
    version = sha256(b"".join(scripts.values()))[:12]
    write_files(own / version, scripts)
    index, loader = site / "lab" / "index.html", "await import("
    first = (
        f"await Promise.all([import('../extensions/{EXTENSION}/prepare.js'), "
        f"import('../extensions/{EXTENSION}/{version}/update.js').catch(console.warn)]);"
        f"\n        {loader}"
    )
    index.write_bytes(index.read_bytes().replace(loader.encode(), first.encode(), 1))
    configure(
        site,
        appName="ordersupport",
        exposeAppInBrowser=True,
        extensions=[{"name": EXTENSION, "load": f"{version}/entry.js", "extension": "./extension"}],
        litePluginSettings={KERNEL: kernel | {"disablePyPIFallback": True}},
        settingsOverrides=SETTINGS,
    )
    (site / ".nojekyll").touch()  # or GitHub Pages, served from a branch, drops some files
