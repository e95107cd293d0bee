"""A student's own copy of the course, which an update corrects without losing their work."""

from ordersupport_classroom.workspace.history import CONTENTS, FOLDERS, read_manifest
from ordersupport_classroom.workspace.update import Action, Outcome, write_workspace

__all__ = ["CONTENTS", "FOLDERS", "Action", "Outcome", "read_manifest", "write_workspace"]
