"""The exercises, their checks, and the feedback that they give."""

from ordersupport.course.checking import check

__all__ = ["check"]
