"""Fills in the instructor's own export, with one module for each LMS."""
