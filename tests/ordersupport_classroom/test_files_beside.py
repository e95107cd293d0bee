"""What the grader makes of the NAME.new that an update leaves beside a student's file."""

import pytest

from ordersupport.course.registry import load_exercise
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.layout import lay_out
from ordersupport_classroom.intake.work import Work


def unread(exercise, name, text):
    content = text.encode()
    file = File(tuple(name.split("/")), len(content), (2026,), lambda: content)
    return lay_out(Work(exercise, Handout(), [file])).unread


@pytest.mark.parametrize("ending", [".new", "-2.new"])
@pytest.mark.parametrize("folder", ["lab", "project"])
def test_it_is_reported_only_if_the_student_wrote_in_it(folder, ending):
    exercise = load_exercise(folder)
    templates = Handout().templates(exercise)
    for side_file in templates.keys() & set(exercise.side_files):
        name, text = f"{folder}/{side_file}{ending}", templates[side_file]
        assert unread(exercise, name, text) == []
        assert unread(exercise, name, "\ufeff" + text.replace("\n", "\r\n")) == []
        assert unread(exercise, name, f"{text}\nThis is my own answer.\n") == [name]
    assert unread(exercise, f"answers.md{ending}", "Mine.") == [f"answers.md{ending}"]
