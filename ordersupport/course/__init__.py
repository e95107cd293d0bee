"""`check`, and the engine that any exercise is written with."""

from ordersupport.course.checking import check

__all__ = ["check"]
