"""Where the course's files are."""

from pathlib import Path

WORKSPACE_MARKER = ".ordersupport-workspace.json"

_PACKAGE = Path(__file__).resolve().parent.parent

# A wheel carries notebooks/, exercises/ and data/ inside the package; a checkout, beside it.
COURSE_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def data_folder() -> Path:
    """The data/ of the student's workspace when we are inside one, else the course's own."""
    here = Path.cwd()
    workspaces = (each for each in (here, *here.parents) if (each / WORKSPACE_MARKER).is_file())
    return next(workspaces, COURSE_ROOT) / "data"
