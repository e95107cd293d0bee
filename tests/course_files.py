"""The files of a workspace, by looking in its folders and not by asking the course file."""

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.file_sets import visible_paths_in
from ordersupport_classroom.workspace import FOLDERS


def course_files(root=COURSE_ROOT):
    return [f"{folder}/{name}" for folder in FOLDERS for name in visible_paths_in(root / folder)]
