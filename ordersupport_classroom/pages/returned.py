"""A feedback page as the file that goes back to the LMS."""

import json

from ordersupport_classroom.file_sets import zipped
from ordersupport_classroom.marks.totals import Student
from ordersupport_classroom.pages.rendering import page_name

NOTEBOOK_TEXT = (
    "# Feedback\n\nIf the page below has no layout, choose *File*, then *Trust Notebook*."
)


def as_returned(student: Student, page: bytes) -> tuple[str, bytes]:
    """Its name in feedback.zip, and its content.

    Canvas gives a re-uploaded file the name of the student's own upload. So the feedback must be
    of the same type as that upload, or the student's computer cannot open it.
    """
    work = student.submission
    name = work.return_as or page_name(student)
    uploads = {str(file.saved[-1]): file.suffix for file in work.files if file.saved}
    start = name.removesuffix("_feedback.html").rpartition("_")[0]
    for suffix, wrap in ((".ipynb", _notebook), (".zip", _zip)):
        for upload in (each for each in work.uploads if uploads.get(each) == suffix):
            return f"{start}_{upload}_feedback{suffix}", wrap(page)
    return name, page


def _notebook(page: bytes) -> bytes:
    output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": page.decode()}}
    cell = {"cell_type": "markdown", "metadata": {}, "source": NOTEBOOK_TEXT}
    code = {"cell_type": "code", "source": "", "execution_count": None, "outputs": [output]}
    cells = [cell, {**cell, **code}]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}).encode()


def _zip(page: bytes) -> bytes:
    return zipped({"feedback.html": page})
