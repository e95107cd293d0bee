"""Runs inside Pyodide during the build, and compiles the modules that a first lesson imports.

Otherwise every kernel would compile them again, which is a large part of its start.
"""

import py_compile
import sys
import sysconfig
import zipfile
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path

FIRST_LESSON = """
import sys, piplite, pyodide_kernel
sys.stderr, sys.excepthook = sys.__stderr__, sys.__excepthook__  # or the kernel hides an error
import ordersupport_classroom.site.browser, ordersupport.course
from ordersupport import *
from ordersupport.display import (
    conversation, predict, question_widget, runs_table, system_diagram, time_and_tokens, timeline
)
timeline(Assistant(connect("practice")).ask("Where is my order 1042?"))
"""


def compiled(source: str, path: str) -> bytes:
    Path("/tmp/module.py").write_text(source, encoding="utf-8")
    never_stale = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile("/tmp/module.py", "/tmp/module.pyc", path, invalidation_mode=never_stale)
    return Path("/tmp/module.pyc").read_bytes()


def main() -> None:
    libraries = Path(sysconfig.get_path("purelib")).resolve()
    standard = Path(zipfile.__file__).parent.parent
    zipfile.ZipFile("/tmp/packages.zip").extractall(libraries)
    invalidate_caches()
    exec(FIRST_LESSON, {})
    specs = [getattr(module, "__spec__", None) for module in list(sys.modules.values())]
    with zipfile.ZipFile("/tmp/compiled.zip", "w") as archive:
        for path, spec in {spec.origin: spec for spec in specs if spec and spec.origin}.items():
            if path.endswith(".py") and Path(path).is_relative_to(libraries):
                name = f"libraries/{Path(cache_from_source(path)).relative_to(libraries)}"
            elif path.endswith(".py"):  # in a zip, Python looks for bytecode beside the source
                name = f"standard/{Path(path).relative_to(standard)}c"
            else:
                continue
            archive.writestr(name, compiled(spec.loader.get_source(spec.name), path))


if __name__ == "__main__":
    main()
