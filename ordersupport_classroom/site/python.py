"""The site's Python: Pyodide, the libraries, and this package, with a lock file that lists them."""

import json
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ordersupport.storage.folders import PACKAGES_FOLDER
from ordersupport_classroom.file_sets import Files, is_hidden, sha256, unzipped, write_files, zipped
from ordersupport_classroom.site.downloads import PINS, PYTHON, program, run

# Of the classroom package, a kernel has only the modules that adapt Python to the page.
IN_A_BROWSER = (
    "ordersupport/**/*",
    "ordersupport_checks/**/*",
    "ordersupport_classroom/__init__.py",
    "ordersupport_classroom/site/__init__.py",
    "ordersupport_classroom/site/browser.py",
    "ordersupport_classroom/site/output_limit.py",
)
BUNDLED = "ordersupport/bundled"  # where a wheel has the course's files
RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")
WARM_UP = Path(__file__).with_name("warm_up.mjs")
KERNEL_WHEELS = ("ipykernel", "piplite", "pyodide_kernel")  # they come inside the kernel's wheel
LIBRARIES = f"/lib/python{PYTHON}/site-packages"
STARTUP = "ordersupport_startup.py"
STARTUP_CODE = (
    'get_ipython().extension_manager.load_extension("ordersupport_classroom.site.browser")\n'
)


def write_python(folder: Path, archives: Mapping[str, Path], course: Files) -> dict[str, Any]:
    """Fill `folder`, and return the options with which the kernel must load Pyodide."""
    packages = {name: unzipped(archives[name].read_bytes()) for name in PINS["at_start"]}
    for name, content in unzipped(archives["jupyterlite-pyodide-kernel"].read_bytes()).items():
        if (wheel := Path(name).name.partition("-")[0]) in KERNEL_WHEELS and name.endswith(".whl"):
            packages[wheel.replace("_", "-")] = unzipped(content)
    packages["ordersupport"] = dict(_own_files(course))
    packages["jedi"] = {}  # the kernel insists on this name. Tab completion works without its 5 MB
    pyodide = npm_files(archives["pyodide"])
    standard = unzipped(pyodide["python_stdlib.zip"])
    compiled = _compile(folder.with_name("warm-up"), pyodide, packages)
    for path, bytecode in compiled.items():
        place, _, name = path.partition("/")
        source = re.sub(r"__pycache__/(.*)\.cpython-\d+\.pyc", r"\1.py", name)
        owners = [files for files in packages.values() if source in files]
        (standard if place == "standard" else owners[0])[name] = bytecode
    at_start = list(packages)
    packages |= {name: unzipped(archives[name].read_bytes()) for name in PINS["on_import"]}

    write_files(folder, {name: pyodide[name] for name in RUNTIME})
    lock = json.loads(pyodide["pyodide-lock.json"])
    lock["packages"] = {
        name: _add_package(folder, name, files, name not in at_start)
        for name, files in packages.items()
    }
    lock_file = write_named_by_content(folder, "lock", ".json", json.dumps(lock).encode())
    standard_file = write_named_by_content(folder, "stdlib", ".zip", zipped(standard))
    return {
        "lockFileURL": f"./{folder.name}/{lock_file}",
        "stdLibURL": f"./{folder.name}/{standard_file}",
        "packages": at_start,
        "env": {"PYTHONSTARTUP": f"{LIBRARIES}/{STARTUP}"},
    }


def npm_files(archive: Path) -> dict[str, bytes]:
    with tarfile.open(archive) as package:
        opened = ((each.name, package.extractfile(each)) for each in package)
        return {name.removeprefix("package/"): file.read() for name, file in opened if file}


def _own_files(course: Files) -> Iterator[tuple[str, bytes]]:
    for path in sorted(path for each in IN_A_BROWSER for path in PACKAGES_FOLDER.glob(each)):
        name = path.relative_to(PACKAGES_FOLDER).as_posix()
        if path.is_file() and not (is_hidden(name) or name.startswith(f"{BUNDLED}/")):
            yield name, path.read_bytes()
    for name, content in course.items():
        if name.startswith("data/"):  # the checks read this copy, which a student cannot edit
            yield f"{BUNDLED}/{name}", content
    yield STARTUP, STARTUP_CODE.encode()


def _compile(scratch: Path, pyodide: Files, packages: Mapping[str, Files]) -> dict[str, bytes]:
    """Bytecode belongs to one version of Python, so Pyodide itself makes it, under Node.js."""
    write_files(scratch, pyodide)
    everything = {path: content for files in packages.values() for path, content in files.items()}
    (scratch / "packages.zip").write_bytes(zipped(everything, zipfile.ZIP_STORED))
    shutil.copyfile(WARM_UP.with_suffix(".py"), scratch / "warm_up.py")
    advice = "The build needs Node.js 20 or newer, and a course that runs."
    run([program("node"), str(WARM_UP), str(scratch)], "Pyodide could not run the course", advice)
    return unzipped((scratch / "compiled.zip").read_bytes())


def _add_package(folder: Path, name: str, files: Files, on_import: bool) -> dict[str, Any]:
    """Write one archive, and return its entry in the lock file."""
    content = zipped(files)
    modules = {path.partition("/")[0].removesuffix(".py") for path in files}
    metadata = [each.removesuffix(".dist-info") for each in modules if each.endswith(".dist-info")]
    return {
        "name": name,
        "version": metadata[0].rpartition("-")[2] if metadata else "0",
        "file_name": write_named_by_content(folder, name, ".zip", content),
        "sha256": sha256(content),
        "package_type": "package",
        "install_dir": "site",
        "depends": [],
        "imports": [],
        "on_import": sorted(filter(str.isidentifier, modules)) if on_import else [],
    }


def write_named_by_content(folder: Path, stem: str, suffix: str, content: bytes) -> str:
    """With its hash in its name, a file from an earlier site cannot come from a browser's cache."""
    name = f"{stem}-{sha256(content)[:12]}{suffix}"
    (folder / name).write_bytes(content)
    return name
