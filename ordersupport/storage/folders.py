"""Where the course's files are."""

from pathlib import Path

WORKSPACE_MARKER = ".ordersupport-workspace.json"

_PACKAGE = Path(__file__).resolve().parent.parent

# The three packages are installed side by side.
PACKAGES_FOLDER = _PACKAGE.parent
PACKAGES = [
    PACKAGES_FOLDER / name
    for name in ("ordersupport", "ordersupport_checks", "ordersupport_classroom")
]

# A wheel carries notebooks/, exercises/ and data/ inside the package; a checkout, beside it.
COURSE_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else PACKAGES_FOLDER


def data_folder() -> Path:
    """The data/ of the student's workspace when we are inside one, else the course's own."""
    here = Path.cwd()
    workspaces = (each for each in (here, *here.parents) if (each / WORKSPACE_MARKER).is_file())
    return next(workspaces, COURSE_ROOT) / "data"
