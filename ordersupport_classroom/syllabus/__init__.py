"""Reads a course file, and gives the files that a student of that course gets."""

from ordersupport_classroom.syllabus.course import Course, Entry, Part
from ordersupport_classroom.syllabus.files import student_files
from ordersupport_classroom.syllabus.reading import load_course
from ordersupport_classroom.syllabus.workspaces import course_of, make_workspace

__all__ = ["Course", "Entry", "Part", "course_of", "load_course", "make_workspace", "student_files"]
