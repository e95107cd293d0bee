"""Puts the site together: JupyterLite, the course's files, Python, and our part of the page."""

import json
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.destination import replacing
from ordersupport_classroom.site.contents import refuse_answers, write_contents
from ordersupport_classroom.site.downloads import PINS, fetch, program, run
from ordersupport_classroom.site.python import from_npm, write_python

PAGE = Path(__file__).with_name("page")
EXTENSION = "ordersupport"
PYODIDE = f"pyodide-{PINS['npm']['pyodide']}"
KERNEL = "@jupyterlite/pyodide-kernel-extension:kernel"
SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
}


def default_cache() -> Path:
    return user_cache_path("ordersupport", appauthor=False) / "site"


def build_site(
    folder: Path,
    course: Path = COURSE_ROOT,
    cache: Path | None = None,
    report: Callable[[str], object] = lambda _: None,
) -> None:
    """Write the site to `folder`, which is left as it was if anything fails."""
    cache = cache or default_cache()
    program("node")  # say so before any download
    refuse_answers(course)
    with replacing(folder, course) as site:
        archives = fetch(cache, report)
        report("Building the site.")
        write_contents(site.with_name("files"), course)
        try:
            options = write_python(site.with_name(PYODIDE), archives, course)
            build_jupyterlite(site, site.with_name("files"), archives)
            site.with_name(PYODIDE).rename(site / PYODIDE)
            _add_our_page(site, archives, options)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
            advice = f"Delete {cache}, and run this again."
            raise OSError(f"A downloaded package is damaged ({error}). {advice}") from None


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


def _add_our_page(site: Path, archives: Mapping[str, Path], options: dict[str, Any]) -> None:
    own = site / "extensions" / EXTENSION
    shutil.copytree(PAGE, own, ignore=shutil.ignore_patterns("*.md"), copy_function=shutil.copyfile)
    (own / "fflate.js").write_bytes(from_npm(archives["fflate"], "esm/browser.js"))
    (own / "fflate.LICENSE.txt").write_bytes(from_npm(archives["fflate"], "LICENSE"))
    index, loader = site / "lab" / "index.html", "await import("
    first = f"{loader}'../extensions/{EXTENSION}/prepare.js');\n        {loader}"
    index.write_bytes(index.read_bytes().replace(loader.encode(), first.encode(), 1))
    kernel = {
        "pyodideUrl": f"./{PYODIDE}/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": options,
    }
    configure(
        site,
        appName="ordersupport",
        exposeAppInBrowser=True,
        extensions=[{"name": EXTENSION, "load": "entry.js", "extension": "./extension"}],
        litePluginSettings={KERNEL: kernel},
        settingsOverrides=SETTINGS,
    )
    (site / ".nojekyll").touch()  # or GitHub Pages, served from a branch, drops some files
