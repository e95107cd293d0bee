"""Running a class: releasing the course, grading it, and the `ordersupport` command.

`whole_class.grade_class` shows the whole path from a download to marks and feedback.
"""
